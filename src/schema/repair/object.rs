//! Repairs of an object's keys: their style, empty optionals, and a wrapper around them all.

use std::borrow::Cow;

use jsonschema::json::Node as _;

use super::{RepairedText, Repairer, is_empty, is_null_word};
use crate::schema::{
    budget,
    change::{Change, Kind},
    envelope::ENVELOPES,
    graph::{Id, Rule, Subschema, Types},
    markup,
    nearest::meant,
    report::Path,
    text::{self, Node},
    words::{folded, is_among, words},
};

/// Words by which a key qualifies what it holds, so that dropping it would change the meaning.
const QUALIFIERS: &str = "not no non nor never none neq ne exclude excluded except without unless omit skip \
    ignore deny undo dry dryrun test preview simulate mock example old previous before";

/// Whether `key` may be a wrapper that can be removed without changing the meaning. At the root,
/// such a key is usually the name of the tool or of its model class.
fn is_neutral(key: &str, path: &Path) -> bool {
    let qualifies = |word| is_among(word, QUALIFIERS);
    ENVELOPES.contains(&key)
        || match path {
            Path::Root => key.starts_with(char::is_alphabetic) && !words(key).any(qualifies),
            Path::Key(_, parent) => folded(parent).eq(folded(key)),
            Path::Index(..) => false,
        }
}

impl<'g> Repairer<'g> {
    pub(super) fn repair_object<'a>(
        &self,
        ids: &[Id],
        object: Node<'a>,
        path: &Path,
        changes: &mut Vec<Change>,
    ) -> RepairedText<'a> {
        let valid = self.passes(ids, object);
        if !valid
            && let Some((key, inner)) = self.wrapper(ids, object)
            && is_neutral(&key, path)
        {
            let mut made = vec![Change::of_key(Kind::WrapperKey, path, &key)];
            if let Some(text) = self.unwrapped(ids, &key, inner, path, &mut made) {
                changes.append(&mut made);
                return Some(Cow::Owned(text));
            }
        }
        let mut made = Vec::new();
        if !valid && let Some(text) = self.unflattened(ids, object, path, &mut made) {
            changes.append(&mut made);
            return self.repair_text(ids, &text, path, changes).map(Cow::Owned);
        }
        let renames = if valid {
            Vec::new()
        } else {
            self.renames(ids, object)?
        };
        let before = changes.len();
        let mut out = String::from("{");
        for (sent, value) in text::members(object) {
            let renamed = renames
                .iter()
                .find_map(|(from, to)| (*from == sent).then_some(*to));
            let key = renamed.unwrap_or(&sent);
            let (path, schemas) = (Path::Key(path, key), self.member_schemas(ids, key));
            if renamed.is_some() {
                changes.push(Change::of_key(Kind::KeyStyle, &path, &sent));
            }
            let made = changes.len();
            let repaired = (!is_empty(value) || self.passes(&schemas, value))
                .then(|| self.repair_value(&schemas, value, &path, changes))
                .flatten();
            let Some(repaired) = repaired else {
                (self.is_nothing(&schemas, value) && self.is_optional(ids, key)).then_some(())?;
                changes.truncate(made);
                changes.push(Change::new(Kind::EmptyOptional, &path));
                continue;
            };
            out.push_str(if out.len() == 1 { "" } else { "," });
            text::push_string(&mut out, key);
            out.push(':');
            out.push_str(&repaired);
        }
        Some(if changes.len() == before {
            Cow::Borrowed(text::raw(object))
        } else {
            Cow::Owned(out + "}")
        })
    }

    /// Whether the value only says that there is none. A word for null may be meant as itself in
    /// free text, and beside a listed `"none"` or `"IS_NULL"`.
    fn is_nothing(&self, ids: &[Id], value: Node) -> bool {
        let graph = self.walker.graph;
        let may_be_meant = |word: &str| match ids.iter().find_map(|id| graph.listed(*id)) {
            Some(listed) => (listed.iter().filter_map(|allowed| allowed.as_str()))
                .flat_map(words)
                .any(|own| own.eq_ignore_ascii_case(word)),
            None => {
                let mut rules =
                    (ids.iter().flat_map(|id| graph.describing(*id))).flat_map(|it| &it.rules);
                self.types(ids).intersects(Types::STRING)
                    && !rules.any(|rule| matches!(rule, Rule::Pattern(_) | Rule::Format(_)))
            }
        };
        let is_word =
            |string: Cow<str>| is_null_word(&string) && !may_be_meant(markup::bare(&string));
        is_empty(value) || value.as_string().is_some_and(is_word)
    }

    fn names<'s>(&self, ids: &'s [Id]) -> impl Iterator<Item = &'g str> + use<'g, 's> {
        self.subschemas(ids).flat_map(Subschema::names)
    }

    fn knows(&self, ids: &[Id], key: &str) -> bool {
        self.subschemas(ids).any(|subschema| subschema.knows(key))
    }

    pub(super) fn is_required(&self, ids: &[Id], key: &str) -> bool {
        self.subschemas(ids)
            .any(|subschema| subschema.requires(key))
    }

    fn is_optional(&self, ids: &[Id], key: &str) -> bool {
        self.subschemas(ids)
            .any(|subschema| subschema.property(key).is_some())
            && !self.is_required(ids, key)
    }

    pub(super) fn member_schemas(&self, ids: &[Id], key: &str) -> Vec<Id> {
        let mut schemas = Vec::new();
        for subschema in self.subschemas(ids) {
            let before = schemas.len();
            schemas.extend(subschema.declared(key));
            if schemas.len() == before {
                schemas.extend(subschema.additional());
            }
        }
        // Only in the last round, when all that may evaluate the key has been conjoined.
        if schemas.is_empty() && self.conditions == self.walker.graph.measures.has_conditions {
            schemas.extend(self.rules(ids).filter_map(|rule| match rule {
                Rule::UnevaluatedProperties(id) => Some(*id),
                _ => None,
            }));
        }
        schemas
    }

    /// Unknown keys, each with the declared name that it spells in another way. `None` if a key
    /// matches two names, or a name was sent in two styles.
    fn renames<'a>(&self, ids: &[Id], object: Node<'a>) -> Option<Vec<(Cow<'a, str>, &'g str)>> {
        let mut renames: Vec<(Cow<str>, &str)> = Vec::new();
        let (mut needed, mut clear) = (false, true);
        for (key, value) in text::members(object).filter(|(key, _)| !self.knows(ids, key)) {
            budget::spend(self.names(ids).count()).then_some(())?;
            let bare = markup::bare_key(&key);
            let mut variants = self.names(ids).filter(|name| folded(name).eq(folded(bare)));
            let Some(name) = variants.next() else {
                continue;
            };
            let taken = text::member(object, name).is_some();
            // Tags on both sides mean that the key and its value were split in the wrong place.
            let is_scattered =
                key.contains('<') && value.as_string().is_some_and(|it| markup::has_tag(&it));
            clear &= !taken
                && !is_scattered
                && variants.all(|other| other == name)
                && renames.iter().all(|(_, other)| *other != name);
            needed |= !taken && self.is_required(ids, name)
                || !self.passes(&self.member_schemas(ids, &key), value);
            renames.push((key, name));
        }
        // An open object may have any key, so none is renamed unless one has to be.
        if needed {
            clear.then_some(renames)
        } else {
            Some(Vec::new())
        }
    }

    /// The only member of an object, if its key is neither known nor a typo for one that is.
    fn wrapper<'a>(&self, ids: &[Id], object: Node<'a>) -> Option<(Cow<'a, str>, Node<'a>)> {
        let mut members = text::members(object);
        let (key, inner) = members.next()?;
        let is_typo = || {
            !ENVELOPES.contains(&&*key)
                && self.names(ids).any(|name| {
                    meant(&key, [name]).is_some() && text::member(inner, name).is_none()
                })
        };
        (members.next().is_none() && !self.knows(ids, &key) && !is_typo()).then_some((key, inner))
    }

    fn unwrapped(
        &self,
        ids: &[Id],
        key: &str,
        inner: Node,
        path: &Path,
        changes: &mut Vec<Change>,
    ) -> Option<String> {
        let text = match inner.as_string() {
            Some(string) => self.parsed(ids, &string, path, changes)?,
            None => inner
                .as_object()
                .and_then(|_| self.repair_value(ids, inner, path, changes))?
                .into_owned(),
        };
        self.on_text(&text, |repairer, object| {
            let is_arguments = ENVELOPES.contains(&key)
                || text::members(object).any(|(key, _)| self.knows(ids, &key));
            (object.as_object().is_some() && is_arguments && repairer.passes(ids, object))
                .then_some(())
        })?;
        Some(text)
    }
}
