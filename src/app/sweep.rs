//! The periodic work. Each step is a task of its own, so one that fails or hangs stops no other.

use std::convert::Infallible;
use std::fmt::Display;
use std::sync::Arc;
use std::time::Duration;

use tokio::time::sleep;

use super::Services;
use crate::model::Timestamp;
use crate::store::{Deadline, StoreError};

const SWEEP: Duration = Duration::from_millis(250);
const TRIM: Duration = Duration::from_secs(5);
const PURGE: Duration = Duration::from_secs(60);
/// Leaves the writer to live calls between two rounds of a purge.
const PURGE_PAUSE: Duration = Duration::from_millis(10);

pub(super) fn start(services: &Arc<Services>) {
    let hints = Arc::clone(&services.registry).follow_hints();
    services.tasks.spawn_until_draining(hints);

    repeat(services, "refresh tools", SWEEP, |it| async move {
        it.registry.refresh().await
    });
    repeat(services, "expire held calls", SWEEP, |it| async move {
        it.pipeline.sweep_overdue(Deadline::Hold).await
    });
    repeat(services, "settle overdue calls", SWEEP, |it| async move {
        it.pipeline.sweep_overdue(Deadline::Lease).await
    });
    repeat(services, "withdraw calls", SWEEP, |it| async move {
        it.pipeline.withdraw_abandoned().await
    });
    repeat(services, "start queued calls", SWEEP, |it| async move {
        it.pipeline.start_runnable().await
    });

    let retention_ms = services.settings.retention_ms;
    let period = Duration::from_millis(retention_ms).clamp(SWEEP, PURGE);
    repeat(services, "purge calls", period, move |it| async move {
        until_done(|| it.store.purge_calls(Timestamp::now().minus(retention_ms))).await
    });
    repeat(services, "give space back", period, |it| async move {
        until_done(|| it.store.shrink()).await
    });
    repeat(services, "purge waits", period, |it| async move {
        it.joiner.purge().await
    });
    repeat(services, "purge notifications", PURGE, |it| async move {
        until_done(|| it.notifier.purge()).await
    });
    repeat(services, "purge totals", PURGE, |it| async move {
        until_done(|| it.store.purge_totals()).await
    });
    repeat(services, "purge grants", PURGE, |it| async move {
        until_done(|| it.store.purge_grants()).await
    });
    repeat(services, "purge backlogs", PURGE, |it| async move {
        it.store.purge_backlogs().await
    });
    if services.sso.is_some() {
        repeat(services, "purge sessions", PURGE, |it| async move {
            until_done(|| it.store.purge_sessions()).await
        });
    }
    // The allocator would keep what large work has freed until it is next busy.
    repeat(services, "give memory back", TRIM, |_| async {
        mimalloc::collect(true);
        Ok::<_, Infallible>(())
    });
    repeat(services, "purge metrics", PURGE, |it| async move {
        it.cpu
            .run(0, true, || it.metrics.forget_deleted_tools())
            .await;
        Ok::<_, Infallible>(())
    });
}

/// Runs `work` now and after each `period`, until shutdown. Only a change of its health is logged.
fn repeat<F, E>(
    services: &Arc<Services>,
    step: &'static str,
    period: Duration,
    work: impl Fn(Arc<Services>) -> F + Send + 'static,
) where
    F: Future<Output = Result<(), E>> + Send,
    E: Display,
{
    let own = Arc::clone(services);
    services.tasks.spawn_until_draining(async move {
        let mut was_failing = false;
        loop {
            was_failing = match (work(Arc::clone(&own)).await, was_failing) {
                (Err(error), false) => {
                    tracing::error!(step, %error, "the database is failing");
                    true
                }
                (Ok(()), true) => {
                    tracing::info!(step, "the database is answering again");
                    false
                }
                (_, unchanged) => unchanged,
            };
            sleep(period).await;
        }
    });
}

/// Repeats `round` for as long as it finds something to remove.
async fn until_done<F>(round: impl Fn() -> F) -> Result<(), StoreError>
where
    F: Future<Output = Result<bool, StoreError>>,
{
    while round().await? {
        sleep(PURGE_PAUSE).await;
    }
    Ok(())
}
