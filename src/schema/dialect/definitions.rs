//! Definitions that a generator left inside a subschema, while its references start from the root.
//!
//! Each one that is needed moves to the root, which is also where providers look for it.

use std::{
    collections::{HashMap, HashSet},
    rc::Rc,
};

use jsonschema::Draft;
use serde_json::{Value, json};

use super::{Rewriter, SchemaObject, keywords::DRAFTS};
use crate::schema::{
    pointer::child,
    report::{SchemaError, quoted},
};

/// An entry of `$defs` or `definitions` below the root.
pub struct Definition {
    /// The subschema that holds it.
    holder: Rc<str>,
    /// Its pointer from there, such as `/$defs/Pet`, which is how references spell it.
    label: String,
    table: &'static str,
    name: String,
    draft: Draft,
}

impl Definition {
    fn pointer(&self) -> String {
        format!("{}{}", self.holder, self.label)
    }
}

impl SchemaObject<'_> {
    pub(super) fn note_definitions(&mut self) {
        for table in ["$defs", "definitions"] {
            if !self.at.is_empty()
                && let Some(Value::Object(entries)) = self.schema.get(table)
            {
                let holder = Rc::from(self.at);
                let written = child("", self.written(table));
                let definitions = entries.keys().map(|name| Definition {
                    holder: Rc::clone(&holder),
                    label: child(&written, name),
                    table,
                    name: name.clone(),
                    draft: self.dialect.draft,
                });
                self.rewriter.definitions.extend(definitions);
            }
        }
    }
}

/// The definitions, by label and by pointer.
#[derive(Default)]
struct Index<'d> {
    by_label: HashMap<&'d str, Vec<&'d Definition>>,
    by_pointer: HashMap<String, &'d Definition>,
}

/// A reference that leads nowhere from the root: its place among the references, and its label.
type Dangling<'d> = (usize, &'d str);

impl Rewriter {
    /// Leads each dangling reference to the nearest definition around it, or else to the only one.
    pub(super) fn lift_definitions(
        &mut self,
        root: &mut Value,
        draft: Draft,
    ) -> Result<(), SchemaError> {
        let definitions = std::mem::take(&mut self.definitions);
        let mut index = Index::default();
        for definition in &definitions {
            if root.get(definition.table).is_none_or(Value::is_object)
                && !self.has_own_base(root, &definition.holder, draft)
            {
                let namesakes = index.by_label.entry(&definition.label).or_default();
                namesakes.push(definition);
                index.by_pointer.insert(definition.pointer(), definition);
            }
        }
        let dangling = self.dangling(root, &index, draft);
        let differing = self.differing(root, &index, &dangling);
        let mut needed = HashSet::new();
        for (reference, label) in dangling {
            let (at, target) = &mut self.references[reference];
            let around = |holder| index.by_pointer.get(&format!("{holder}{label}"));
            let definition = match (enclosing(at).find_map(around), &index.by_label[label][..]) {
                (Some(nearest), _) => nearest,
                (None, [first, second, ..]) if differing.contains(label) => {
                    let message = format!(
                        "$ref {} is ambiguous: the root has no such definition, and those below it differ (see {} and {}); move the one that is meant to the root",
                        quoted(&format!("#{target}")),
                        quoted(&first.holder),
                        quoted(&second.holder),
                    );
                    return Err(SchemaError::new(&*at, message));
                }
                (None, [first, ..]) => first,
                (None, []) => continue,
            };
            target.insert_str(0, &definition.holder);
            needed.insert(definition.pointer());
        }
        let mut lifted: Vec<_> = (definitions.iter())
            .filter(|definition| needed.contains(&definition.pointer()))
            .collect();
        // A definition may hold others, which have to leave it first.
        lifted.sort_by_key(|definition| std::cmp::Reverse(enclosing(&definition.holder).count()));
        let mut names = HashMap::new();
        for definition in lifted {
            let (name, tried) = names.entry(&definition.label).or_insert((String::new(), 0));
            if *tried == 0 || differing.contains(&*definition.label) {
                *name = free_name(&root[definition.table], &definition.name, tried);
            }
            self.lift(root, definition, name, draft);
        }
        Ok(())
    }

    /// Whether an identifier at or above `at` makes `#` mean something other than the root.
    fn has_own_base(&self, root: &Value, at: &str, draft: Draft) -> bool {
        let moved = self.moves.forward(at);
        let (mut value, mut draft) = (root, draft);
        moved.split('/').skip(1).any(|step| {
            value = value.pointer(&format!("/{step}")).unwrap_or(&Value::Null);
            draft = draft.detect(value);
            let id = &value[if draft == Draft::Draft4 { "id" } else { "$id" }];
            id.as_str().is_some_and(|id| !id.starts_with('#'))
        })
    }

    fn dangling<'d>(&self, root: &Value, index: &Index<'d>, draft: Draft) -> Vec<Dangling<'d>> {
        let references = self.references.iter().enumerate();
        let dangling = references.filter_map(|(reference, (at, target))| {
            let end = target.match_indices('/').nth(2);
            let label = &target[..end.map_or(target.len(), |(end, _)| end)];
            let (label, _) = index.by_label.get_key_value(label)?;
            let is_dangling = root.pointer(&self.moves.forward(label)).is_none()
                && !self.has_own_base(root, at, draft);
            is_dangling.then_some((reference, *label))
        });
        dangling.collect()
    }

    /// The labels whose definitions do not all mean the same.
    fn differing<'d>(
        &self,
        root: &Value,
        index: &Index<'d>,
        dangling: &[Dangling<'d>],
    ) -> HashSet<&'d str> {
        // Equal definitions differ too, if they refer to some that do.
        let mut users: HashMap<_, Vec<_>> = HashMap::new();
        for (reference, label) in dangling {
            let around = enclosing(&self.references[*reference].0)
                .filter_map(|pointer| Some(&*index.by_pointer.get(pointer)?.label))
                .filter(|user| index.by_label[user].len() > 1);
            users.entry(*label).or_default().extend(around);
        }
        let content = |definition: &Definition| {
            let value = root.pointer(&self.moves.forward(&definition.pointer()));
            (definition.draft, value)
        };
        let differs = |pair: &[&Definition]| content(pair[0]) != content(pair[1]);
        let mut pending: Vec<_> = (users.keys().copied())
            .filter(|label| index.by_label[label].windows(2).any(differs))
            .collect();
        let mut differing = HashSet::new();
        while let Some(label) = pending.pop() {
            differing.insert(label);
            pending.extend(users.remove(label).unwrap_or_default());
        }
        differing
    }

    fn lift(&mut self, root: &mut Value, definition: &Definition, name: &str, draft: Draft) {
        let Some(mut value) = root
            .pointer_mut(&self.moves.forward(&definition.holder))
            .and_then(|holder| take(holder, definition))
        else {
            return;
        };
        if definition.draft != draft
            && let Value::Object(keywords) = &mut value
            && let Some((_, address, _)) = DRAFTS.iter().find(|row| row.0 == definition.draft)
        {
            keywords.entry("$schema").or_insert(json!(address));
        }
        if let Value::Object(root) = root
            && let Value::Object(table) = root.entry(definition.table).or_insert(json!({}))
        {
            table.entry(name).or_insert(value);
        }
        let place = child(child("", definition.table), name);
        self.warn(
            definition.pointer(),
            format!(
                "moved to {}: references to it start from the root",
                quoted(&place)
            ),
        );
        self.moves.lift(definition.pointer(), place);
    }
}

/// Removes a definition from its holder, and the table too if that leaves it empty.
fn take(holder: &mut Value, definition: &Definition) -> Option<Value> {
    let holder = holder.as_object_mut()?;
    let table = holder.get_mut(definition.table)?.as_object_mut()?;
    let value = table.swap_remove(&definition.name)?;
    if table.is_empty() {
        holder.shift_remove(definition.table);
    }
    Some(value)
}

/// The first of `name`, `name_2` and so on that `table` lacks, after the `tried` ones.
fn free_name(table: &Value, name: &str, tried: &mut usize) -> String {
    loop {
        *tried += 1;
        let name = match tried {
            1 => name.to_owned(),
            _ => format!("{name}_{tried}"),
        };
        if table.get(&name).is_none() {
            return name;
        }
    }
}

/// The pointers above this one, nearest first.
fn enclosing(pointer: &str) -> impl Iterator<Item = &str> {
    pointer.rmatch_indices('/').map(|(end, _)| &pointer[..end])
}
