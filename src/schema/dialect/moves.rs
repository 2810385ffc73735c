//! Where rewriting has moved things, so that references and error pointers can follow.

use std::collections::HashMap;

#[derive(Default)]
pub struct Moves {
    /// From a keyword's pointer as written to the steps that now lead to it from its schema.
    within: HashMap<String, String>,
    /// From a definition's pointer as written to its pointer now.
    lifted: HashMap<String, String>,
}

impl Moves {
    pub fn add(&mut self, written: String, steps: String) {
        self.within.insert(written, steps);
    }

    pub fn lift(&mut self, written: String, pointer: String) {
        self.lifted.insert(written, pointer);
    }

    /// From a pointer into the schema as written to one into the standard schema.
    pub fn forward(&self, pointer: &str) -> String {
        let (mut written, mut moved) = (String::new(), String::new());
        for step in pointer.split('/').skip(1) {
            let start = written.len();
            written = written + "/" + step;
            // No schema is this deep, and looking up every prefix of a longer pointer is quadratic.
            let is_known = written.len() < 16 * 1024;
            if is_known && let Some(pointer) = self.lifted.get(&written) {
                moved.clone_from(pointer);
                continue;
            }
            let steps = is_known.then(|| self.within.get(&written)).flatten();
            moved.push_str(steps.map_or(&written[start..], String::as_str));
        }
        moved
    }

    /// The reverse of `forward`, as a function that can be used for many pointers.
    pub fn backward(&self) -> impl Fn(&str) -> String {
        let mut origins = HashMap::new();
        for written in self.within.keys().chain(self.lifted.keys()) {
            let origin = origins.entry(self.forward(written)).or_insert(written);
            *origin = written.min(origin);
        }
        move |pointer| {
            let ends = pointer.rmatch_indices('/').map(|(end, _)| end);
            std::iter::once(pointer.len())
                .chain(ends)
                .find_map(|end| {
                    let (moved, rest) = pointer.split_at(end);
                    Some(format!("{}{rest}", origins.get(moved)?))
                })
                .unwrap_or_else(|| pointer.to_owned())
        }
    }
}
