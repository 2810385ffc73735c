//! Replays recorded calls against proposed rules.

use std::collections::{BTreeMap, HashMap, VecDeque};

use bigdecimal::BigDecimal;
use serde::Serialize;
use utoipa::ToSchema;

use super::replay::EXAMPLES;
use super::{Audit, AuditError, Recent};
use crate::config::Effect;
use crate::model::{Call, ErrorCode, Timestamp};
use crate::policy::{self, Charge, Facts, Finding, Policy, ToolSchemas};
use crate::schema::{self, MAX_NESTING, Schema};

/// What rules would have done to recorded calls, if they had been the only ones, and all enforced.
#[derive(Default, Serialize, ToSchema)]
pub struct RuleImpact {
    /// The most calls that are looked at, newest first.
    limit: u32,
    /// Whether older calls were left out, for the limit or for time. Totals then start too low.
    truncated: bool,
    /// Calls that the rules judged.
    replayed: u32,
    /// Calls that no rule would judge: those without a tool or without valid arguments.
    skipped: u32,
    /// Calls that a rule would hold, and none would deny.
    would_hold: u32,
    /// Calls that a rule would deny.
    would_deny: u32,
    /// What each rule would have done.
    rules: Vec<RuleCount>,
    /// What `toolgate check` would say of the rules, beside the tools in force.
    pub warnings: Vec<String>,
}

#[derive(Serialize, ToSchema)]
struct RuleCount {
    /// Its name in the request.
    rule: String,
    /// What it does to the calls that it applies to.
    then: Effect,
    /// The calls that it applies to.
    calls: u32,
    /// Those of `calls` for which it could not be evaluated.
    errors: u32,
    /// Why, for the newest of them.
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<String>,
    /// The newest few.
    #[schema(value_type = Vec<String>)]
    example_ids: VecDeque<String>,
}

/// A call that met a rule's `tools` and `when`.
struct Match {
    id: String,
    at: Timestamp,
    was_released: bool,
    findings: Vec<Finding>,
}

/// One total's entries, oldest first, and their sum.
#[derive(Default)]
struct Window {
    entries: VecDeque<(Timestamp, BigDecimal)>,
    sum: BigDecimal,
}

impl Audit {
    pub async fn rule_impact(
        &self,
        proposed: &Policy,
        schemas: &ToolSchemas<'_>,
        recent: Recent,
    ) -> Result<RuleImpact, AuditError> {
        let (mut impact, mut matches) = (RuleImpact::default(), Vec::new());
        let schema_of = |tool: &str| schemas.get(tool)?.as_deref();
        let visit = |call: &Call| match self.findings(call, proposed, schema_of(&call.name)) {
            None => impact.skipped += 1,
            Some(findings) => {
                impact.replayed += 1;
                matches.extend((!findings.is_empty()).then(|| Match {
                    id: call.id.clone(),
                    at: call.created_at,
                    was_released: call.was_released(),
                    findings,
                }));
            }
        };
        (impact.truncated, impact.limit) = (self.replay(None, recent, visit).await?, recent.limit);
        self.cpu
            .run(0, true, || impact.count(proposed, matches))
            .await;
        Ok(impact)
    }

    /// None if no rule would judge the call.
    fn findings(
        &self,
        call: &Call,
        proposed: &Policy,
        schema: Option<&Schema>,
    ) -> Option<Vec<Finding>> {
        let code = call.outcome.error.as_ref().map(|error| error.code);
        let tool = call
            .tool()
            .filter(|_| code != Some(ErrorCode::ValidationError))?;
        let (text, rules) = (call.arguments.as_ref()?.as_str(), proposed.rules_for(tool));
        if rules.is_empty() {
            return Some(Vec::new());
        }
        // Its groups may be newer than the call.
        let key = self.registry.catalog().access.today(&call.agent);
        let evaluate = |arguments: schema::Node| {
            let facts = Facts {
                tool,
                arguments,
                context: call.context.as_ref(),
                agent: key.as_ref().map_or(&call.agent, |key| &key.principal),
                is_declared: &|name| schema.is_some_and(|schema| schema.has_property(name)),
            };
            policy::evaluate(&rules, facts)
        };
        schema::with_value(text, MAX_NESTING, evaluate).ok()
    }
}

impl RuleImpact {
    /// `matches` are newest first. A call that would be held counts toward totals if it really ran.
    fn count(&mut self, proposed: &Policy, matches: Vec<Match>) {
        let rules = proposed.rules().iter();
        let mut counts: BTreeMap<_, _> = rules
            .map(|rule| (&rule.name, RuleCount::new(rule)))
            .collect();
        let mut windows: HashMap<String, Window> = HashMap::new();
        for call in matches.into_iter().rev() {
            let charges = || call.findings.iter().filter_map(|it| it.charge.as_ref());
            for charge in charges() {
                let window = windows.entry(charge.total_id.clone()).or_default();
                window.drop_until(call.at.minus(charge.window_ms));
            }
            let sum_of = |charge: &Charge| Some(&windows.get(&charge.total_id)?.sum);
            let (mut is_held, mut is_denied) = (false, false);
            for finding in call.findings.iter().filter(|it| it.applies(sum_of)) {
                match finding.rule.settings.then {
                    Effect::Hold => is_held = true,
                    Effect::Deny => is_denied = true,
                }
                if let Some(count) = counts.get_mut(&finding.rule.name) {
                    count.add(&call.id, finding);
                }
            }
            self.would_deny += u32::from(is_denied);
            self.would_hold += u32::from(is_held && !is_denied);
            let is_released = !is_denied && (!is_held || call.was_released);
            for charge in charges().filter(|_| is_released) {
                let window = windows.entry(charge.total_id.clone()).or_default();
                window.sum += &charge.amount;
                window.entries.push_back((call.at, charge.amount.clone()));
            }
        }
        self.rules = counts.into_values().collect();
    }
}

impl RuleCount {
    fn new(rule: &policy::Rule) -> Self {
        Self {
            rule: rule.name.clone(),
            then: rule.settings.then,
            calls: 0,
            errors: 0,
            error: None,
            example_ids: VecDeque::new(),
        }
    }

    fn add(&mut self, id: &str, finding: &Finding) {
        self.calls += 1;
        if finding.error.is_some() {
            self.errors += 1;
            self.error.clone_from(&finding.error);
        }
        self.example_ids.push_front(id.to_owned());
        self.example_ids.truncate(EXAMPLES);
    }
}

impl Window {
    fn drop_until(&mut self, start: Timestamp) {
        while let Some((_, amount)) = self.entries.pop_front_if(|(at, _)| *at <= start) {
            self.sum -= amount;
        }
    }
}
