//! A PgBouncer in transaction mode, in front of a test's own cluster. It must be on `PATH`.

use std::fs::{self, File};
use std::process::Child;

use super::cluster::{Cluster, free_port};
use crate::support::{Setup, eventually};

pub struct PgBouncer {
    pub url: String,
    process: Child,
}

impl PgBouncer {
    /// `settings` are lines of its configuration.
    pub async fn start(cluster: &Cluster, settings: &str) -> Self {
        let (port, log) = (free_port(), cluster.path("pgbouncer.log"));
        let config = format!(
            "[databases]\npostgres = host=127.0.0.1 port={} user=gate\n[pgbouncer]\n\
             listen_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n\
             auth_type = any\npool_mode = transaction\n{settings}\n",
            cluster.port
        );
        fs::write(cluster.path("pgbouncer.ini"), config).unwrap();
        let mut command = cluster.shell("exec pgbouncer pgbouncer.ini");
        let pooler = Self {
            url: format!("postgres://gate@127.0.0.1:{port}/postgres"),
            process: command.stderr(File::create(&log).unwrap()).spawn().unwrap(),
        };
        let is_up = || fs::read_to_string(&log).unwrap().contains("process up");
        eventually("PgBouncer to start", async || is_up().then_some(())).await;
        pooler
    }

    pub fn setup(&self, query: &str) -> Setup {
        let url = format!("{}{query}", self.url);
        Setup::new().env("TOOLGATE_DATABASE_URL", &url)
    }
}

impl Drop for PgBouncer {
    fn drop(&mut self) {
        self.process.kill().unwrap();
        self.process.wait().unwrap();
    }
}
