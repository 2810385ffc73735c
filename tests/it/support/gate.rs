//! One server process, in a folder of its own that outlives restarts.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus};
use std::sync::Arc;

use tempfile::TempDir;

use super::{Client, Schema, Value, eventually};

const ROLES: [&str; 3] = ["admin", "agent", "approver"];

/// How a server is started. It has one key per role, whose token is the role's name and `-token`.
/// Its store is SQLite or, if `TEST_POSTGRES_URL` names a server, a new schema there.
pub struct Setup {
    folder: TempDir,
    variables: Vec<(String, String)>,
    schema: Option<Arc<Schema>>,
    /// In bytes, from the next start on. To the server it is much like a full disk.
    pub file_size_limit: Option<u64>,
}

impl Setup {
    pub fn new() -> Self {
        ROLES.iter().fold(Self::without_keys(), |setup, role| {
            setup.env(
                &format!("TOOLGATE_{}_TOKEN", role.to_uppercase()),
                &format!("{role}-token"),
            )
        })
    }

    pub fn without_keys() -> Self {
        Self {
            folder: tempfile::tempdir().unwrap(),
            variables: Vec::new(),
            schema: Schema::if_configured().map(Arc::new),
            file_size_limit: None,
        }
        .env("TOOLGATE_LISTEN", "127.0.0.1:0")
    }

    /// For a test that is about SQLite, or that names its database in a file.
    pub fn on_sqlite(self) -> Self {
        Self {
            schema: None,
            ..self
        }
    }

    /// The same variables and PostgreSQL database, in a folder of its own.
    pub fn replica(&self) -> Self {
        Self {
            folder: tempfile::tempdir().unwrap(),
            variables: self.variables.clone(),
            schema: Some(Arc::clone(self.schema())),
            file_size_limit: None,
        }
    }

    pub fn schema(&self) -> &Arc<Schema> {
        self.schema
            .as_ref()
            .expect("this test needs PostgreSQL: run it through .ci/postgres")
    }

    /// Runs SQL on its database, of either kind. `KEY_TEXT` is as in the migrations.
    pub fn run_sql(&self, sql: &str) {
        match &self.schema {
            Some(schema) => schema
                .run(&sql.replace("KEY_TEXT", r#"TEXT COLLATE "C""#))
                .unwrap(),
            None => rusqlite::Connection::open(self.path("toolgate.db"))
                .and_then(|database| database.execute_batch(&sql.replace("KEY_TEXT", "TEXT")))
                .unwrap(),
        }
    }

    pub fn is_on_sqlite(&self) -> bool {
        self.schema.is_none()
    }

    pub fn env(mut self, name: &str, value: &str) -> Self {
        self.variables.push((name.into(), value.into()));
        self
    }

    pub fn file(self, name: &str, text: &str) -> Self {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
        self
    }

    pub fn config(self, toml: &str) -> Self {
        self.file("toolgate.toml", toml)
            .env("TOOLGATE_CONFIG", "toolgate.toml")
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// The binary, in this folder, with no other `TOOLGATE_*`, `PG*` or `OTEL_*` variables than these.
    pub fn command(&self) -> Command {
        let mut command = Command::new(binary());
        if let Some(bytes) = self.file_size_limit {
            let script = format!(r#"ulimit -S -f {} && exec "$0" "$@""#, bytes / 512);
            command = Command::new("sh");
            command.args(["-c", &script]).arg(binary());
        }
        let is_read = |name: &str| {
            ["TOOLGATE_", "PG", "OTEL_"]
                .iter()
                .any(|start| name.starts_with(start))
        };
        for (name, _) in std::env::vars().filter(|(name, _)| is_read(name)) {
            command.env_remove(name);
        }
        if let Some(schema) = &self.schema {
            command.env("TOOLGATE_DATABASE_URL", schema.gate_url().as_str());
        }
        command
            .current_dir(self.folder.path())
            .envs(self.variables.iter().cloned());
        command
    }

    pub async fn start(self) -> Gate {
        let mut gate = Gate {
            process: self.spawn(),
            address: String::new(),
            setup: self,
        };
        gate.await_address().await;
        gate
    }

    /// What the server says when it refuses to start.
    pub async fn refusal(self) -> String {
        let mut gate = Gate {
            process: self.spawn(),
            address: String::new(),
            setup: self,
        };
        assert_eq!(gate.exit_status().await.code(), Some(2), "{}", gate.log());
        gate.log()
    }

    fn spawn(&self) -> Child {
        self.command()
            .arg("serve")
            .stderr(File::create(self.path("log")).unwrap())
            .spawn()
            .unwrap()
    }
}

pub struct Gate {
    pub setup: Setup,
    /// Host and port. A restart changes it.
    pub address: String,
    process: Child,
}

impl Gate {
    pub async fn start() -> Self {
        Setup::new().start().await
    }

    async fn await_address(&mut self) {
        let log = self.setup.path("log");
        let process = &mut self.process;
        self.address = eventually("the server to listen", async || {
            let log = read_log(&log);
            assert!(
                process.try_wait().unwrap().is_none(),
                "the server stopped: {log}"
            );
            let (address, _) = log
                .split_once("listening on http://")?
                .1
                .split_once([' ', '"'])?;
            Some(address.to_owned())
        })
        .await;
    }

    /// What the process has logged since its latest start.
    pub fn log(&self) -> String {
        read_log(&self.setup.path("log"))
    }

    /// Waits until the log holds `words`.
    pub async fn logged(&self, words: &str) {
        eventually(words, async || self.log().contains(words).then_some(())).await;
    }

    /// The value of `series`, a metric's name with its labels in alphabetical order.
    pub async fn metric(&self, series: &str) -> Option<f64> {
        let text = self.admin().get("/metrics").await.text;
        (text.lines()).find_map(|line| line.strip_prefix(series)?.strip_prefix(' ')?.parse().ok())
    }

    /// SIGKILL.
    pub fn kill(&mut self) {
        self.process.kill().unwrap();
        self.process.wait().unwrap();
    }

    /// Sends a signal by its name, such as `TERM`.
    pub fn signal(&self, name: &str) {
        signal(&self.process, name);
    }

    pub fn process_id(&self) -> u32 {
        self.process.id()
    }

    pub async fn exit_status(&mut self) -> ExitStatus {
        eventually("the server to exit", async || {
            self.process.try_wait().unwrap()
        })
        .await
    }

    /// Kills the process, if it still runs, and starts another.
    pub async fn restart(&mut self) {
        self.kill();
        self.process = self.setup.spawn();
        self.await_address().await;
    }

    /// The same, as if the calls in flight had outlasted their leases. So they can have all the
    /// time that a busy machine needs. On SQLite a start waits for no lease.
    pub async fn restart_past_leases(&mut self) {
        self.kill();
        if !self.setup.is_on_sqlite() {
            (self.setup).run_sql("UPDATE calls SET due_at = 0 WHERE state = 'running'");
        }
        self.restart().await;
    }

    pub fn anonymous(&self) -> Client {
        Client::new(&self.address)
    }

    /// A client with the token `{name}-token`.
    pub fn key(&self, name: &str) -> Client {
        self.anonymous()
            .header("authorization", &format!("Bearer {name}-token"))
    }

    pub fn admin(&self) -> Client {
        self.key("admin")
    }

    pub fn agent(&self) -> Client {
        self.key("agent")
    }

    pub fn approver(&self) -> Client {
        self.key("approver")
    }

    pub async fn register(&self, name: &str, tool: Value) {
        let reply = self.admin().put(&format!("/v1/tools/{name}"), tool).await;
        assert!(matches!(reply.status, 200 | 201), "{reply:?}");
    }
}

impl Drop for Gate {
    fn drop(&mut self) {
        self.kill();
    }
}

/// The one that `TOOLGATE_BIN` names, or else the one that was built with the tests.
fn binary() -> PathBuf {
    let named = std::env::var_os("TOOLGATE_BIN");
    let path = named.unwrap_or_else(|| env!("CARGO_BIN_EXE_toolgate").into());
    fs::canonicalize(&path).unwrap_or_else(|error| panic!("{}: {error}", path.display()))
}

fn read_log(path: &Path) -> String {
    String::from_utf8_lossy(&fs::read(path).unwrap()).into_owned()
}

pub fn signal(process: &Child, name: &str) {
    let command = format!("kill -{name} {}", process.id());
    let status = Command::new("sh").args(["-c", &command]).status();
    assert!(status.unwrap().success());
}
