//! Hints between replicas, by LISTEN and NOTIFY on a connection of their own. A NOTIFY inside the
//! writes would make all commits take turns at one lock. Any hint may be lost: everyone also polls.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::mpsc;
use tokio::time::{sleep, timeout};
use tokio_postgres::Notification;
use tokio_postgres::types::Type;

use super::connection::Connection;
use super::server::Server;
use crate::store::Hint;

const WAITING_HINTS: usize = 1024;
const RECONNECT_PAUSE: Duration = Duration::from_millis(500);
/// After this long without a hint to send, the connection is tried all the same.
const HEARTBEAT: Duration = Duration::from_secs(5);
/// Any other payload is the id of a call.
const TOOLS: &str = "tools";

/// A hint is not worth waiting for a standby.
const NOTIFY: &str = "SELECT set_config('synchronous_commit', 'off', true), \
                      pg_notify('toolgate', hint) FROM unnest($1) AS hint";

type RelayResult = Result<(), Box<dyn std::error::Error + Send + Sync>>;

pub fn read(notification: &Notification) -> Hint {
    match notification.payload() {
        TOOLS => Hint::Tools,
        id => Hint::Call(id.to_owned()),
    }
}

/// Passes hints both ways until the returned sender is dropped. No request's deadline cuts its
/// connecting short, so it finds a new primary even when they all run out of time.
pub fn relay(server: Arc<Server>, time_limit: Duration) -> mpsc::Sender<Hint> {
    let (announcements, mut queue) = mpsc::channel(WAITING_HINTS);
    tokio::spawn(async move {
        while !queue.is_closed() {
            if let Err(error) = relay_until_lost(&server, time_limit, &mut queue).await {
                tracing::debug!(%error, "the connection for hints was lost");
            }
            sleep(RECONNECT_PAUSE).await;
        }
    });
    announcements
}

async fn relay_until_lost(
    server: &Server,
    time_limit: Duration,
    queue: &mut mpsc::Receiver<Hint>,
) -> RelayResult {
    let (connection, _) = server.connect().await?;
    if connection.pooled_settings.is_none() {
        let listen = connection.client.batch_execute("LISTEN toolgate");
        timeout(time_limit, listen).await??;
    }
    let announcing = announce(&connection, time_limit, queue);
    let ended = connection.closed.run_until_cancelled(announcing).await;
    ended.unwrap_or(Ok(()))
}

async fn announce(
    connection: &Connection,
    time_limit: Duration,
    queue: &mut mpsc::Receiver<Hint>,
) -> RelayResult {
    loop {
        let mut hints = Vec::new();
        if timeout(HEARTBEAT, queue.recv_many(&mut hints, WAITING_HINTS)).await == Ok(0) {
            return Ok(());
        }
        let payloads: Vec<_> = hints
            .into_iter()
            .map(|hint| match hint {
                Hint::Tools => TOOLS.to_owned(),
                Hint::Call(id) => id,
            })
            .collect();
        let client = &connection.client;
        timeout(
            time_limit,
            client.execute_typed(NOTIFY, &[(&payloads, Type::TEXT_ARRAY)]),
        )
        .await??;
    }
}
