//! Repairs that read a value as one of another type.

use std::borrow::Cow;

use jsonschema::json::Node as _;

use super::{Candidates, RepairedText, Repairer, is_null_word};
use crate::schema::{
    budget,
    change::{Change, Kind},
    document,
    graph::{Id, Rule, Types},
    markup,
    report::Path,
    text::{self, Node, Style},
};

impl Repairer<'_> {
    pub(super) fn convert<'a>(
        &self,
        ids: &[Id],
        value: Node,
        path: &Path,
        changes: &mut Vec<Change>,
    ) -> RepairedText<'a> {
        let wanted = self.types(ids);
        let mut candidates = Candidates::default();
        let mut consider = |kind: Kind, read: &dyn Fn(&mut Vec<Change>) -> Option<String>| {
            candidates.consider(|changes| {
                let text = read(changes).filter(|text| self.text_passes(ids, text))?;
                changes.insert(0, Change::new(kind, path));
                Some(Cow::Owned(text))
            });
        };
        if let Some(string) = value.as_string()
            && wanted != Types::STRING
            && let string = unwrapped(&string)
            && !may_be_thousands(string)
        {
            consider(Kind::ParsedString, &|changes| {
                self.parsed(ids, string, path, changes)
            });
        }
        // Change the type only if the schema does not accept the value's own type. If it does, the
        // content is wrong, and a conversion would hide that.
        let kind = Types::of(value);
        let accepts = |kind: Types| {
            let offers = |rule: &Rule| matches!(rule, Rule::Union(union) if self.subschemas(&union.branches).any(|branch| branch.types.intersects(kind)));
            wanted.intersects(kind) || self.rules(ids).any(offers)
        };
        let has_wrong_type = !accepts(kind);
        let may_be_boolean = matches!(text::raw(value), "0" | "1") && accepts(Types::BOOLEAN);
        let may_be_text = has_wrong_type && !may_be_boolean;
        match self.listed_spellings(ids, value) {
            Some(spellings) if may_be_text || value.is_string() => {
                for (kind, spelling) in spellings {
                    consider(kind, &|_| Some(string_text(spelling)));
                }
            }
            None if may_be_text && is_exact_integer(text::raw(value)) => {
                consider(Kind::IntegerToString, &|_| {
                    Some(string_text(text::raw(value)))
                });
            }
            _ => {}
        }
        // PHP has one empty array for both.
        if has_wrong_type && is_empty_list(value) {
            consider(Kind::ListToObject, &|_| Some("{}".to_owned()));
        }
        if has_wrong_type
            && wanted.intersects(Types::STRING)
            && is_document(value, path)
            && self.holds_json(ids, path)
        {
            consider(Kind::ObjectToString, &|_| {
                Some(string_text(&text::rewritten(value, Style::Compact)))
            });
        }
        if has_wrong_type && wanted.intersects(Types::ARRAY) {
            candidates.consider(|changes| self.as_list(ids, value, path, changes).map(Cow::Owned));
        }
        candidates.only(changes)
    }

    /// Whether the schema shows that its string is a document.
    fn holds_json(&self, ids: &[Id], path: &Path) -> bool {
        let annotated = self
            .subschemas(ids)
            .filter_map(|subschema| subschema.holds_json)
            .min();
        annotated.unwrap_or_else(|| matches!(path, Path::Key(_, key) if document::by_name(key)))
    }

    /// Parses the JSON that a string holds, and repairs the result.
    pub(super) fn parsed(
        &self,
        ids: &[Id],
        string: &str,
        path: &Path,
        changes: &mut Vec<Change>,
    ) -> Option<String> {
        budget::spend(string.len()).then_some(())?;
        let literal = ["true", "false"]
            .into_iter()
            .find(|word| word.eq_ignore_ascii_case(string.trim()))
            .or(is_null_word(string).then_some("null"));
        let repaired = text::repair_json(literal.unwrap_or(string), self.nesting).ok()?;
        let text = self.on_text(&repaired.text, |repairer, value| {
            // `"5"` for a list of strings is `["5"]`; only what was encoded twice is decoded twice.
            let fits = if value.is_string() {
                repaired.text.contains(['{', '['])
            } else {
                self.types(ids).intersects(Types::of(value))
                    || is_empty_list(value)
                    || self.list_in(ids, value, path).is_some()
            };
            fits.then(|| repairer.repair_value(ids, value, path, changes))?
                .map(Cow::into_owned)
        })?;
        // For a scalar such as `"True"`, the caller's `parsed_string` change is the only one
        // reported.
        if text.starts_with(['{', '[']) {
            changes.extend(
                repaired
                    .changes
                    .into_iter()
                    .map(|change| change.below(path)),
            );
        }
        Some(text).filter(|text| !text.starts_with('"'))
    }
}

/// JSON text keeps its quotes, since they tell how often it was encoded.
fn unwrapped(string: &str) -> &str {
    if string.contains(['{', '[']) {
        markup::untagged(string)
    } else {
        markup::bare(string)
    }
}

/// Whether the point may be a thousands separator: `10.000` is ten thousand in many locales.
fn may_be_thousands(string: &str) -> bool {
    let whole = string.trim().trim_start_matches('-').strip_suffix(".000");
    whole.is_some_and(|whole| matches!(whole.parse::<u16>(), Ok(1..=999)))
}

/// Whether these are the digits of an integer that no parser has rounded on the way. Past 2^53,
/// digits that a double would print may stand for others.
fn is_exact_integer(number: &str) -> bool {
    let digits = number.strip_prefix('-').unwrap_or(number);
    let may_be_rounded = |double: f64| {
        double >= 9_007_199_254_740_992.0
            && (digits == double.to_string() || digits == format!("{double:.0}"))
    };
    digits.bytes().all(|byte| byte.is_ascii_digit()) && !digits.parse().is_ok_and(may_be_rounded)
}

fn is_empty_list(value: Node) -> bool {
    value.as_array().is_some() && text::elements(value).next().is_none()
}

fn string_text(string: &str) -> String {
    let mut text = String::new();
    text::push_string(&mut text, string);
    text
}

/// An object, or a list of them. `["a"]` for a string could as well mean `"a"`.
fn is_document(value: Node, path: &Path) -> bool {
    let is_one = |value: Node| value.as_object().is_some() && !may_stand_for_text(value, path);
    is_one(value) || text::elements(value).next().is_some() && text::elements(value).all(is_one)
}

/// A placeholder such as `{}`, or a wrapper such as `{"type": "string", "value": "hi"}`.
fn may_stand_for_text(object: Node, path: &Path) -> bool {
    let names_the_text = |key: &str| {
        ["value", "text"].contains(&key) || matches!(path, Path::Key(_, own) if *own == key)
    };
    let kind = text::member(object, "type").and_then(|kind| kind.as_string());
    kind.is_some_and(|kind| ["string", "text"].contains(&&*kind))
        || text::members(object).all(|(key, _)| names_the_text(&key))
}
