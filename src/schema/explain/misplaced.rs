//! Messages about a key that is missing or unexpected, and where it seems to be or to belong.

use std::borrow::Cow;

use jsonschema::json::Node as _;

use super::{
    Issues, Walker,
    issues::{Finding, Missing},
    listing::{self, Listing},
};
use crate::schema::{
    budget, envelope,
    graph::{Id, Subschema},
    markup,
    nearest::meant_key,
    params::{Message, Params, Reason},
    report::{Path, did_you_mean, one_line, quoted},
    shape::Shape,
    text::{self, Node},
    topic::{Clue, Topic},
    words::folded,
};

/// How many members of an object are searched, and how many levels below it.
const MAX_MEMBERS: usize = 100;
const MAX_LEVELS: usize = 3;

/// The words in brackets after a message, and what they have found.
type Note = (Message, Clue);

fn without_clue(words: Message) -> Note {
    (words, Clue::default())
}

fn members(object: Node<'_>) -> impl Iterator<Item = (Cow<'_, str>, Node<'_>)> {
    (text::members(object).take(MAX_MEMBERS)).take_while(|_| budget::spend(4))
}

/// The keys that the schema does not know.
fn strays<'a>(object: Node<'a>, shape: &Shape) -> Vec<Cow<'a, str>> {
    let keys = members(object).map(|(key, _)| key);
    keys.filter(|key| !shape.knows(key)).collect()
}

fn required(name: &str, (note, clue): Note) -> Message {
    let topic = Topic::Missing(name.to_owned(), clue);
    let name = one_line(name, 200);
    Message::new(format!("must have required property '{name}'"))
        .with("missingProperty", name)
        .and(note)
        .about(topic)
}

fn is_spelled(key: &str, name: &str) -> bool {
    folded(key).eq(folded(name))
}

impl Walker<'_> {
    pub(super) fn missing(
        &self,
        id: Id,
        name: &str,
        object: Node,
        path: &Path,
        issues: &mut Issues,
    ) {
        let (index, place, mut is_found) = (issues.listed.len(), issues.place, false);
        issues.add(path, "required", || {
            let found = whereabouts(name, object, &Shape::of(self.graph, &[place]));
            is_found = found.is_some();
            let values = || {
                let values = self.graph.listed(self.graph[id].property(name)?)?;
                Some(without_clue(
                    listing::values(&values, None).between(" (one of ", ")"),
                ))
            };
            required(name, found.or_else(values).unwrap_or_default())
        });
        if issues.listed.len() > index {
            issues.missing.push(Missing {
                index,
                name: name.into(),
                is_found,
            });
        }
    }

    /// Looks among an object's own keys for what is missing further inside it, which is what has
    /// been noted after the first `skipped`.
    pub(super) fn find_above(
        &self,
        skipped: usize,
        object: Node,
        path: &Path,
        issues: &mut Issues,
    ) {
        if issues.missing.iter().skip(skipped).all(|it| it.is_found) {
            return;
        }
        let strays = strays(object, &Shape::of(self.graph, &[issues.place]));
        for missing in issues
            .missing
            .iter_mut()
            .skip(skipped)
            .filter(|it| !it.is_found)
        {
            if let Some(finding) = issues.listed.get_mut(missing.index)
                && strays.iter().any(|key| is_spelled(key, &missing.name))
            {
                let pointer = one_line(&path.pointer(), 200).into_owned();
                let place = match path {
                    Path::Root => "at the top level".to_owned(),
                    _ => format!("in {pointer}"),
                };
                let note = format!(" (you put it {place}: move it into this object)");
                let note = Message::because(Reason::TooHigh, note).with("foundAt", pointer);
                finding.reword(required(&missing.name, without_clue(note)));
                missing.is_found = true;
            }
        }
    }

    /// A note on what was probably meant by `key`, or else on the keys that are allowed.
    pub(super) fn unexpected(&self, id: Id, place: Id, key: &str, object: Node) -> Note {
        let shape = Shape::of(self.graph, &[place]);
        if let Some(inner) = envelope::of_whole_call(object, &shape) {
            return whole_call(inner);
        }
        let names = (self.graph.describing(id))
            .flat_map(Subschema::properties)
            .map(|(name, _)| &**name)
            .filter(|name| *name != key);
        let absent = names.clone().filter(|name| is_absent(name, object));
        let near = meant_key(key, absent);
        let owner = || {
            (names.clone().take(MAX_MEMBERS)).find(|name| has_property(&shape.member(name), key))
        };
        let words = if !near.is_some_and(|name| is_spelled(key, name))
            && let Some(owner) = owner()
        {
            let note = format!(" (it belongs inside {})", quoted(owner));
            Message::because(Reason::BelongsInside, note).with_key("inside", owner)
        } else if let Some(name) = near {
            Message::because(Reason::Misspelt, did_you_mean(near)).with_key("meant", name)
        } else {
            let patterns = self.graph[id].patterns().iter();
            allowed(names, patterns.map(|(pattern, _)| &*pattern.source))
        };
        without_clue(words)
    }
}

fn allowed<'g>(
    names: impl Iterator<Item = &'g str>,
    patterns: impl Iterator<Item = &'g str>,
) -> Message {
    let names = names.map(|name| (quoted(name), (Some(one_line(name, 80)), None)));
    let patterns = patterns.map(|pattern| {
        let pattern = one_line(pattern, 80);
        (
            format!("keys that match \"{pattern}\""),
            (None, Some(pattern)),
        )
    });
    let Listing {
        line,
        items,
        omitted,
    } = Listing::new(names.chain(patterns), 200);
    let names: Vec<_> = items.iter().flat_map(|(name, _)| name).collect();
    let patterns: Vec<_> = items.iter().flat_map(|(_, pattern)| pattern).collect();
    let text = match &*line {
        "" => " (none is allowed)".to_owned(),
        line => format!(" (allowed: {line})"),
    };
    let params = Params::default().with_list("allowedKeys", &names, omitted);
    let message = Message::of(text, params);
    match patterns.is_empty() {
        true => message,
        false => message.with("allowedPatterns", patterns),
    }
}

impl Issues {
    /// Drops the issue of an unexpected key if another issue's note has said what to do with it.
    pub fn drop_explained(&mut self) {
        for index in (0..self.listed.len()).rev() {
            let Finding { issue, topic } = &self.listed[index];
            let Topic::Unexpected(key, own) = topic else {
                continue;
            };
            let is_same_advice = |clue: &Clue| own.is_whole_call && clue.is_whole_call;
            let explains = |(place, other): (usize, &Finding)| {
                other.issue.path == issue.path
                    && match &other.topic {
                        Topic::Missing(_, clue) => is_same_advice(clue) || clue.names(key),
                        Topic::Unexpected(_, clue) => is_same_advice(clue) && place < index,
                        _ => false,
                    }
            };
            if self.listed.iter().enumerate().any(explains) {
                self.listed.remove(index);
                self.count -= 1;
            }
        }
    }
}

fn is_absent(name: &str, object: Node) -> bool {
    super::containers::member(object, name).is_none()
}

/// Whether `key` is one of this object's properties, or of this list's items.
fn has_property(shape: &Shape, key: &str) -> bool {
    shape
        .names()
        .chain(shape.item(0).names())
        .any(|name| name == key)
}

fn whole_call(inner: &str) -> Note {
    let note = format!(" (this is a whole call: send only what is inside '{inner}')");
    let note = Message::because(Reason::WholeCall, note).with("inside", inner);
    let mut clue = Clue::of(inner);
    clue.is_whole_call = true;
    (note, clue)
}

/// A note on where in `object` the missing `name` seems to be. The strongest sign comes first.
fn whereabouts(name: &str, object: Node, shape: &Shape) -> Option<Note> {
    if let Some(inner) = envelope::of_whole_call(object, shape) {
        return Some(whole_call(inner));
    }
    let strays = strays(object, shape);
    let strays = || strays.iter().map(AsRef::as_ref);
    let renamed = |key: &str| {
        let note = Message::because(Reason::Renamed, format!(" (not {})", quoted(key)));
        (note.with_key("key", key), Clue::of(key))
    };
    let respelled = || strays().find(|key| is_spelled(key, name)).map(renamed);
    let too_deep = || {
        let holder = holder(name, object, shape, MAX_LEVELS)?;
        let note = format!(
            " (you put it inside {}: move it out to this level)",
            quoted(&holder)
        );
        let note = Message::because(Reason::TooDeep, note).with_key("inside", &holder);
        Some((note, Clue::of(&holder)))
    };
    let swallowed = || {
        let runs_on =
            |text: Cow<str>| budget::spend_on(text.len()) && markup::swallows(&text, name);
        let (key, _) = members(object).find(|(_, it)| it.as_string().is_some_and(runs_on))?;
        let note = format!(
            " (it seems to be inside the text of {}: end that string before it, and send it as its own key)",
            quoted(&key)
        );
        let note = Message::because(Reason::InText, note).with_key("inside", &key);
        Some((note, Clue::of(&key)))
    };
    let spilled = || {
        let inside = shape.member(name);
        let parts = strays().filter(|key| has_property(&inside, key));
        let parts = Some(listing::key_names(parts, 200)).filter(|it| !it.items.is_empty())?;
        let clue = Clue {
            keys: parts.items.iter().map(ToString::to_string).collect(),
            is_whole_call: false,
        };
        let note = Message::because(Reason::Spilled, " (put ")
            .and(parts.named("keys").between("", " inside it)"));
        Some((note, clue))
    };
    let near = || {
        // A key that is nearer to another absent name was meant for that one.
        let others = || shape.names().filter(|other| is_absent(other, object));
        let is_missed_below = |key: &str| {
            members(object).any(|(own, inner)| {
                inner.as_object().is_some()
                    && is_absent(key, inner)
                    && has_property(&shape.member(&own), key)
            })
        };
        let is_for_it = |key: &&str| {
            meant_key(key, [name]).is_some()
                && !is_missed_below(key)
                && meant_key(key, [name].into_iter().chain(others())) == Some(name)
        };
        strays().find(is_for_it).map(renamed)
    };
    (respelled()
        .or_else(too_deep)
        .or_else(swallowed)
        .or_else(spilled))
    .or_else(near)
}

/// The path of an object below `object` that has `name` although its schema does not name it.
fn holder(name: &str, object: Node, shape: &Shape, levels: usize) -> Option<String> {
    let mut objects = members(object).filter(|(_, inner)| inner.as_object().is_some());
    objects.find_map(|(key, inner)| {
        let shape = shape.member(&key);
        if members(inner).any(|(own, _)| is_spelled(&own, name) && !shape.knows(&own)) {
            return Some(key.into_owned());
        }
        let below = holder(
            name,
            inner,
            &shape,
            levels.checked_sub(1).filter(|it| *it > 0)?,
        )?;
        Some(format!("{}.{below}", one_line(&key, 80)))
    })
}
