//! Tells receivers that a call is held or has ended.
//!
//! A notification is stored in the transaction that changes its call, so a crash loses none. Each
//! receiver has its own [`sender`], so a slow one delays no call and no other receiver.

mod message;
mod sender;

use std::sync::Arc;

use tokio::sync::Notify;

use crate::config::{self, Filter, Settings, Trigger};
use crate::dispatch::{DestinationError, Dispatcher, Receiver};
use crate::model::{IdKind, State, Timestamp, Transition, Wording, admits};
use crate::runtime::Tasks;
use crate::store::{Notification, Store, StoreError};
use crate::telemetry::Metrics;
use sender::Sender;

/// A notification is kept as long as an ended call is, and at least this long.
const MIN_RETENTION_MS: u64 = 60 * 60 * 1000;

/// A receiver, and what it wants to be told.
struct Subscription {
    name: String,
    settings: config::Notification,
    filter: Filter,
    receiver: Receiver,
    /// Wakes its sender.
    stored: Notify,
}

impl Subscription {
    fn wants(&self, transition: &Transition) -> bool {
        let call = &transition.call;
        let applies = |trigger: &Trigger| match trigger {
            Trigger::Held => transition.asks_approvers(),
            Trigger::Ended => call.state.has_ended(),
            Trigger::EndedAfterHold => call.state.has_ended() && call.expires_at.is_some(),
            Trigger::Failed => call.state == State::Failed,
            Trigger::Unknown => call.state == State::Unknown || transition.settles_unknown(),
            Trigger::Reported => call.state.has_ended() && call.was_started_by_agent(),
        };
        self.settings.on.iter().any(applies)
            && self.filter.passes(&call.name)
            && admits(&call.audience, &self.settings.groups)
    }
}

pub struct Notifier {
    subscriptions: Vec<Arc<Subscription>>,
    inbox_url: String,
    wording: Wording,
    retention_ms: u64,
    store: Arc<Store>,
    metrics: Arc<Metrics>,
    /// Apart from the calls' tasks, so that the calls that end during a shutdown are still told of.
    senders: Tasks,
}

impl Notifier {
    /// Starts sending, beginning with whatever an earlier run left in the store.
    pub fn start(
        settings: &Settings,
        store: Arc<Store>,
        dispatcher: &Arc<Dispatcher>,
        metrics: Arc<Metrics>,
    ) -> Result<Self, DestinationError> {
        let (mut subscriptions, senders) = (Vec::new(), Tasks::default());
        for (name, own) in &settings.notifications {
            let filter = own
                .filter
                .as_ref()
                .and_then(|name| settings.filters.get(name));
            let subscription = Arc::new(Subscription {
                name: name.clone(),
                settings: own.clone(),
                filter: filter.cloned().unwrap_or_default(),
                receiver: Receiver::new(own, &dispatcher.clients.allow_list)?,
                stored: Notify::new(),
            });
            let sender = Sender {
                subscription: Arc::clone(&subscription),
                store: Arc::clone(&store),
                dispatcher: Arc::clone(dispatcher),
                metrics: Arc::clone(&metrics),
                holder: fastrand::i64(..),
            };
            senders.spawn(sender.run(senders.draining.clone()));
            subscriptions.push(subscription);
        }
        Ok(Self {
            subscriptions,
            inbox_url: settings.inbox_url(),
            wording: Wording::new(settings),
            retention_ms: settings.retention_ms.max(MIN_RETENTION_MS),
            store,
            metrics,
            senders,
        })
    }

    /// What to store with `transitions`: one notification for each receiver that wants one.
    pub fn notifications_for(&self, transitions: &[Transition]) -> Vec<Notification> {
        let mut notifications = Vec::new();
        for transition in transitions {
            let call = &transition.call;
            let interested = self.subscriptions.iter().filter(|it| it.wants(transition));
            notifications.extend(interested.map(|subscription| Notification {
                id: IdKind::Notification.generate().0,
                receiver: subscription.name.clone(),
                webhook_id: format!("{}_{}", call.id, call.row_version),
                body: message::body(call, &subscription.settings, &self.inbox_url, self.wording),
            }));
        }
        notifications
    }

    /// Has `stored` sent now, rather than at the senders' next poll.
    pub fn wake(&self, stored: &[Notification]) {
        for subscription in &self.subscriptions {
            if stored.iter().any(|it| it.receiver == subscription.name) {
                subscription.stored.notify_one();
            }
        }
    }

    /// How many wait for each receiver.
    pub async fn pending(&self) -> Result<Vec<(&str, i64)>, StoreError> {
        let mut counts = Vec::new();
        for subscription in &self.subscriptions {
            let name = subscription.name.as_str();
            counts.push((name, self.store.count_notifications(name).await?));
        }
        Ok(counts)
    }

    /// Drops some that have waited too long, such as those of a receiver that is no longer
    /// configured. True if there may be more.
    pub async fn purge(&self) -> Result<bool, StoreError> {
        let cutoff = Timestamp::now().minus(self.retention_ms);
        let receivers = self.store.purge_notifications(cutoff).await?;
        for receiver in &receivers {
            self.metrics.count_notification(receiver, "dropped");
        }
        if !receivers.is_empty() {
            tracing::warn!(
                count = receivers.len(),
                "notifications were dropped: they waited too long"
            );
        }
        Ok(!receivers.is_empty())
    }

    /// Sends for a moment longer. What is not sent by then stays in the store.
    pub async fn stop(&self) {
        self.senders.drain().await;
    }
}
