//! What a model is told when its call finds no tool.

use super::Catalog;
use crate::identity::Scope;
use crate::model::{CallError, ErrorCode};
use crate::schema;

const NEAR_NAMES: usize = 3;
/// A list of tools ends with the name that takes it past this length.
const LIST_BYTES: usize = 800;

/// The words of which models make names for calling other tools, as in `multi_tool_use.parallel`.
/// None comes after a word that it starts with.
const CALLING_WORDS: [&str; 12] = [
    "batch",
    "calls",
    "call",
    "functions",
    "function",
    "invoke",
    "multiple",
    "multi",
    "parallel",
    "tools",
    "tool",
    "use",
];
/// No longer name is read for those words.
const WRAPPER_BYTES: usize = 64;

/// What to offer in place of a name that finds no tool.
#[derive(Clone, Copy)]
pub enum Offer<'a> {
    /// For a name that no model made up.
    NearNames,
    /// Near names, or else the tools that there are. The function gives the name that the model
    /// knows a tool by.
    AnyTool(&'a (dyn Fn(&str) -> String + Sync)),
}

impl Offer<'static> {
    /// For a caller that names no provider's format.
    pub const AS_REGISTERED: Self = Self::AnyTool(&|name| name.to_owned());
}

impl Catalog {
    /// The same for a hidden tool as for one that does not exist.
    pub fn unknown_tool(&self, name: &str, scope: &Scope, offer: Offer) -> CallError {
        let visible: Vec<_> = (self.visible(scope).map(|tool| tool.name.as_str())).collect();
        let near = schema::nearest(name, visible.iter().copied(), NEAR_NAMES);
        let hint = match offer {
            Offer::NearNames => did_you_mean(&near, &str::to_owned),
            Offer::AnyTool(_) if visible.is_empty() => Some("No tools are available.".into()),
            Offer::AnyTool(known_as) if is_wrapper(name) => {
                // Near names come first, where the end of a long list cannot hide them.
                let others = visible.iter().filter(|name| !near.contains(name));
                let tools = list(near.iter().chain(others).copied(), visible.len(), known_as);
                Some(format!("Call each tool directly, by its own name. {tools}"))
            }
            Offer::AnyTool(known_as) => did_you_mean(&near, known_as)
                .or_else(|| Some(list(visible.iter().copied(), visible.len(), known_as))),
        };
        CallError {
            hint,
            ..CallError::new(ErrorCode::UnknownTool)
        }
    }
}

/// Whether `name` speaks only of calling tools, and so names none. That is true of an empty one.
pub fn is_wrapper(name: &str) -> bool {
    if name.len() > WRAPPER_BYTES {
        return false;
    }
    let letters = name.replace(|c: char| !c.is_alphanumeric(), "");
    let letters = letters.to_lowercase();
    let mut rest = letters.as_str();
    while let Some(shorter) = (CALLING_WORDS.iter()).find_map(|word| rest.strip_prefix(word)) {
        rest = shorter;
    }
    rest.is_empty()
}

fn did_you_mean(near: &[&str], known_as: &dyn Fn(&str) -> String) -> Option<String> {
    let near: Vec<_> = (near.iter())
        .map(|name| format!("'{}'", known_as(name)))
        .collect();
    (!near.is_empty()).then(|| format!("Did you mean {}?", near.join(" or ")))
}

/// The first of `names`, of which there are `count`.
fn list<'n>(
    names: impl Iterator<Item = &'n str>,
    count: usize,
    known_as: &dyn Fn(&str) -> String,
) -> String {
    let mut text = String::from("Available tools:");
    for (listed, name) in names.enumerate() {
        if text.len() > LIST_BYTES {
            return format!("{text} and {} more.", count - listed);
        }
        let comma = if listed == 0 { "" } else { "," };
        text.extend([comma, " '", &known_as(name), "'"]);
    }
    text + "."
}
