//! Tells receivers that a call is held or has ended.
//!
//! A notification is stored in the transaction that changes its call, so a crash loses none. Each
//! receiver has its own [`sender`], so a slow one delays no call and no other receiver.

mod message;
mod sender;

use std::sync::Arc;

use arc_swap::ArcSwap;
use tokio::sync::{Mutex, Notify};
use tokio_util::sync::CancellationToken;

use crate::config::{self, Filter, Settings, Trigger};
use crate::dispatch::{DestinationError, Dispatcher, Receiver};
use crate::model::{Call, IdKind, State, Timestamp, Transition, Wording, admits};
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
    /// Ends its sender.
    stop: CancellationToken,
    /// Held by its sender, and then by that of the subscription which replaces it.
    turn: Arc<Mutex<()>>,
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

/// A restored call goes through versions again that its receivers may have heard of.
fn webhook_id(call: &Call) -> String {
    match call.review.restore {
        Some(restore) => format!("{}_{}_{restore}", call.id, call.row_version),
        None => format!("{}_{}", call.id, call.row_version),
    }
}

/// The receivers of one configuration.
pub struct Subscriptions(Vec<Arc<Subscription>>);

pub struct Notifier {
    subscriptions: ArcSwap<Vec<Arc<Subscription>>>,
    inbox_url: String,
    wording: Wording,
    retention_ms: u64,
    store: Arc<Store>,
    dispatcher: Arc<Dispatcher>,
    metrics: Arc<Metrics>,
    /// Apart from the calls' tasks, so that the calls that end during a shutdown are still told of.
    senders: Tasks,
}

impl Notifier {
    pub fn new(
        settings: &Settings,
        store: Arc<Store>,
        dispatcher: Arc<Dispatcher>,
        metrics: Arc<Metrics>,
    ) -> Self {
        Self {
            subscriptions: ArcSwap::default(),
            inbox_url: settings.inbox_url(),
            wording: Wording::new(settings),
            retention_ms: settings.retention_ms.max(MIN_RETENTION_MS),
            store,
            dispatcher,
            metrics,
            senders: Tasks::default(),
        }
    }

    /// The receivers that `settings` name. Those that are unchanged are the ones at work.
    pub fn prepare(&self, settings: &Settings) -> Result<Subscriptions, DestinationError> {
        let current = self.subscriptions.load();
        let subscription = |(name, own): (&String, &config::Notification)| {
            let filter = (own.filter.as_ref()).and_then(|name| settings.filters.get(name));
            let filter = filter.cloned().unwrap_or_default();
            let old = current.iter().find(|old| old.name == *name);
            if let Some(old) = old.filter(|old| old.settings == *own && old.filter == filter) {
                return Ok(Arc::clone(old));
            }
            Ok(Arc::new(Subscription {
                name: name.clone(),
                settings: own.clone(),
                filter,
                receiver: Receiver::new(own, &self.dispatcher.clients.allow_list)?,
                stored: Notify::new(),
                stop: self.senders.draining.child_token(),
                turn: old.map(|old| Arc::clone(&old.turn)).unwrap_or_default(),
            }))
        };
        let subscriptions = settings.notifications.iter().map(subscription);
        subscriptions.collect::<Result<_, _>>().map(Subscriptions)
    }

    /// Sends to these from now on, beginning with whatever the store has for them.
    pub fn start(&self, Subscriptions(new): Subscriptions) {
        let old = self.subscriptions.swap(new.clone().into());
        let lacks = |list: &[Arc<Subscription>], one| !list.iter().any(|it| Arc::ptr_eq(it, one));
        for gone in old.iter().filter(|it| lacks(&new, it)) {
            gone.stop.cancel();
        }
        for added in new.iter().filter(|it| lacks(&old, it)) {
            let sender = Sender {
                subscription: Arc::clone(added),
                store: Arc::clone(&self.store),
                dispatcher: Arc::clone(&self.dispatcher),
                metrics: Arc::clone(&self.metrics),
                holder: fastrand::i64(..),
            };
            self.senders.spawn(sender.run());
        }
    }

    /// What to store with `transitions`: one notification for each receiver that wants one.
    pub fn notifications_for(&self, transitions: &[Transition]) -> Vec<Notification> {
        let (mut notifications, subscriptions) = (Vec::new(), self.subscriptions.load());
        for transition in transitions {
            let call = &transition.call;
            let interested = subscriptions.iter().filter(|it| it.wants(transition));
            notifications.extend(interested.map(|subscription| Notification {
                id: IdKind::Notification.generate().0,
                receiver: subscription.name.clone(),
                webhook_id: webhook_id(call),
                body: message::body(call, &subscription.settings, &self.inbox_url, self.wording),
            }));
        }
        notifications
    }

    /// Has `stored` sent now, rather than at the senders' next poll.
    pub fn wake(&self, stored: &[Notification]) {
        for subscription in self.subscriptions.load().iter() {
            if stored.iter().any(|it| it.receiver == subscription.name) {
                subscription.stored.notify_one();
            }
        }
    }

    /// How many wait for each receiver.
    pub async fn pending(&self) -> Result<Vec<(String, i64)>, StoreError> {
        let mut counts = Vec::new();
        for subscription in self.subscriptions.load_full().iter() {
            let count = self.store.count_notifications(&subscription.name).await?;
            counts.push((subscription.name.clone(), count));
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
