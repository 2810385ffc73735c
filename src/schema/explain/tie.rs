//! Explains a failed union whose branches are equally near, by naming the alternatives.

use super::{Issues, Walker, issues::Finding, wording};
use crate::schema::{
    graph::{Id, Union},
    params::{Message, Params},
    report::{Path, one_line, quoted},
    text::Node,
};

const MAX_ALTERNATIVES: usize = 8;
/// For each alternative.
const MAX_ISSUES: usize = 20;
/// For the issues of each alternative, as parameters.
const MAX_BYTES: usize = 1000;

impl Walker<'_> {
    /// Lists what all of `branches` ask for, and then the choice between the rest as one issue.
    pub(super) fn tie(
        &self,
        union: &Union,
        branches: &[Id],
        value: Node,
        path: &Path,
        issues: &mut Issues,
    ) {
        let alternative = |branch: &Id| {
            let mut own = Issues::listing(MAX_ISSUES);
            (own.place, own.is_alternative) = (issues.place, true);
            self.apply(*branch, value, path, &mut own);
            own
        };
        let found: Vec<_> = branches
            .iter()
            .take(MAX_ALTERNATIVES)
            .map(alternative)
            .collect();
        let is_shared = |finding: &Finding| {
            let has_it = |own: &Issues| own.listed.iter().any(|it| it.says_the_same(finding));
            found.iter().all(has_it)
        };
        let pointer = path.pointer();
        let clauses: Vec<_> = found
            .iter()
            .map(|own| clause(own, &pointer, is_shared))
            .collect();
        // A branch that asks for nothing more is the nearest after all.
        if let Some((nearest, _)) = branches.iter().zip(&clauses).find(|(_, it)| it.is_empty()) {
            let outer = std::mem::replace(&mut issues.is_alternative, true);
            self.apply(*nearest, value, path, issues);
            issues.is_alternative = outer;
            return;
        }
        let first = found.iter().take(1).flat_map(|own| &own.listed);
        first
            .filter(|it| is_shared(it))
            .for_each(|it| issues.list(it.clone()));
        let (keyword, opening) = wording::unmatched(union);
        issues.add(path, keyword, || {
            let (mut distinct, mut alternatives) = (Vec::new(), Vec::new());
            for (clause, own) in clauses.iter().zip(&found) {
                if !distinct.contains(&&**clause) {
                    distinct.push(&**clause);
                    alternatives.push(own_issues(own, is_shared));
                }
            }
            let omitted = branches.len() - clauses.len();
            let more = match omitted {
                0 => String::new(),
                more => format!("; or match one of {more} more"),
            };
            Message::of(
                format!("{opening}: either {}{more}", distinct.join("; or ")),
                Params::default().with_list("alternatives", &alternatives, omitted),
            )
        });
    }
}

/// What [`clause`] says, as parameters.
fn own_issues(own: &Issues, is_shared: impl Fn(&Finding) -> bool) -> Params {
    let (mut kept, mut room) = (Vec::new(), MAX_BYTES);
    let mut omitted = own.count - own.listed.len();
    for issue in own
        .listed
        .iter()
        .filter(|it| !is_shared(it))
        .map(|it| it.issue.nested())
    {
        match room.checked_sub(issue.bytes()) {
            Some(left) => {
                room = left;
                kept.push(issue);
            }
            None => omitted += 1,
        }
    }
    Params::default().with_list("issues", &kept, omitted)
}

/// What one branch asks for beyond the others, such as `have 'a', 'b' and /c must be string`.
fn clause(own: &Issues, pointer: &str, is_shared: impl Fn(&Finding) -> bool) -> String {
    let (mut names, mut parts) = (Vec::new(), Vec::new());
    for (index, Finding { issue, .. }) in own
        .listed
        .iter()
        .enumerate()
        .filter(|(_, it)| !is_shared(it))
    {
        let missing = own
            .missing
            .iter()
            .find(|it| it.index == index && !it.is_found);
        match (issue.path == pointer, missing) {
            (true, Some(missing)) => names.push(quoted(&missing.name)),
            (true, None) => parts.push(issue.message.trim_start_matches("must ").to_owned()),
            (false, _) => parts.push(format!("{} {}", issue.path, issue.message)),
        }
    }
    if !names.is_empty() {
        parts.insert(0, format!("have {}", names.join(", ")));
    }
    let clause = one_line(&parts.join(" and "), 400).into_owned();
    match own.count - own.listed.len() {
        more @ 1.. if !clause.is_empty() => format!("{clause} and {more} more"),
        _ => clause,
    }
}
