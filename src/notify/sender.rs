//! Sends one receiver's stored notifications, oldest first and one at a time.
//!
//! A notification is deleted only after it is sent, so a crash in between repeats it, under the same
//! `webhook-id`. Of several replicas, the one that holds the receiver's lease sends.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use tokio::time::{Instant, MissedTickBehavior, interval_at, sleep, timeout};

use super::Subscription;
use crate::dispatch::{DeliveryError, Dispatcher};
use crate::store::{Notification, Store, StoreError};
use crate::telemetry::Metrics;

const PAGE: i64 = 32;
/// How often to look for what another replica left behind, or a failing database hid.
const POLL: Duration = Duration::from_secs(1);
/// Deleting each notification by itself would limit a receiver to one for each commit.
const DELETE_EVERY: Duration = Duration::from_millis(100);
const LEASE: Duration = Duration::from_secs(5);
const RENEW_EVERY: Duration = Duration::from_secs(1);
/// How long a shutdown waits for the last sends, and then for the database to take their deletes.
const STOP_TIMEOUT: Duration = Duration::from_secs(1);

const MAX_ATTEMPTS: u32 = 8;
const FIRST_BACKOFF: Duration = Duration::from_millis(500);
const MAX_BACKOFF: Duration = Duration::from_secs(60);

pub(super) struct Sender {
    pub subscription: Arc<Subscription>,
    pub store: Arc<Store>,
    pub dispatcher: Arc<Dispatcher>,
    pub metrics: Arc<Metrics>,
    /// Stands for this process in the receiver's lease.
    pub holder: i64,
}

/// What a sender knows and the store does not. It outlasts an error of the database, so that the
/// delete is tried again and not the send.
#[derive(Default)]
struct Progress {
    /// Sent or given up, and not yet deleted.
    finished: Vec<String>,
    /// The `webhook-id` of the notification that is being sent.
    sending: Option<String>,
    /// When the lease was last taken or renewed; none without it.
    leased_at: Option<Instant>,
}

impl Progress {
    fn has_lease(&self) -> bool {
        self.leased_at.is_some_and(|at| at.elapsed() < LEASE)
    }
}

impl Sender {
    pub async fn run(self) {
        let (_turn, stop) = (self.subscription.turn.lock().await, &self.subscription.stop);
        let (receiver, mut progress) = (&self.subscription.name, Progress::default());
        let work = async {
            loop {
                let is_last_round = stop.is_cancelled();
                if let Err(error) = self.send_pending(&mut progress).await {
                    tracing::debug!(receiver, %error, "notifications have to wait");
                }
                if is_last_round {
                    return;
                }
                let woken = timeout(POLL, self.subscription.stored.notified());
                stop.run_until_cancelled(woken).await;
            }
        };
        tokio::select! {
            () = work => {}
            () = stop.cancelled().then(|()| sleep(STOP_TIMEOUT)) => {}
        }
        if let Some(id) = &progress.sending {
            tracing::warn!(
                receiver,
                id,
                "a notification was not delivered before the shutdown or reload, and stays stored"
            );
        }
        // If this fails, the lease runs out by itself, and the last notifications are repeated.
        let _ = timeout(STOP_TIMEOUT, self.release(&mut progress)).await;
    }

    /// Returns when none is left, or when another replica is sending.
    async fn send_pending(&self, progress: &mut Progress) -> Result<(), StoreError> {
        let mut ticks = interval_at(Instant::now() + DELETE_EVERY, DELETE_EVERY);
        ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        loop {
            self.delete_finished(progress).await?;
            let had_lease = progress.has_lease();
            let limit = if had_lease { PAGE } else { 1 };
            let page = self
                .store
                .pending_notifications(&self.subscription.name, limit)
                .await?;
            if page.is_empty() {
                progress.sending = None;
                return self.release(progress).await;
            }
            if !self.keep_lease(progress).await? {
                return Ok(());
            }
            // What was read without the lease may have been sent since, by its last holder.
            if !had_lease {
                continue;
            }
            for notification in page {
                progress.sending = Some(notification.webhook_id.clone());
                let mut delivery = pin!(self.deliver(&notification));
                loop {
                    tokio::select! {
                        biased;
                        _ = ticks.tick() => {
                            // After a pause, another replica may have sent the rest of the page.
                            let is_current = !self.store.is_shared() || progress.has_lease();
                            self.delete_finished(progress).await?;
                            if !is_current || !self.keep_lease(progress).await? {
                                return Ok(());
                            }
                        }
                        () = &mut delivery => break,
                    }
                }
                progress.sending = None;
                progress.finished.push(notification.id.clone());
            }
        }
    }

    async fn delete_finished(&self, progress: &mut Progress) -> Result<(), StoreError> {
        self.store.delete_notifications(&progress.finished).await?;
        progress.finished.clear();
        Ok(())
    }

    /// Takes or renews the lease. False if another replica has it.
    async fn keep_lease(&self, progress: &mut Progress) -> Result<bool, StoreError> {
        if progress
            .leased_at
            .is_none_or(|at| at.elapsed() >= RENEW_EVERY)
        {
            let (receiver, asked_at) = (&self.subscription.name, Instant::now());
            let is_ours = self
                .store
                .lease_receiver(receiver, self.holder, LEASE)
                .await?;
            progress.leased_at = is_ours.then_some(asked_at);
            progress.sending.take_if(|_| !is_ours);
        }
        Ok(progress.leased_at.is_some())
    }

    /// Leaves the receiver to any replica.
    async fn release(&self, progress: &mut Progress) -> Result<(), StoreError> {
        self.delete_finished(progress).await?;
        if progress.leased_at.take().is_some() {
            self.store
                .release_receiver(&self.subscription.name, self.holder)
                .await?;
        }
        Ok(())
    }

    /// Ends when the notification is delivered or given up.
    async fn deliver(&self, notification: &Notification) {
        let receiver = &self.subscription.name;
        match self.post_with_retries(notification).await {
            Ok(()) => self.metrics.count_notification(receiver, "delivered"),
            Err(error) => {
                self.metrics.count_notification(receiver, "failed");
                let (id, why) = (&notification.webhook_id, error.to_string());
                tracing::warn!(receiver, id, why, "a notification was not delivered");
            }
        }
    }

    async fn post_with_retries(&self, notification: &Notification) -> Result<(), DeliveryError> {
        let (id, body) = (&notification.webhook_id, &notification.body);
        let post = || {
            self.subscription
                .receiver
                .post(&self.dispatcher.clients, id, body)
        };
        for retries in 0..MAX_ATTEMPTS - 1 {
            let Err(error) = post().await else {
                return Ok(());
            };
            let at_least = error.retry_after().ok_or(error)?;
            let backoff = (FIRST_BACKOFF * 2u32.pow(retries)).mul_f64(0.5 + fastrand::f64());
            sleep(backoff.max(at_least).min(MAX_BACKOFF)).await;
        }
        post().await
    }
}
