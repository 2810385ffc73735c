//! How many tools agents are listed, to warn of more than OpenAI takes.
//!
//! The counts follow each change, so a registration costs the same however many tools there are.

use std::collections::BTreeSet;

use crate::config::{Filter, Role, Settings};

const OPENAI_MAX_TOOLS: usize = 128;

/// One count for each filter that an agent's key has, and one for the keys without.
#[derive(Default)]
pub struct ListingSizes(Vec<Listing>);

struct Listing {
    filter: Option<(String, Filter)>,
    tools: usize,
}

impl ListingSizes {
    pub fn new<'a>(settings: &Settings, tools: impl Iterator<Item = &'a str>) -> Self {
        let agents = settings.keys.values().filter(|key| key.role == Role::Agent);
        let mut names: BTreeSet<_> = agents.map(|key| key.filter.as_ref()).collect();
        let mapped = settings
            .oidc_map()
            .iter()
            .filter(|it| it.role == Role::Agent);
        names.extend(mapped.map(|entry| entry.filter.as_ref()));
        // Without an agent's key, an admin or the anonymous caller lists the tools.
        if names.is_empty() {
            names.insert(None);
        }
        let listing = |name: Option<&String>| {
            let filter = match name {
                Some(name) => Some((name.clone(), settings.filters.get(name)?.clone())),
                None => None,
            };
            Some(Listing { filter, tools: 0 })
        };
        let mut sizes = Self(names.into_iter().filter_map(listing).collect());
        tools.for_each(|tool| sizes.count(tool, 1));
        sizes
    }

    /// One for each listing that is too long.
    pub fn warnings(&self) -> impl Iterator<Item = String> {
        self.0.iter().filter_map(Listing::warning)
    }

    /// Each warning about a listing that has one of `tools`, with the position of the last such tool.
    pub fn warnings_about(&self, tools: &[&str]) -> Vec<(usize, String)> {
        let about = |listing: &Listing| {
            let warning = listing.warning()?;
            Some((tools.iter().rposition(|tool| listing.has(tool))?, warning))
        };
        self.0.iter().filter_map(about).collect()
    }

    /// Counts tools that have come (1) or gone (-1). Warns of the listings that this makes too long.
    pub(super) fn update(&mut self, changes: &[(String, isize)]) -> Vec<String> {
        let did_fit: Vec<_> = self.0.iter().map(Listing::fits).collect();
        for (tool, change) in changes {
            self.count(tool, *change);
        }
        let fitted = self.0.iter().zip(did_fit).filter(|(_, did_fit)| *did_fit);
        fitted
            .filter_map(|(listing, _)| listing.warning())
            .collect()
    }

    fn count(&mut self, tool: &str, change: isize) {
        for listing in self.0.iter_mut().filter(|listing| listing.has(tool)) {
            listing.tools = listing.tools.saturating_add_signed(change);
        }
    }
}

impl Listing {
    fn has(&self, tool: &str) -> bool {
        (self.filter.as_ref()).is_none_or(|(_, filter)| filter.passes(tool))
    }

    fn fits(&self) -> bool {
        self.tools <= OPENAI_MAX_TOOLS
    }

    fn warning(&self) -> Option<String> {
        (!self.fits()).then(|| {
            let whose = match &self.filter {
                Some((name, _)) => format!("with the filter {name}"),
                None => "without a filter".into(),
            };
            format!(
                "a listing {whose} has {} tools, and OpenAI refuses a request with more than \
                 {OPENAI_MAX_TOOLS}: narrow it with the key's filter, or with ?filter=",
                self.tools
            )
        })
    }
}
