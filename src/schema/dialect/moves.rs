//! Where rewriting has moved things, so that references and error pointers can follow.

use std::collections::HashMap;

/// From a keyword's pointer as written to the steps that now lead to it from its schema.
#[derive(Default)]
pub struct Moves(HashMap<String, String>);

impl Moves {
    pub fn add(&mut self, written: String, steps: String) {
        self.0.insert(written, steps);
    }

    /// From a pointer into the schema as written to one into the standard schema.
    pub fn forward(&self, pointer: &str) -> String {
        let (mut written, mut moved) = (String::new(), String::new());
        for step in pointer.split('/').skip(1) {
            let start = written.len();
            written = written + "/" + step;
            // No schema is this deep, and looking up every prefix of a longer pointer is quadratic.
            let steps = (written.len() < 16 * 1024)
                .then(|| self.0.get(&written))
                .flatten();
            moved.push_str(steps.map_or(&written[start..], String::as_str));
        }
        moved
    }

    pub fn backward(&self, pointer: &str) -> String {
        let undo = |written: &String| {
            let rest = pointer
                .strip_prefix(&self.forward(written))
                .filter(|rest| rest.is_empty() || rest.starts_with('/'))?;
            Some((rest.len(), format!("{written}{rest}")))
        };
        self.0
            .keys()
            .filter_map(undo)
            .min()
            .map_or_else(|| pointer.to_owned(), |(_, written)| written)
    }
}
