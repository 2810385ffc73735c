//! States that are read at each scrape rather than tracked, so that they cannot drift.

use prometheus::{IntCounter, IntCounterVec, IntGauge, IntGaugeVec, Opts, Registry};

use super::registered;
use crate::registry::{BreakerState, Catalog};
use crate::runtime::BudgetStats;
use crate::schema::CacheStats;
use crate::store::Health;

pub struct Gauges<'a> {
    /// None if the database did not answer.
    pub held_calls: Option<i64>,
    /// None on PostgreSQL.
    pub database: Option<Health>,
    /// By receiver.
    pub pending_notifications: Vec<(String, i64)>,
    pub cache: CacheStats,
    pub upstreams: Vec<UpstreamGauges<'a>>,
    pub budget: BudgetStats,
}

pub struct UpstreamGauges<'a> {
    pub name: &'a str,
    pub is_connected: bool,
    pub changes: usize,
}

fn saturated(count: impl TryInto<i64>) -> i64 {
    count.try_into().unwrap_or(i64::MAX)
}

impl Gauges<'_> {
    pub(super) fn register(&self, catalog: &Catalog) -> prometheus::Result<Registry> {
        let registry = Registry::new();
        let gauge = |name, help, value| {
            registered(&registry, IntGauge::new(name, help)).map(|gauge| gauge.set(value))
        };
        let counter = |name, help, value| {
            registered(&registry, IntCounter::new(name, help)).map(|counter| counter.inc_by(value))
        };
        let labelled = |name, help, label, series: &mut dyn Iterator<Item = (&str, i64)>| {
            registered(&registry, IntGaugeVec::new(Opts::new(name, help), &[label])).map(|gauges| {
                series.for_each(|(key, value)| gauges.with_label_values(&[key]).set(value))
            })
        };

        gauge(
            "toolgate_database_up",
            "Whether the database answered.",
            self.held_calls.is_some().into(),
        )?;
        if let Some(health) = self.database {
            let faults = [("full", health.is_full), ("corrupt", health.is_corrupt)];
            labelled(
                "toolgate_database_fault",
                "Whether SQLite's disk is full, or its file corrupt.",
                "kind",
                &mut faults.into_iter().map(|(kind, is_so)| (kind, is_so.into())),
            )?;
            let options = Opts::new(
                "toolgate_database_errors_total",
                "Reads and commits that failed in SQLite.",
            );
            let errors = registered(&registry, IntCounterVec::new(options, &["kind"]))?;
            for (kind, count) in [
                ("full", health.full_errors),
                ("corrupt", health.corrupt_errors),
                ("other", health.other_errors),
            ] {
                errors.with_label_values(&[kind]).inc_by(count);
            }
        }
        if let Some(held) = self.held_calls {
            gauge(
                "toolgate_held_calls",
                "Calls waiting for approval, on all replicas.",
                held,
            )?;
        }
        gauge(
            "toolgate_tools",
            "Tools in force.",
            saturated(catalog.len()),
        )?;
        gauge(
            "toolgate_unreadable_tools",
            "Stored tools that cannot be read, and are set aside.",
            saturated(catalog.unreadable().count()),
        )?;
        gauge(
            "toolgate_budget_used_bytes",
            "The part of limits.budget_bytes that is taken.",
            saturated(self.budget.used_bytes),
        )?;
        counter(
            "toolgate_budget_refusals_total",
            "Requests that were refused after waiting for room in the budget.",
            self.budget.refusals,
        )?;
        gauge(
            "toolgate_validator_cache_entries",
            "Compiled validators in memory.",
            saturated(self.cache.entries),
        )?;
        counter(
            "toolgate_validator_cache_hits_total",
            "Validators found in the cache.",
            self.cache.hits,
        )?;
        counter(
            "toolgate_validator_compiles_total",
            "Schemas compiled.",
            self.cache.compiles,
        )?;
        labelled(
            "toolgate_breaker_state",
            "A tool's circuit breaker: 0 closed, 1 half-open, 2 open.",
            "tool",
            &mut catalog
                .all()
                .filter(|tool| tool.target.is_some())
                .map(|tool| {
                    let state = match tool.admission.breaker_report().state {
                        BreakerState::Closed => 0,
                        BreakerState::HalfOpen => 1,
                        BreakerState::Open => 2,
                    };
                    (tool.name.as_str(), state)
                }),
        )?;
        labelled(
            "toolgate_notifications_pending",
            "Notifications waiting to be sent, on all replicas.",
            "receiver",
            &mut (self.pending_notifications.iter()).map(|(name, count)| (name.as_str(), *count)),
        )?;
        labelled(
            "toolgate_upstream_up",
            "Whether an MCP server is connected.",
            "upstream",
            &mut (self.upstreams.iter()).map(|it| (it.name, it.is_connected.into())),
        )?;
        labelled(
            "toolgate_upstream_changes",
            "Changes to an MCP server's tools that are not in force.",
            "upstream",
            &mut (self.upstreams.iter()).map(|it| (it.name, saturated(it.changes))),
        )?;
        Ok(registry)
    }
}
