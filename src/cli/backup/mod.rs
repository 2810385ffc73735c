//! `toolgate backup` and `toolgate mark-restored`: the commands that open the database themselves.

mod draft;

use std::error::Error;
use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;

use super::setup::{ConfigFile, flags};
use super::signals;
use super::{CommandResult, runtime};
use crate::config::{ConfigErrors, Settings};
use crate::runtime::Budget;
use crate::store::{Store, sqlite_path, write_backup};
use draft::Draft;

#[derive(clap::Args)]
struct DatabaseFlags {
    #[command(flatten)]
    file: ConfigFile,
    /// sqlite:PATH or postgres://… [default: sqlite:toolgate.db]
    #[arg(long, value_name = "URL")]
    database_url: Option<String>,
}

/// Copy a SQLite database, while the gate runs or not
#[derive(clap::Args)]
#[command(after_help = "Examples:
  toolgate backup backups/2026-01-31.db
  (umask 077 && kubectl exec my-pod -c toolgate -- toolgate backup - > backup.db)

The database comes from the same settings as for `serve`. The copy holds secrets. A gate that starts
on it knows that it was restored, and sends none of its open calls without a new decision.

Exit codes: 0 if the copy is whole; otherwise 2.")]
pub struct Backup {
    /// A file that does not exist yet, or - for standard output
    #[arg(value_name = "FILE")]
    copy: PathBuf,
    #[command(flatten)]
    database: DatabaseFlags,
}

/// Say that the database was restored from something other than `toolgate backup`
#[derive(clap::Args)]
#[command(after_help = "Examples:
  TOOLGATE_DATABASE_URL=postgres://toolgate@db/toolgate toolgate mark-restored

Run it after restoring a pg_dump, a point in time or a snapshot, and before any gate starts.
The next start then sends none of the open calls without a new decision.

Exit codes: 0 if the database is marked; otherwise 2.")]
pub struct MarkRestored {
    #[command(flatten)]
    database: DatabaseFlags,
}

impl DatabaseFlags {
    /// No secret is needed but the database's URL.
    fn settings(&self) -> Result<Settings, Box<dyn Error>> {
        let flags = flags([("database_url", self.database_url.clone())]);
        let mut loaded = self.file.settings(flags);
        let missing = loaded.missing_secrets.into_iter();
        (loaded.errors).extend(missing.filter(|it| it.starts_with("database_url")));
        if !loaded.errors.is_empty() {
            return Err(ConfigErrors(loaded.errors).into());
        }
        // Opening would create it, and a typo would pass for success.
        if let Some(path) = sqlite_path(&loaded.settings) {
            (path.metadata())
                .map_err(|error| format!("the database {}: {error}", path.display()))?;
        }
        Ok(loaded.settings)
    }
}

impl Backup {
    pub fn run(self) -> CommandResult {
        let settings = self.database.settings()?;
        let source = sqlite_path(&settings).ok_or(
            "this command copies SQLite files; back up PostgreSQL with pg_dump, and run `toolgate mark-restored` after restoring it",
        )?;
        let target = Some(self.copy.as_path()).filter(|path| *path != Path::new("-"));
        let beside = match target {
            Some(target) if target.symlink_metadata().is_ok() => {
                return Err(format!("{} exists already", target.display()).into());
            }
            Some(target) => target.to_owned(),
            None if io::stdout().is_terminal() => {
                return Err("standard output is a terminal; redirect it to a file, and leave out the -t of kubectl or docker".into());
            }
            // The database's folder may be the only one that a container can write to.
            None => match std::env::var_os("TMPDIR").filter(|it| !it.is_empty()) {
                Some(folder) => Path::new(&folder).join("toolgate.db"),
                None => source.to_owned(),
            },
        };
        runtime()?.block_on(async {
            // Caught, so that no draft is left behind.
            let interrupted = signals::stop()?;
            let draft = Draft::create(&beside)?;
            tokio::select! {
                done = copy(source, &draft, target) => done,
                () = interrupted => Err("interrupted; no backup was made".into()),
            }
        })?;
        if let Some(target) = target {
            let _ = writeln!(
                io::stderr(),
                "Copied {} to {}.",
                source.display(),
                target.display()
            );
        }
        Ok(ExitCode::SUCCESS)
    }
}

/// Without `target`, to standard output.
async fn copy(source: &Path, draft: &Draft, target: Option<&Path>) -> Result<(), Box<dyn Error>> {
    let paths = (source.to_owned(), draft.path().to_owned());
    tokio::task::spawn_blocking(move || write_backup(&paths.0, &paths.1))
        .await?
        .map_err(|error| format!("{} cannot be copied: {error}", source.display()))?;
    if let Some(target) = target {
        let published = draft.publish(target);
        return Ok(published.map_err(|error| format!("{}: {error}", target.display()))?);
    }
    let mut file = std::fs::File::open(draft.path())?;
    // The reader may take long, and this process may be killed meanwhile.
    draft.remove();
    let stream = move || io::copy(&mut file, &mut io::stdout()).and_then(|_| io::stdout().flush());
    let streamed = tokio::task::spawn_blocking(stream).await?;
    Ok(streamed.map_err(|error| format!("the copy on standard output is not whole: {error}"))?)
}

impl MarkRestored {
    pub fn run(self) -> CommandResult {
        let settings = self.database.settings()?;
        let open = runtime()?.block_on(async {
            let budget = Arc::new(Budget::new(&settings.limits));
            let store = Store::open(&settings, budget).await?;
            let (marked, counts) = (store.mark_restored().await, store.count_calls().await);
            store.close().await;
            Ok::<_, Box<dyn Error>>(marked.and(counts)?)
        })?;
        // The counts show whether this was the database that was meant.
        let _ = writeln!(
            io::stderr(),
            "Marked, with {} held, {} queued and {} running calls. None will be sent without a new decision.",
            open.held,
            open.queued,
            open.running
        );
        Ok(ExitCode::SUCCESS)
    }
}
