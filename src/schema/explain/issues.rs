//! Collects issues: lists the first few, and counts the rest.

use crate::schema::{
    budget,
    graph::{Id, ROOT},
    params::{Message, Reason},
    report::{Issue, Path},
    topic::Topic,
};

pub struct Issues {
    pub listed: Vec<Finding>,
    /// All issues found, including those that are not listed.
    pub count: usize,
    /// The listed issues that are about a missing property.
    pub(super) missing: Vec<Missing>,
    /// The outermost subschema of the value that is being walked.
    pub(super) place: Id,
    /// Whether these describe one of several tied branches. Ties inside it are not spelled out,
    /// which would take time exponential in the value's depth.
    pub(super) is_alternative: bool,
    max_listed: usize,
    max_count: usize,
}

#[derive(Clone)]
pub struct Finding {
    pub issue: Issue,
    pub(super) topic: Topic,
}

impl Finding {
    fn new(path: String, keyword: &'static str, mut message: Message) -> Self {
        Self {
            topic: std::mem::take(&mut message.topic),
            issue: Issue::new(path, keyword, message),
        }
    }

    pub(super) fn reword(&mut self, message: Message) {
        self.issue.message = message.text;
        self.issue.params = Some(message.params);
        self.topic = message.topic;
    }

    /// Two subschemas can find fault with the same key, and differ only in the note that they add.
    pub(super) fn says_the_same(&self, other: &Self) -> bool {
        let (a, b) = (&self.issue, &other.issue);
        (&a.path, &a.keyword) == (&b.path, &b.keyword)
            && match (&self.topic, &other.topic) {
                (Topic::Missing(a, _), Topic::Missing(b, _))
                | (Topic::Unexpected(a, _), Topic::Unexpected(b, _)) => a == b,
                _ => a.message == b.message,
            }
    }

    fn lists_values(&self) -> bool {
        matches!(&*self.issue.keyword, "enum" | "const") || matches!(self.topic, Topic::Choice)
    }
}

pub(super) struct Missing {
    /// Its place in the list.
    pub index: usize,
    pub name: Box<str>,
    /// Whether its message says where it seems to be.
    pub is_found: bool,
}

impl Issues {
    pub fn listing(max_listed: usize) -> Self {
        Self {
            listed: Vec::new(),
            count: 0,
            missing: Vec::new(),
            place: ROOT,
            is_alternative: false,
            max_listed,
            max_count: usize::MAX,
        }
    }

    pub(super) fn counting(max_count: usize) -> Self {
        Self {
            max_count,
            ..Self::listing(0)
        }
    }

    pub(super) fn wants_more(&self) -> bool {
        self.count < self.max_count && budget::spend(1)
    }

    pub(super) fn wants_only_one_more(&self) -> bool {
        self.count + 1 >= self.max_count
    }

    /// Whether the next issue would be listed, and so needs its words.
    pub(super) fn has_room(&self) -> bool {
        self.listed.len() < self.max_listed
    }

    pub(super) fn add(
        &mut self,
        path: &Path,
        keyword: &'static str,
        message: impl FnOnce() -> Message,
    ) {
        // Once the budget is spent, checks fail even for a valid value, so record nothing.
        if !budget::spend(1) {
            return;
        }
        if self.has_room() {
            self.list(Finding::new(path.pointer(), keyword, message()));
        } else {
            self.count += 1;
        }
    }

    /// Puts one issue in place of those listed after the first `kept`: that no value can pass.
    pub(super) fn give_up_after(&mut self, kept: usize) {
        self.count -= self.listed.len().saturating_sub(kept + 1);
        self.listed.truncate(kept + 1);
        self.missing.retain(|missing| missing.index < kept);
        if let Some(finding) = self.listed.get_mut(kept) {
            let text = format!(
                "{}, but the tool's schema lets no value pass here; leave it out, or tell the user",
                finding.issue.gist()
            );
            finding.reword(Message::because(Reason::Unsatisfiable, text));
        }
    }

    /// Two subschemas may find the same mistake. It is listed once, by its values if one has them.
    pub(super) fn list(&mut self, new: Finding) {
        let path = &new.issue.path;
        for listed in self.listed.iter_mut().filter(|it| it.issue.path == *path) {
            let is_one_mistake = listed.issue.keyword == "type" && new.lists_values()
                || new.issue.keyword == "type" && listed.lists_values();
            if is_one_mistake && !listed.lists_values() {
                *listed = new;
                return;
            }
            if is_one_mistake || listed.says_the_same(&new) {
                return;
            }
        }
        self.count += 1;
        if self.has_room() {
            self.listed.push(new);
        }
    }
}
