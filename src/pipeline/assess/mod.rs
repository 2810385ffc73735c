//! The one assessment: what happens next to a call. It writes nothing.
//!
//! [`Assessor::assess`] does the work that needs only the call and one catalog.
//! [`Assessment::apply`] weighs that against a [`Snapshot`] of the totals and grants that it names.

mod lookup;
#[cfg(test)]
mod properties;
mod snapshot;
#[cfg(test)]
mod tests;
mod weigh;

use std::collections::BTreeSet;
use std::sync::Arc;

pub use snapshot::Snapshot;

use crate::identity::Scope;
use crate::model::{Call, Grant, Json, Need, State, Transition};
use crate::policy::{self, Facts, Finding, Rule};
use crate::registry::{Catalog, Tool};
use crate::schema::Schema;
use crate::validation::{ValidationResult, Validator};

pub struct Assessment {
    /// None if the call's agent sees no tool of that name.
    tool: Option<Arc<Tool>>,
    pub verdict: ValidationResult,
    /// What the tool's own `approval` asks for.
    own_need: Option<Need>,
    /// Each with the scope of the grants that could meet it.
    findings: Vec<(Finding, Option<String>)>,
    /// For invalid arguments, which no rule has judged: the groups that the tool's rules name.
    possible_groups: BTreeSet<String>,
    catalog_revision: i64,
}

impl Assessment {
    /// The tool, if [`Self::apply`] has queued the call.
    pub fn tool_to_send(&self, applied: &Transition) -> Option<Arc<Tool>> {
        self.tool
            .clone()
            .filter(|_| applied.call.state == State::Queued)
    }
}

pub struct Assessor {
    validator: Arc<Validator>,
}

impl Assessor {
    pub fn new(validator: Arc<Validator>) -> Self {
        Self { validator }
    }

    pub async fn assess(&self, call: &Call, catalog: &Catalog) -> Assessment {
        let without_findings = |tool, verdict| Assessment {
            tool,
            verdict,
            own_need: None,
            findings: Vec::new(),
            possible_groups: BTreeSet::new(),
            catalog_revision: catalog.revision,
        };
        let (tool, scope) = match self.find_tool(call, catalog).await {
            Ok(found) => found,
            Err(error) => {
                return without_findings(None, ValidationResult::failed(&call.name, *error));
            }
        };
        let tool = &tool;
        // Only the first reading makes repairs: after it, an approver may have seen the arguments.
        let (text, repair) = match &call.arguments {
            None => (&call.raw_arguments, tool.definition.repair),
            Some(arguments) => (arguments, false),
        };
        let verdict = self.validator.check_arguments(tool, text, repair).await;
        let mut assessment = without_findings(Some(Arc::clone(tool)), verdict);

        let rules = catalog.policy.rules_for(&tool.name);
        if !rules.is_empty() && !call.was_released() {
            Box::pin(self.judge(&mut assessment, call, tool, &scope, &rules)).await;
        }
        let ValidationResult {
            arguments, error, ..
        } = &assessment.verdict;
        let arguments = arguments.as_ref().or(call.arguments.as_ref());
        let arguments = arguments.filter(|_| !assessment.verdict.is_unsendable);
        assessment.own_need = self.own_need(tool, arguments, error.is_none()).await;
        assessment
    }

    /// Adds what `rules` make of the arguments, if those are valid.
    async fn judge(
        &self,
        assessment: &mut Assessment,
        call: &Call,
        tool: &Tool,
        scope: &Scope,
        rules: &[&Arc<Rule>],
    ) {
        let verdict = &mut assessment.verdict;
        let enforced = || rules.iter().filter(|rule| rule.is_enforced());
        if let (Some(arguments), None) = (&verdict.arguments, &verdict.error) {
            let evaluate = |schema: &Schema| {
                schema.read(arguments.as_str(), |arguments| {
                    if enforced().next().is_some() {
                        schema.check_letter_case(arguments)?;
                    }
                    let facts = Facts {
                        tool: &tool.name,
                        arguments,
                        context: call.context.as_ref(),
                        agent: &scope.caller.principal,
                        is_declared: &|name| schema.has_property(name),
                    };
                    Ok(policy::evaluate(rules, facts))
                })
            };
            let is_costly = rules.iter().any(|rule| rule.is_costly());
            match (self
                .validator
                .with_parameters(tool, arguments, is_costly, evaluate))
            .await
            {
                Ok(findings) => {
                    let scoped = |finding: Finding| {
                        let scope = grant_scope(&finding, call, tool);
                        (finding, scope)
                    };
                    assessment.findings = findings.into_iter().map(scoped).collect();
                }
                Err(error) => verdict.error = Some(*error),
            }
        }
        if verdict.error.is_some() {
            let groups = enforced().flat_map(|rule| rule.settings.groups());
            assessment.possible_groups = groups.cloned().collect();
        }
    }

    /// Invalid arguments need a person too, who can correct them, unless the tool asks for a `precheck`.
    async fn own_need(
        &self,
        tool: &Tool,
        arguments: Option<&Json>,
        is_valid: bool,
    ) -> Option<Need> {
        let (approval, arguments) = (tool.definition.approval.as_ref()?, arguments?);
        let needs_person = approval.required
            && (is_valid || !approval.precheck)
            && !self.validator.is_exempt(tool, arguments).await;
        needs_person.then(|| Need::of_tool(approval.timeout_ms()))
    }
}

/// No grant stands in for a person where a rule could not be evaluated, an approver has written
/// the arguments, or the call may have run before a restore.
fn grant_scope(finding: &Finding, call: &Call, tool: &Tool) -> Option<String> {
    let is_grantable = finding.rule.is_enforced()
        && finding.error.is_none()
        && !call.is_edited()
        && !call.is_restored();
    Grant::scope_for(
        call,
        &tool.name,
        finding.rule.need().filter(|_| is_grantable)?,
    )
}
