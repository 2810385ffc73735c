//! One rule: its expressions, and what it makes of a call.

use std::num::{NonZeroU32, NonZeroU64};
use std::sync::Arc;
use std::time::Duration;

use bigdecimal::{BigDecimal, Signed};

use super::expression::{Expression, ExpressionError, Facts, References, read_number};
use crate::config::strict::FieldError;
use crate::config::{self, Effect, NAME_RULE, is_name};
use crate::model::{AppliedRule, Approval, Need, Remember, short_digest};

/// Ten years, for a window or a grant.
const MAX_DURATION_MS: u64 = 3660 * 24 * 60 * 60 * 1000;
const MAX_MESSAGE_BYTES: usize = 1000;

pub struct Rule {
    pub name: String,
    pub settings: config::Rule,
    pub(super) references: References,
    when: Option<Expression>,
    total: Option<Total>,
    /// What a call that it holds needs.
    need: Need,
}

struct Total {
    of: Option<Expression>,
    per: Option<Expression>,
    window_ms: u64,
    above: BigDecimal,
}

/// A rule whose `tools` and `when` a call meets, or whose `when` could not be evaluated.
pub struct Finding {
    pub rule: Arc<Rule>,
    /// Why the rule could not be evaluated. It then applies.
    pub error: Option<String>,
    pub charge: Option<Charge>,
}

/// What a call would add to a total.
pub struct Charge {
    pub total_id: String,
    pub amount: BigDecimal,
    pub window_ms: u64,
    pub above: BigDecimal,
}

impl Rule {
    /// Each error's path starts inside the rule.
    pub(super) fn compile(
        name: &str,
        settings: &config::Rule,
        time: Duration,
    ) -> Result<Self, Vec<FieldError>> {
        let (mut errors, mut references) = (mistakes(name, settings), References::default());
        let mut compile = |field: &str, source: &Option<String>| {
            let compiled = Expression::compile(source.as_ref()?, time, &mut references);
            compiled.map_err(|why| errors.push(error(field, why))).ok()
        };
        let when = compile("when", &settings.when);
        let total = settings.total.as_ref().map(|total| {
            let (of, per) = (
                compile("total.of", &total.of),
                compile("total.per", &total.per),
            );
            let above = read_number(total.above.as_str()).and_then(not_negative)?;
            let window_ms = total.window_ms.get();
            Ok(Total {
                of,
                per,
                window_ms,
                above,
            })
        });
        let total = total.transpose().unwrap_or_else(|why: String| {
            errors.push(error("total.above", why));
            None
        });
        let rule = Self {
            name: name.to_owned(),
            settings: settings.clone(),
            references,
            when,
            total,
            need: need(name, settings),
        };
        if errors.is_empty() {
            Ok(rule)
        } else {
            Err(errors)
        }
    }

    pub fn is_enforced(&self) -> bool {
        self.settings.is_enforced()
    }

    pub fn concerns(&self, tool: &str) -> bool {
        (self.settings.tools.as_ref()).is_none_or(|names| names.contains(tool))
    }

    /// None for a rule that denies.
    pub fn need(&self) -> Option<&Need> {
        (self.settings.then == Effect::Hold).then_some(&self.need)
    }

    /// Whether it may take long even on small arguments.
    pub fn is_costly(&self) -> bool {
        let of_total = self.total.iter().flat_map(|total| [&total.of, &total.per]);
        let mut expressions = of_total.chain([&self.when]).flatten();
        expressions.any(|expression| expression.is_costly)
    }

    /// None if its `when` is false.
    pub(super) fn evaluate(self: &Arc<Self>, facts: Facts) -> Option<Finding> {
        let mut error = None;
        let mut fail = |field: &str, why: &dyn std::fmt::Display| {
            error.get_or_insert_with(|| format!("{field}: {why}"));
        };
        match self.when.as_ref().map(|when| when.test(facts)) {
            Some(Ok(false)) => return None,
            Some(Err(why)) => fail("when", &why),
            Some(Ok(true)) | None => {}
        }
        let charge = self.total.as_ref().map(|total| {
            let key = total
                .per
                .as_ref()
                .map_or(Ok(String::new()), |per| per.key(facts));
            let key = key.inspect_err(|why| fail("total.per", why));
            let amount = total
                .of
                .as_ref()
                .map_or(Ok(1.into()), |of| of.number(facts));
            let amount = amount
                .map_err(|why: ExpressionError| why.to_string())
                .and_then(not_negative);
            Charge {
                total_id: format!("{} {}", self.name, key.as_deref().unwrap_or("?")),
                amount: amount
                    .inspect_err(|why| fail("total.of", why))
                    .unwrap_or_default(),
                window_ms: total.window_ms,
                above: total.above.clone(),
            }
        });
        Some(Finding {
            rule: Arc::clone(self),
            error,
            charge,
        })
    }
}

impl Finding {
    /// `sum_of` gives the present sum of a total's window.
    pub fn applies<'t>(&self, sum_of: impl FnOnce(&Charge) -> Option<&'t BigDecimal>) -> bool {
        match (&self.error, &self.charge) {
            (None, Some(charge)) => {
                sum_of(charge).is_none_or(|sum| sum + &charge.amount > charge.above)
            }
            _ => true,
        }
    }

    pub fn record(&self) -> AppliedRule {
        AppliedRule {
            rule: self.rule.name.clone(),
            is_enforced: self.rule.is_enforced(),
            error: self.error.clone(),
        }
    }
}

fn not_negative(number: BigDecimal) -> Result<BigDecimal, String> {
    match number.is_negative() {
        true => Err("the number is negative".into()),
        false => Ok(number),
    }
}

fn need(name: &str, settings: &config::Rule) -> Need {
    let mut approvers = settings.groups().to_vec();
    approvers.sort();
    approvers.dedup();
    let timeout_ms = (settings.timeout_ms).map_or(Approval::DEFAULT_TIMEOUT_MS, NonZeroU32::get);
    let remember = settings.remember_ms.map(|duration_ms| Remember {
        duration_ms: duration_ms.get(),
        rule_digest: short_digest(serde_json::json!(settings).to_string()),
    });
    Need {
        rule: Some(name.to_owned()),
        message: settings.message.clone(),
        approvers,
        quorum: settings.quorum(),
        remember,
        ..Need::of_tool(timeout_ms.into())
    }
}

fn error(field: &str, why: impl ToString) -> FieldError {
    FieldError {
        path: field.split_terminator('.').map(String::from).collect(),
        message: why.to_string(),
    }
}

/// What is wrong besides its expressions. Nothing is ignored, since its author relies on it.
fn mistakes(name: &str, rule: &config::Rule) -> Vec<FieldError> {
    let (denies, remembers) = (rule.then == Effect::Deny, rule.remember_ms.is_some());
    let is_too_long = |ms: NonZeroU64| ms.get() > MAX_DURATION_MS;
    let (only_holds, at_most) = (
        r#"goes with then = "hold" only"#,
        "must be at most ten years",
    );
    let long_message = format!("must be at most {MAX_MESSAGE_BYTES} bytes");
    #[rustfmt::skip]
    let checks = [
        ("", !is_name(name), NAME_RULE),
        ("tools", rule.tools.as_ref().is_some_and(|names| names.entries().next().is_none()), "names no tool; leave it out for all tools"),
        ("approvers", rule.approvers.as_ref().is_some_and(Vec::is_empty), "names no group; leave it out for any approver"),
        ("approvers", !rule.groups().iter().all(|group| is_name(group)), NAME_RULE),
        ("approvers", denies && rule.approvers.is_some(), only_holds),
        ("quorum", denies && rule.quorum.is_some(), only_holds),
        ("timeout_ms", denies && rule.timeout_ms.is_some(), only_holds),
        ("remember_ms", denies && remembers, only_holds),
        ("remember_ms", remembers && rule.quorum() > 1, "one person's approval cannot be remembered for a `quorum`"),
        ("remember_ms", remembers && rule.total.is_some(), "an approval cannot be remembered for a `total`"),
        ("remember_ms", rule.remember_ms.is_some_and(is_too_long), at_most),
        ("total.window_ms", rule.total.as_ref().is_some_and(|total| is_too_long(total.window_ms)), at_most),
        ("message", rule.message.as_ref().is_some_and(|text| text.len() > MAX_MESSAGE_BYTES), &long_message),
    ];
    let failed = checks.into_iter().filter(|(_, is_wrong, _)| *is_wrong);
    failed.map(|(field, _, why)| error(field, why)).collect()
}
