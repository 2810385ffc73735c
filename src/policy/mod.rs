//! Rules: which calls are held, for whom, and which are denied. Nothing here does I/O.
//!
//! Each rule is evaluated by itself, and can only hold or deny. One that cannot be evaluated applies.

mod expression;
mod lint;
mod rule;

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::Duration;

pub use expression::Facts;
pub use lint::ToolSchemas;
pub use rule::{Charge, Finding, Rule};

use crate::config::strict::FieldError;
use crate::config::{self, Limits};

#[derive(Default)]
pub struct Policy {
    /// In the order of their names.
    rules: Vec<Arc<Rule>>,
    /// The rules that list their tools in full, so that any other tool's calls never look at them.
    by_tool: HashMap<String, Vec<Arc<Rule>>>,
    with_wildcards: Vec<Arc<Rule>>,
}

impl Policy {
    /// The rules that are sound, and the errors of the others. Each path starts at `rules`.
    pub fn compile(
        written: &BTreeMap<String, config::Rule>,
        limits: &Limits,
    ) -> (Self, Vec<FieldError>) {
        let (mut policy, mut errors) = (Self::default(), Vec::new());
        for (name, settings) in written {
            match Rule::compile(name, settings, Duration::from_millis(limits.rule_ms)) {
                Ok(rule) => policy.add(Arc::new(rule)),
                Err(found) => errors.extend(found.into_iter().map(|error| FieldError {
                    path: [vec!["rules".to_owned(), name.clone()], error.path].concat(),
                    ..error
                })),
            }
        }
        (policy, errors)
    }

    fn add(&mut self, rule: Arc<Rule>) {
        match (rule.settings.tools.as_ref()).filter(|names| !names.has_wildcards()) {
            Some(names) => {
                for name in names.entries() {
                    self.by_tool
                        .entry(name)
                        .or_default()
                        .push(Arc::clone(&rule));
                }
            }
            None => self.with_wildcards.push(Arc::clone(&rule)),
        }
        self.rules.push(rule);
    }

    pub fn rules(&self) -> &[Arc<Rule>] {
        &self.rules
    }

    /// The rules whose `tools` match, in the order of their names.
    pub fn rules_for(&self, tool: &str) -> Vec<&Arc<Rule>> {
        let matching = self
            .with_wildcards
            .iter()
            .filter(|rule| rule.concerns(tool));
        let listing = self.by_tool.get(tool).into_iter().flatten();
        let mut rules: Vec<_> = listing.chain(matching).collect();
        rules.sort_by_key(|rule| &rule.name);
        rules
    }
}

pub fn evaluate(rules: &[&Arc<Rule>], facts: Facts) -> Vec<Finding> {
    (rules.iter().filter_map(|rule| rule.evaluate(facts))).collect()
}
