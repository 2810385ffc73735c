//! Which of an enum's strings a value spells in another way.

use jsonschema::json::Node as _;

use super::Repairer;
use crate::schema::{
    budget,
    change::Kind,
    graph::{Id, Types},
    markup,
    text::{self, Node},
};

impl<'g> Repairer<'g> {
    /// The listed strings that `value` may mean. `None` if the schema lists no values.
    pub(super) fn listed_spellings(&self, ids: &[Id], value: Node) -> Option<Vec<(Kind, &'g str)>> {
        let listed = ids.iter().find_map(|id| self.walker.graph.listed(*id))?;
        budget::spend(listed.len());
        let strings = listed.into_iter().filter_map(|allowed| allowed.as_str());
        let (strings, raw): (Vec<_>, _) = (strings.collect(), text::raw(value));
        let those = |kind: Kind, is_meant: &dyn Fn(&str) -> bool| {
            let meant = strings.iter().filter(|allowed| is_meant(allowed));
            Some(meant.map(|it| (kind, *it)).collect::<Vec<_>>()).filter(|it| !it.is_empty())
        };
        let spellings = match (value.as_string(), Types::of(value)) {
            (Some(string), _) => {
                let bare = markup::bare(&string);
                those(Kind::EnumCase, &|allowed| is_alike(allowed, &string))
                    .or_else(|| those(Kind::EnumSpelling, &|allowed| allowed == bare))
                    .or_else(|| those(Kind::EnumSpelling, &|allowed| is_alike(allowed, bare)))
            }
            (_, Types::BOOLEAN) => those(Kind::EnumSpelling, &|allowed| is_alike(allowed, raw)),
            // A parser that made a number of the text may have dropped zeros, as from `3.10`.
            _ => raw.parse::<f64>().ok().and_then(|number| {
                those(Kind::EnumSpelling, &|allowed| allowed.parse() == Ok(number))
                    .filter(|equal| equal.iter().all(|(_, allowed)| *allowed == raw))
            }),
        };
        Some(spellings.unwrap_or_default())
    }
}

fn is_alike(a: &str, b: &str) -> bool {
    (a.chars().flat_map(char::to_lowercase)).eq(b.chars().flat_map(char::to_lowercase))
}
