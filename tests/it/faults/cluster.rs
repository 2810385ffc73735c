//! A PostgreSQL server of a test's own, to crash or to configure. Its programs must be on `PATH`.

use std::fs::{self, File};
use std::net::TcpListener;
use std::os::unix::fs::{MetadataExt, chown};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command};

use tempfile::TempDir;
use tokio_postgres::{NoTls, SimpleQueryMessage};

use crate::support::{Setup, eventually, signal};

pub const PASSWORD: &str = "hunter@2";
const NOBODY: u32 = 65534;

pub struct Cluster {
    folder: TempDir,
    pub port: u16,
    process: Option<Child>,
    /// The ids of the processes that are stopped.
    frozen: Option<String>,
}

/// Below the range that the system hands out, so that it stays free while a server is down.
pub fn free_port() -> u16 {
    let is_free = |port: &u16| TcpListener::bind(("127.0.0.1", *port)).is_ok();
    std::iter::repeat_with(|| fastrand::u16(20000..30000))
        .take(5)
        .find(is_free)
        .unwrap()
}

/// Runs `sql` on a new connection. Returns the first value that it gives, or an empty text.
pub async fn ask(url: &str, sql: &str) -> String {
    let (client, connection) = tokio_postgres::connect(url, NoTls).await.unwrap();
    tokio::spawn(connection);
    let answers = client.simple_query(sql).await.expect(sql);
    let first = answers.iter().find_map(|answer| match answer {
        SimpleQueryMessage::Row(row) => row.get(0),
        _ => None,
    });
    first.unwrap_or_default().to_owned()
}

impl Cluster {
    /// A folder and a port, with no data yet.
    pub fn empty() -> Self {
        let folder = tempfile::tempdir().unwrap();
        // PostgreSQL refuses to run as root.
        if folder.path().metadata().unwrap().uid() == 0 {
            chown(&folder, Some(NOBODY), Some(NOBODY)).unwrap();
        }
        Self {
            folder,
            port: free_port(),
            process: None,
            frozen: None,
        }
    }

    pub fn new() -> Self {
        let cluster = Self::empty();
        cluster.run(&format!(
            "echo {PASSWORD} >password && initdb --pgdata data --username gate --pwfile password \
             --auth scram-sha-256 --encoding UTF8 --no-locale --no-sync --wal-segsize 1"
        ));
        cluster
    }

    /// Hashing a password for each new connection would take most of a debug build's time.
    pub fn trusting() -> Self {
        let cluster = Self::new();
        cluster.run("printf 'host %s all 127.0.0.1/32 trust\n' all replication >data/pg_hba.conf");
        cluster
    }

    /// As [`ask`], for a cluster that needs no password.
    pub async fn ask(&self, sql: &str) -> String {
        let url = format!("postgres://gate@127.0.0.1:{}/postgres", self.port);
        ask(&url, sql).await
    }

    pub fn shell(&self, script: &str) -> Command {
        let (mut command, owner) = (Command::new("sh"), self.folder.path().metadata().unwrap());
        command
            .args(["-ec", script])
            .current_dir(&self.folder)
            .uid(owner.uid())
            .gid(owner.gid());
        command
    }

    /// Runs `script` in the cluster's folder, as its owner.
    pub fn run(&self, script: &str) {
        let output = self.shell(script).output().unwrap();
        assert!(
            output.status.success(),
            "{script}: {}",
            String::from_utf8_lossy(&output.stderr)
        );
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// Crashes the server if it runs, and starts it with `options`.
    pub async fn restart(&mut self, options: &str) {
        self.crash();
        // Without fsync, since the system's cache outlives a crash of the server anyway.
        let script = format!(
            "exec postgres -F -D data -h 127.0.0.1 -k '' -p {} {options}",
            self.port
        );
        let log = self.path("log");
        let process = self
            .shell(&script)
            .stderr(File::create(&log).unwrap())
            .spawn()
            .unwrap();
        let process = self.process.insert(process);
        eventually("PostgreSQL to start", async || {
            let log = fs::read_to_string(&log).unwrap();
            assert!(
                process.try_wait().unwrap().is_none(),
                "PostgreSQL stopped: {log}"
            );
            log.contains("ready to accept").then_some(())
        })
        .await;
    }

    /// Stops all its processes. The system still accepts connections, and nothing answers them.
    pub fn freeze(&mut self) {
        let server = self.process.as_ref().unwrap();
        signal(server, "STOP");
        let parent = format!("\nPPid:\t{}\n", server.id());
        let children = fs::read_dir("/proc").unwrap().filter_map(|entry| {
            let entry = entry.ok()?;
            let status = fs::read_to_string(entry.path().join("status")).ok()?;
            (entry.file_name().into_string().ok()).filter(|_| status.contains(&parent))
        });
        let ids = format!("{} {}", server.id(), Vec::from_iter(children).join(" "));
        self.run(&format!("kill -STOP {ids}"));
        self.frozen = Some(ids);
    }

    /// An immediate shutdown: whatever the server has not written to its log is lost.
    pub fn crash(&mut self) {
        if let Some(mut process) = self.process.take()
            && process.try_wait().unwrap().is_none()
        {
            match self.frozen.take() {
                // Some may be gone before their turn to continue.
                Some(ids) => self.run(&format!("kill -QUIT {ids}; kill -CONT {ids} || true")),
                None => signal(&process, "QUIT"),
            }
            process.wait().unwrap();
        }
    }

    /// A gate on this cluster. `rest` follows the port in its URL.
    pub fn setup(&self, host: &str, rest: &str) -> Setup {
        let url = format!("postgres://gate:{PASSWORD}@{host}:{}/{rest}", self.port);
        Setup::new().env("TOOLGATE_DATABASE_URL", &url)
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        self.crash();
    }
}
