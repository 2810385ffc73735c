//! A primary and its synchronous standby, which can change places.

use super::cluster::Cluster;
use crate::support::{Setup, eventually};

/// A crash loses every recent commit, unless the gate asks for a flush itself.
const OPTIONS: &str = "--synchronous-commit=off --wal-keep-size=256MB \
                       --wal-retrieve-retry-interval=20ms --shared-buffers=32MB";

pub struct Replicated {
    pub primary: Cluster,
    pub standby: Cluster,
}

impl Replicated {
    pub async fn start() -> Self {
        let (mut primary, standby) = (Cluster::trusting(), Cluster::empty());
        primary.restart(OPTIONS).await;
        let mut pair = Self { primary, standby };
        pair.rebuild_standby().await;
        pair
    }

    /// A gate whose URL names both, the present primary first.
    pub fn setup(&self, query: &str) -> Setup {
        let hosts = format!("127.0.0.1:{},127.0.0.1", self.primary.port);
        self.standby.setup(&hosts, &format!("postgres{query}"))
    }

    pub async fn restart_primary(&mut self) {
        self.primary.restart(OPTIONS).await;
    }

    pub async fn restart_standby(&mut self) {
        self.standby.restart(OPTIONS).await;
    }

    /// Waits until the standby is synchronous and has all that the primary has now.
    pub async fn await_standby(&self) {
        let now = self.primary.ask("SELECT pg_current_wal_flush_lsn()").await;
        let sql = format!(
            "SELECT count(*) FROM pg_stat_replication WHERE sync_state = 'sync' AND flush_lsn >= '{now}'"
        );
        let has_it = async || (self.primary.ask(&sql).await == "1").then_some(());
        eventually("the standby", has_it).await;
    }

    /// The old primary must be down or frozen. The new one has no standby until that is rebuilt.
    pub async fn promote(&mut self) {
        std::mem::swap(&mut self.primary, &mut self.standby);
        self.require_standbys("").await;
        assert_eq!(self.primary.ask("SELECT pg_promote()").await, "t");
    }

    pub async fn rebuild_standby(&mut self) {
        self.standby.crash();
        self.standby.run(&format!(
            "rm -rf data && pg_basebackup --pgdata data --host 127.0.0.1 --port {} --username gate \
             --write-recovery-conf --checkpoint fast --no-sync --no-manifest",
            self.primary.port
        ));
        self.restart_standby().await;
        self.require_standbys("*").await;
        self.await_standby().await;
    }

    async fn require_standbys(&self, names: &str) {
        let change = format!("ALTER SYSTEM SET synchronous_standby_names = '{names}'");
        self.primary.ask(&change).await;
        self.primary.ask("SELECT pg_reload_conf()").await;
    }
}
