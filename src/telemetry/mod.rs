//! Prometheus metrics, each call's line in the log, and its spans.
//!
//! Labels hold the names of registered tools and of rules, and words from fixed sets, never a model's text.

mod gauges;
mod traces;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use prometheus::core::{Collector, MetricVec, MetricVecBuilder};
use prometheus::{
    HistogramOpts, HistogramVec, IntCounter, IntCounterVec, IntGauge, Opts, TextEncoder,
};

pub use gauges::{Gauges, UpstreamGauges};
pub use traces::{ExportError, Tracer};

use crate::model::{AppliedRule, Call, CallError, ErrorCode};
use crate::registry::{Catalog, Registry};
use crate::schema::Repair;

const SECONDS: [f64; 12] = [
    0.001, 0.005, 0.025, 0.1, 0.25, 1.0, 2.5, 10.0, 30.0, 120.0, 600.0, 3600.0,
];

pub struct Metrics {
    tools: Arc<Registry>,
    registry: prometheus::Registry,
    calls: IntCounterVec,
    reports: IntCounterVec,
    call_seconds: HistogramVec,
    executor_seconds: HistogramVec,
    valid: IntCounter,
    invalid: IntCounter,
    issues: IntCounterVec,
    repairs: IntCounterVec,
    notifications: IntCounterVec,
    rules: IntCounterVec,
    rule_errors: IntCounterVec,
    reloads: IntCounterVec,
    is_reload_refused: IntGauge,
}

fn registered<C: Collector + Clone + 'static>(
    registry: &prometheus::Registry,
    collector: prometheus::Result<C>,
) -> prometheus::Result<C> {
    let collector = collector?;
    registry.register(Box::new(collector.clone()))?;
    Ok(collector)
}

impl Metrics {
    pub fn new(tools: Arc<Registry>) -> prometheus::Result<Self> {
        let registry = prometheus::Registry::new();
        let counter = |name, help, labels: &[&str]| {
            registered(&registry, IntCounterVec::new(Opts::new(name, help), labels))
        };
        let histogram = |name, help, label| {
            registered(
                &registry,
                HistogramVec::new(
                    HistogramOpts::new(name, help).buckets(SECONDS.into()),
                    &[label],
                ),
            )
        };
        let validations = counter(
            "toolgate_validations_total",
            "Verdicts given by /v1/validate.",
            &["ok"],
        )?;
        let reloads = counter(
            "toolgate_reloads_total",
            "Reloads of the configuration that were applied or refused.",
            &["outcome"],
        )?;
        for is_applied in [true, false] {
            reloads.get_metric_with_label_values(&[reload_outcome(is_applied)])?;
        }
        let is_reload_refused = IntGauge::new(
            "toolgate_last_reload_refused",
            "1 if the last reload was refused, so that the files are not what is in force.",
        );
        Ok(Self {
            reloads,
            is_reload_refused: registered(&registry, is_reload_refused)?,
            calls: counter(
                "toolgate_calls_total",
                "Calls that ended.",
                &["tool", "status", "code"],
            )?,
            reports: counter(
                "toolgate_reports_total",
                "Cleared calls that their agent started, by how they ended.",
                &["tool", "status"],
            )?,
            call_seconds: histogram(
                "toolgate_call_duration_seconds",
                "Time from a call's arrival to its end, approval included.",
                "status",
            )?,
            executor_seconds: histogram(
                "toolgate_executor_duration_seconds",
                "Time that executors took, retries included.",
                "tool",
            )?,
            valid: validations.get_metric_with_label_values(&["true"])?,
            invalid: validations.get_metric_with_label_values(&["false"])?,
            issues: counter(
                "toolgate_validation_failures_total",
                "Issues reported in arguments.",
                &["keyword"],
            )?,
            repairs: counter(
                "toolgate_repairs_total",
                "Repairs applied to arguments.",
                &["kind"],
            )?,
            notifications: counter(
                "toolgate_notifications_total",
                "Notifications that were delivered, failed or dropped.",
                &["receiver", "outcome"],
            )?,
            rules: counter(
                "toolgate_rules_applied_total",
                "Calls that a rule applied to, whether it is enforced or observed.",
                &["rule", "mode"],
            )?,
            rule_errors: counter(
                "toolgate_rule_errors_total",
                "Calls that a rule applied to because it could not be evaluated.",
                &["rule"],
            )?,
            tools,
            registry,
        })
    }

    pub fn count_verdict(&self, error: Option<&CallError>, repairs: &[Repair]) {
        match error {
            Some(_) => self.invalid.inc(),
            None => self.valid.inc(),
        }
        self.count_findings(error, repairs);
    }

    fn count_findings(&self, error: Option<&CallError>, repairs: &[Repair]) {
        for issue in error
            .filter(|error| error.code != ErrorCode::OutputInvalid)
            .iter()
            .flat_map(|error| &error.issues)
        {
            self.issues.with_label_values(&[&issue.keyword]).inc();
        }
        for repair in repairs {
            self.repairs.with_label_values(&[&repair.kind]).inc();
        }
    }

    /// Counts a call that has just ended, and writes its line in the log.
    pub fn record_end(&self, call: &Call) {
        let (status, error) = (call.state.name(), call.outcome.error.as_ref());
        let code = error.map(|error| error.code.name());
        let elapsed = call
            .ended_at
            .unwrap_or(call.created_at)
            .since(call.created_at);
        let tool = call.tool().unwrap_or_default();
        self.calls
            .with_label_values(&[self.tool_label(tool), status, code.unwrap_or_default()])
            .inc();
        self.call_seconds
            .with_label_values(&[status])
            .observe(elapsed.as_secs_f64());
        self.count_findings(error, &call.repairs);
        tracing::info!(
            id = call.id,
            tool,
            agent = call.agent.name,
            status,
            code,
            elapsed_ms = u64::try_from(elapsed.as_millis()).ok(),
            trace_id = (call.span.or_else(|| call.trace.parent()))
                .map(|span| format!("{:032x}", span.trace_id)),
            "call ended"
        );
    }

    /// Like [`Self::record_end`], for a call that was counted when it was cleared.
    pub fn record_report(&self, call: &Call) {
        let (tool, status) = (call.name.as_str(), call.state.name());
        let labels = [self.tool_label(tool), status];
        self.reports.with_label_values(&labels).inc();
        let agent = &call.agent.name;
        tracing::info!(id = call.id, tool, agent, status, "call reported");
    }

    /// Gives a rule its series, so that its first match shows as an increase.
    pub fn declare_rule(&self, rule: &str, is_enforced: bool) {
        self.rules.with_label_values(&[rule, mode(is_enforced)]);
        self.rule_errors.with_label_values(&[rule]);
    }

    pub fn count_rules(&self, rules: &[AppliedRule]) {
        for AppliedRule {
            rule,
            is_enforced,
            error,
        } in rules
        {
            self.rules
                .with_label_values(&[rule, mode(*is_enforced)])
                .inc();
            if error.is_some() {
                self.rule_errors.with_label_values(&[rule]).inc();
            }
        }
    }

    pub fn count_notification(&self, receiver: &str, outcome: &str) {
        self.notifications
            .with_label_values(&[receiver, outcome])
            .inc();
    }

    pub fn count_reload(&self, is_applied: bool) {
        let outcome = reload_outcome(is_applied);
        self.reloads.with_label_values(&[outcome]).inc();
        self.is_reload_refused.set((!is_applied).into());
    }

    pub fn time_executor(&self, tool: &str, elapsed: Duration) {
        self.executor_seconds
            .with_label_values(&[tool])
            .observe(elapsed.as_secs_f64());
    }

    /// Empty for a tool that is not registered: an agent's own could have any number of names, and
    /// a deleted one's series are removed.
    fn tool_label<'t>(&self, tool: &'t str) -> &'t str {
        self.tools.catalog().get(tool).map_or("", |_| tool)
    }

    /// Removes the series of tools that are no longer in force.
    pub fn forget_deleted_tools(&self) {
        let catalog = self.tools.snapshot();
        retain_tools(&self.calls, &catalog);
        retain_tools(&self.reports, &catalog);
        retain_tools(&self.executor_seconds, &catalog);
    }

    /// The text exposition.
    pub fn render(&self, gauges: &Gauges) -> prometheus::Result<String> {
        self.forget_deleted_tools();
        let gauges = gauges.register(&self.tools.snapshot())?;
        TextEncoder.encode_to_string(&[self.registry.gather(), gauges.gather()].concat())
    }
}

fn reload_outcome(is_applied: bool) -> &'static str {
    if is_applied { "applied" } else { "refused" }
}

fn mode(is_enforced: bool) -> &'static str {
    if is_enforced { "enforce" } else { "observe" }
}

fn retain_tools<B: MetricVecBuilder>(metric: &MetricVec<B>, catalog: &Catalog) {
    for series in metric
        .collect()
        .iter()
        .flat_map(|family| family.get_metric())
    {
        let labels: HashMap<_, _> = (series.get_label().iter())
            .map(|pair| (pair.name(), pair.value()))
            .collect();
        let is_deleted = |tool: &&str| !tool.is_empty() && catalog.get(tool).is_none();
        if labels.get("tool").is_some_and(is_deleted) {
            // It fails only if another scrape has just removed the series.
            let _ = metric.remove(&labels);
        }
    }
}
