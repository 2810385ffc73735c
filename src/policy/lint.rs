//! Mistakes in rules that show only beside the keys, the receivers and the tools.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use wildmatch::WildMatch;

use super::{Policy, Rule};
use crate::config::{Role, Settings};
use crate::model::admits;
use crate::schema::{Gap, Schema, Schemas, Source, Step, did_you_mean, meant, quoted};

/// Tools named in one warning.
const LISTED_TOOLS: usize = 3;

/// The tools that are known, each with its schema if a rule concerns it and it compiles.
pub type ToolSchemas<'t> = BTreeMap<&'t str, Option<Arc<Schema>>>;

/// A rule whose quorum the keys cannot meet.
pub struct Shortfall {
    pub message: String,
    /// Whether the keys that variables can add on the server's machine would meet it.
    pub variables_could_meet: bool,
}

impl Policy {
    pub fn shortfalls(&self, settings: &Settings) -> Vec<Shortfall> {
        let holds = self.rules.iter().filter(|rule| rule.need().is_some());
        holds.filter_map(|rule| shortfall(rule, settings)).collect()
    }

    pub fn schemas<'t>(
        &self,
        tools: impl Iterator<Item = (&'t str, &'t Source)>,
        cache: &Schemas,
    ) -> ToolSchemas<'t> {
        let schema = |name, source| {
            (!self.rules_for(name).is_empty()).then(|| cache.compile(source).ok())?
        };
        tools
            .map(|(name, source)| (name, schema(name, source)))
            .collect()
    }

    pub fn warnings(&self, settings: &Settings, tools: &ToolSchemas) -> Vec<String> {
        let mut gaps: BTreeMap<_, Vec<&str>> = BTreeMap::new();
        for (tool, schema) in tools {
            for rule in self.rules_for(tool) {
                for gap in schema.iter().flat_map(|schema| argument_gaps(rule, schema)) {
                    gaps.entry((&rule.name, gap)).or_default().push(tool);
                }
            }
        }
        let mut warnings = Vec::new();
        for rule in &self.rules {
            let own = gaps.iter().filter(|((name, _), _)| **name == rule.name);
            let found = (unmatched_tools(rule, settings, tools).into_iter())
                .chain(own.map(|((_, (path, gap)), tools)| describe_gap(path, gap, tools)))
                .chain(hidden_tool(rule, settings, tools))
                .chain(unknown_groups(rule, settings))
                .chain(self.borrowed_groups(rule, tools))
                .chain(unheard(rule, settings));
            warnings.extend(found.map(|text| format!("rules.{}: {text}", rule.name)));
        }
        warnings
    }

    /// Only those who see a call can approve it, so another rule's groups decide who meets this quorum.
    fn borrowed_groups(&self, rule: &Rule, tools: &ToolSchemas) -> Option<String> {
        (rule.settings.quorum() > 1 && rule.settings.groups().is_empty()).then_some(())?;
        let own_tools = tools.keys().filter(|tool| rule.concerns(tool));
        let mut others = own_tools.flat_map(|tool| self.rules_for(tool));
        let other = others.find(|other| !other.settings.groups().is_empty())?;
        Some(format!(
            "where rules.{} applies too, only its groups can meet this quorum; name `approvers` here as well",
            other.name
        ))
    }
}

/// How many could approve for `rule`: a call to `tool`, or without one, a call to any.
fn approvers(rule: &Rule, settings: &Settings, tool: Option<&str>) -> usize {
    let groups = rule.settings.groups();
    let qualifies = |role: Role, own_groups: &[String], filter: &Option<String>| {
        let filter = filter.as_ref().and_then(|it| settings.filters.get(it));
        role != Role::Agent
            && admits(groups, own_groups)
            && filter
                .zip(tool)
                .is_none_or(|(filter, tool)| filter.passes(tool))
    };
    // Only the issuer knows how many people an entry covers.
    if (settings.oidc_map().iter()).any(|it| qualifies(it.role, &it.groups, &it.filter)) {
        return usize::MAX;
    }
    // Without keys there is one caller, in no group.
    let anonymous = usize::from(settings.is_open() && groups.is_empty());
    let keys = (settings.keys.values()).filter(|it| qualifies(it.role, &it.groups, &it.filter));
    keys.count() + anonymous
}

fn shortfall(rule: &Rule, settings: &Settings) -> Option<Shortfall> {
    let (groups, quorum) = (rule.settings.groups(), rule.settings.quorum() as usize);
    let entries = rule.settings.tools.iter().flat_map(|names| names.entries());
    let named = entries
        .filter(|entry| !entry.contains(['*', '?']))
        .map(Some);
    let (have, tool) = named
        .chain([None])
        .map(|tool| (approvers(rule, settings, tool.as_deref()), tool))
        .min()?;
    let among = match groups {
        [] => String::new(),
        _ => format!(" in {}", groups.join(" or ")),
    };
    let of_tool = tool.map(|tool| format!(" {tool}")).unwrap_or_default();
    let addable = [Role::Admin, Role::Approver]
        .into_iter()
        .filter(|role| !settings.keys.contains_key(role.name()));
    (have < quorum).then(|| Shortfall {
        message: format!(
            "rules.{}.quorum: {quorum} cannot be met: of the keys{among}, {have} can approve{of_tool}",
            rule.name
        ),
        variables_could_meet: groups.is_empty() && have + addable.count() >= quorum,
    })
}

/// A tool that a wildcard matches is only a warning, since `when` may leave its calls alone.
fn hidden_tool(rule: &Rule, settings: &Settings, tools: &ToolSchemas) -> Option<String> {
    let quorum = rule
        .need()
        .filter(|_| shortfall(rule, settings).is_none())?
        .quorum as usize;
    let mut matched = tools.keys().filter(|tool| rule.concerns(tool));
    let tool = matched.find(|tool| approvers(rule, settings, Some(tool)) < quorum)?;
    Some(format!(
        "its quorum cannot be met for {tool}, which its approvers' filters hide"
    ))
}

fn unmatched_tools(rule: &Rule, settings: &Settings, tools: &ToolSchemas) -> Vec<String> {
    let may_match = |entry: &String| {
        let (pattern, start) = (
            WildMatch::new(entry),
            entry.split(['*', '?']).next().unwrap_or_default(),
        );
        // An upstream's tools are not known before it is connected to.
        let mut prefixes = (settings.upstreams.iter()).map(|(name, own)| own.prefix(name));
        tools.keys().any(|tool| pattern.matches(tool))
            || prefixes.any(|prefix| {
                start.starts_with(&prefix) || (start != entry && prefix.starts_with(start))
            })
    };
    let entries = rule.settings.tools.iter().flat_map(|names| names.entries());
    // Any name may be that of an agent's own tool, so then only a likely typo is reported.
    let has_own_tools = settings.keys.values().any(|key| key.own_tools)
        || settings.oidc_map().iter().any(|entry| entry.own_tools);
    let describe = |entry: String| {
        let near = meant(&entry, tools.keys().copied());
        (near.is_some() || !has_own_tools).then(|| {
            let entry = quoted(&entry);
            format!(
                "{entry} matches no tool that is known{}",
                did_you_mean(near)
            )
        })
    };
    entries
        .filter(|entry| !may_match(entry))
        .filter_map(describe)
        .collect()
}

/// The places that `rule` reads, and that valid arguments may lack.
fn argument_gaps(rule: &Rule, schema: &Schema) -> BTreeSet<(Vec<Step>, Gap)> {
    let references = &rule.references;
    let gaps = references.read.iter().flat_map(|path| {
        let up_to = |(steps, gap)| (path.iter().take(steps).cloned().collect(), gap);
        schema.gaps(path).into_iter().map(up_to)
    });
    let is_handled =
        |(path, gap): &(Vec<Step>, Gap)| *gap == Gap::Optional && references.guarded.contains(path);
    gaps.filter(|found| !is_handled(found)).collect()
}

fn describe_gap(path: &[Step], gap: &Gap, tools: &[&str]) -> String {
    let steps = path.iter().map(|step| match step {
        Step::Key(key) => format!(".{key}"),
        Step::Item => "[]".to_owned(),
    });
    let place: String = steps.collect();
    let mut names = tools
        .iter()
        .take(LISTED_TOOLS)
        .copied()
        .collect::<Vec<_>>()
        .join(", ");
    if tools.len() > LISTED_TOOLS {
        names += &format!(" and {} more", tools.len() - LISTED_TOOLS);
    }
    let flaw = match gap {
        Gap::Unnamed(near) => format!("does not name{}", did_you_mean(near.as_deref())),
        Gap::Optional => {
            "does not require; without it the rule applies, unless has() tests for it".into()
        }
    };
    format!("reads arguments{place}, which the schema of {names} {flaw}")
}

fn unknown_groups(rule: &Rule, settings: &Settings) -> impl Iterator<Item = String> {
    let named = rule.settings.groups().iter().chain(&rule.references.groups);
    let unknown = named.filter(|group| {
        !settings.keys.values().any(|key| key.groups.contains(group))
            && !(settings.oidc_map().iter()).any(|entry| entry.groups.contains(group))
    });
    unknown.map(|group| format!("no key is in the group {}", quoted(group)))
}

fn unheard(rule: &Rule, settings: &Settings) -> Option<String> {
    let mut receivers = settings.notifications.values();
    let is_heard = receivers.any(|receiver| admits(rule.settings.groups(), &receiver.groups));
    (rule.is_enforced() && !settings.notifications.is_empty() && !is_heard)
        .then(|| "no receiver of notifications has one of its groups, so none hears of the calls that it holds".into())
}
