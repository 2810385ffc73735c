//! Giving a configuration to the parts that follow it. A start and a reload do the same.

use std::sync::Arc;

use serde_json::json;

use crate::config::Settings;
use crate::dispatch::DestinationError;
use crate::model::Change;
use crate::notify::Notifier;
use crate::policy::Policy;
use crate::registry::{Configuration, ListingSizes, Registry, Tool, ToolSource};
use crate::store::{Declaration, StoreError};
use crate::telemetry::Metrics;
use crate::upstream::Upstreams;

pub(super) struct Parts<'a> {
    pub registry: &'a Registry,
    pub notifier: &'a Notifier,
    pub upstreams: &'a Upstreams,
    pub metrics: &'a Metrics,
}

impl Parts<'_> {
    /// After an error, all is as it was. It must be polled to its end, and one at a time.
    pub async fn configure<E: From<StoreError> + From<DestinationError>>(
        &self,
        settings: &Settings,
        tools: Vec<Tool>,
        policy: Policy,
        reload: Option<&Change>,
    ) -> Result<(), E> {
        let receivers = self.notifier.prepare(settings)?;
        let upstreams = self.upstreams.prepare(settings);
        let rules = (settings.rules.iter())
            .map(|(name, own)| Declaration::settings("rules", name, &json!(own)));
        let configuration = Configuration {
            listing_sizes: ListingSizes::new(settings, tools.iter().map(|tool| &*tool.name)),
            tools,
            access: self.registry.catalog().access.reloaded(settings),
            policy,
            upstreams: (upstreams.iter())
                .map(|(name, upstream)| (name.clone(), upstream.clone() as Arc<dyn ToolSource>))
                .collect(),
            settings: (settings.upstreams.iter())
                .map(|(name, own)| Declaration::settings("upstreams", name, &own.tool_settings()))
                .chain(rules)
                .collect(),
        };
        let recorded = self.registry.configure(configuration, reload).await?;

        for (name, rule) in &settings.rules {
            self.metrics.declare_rule(name, rule.is_enforced());
        }
        self.upstreams.start(upstreams).await;
        // Before the rules, so that a new receiver hears of each call that a new rule holds.
        self.notifier.start(receivers);
        recorded.put_in_force();
        Ok(())
    }
}
