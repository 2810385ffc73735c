//! One connection: to a session of the gate's own, or to a pooler that lends one for each transaction.

use std::future::poll_fn;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use deadpool_postgres::ClientWrapper;
use tokio::sync::broadcast;
use tokio_postgres::{AsyncMessage, Config, Error};
use tokio_postgres_rustls::MakeRustlsConnect;
use tokio_util::sync::CancellationToken;

use super::settings::SessionSettings;
use super::{describe, hints, pooler};
use crate::store::Hint;

pub struct Connection {
    /// Dropping it closes the connection.
    pub client: ClientWrapper,
    /// Behind a pooler, what each transaction must begin with. Nothing may outlast a transaction there.
    pub pooled_settings: Option<Arc<str>>,
    /// The id of the server's process. Behind a pooler, that of the latest write.
    pub process: i32,
    pub closed: CancellationToken,
    warnings: Arc<AtomicUsize>,
}

pub struct Role {
    pub is_standby: bool,
    pub is_read_only: bool,
}

impl Connection {
    /// If it comes to listen, the hints go to `heard`.
    pub async fn open(
        config: &Config,
        tls: MakeRustlsConnect,
        heard: broadcast::Sender<Hint>,
    ) -> Result<Self, Error> {
        let (client, mut socket) = config.connect(tls).await?;
        let (closed, warnings) = (CancellationToken::new(), Arc::new(AtomicUsize::new(0)));
        let (closing, count) = (closed.clone().drop_guard(), Arc::clone(&warnings));
        let task = tokio::spawn(async move {
            let _closing = closing;
            while let Some(message) = poll_fn(|context| socket.poll_message(context)).await {
                match message {
                    Ok(AsyncMessage::Notification(it)) => drop(heard.send(hints::read(&it))),
                    Ok(AsyncMessage::Notice(notice)) => {
                        count.fetch_add(1, SeqCst);
                        tracing::warn!(notice = notice.message(), "PostgreSQL warns");
                    }
                    Ok(_) => {}
                    Err(error) => {
                        let error = describe(&error);
                        return tracing::debug!(error, "a connection to PostgreSQL was lost");
                    }
                }
            }
        });
        Ok(Self {
            client: ClientWrapper::new(client, task),
            pooled_settings: None,
            process: 0,
            closed,
            warnings,
        })
    }

    /// Finds out what is at the other end.
    pub async fn set_up(&mut self, settings: &SessionSettings) -> Result<Role, Error> {
        let sql = "SELECT pg_backend_pid(), pg_is_in_recovery(), \
                   current_setting('transaction_read_only') = 'on'";
        let facts = self.client.query_typed_one(sql, &[]).await?;
        self.process = facts.try_get(0)?;
        if pooler::announced_process(&self.client).await == Some(self.process) {
            self.client.batch_execute(&settings.for_session).await?;
        } else {
            self.pooled_settings = Some(Arc::clone(&settings.for_transaction));
        }
        Ok(Role {
            is_standby: facts.try_get(1)?,
            is_read_only: facts.try_get(2)?,
        })
    }

    /// How many the server has sent. Each is counted before the answer that follows it arrives.
    pub fn warnings(&self) -> usize {
        self.warnings.load(SeqCst)
    }
}
