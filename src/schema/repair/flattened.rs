//! Repairs of keys that spell a path, such as `legs[0].port`.

use std::collections::HashMap;

use super::{
    Repairer,
    list::{by_index, index},
};
use crate::schema::{
    budget,
    change::{Change, Kind},
    graph::{Id, Types},
    markup,
    report::Path,
    shape::Shape,
    text::{self, Node},
};

/// This also bounds how deep a path goes.
const MAX_PATH_BYTES: usize = 256;

/// What is left of a path, and the text of the value at its end.
type Leaf<'a> = (&'a str, &'a str);

impl Repairer<'_> {
    /// The object with its paths nested, if it has one that keeps it from passing.
    pub(super) fn unflattened(
        &self,
        ids: &[Id],
        object: Node,
        path: &Path,
        changes: &mut Vec<Change>,
    ) -> Option<String> {
        text::members(object).find(|(key, _)| key.contains(['.', '[']))?;
        let shape = Shape::of(self.walker.graph, ids);
        let members: Vec<_> = text::members(object).collect();
        let (mut steps, mut is_needed) = (Vec::new(), false);
        for (key, value) in &members {
            let is_path = key.len() <= MAX_PATH_BYTES && !shape.knows(key);
            let step = is_path.then(|| declared_step(&shape, key)).flatten();
            if let Some((name, _)) = step {
                is_needed |= self.is_required(ids, name) && text::member(object, name).is_none()
                    || !self.passes(&self.member_schemas(ids, key), *value);
                changes.push(Change::of_key(
                    Kind::FlattenedKey,
                    &Path::Key(path, name),
                    key,
                ));
            }
            budget::spend(1 + usize::from(step.is_some()) * members.len() / 4).then_some(())?;
            let (name, rest) = step.unwrap_or((key, ""));
            steps.push((name, (rest, text::raw(*value))));
        }
        is_needed.then(|| container(&shape, steps, false))?
    }
}

/// The text of the value that `leaves` make up. `None` if two of them give the same place.
fn nested(shape: &Shape, leaves: Vec<Leaf>) -> Option<String> {
    if let [("" | "[]", text)] = leaves[..] {
        return Some(text.to_owned());
    }
    let steps = leaves.into_iter().map(|(path, text)| {
        let (name, rest) = step(shape, path).filter(|_| budget::spend(4))?;
        Some((name, (rest, text)))
    });
    let steps: Vec<_> = steps.collect::<Option<_>>()?;
    let is_indexed = steps.iter().all(|(name, _)| index(name).is_some());
    let is_list = is_indexed && shape.types.intersects(Types::ARRAY);
    // `rows[0]` could also be an object with the key "0".
    if is_list && shape.types.intersects(Types::OBJECT) {
        return None;
    }
    container(shape, steps, is_list)
}

fn container(shape: &Shape, steps: Vec<(&str, Leaf)>, is_list: bool) -> Option<String> {
    let (mut names, mut groups) = (Vec::new(), HashMap::<_, Vec<_>>::new());
    for (name, leaf) in steps {
        let group = groups.entry(name).or_default();
        names.extend(group.is_empty().then_some(name));
        group.push(leaf);
    }
    let mut parts = Vec::new();
    for name in names {
        let below = match index(name).filter(|_| is_list) {
            Some(index) => shape.item(index),
            None => shape.member(name),
        };
        let leaves = groups.remove(name)?;
        parts.push((name, budget::grow_stack(|| nested(&below, leaves))?));
    }
    if is_list {
        return by_index(parts.iter().map(|(name, text)| (*name, &**text)));
    }
    let mut out = String::from("{");
    for (name, text) in parts {
        out.push_str(if out.len() == 1 { "" } else { "," });
        text::push_string(&mut out, name);
        out.extend([":", &text]);
    }
    Some(out + "}")
}

/// Splits `.name…` or `[name]…` into the name and the rest.
fn step<'p>(shape: &Shape, path: &'p str) -> Option<(&'p str, &'p str)> {
    if let Some(bracketed) = path.strip_prefix('[') {
        let (name, rest) = bracketed.split_once(']')?;
        return (!name.is_empty()).then(|| (markup::bare(name), rest));
    }
    let path = path.strip_prefix('.')?;
    if cuts(path).any(|(name, _)| shape.knows(name)) {
        return declared_step(shape, path);
    }
    // Where the schema names no key, `a.b` could be one key or two.
    let is_item = |name| shape.types.intersects(Types::ARRAY) && index(name).is_some();
    (cuts(path).next())
        .filter(|(name, _)| !name.is_empty() && (is_item(name) || !path.contains('.')))
}

/// The name that `path` starts with, and the rest, if the schema knows exactly one such name.
fn declared_step<'p>(shape: &Shape, path: &'p str) -> Option<(&'p str, &'p str)> {
    let mut known = cuts(path).filter(|(name, _)| shape.knows(name));
    known.next().filter(|_| known.next().is_none())
}

/// Each way to split a name from the start of `path`, the shortest first.
fn cuts(path: &str) -> impl Iterator<Item = (&str, &str)> {
    let ends = path.match_indices(['.', '[']).map(|(at, _)| at);
    ends.chain([path.len()]).map(|at| path.split_at(at))
}
