//! A PostgreSQL server of a test's own, to crash or to configure. Its programs must be on `PATH`.

use std::fs::{self, File};
use std::net::TcpListener;
use std::os::unix::fs::{MetadataExt, chown};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command};

use tempfile::TempDir;

use crate::support::{Setup, eventually, signal};

pub const PASSWORD: &str = "hunter@2";
const NOBODY: u32 = 65534;

pub struct Cluster {
    folder: TempDir,
    port: u16,
    process: Option<Child>,
}

impl Cluster {
    pub fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        // PostgreSQL refuses to run as root.
        if folder.path().metadata().unwrap().uid() == 0 {
            chown(&folder, Some(NOBODY), Some(NOBODY)).unwrap();
        }
        // Below the range that the system hands out, so that it stays free while the server is down.
        let is_free = |port: &u16| TcpListener::bind(("127.0.0.1", *port)).is_ok();
        let port = std::iter::repeat_with(|| fastrand::u16(20000..30000))
            .take(5)
            .find(is_free)
            .unwrap();
        let cluster = Self {
            folder,
            port,
            process: None,
        };
        cluster.run(&format!(
            "echo {PASSWORD} >password && initdb --pgdata data --username gate --pwfile password \
             --auth scram-sha-256 --encoding UTF8 --no-locale --no-sync"
        ));
        cluster
    }

    fn shell(&self, script: &str) -> Command {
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
            log.contains("ready to accept connections").then_some(())
        })
        .await;
    }

    /// An immediate shutdown: whatever the server has not written to its log is lost.
    fn crash(&mut self) {
        if let Some(mut process) = self.process.take()
            && process.try_wait().unwrap().is_none()
        {
            signal(&process, "QUIT");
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
