//! From what an issuer says about a subject to a caller, by `oidc.map`.

use std::sync::Arc;

use arc_swap::ArcSwapOption;
use moka::policy::EvictionPolicy;
use moka::sync::Cache;
use wildmatch::WildMatch;

use super::{Access, Caller};
use crate::config::{MapEntry, Oidc, RateLimit, Role};
use crate::model::{Claimed, Principal, Subject};
use crate::runtime::RateLimiter;

const KEPT_LIMITERS: u64 = 16_384;
/// A principal is stored with each call, and a person may be in thousands of groups.
const KEPT_GROUP_BYTES: usize = 16 * 1024;

pub(super) struct Mapping {
    entries: Vec<Entry>,
    /// By a subject's name, so that its rate limit outlasts its tokens, and a reload.
    limiters: Cache<(String, RateLimit), RateLimiter>,
    /// Its address tells this mapping from any other, for as long as a clone is kept.
    mark: Arc<()>,
}

struct Entry {
    issuer: String,
    subjects: Option<Vec<WildMatch>>,
    settings: MapEntry,
}

/// A subject, and the caller that the latest mapping made of it.
pub struct MappedSubject {
    pub subject: Subject,
    latest: ArcSwapOption<(Arc<()>, Option<Arc<Caller>>)>,
}

impl From<Subject> for MappedSubject {
    fn from(subject: Subject) -> Self {
        Self {
            subject,
            latest: ArcSwapOption::empty(),
        }
    }
}

impl Entry {
    fn admits(&self, issuer: &str, id: &str) -> bool {
        self.issuer == issuer
            && (self.subjects.as_ref()).is_none_or(|all| all.iter().any(|it| it.matches(id)))
    }

    fn covers(&self, subject: &Subject) -> bool {
        let is_member = |group| subject.member_of.contains(group);
        let is_for_its_way = match subject.is_bearer {
            true => self.settings.applies_to_tokens(),
            false => self.settings.role != Role::Agent,
        };
        is_for_its_way
            && self.admits(&subject.issuer, &subject.id)
            && (self.settings.member_of.as_ref()).is_none_or(|all| all.iter().any(is_member))
    }
}

/// Whether `later` may add its groups to what `first` gives. Groups must not reach tools that their
/// entry's filter hides, and an agent's must not come to approve.
fn adds_to(first: &MapEntry, later: &MapEntry) -> bool {
    (later.role == Role::Agent) == (first.role == Role::Agent)
        && (later.filter.is_none() || later.filter == first.filter)
}

impl Mapping {
    pub fn new(oidc: &Oidc, previous: Option<&Self>) -> Self {
        let entry = |settings: &MapEntry| {
            let patterns = |all: &Vec<String>| all.iter().map(|it| WildMatch::new(it)).collect();
            Some(Entry {
                issuer: oidc.issuer_of(settings)?.id().to_owned(),
                subjects: settings.subjects.as_ref().map(patterns),
                settings: settings.clone(),
            })
        };
        let empty = || {
            let cache = Cache::builder().eviction_policy(EvictionPolicy::lru());
            cache.max_capacity(KEPT_LIMITERS).build()
        };
        Self {
            entries: oidc.map.iter().filter_map(entry).collect(),
            limiters: previous.map_or_else(empty, |it| it.limiters.clone()),
            mark: Arc::default(),
        }
    }

    /// Whether an entry could cover the principal of that name, whatever its groups.
    pub fn may_cover(&self, name: &str) -> bool {
        Subject::split_name(name)
            .is_some_and(|(issuer, id)| self.entries.iter().any(|it| it.admits(issuer, &id)))
    }

    /// With the first entry that covers the subject, which gives all but its groups.
    fn principal(&self, subject: &Subject) -> Option<(Principal, &MapEntry)> {
        let covering = self.entries.iter().filter(|entry| entry.covers(subject));
        let mut used: Vec<_> = covering.map(|entry| &entry.settings).collect();
        let first = *used.first()?;
        used.retain(|later| adds_to(first, later));
        let all_fit = subject.member_of.iter().map(String::len).sum::<usize>() <= KEPT_GROUP_BYTES;
        let named = || (self.entries.iter()).flat_map(|it| it.settings.member_of.iter().flatten());
        let claimed =
            (subject.member_of.iter()).filter(|it| all_fit || named().any(|own| own == *it));
        let principal = Principal {
            name: subject.name(),
            role: Some(first.role),
            groups: distinct(used.iter().flat_map(|entry| &entry.groups)),
            filter: first.filter.clone(),
            issuer: Some(subject.issuer.clone()),
            claimed: Some(Claimed {
                display_name: subject.display_name.clone(),
                member_of: distinct(claimed),
                is_bearer: subject.is_bearer,
            }),
        };
        Some((principal, first))
    }
}

fn distinct<'a>(values: impl Iterator<Item = &'a String>) -> Vec<String> {
    let mut values: Vec<_> = values.cloned().collect();
    values.sort();
    values.dedup();
    values
}

impl Access {
    /// None if no entry covers the subject.
    pub fn map(&self, subject: &Subject) -> Option<Arc<Caller>> {
        let mapping = self.mapping.as_ref()?;
        let (principal, entry) = mapping.principal(subject)?;
        let filter = match &principal.filter {
            Some(name) => Some(Arc::clone(self.filters.get(name)?)),
            None => None,
        };
        let limiter = |limit| {
            let key = (principal.name.clone(), limit);
            (mapping.limiters).get_with(key, || RateLimiter::new(Some(limit)))
        };
        Some(Arc::new(Caller {
            rate_limiter: entry.rate_limit.map(limiter).unwrap_or_default(),
            principal: principal.into(),
            max_pending: entry.max_pending.map(|count| count.get().into()),
            has_own_tools: entry.own_tools,
            filter,
        }))
    }

    /// As [`Self::map`], but worked out only once for each mapping.
    pub fn map_once(&self, known: &MappedSubject) -> Option<Arc<Caller>> {
        let mark = &self.mapping.as_ref()?.mark;
        if let Some((its_mark, caller)) = known.latest.load().as_deref()
            && Arc::ptr_eq(its_mark, mark)
        {
            return caller.clone();
        }
        let caller = self.map(&known.subject);
        (known.latest).store(Some(Arc::new((Arc::clone(mark), caller.clone()))));
        caller
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn access(map: Value) -> Access {
        Access::new(&settings(map))
    }

    fn settings(map: Value) -> crate::config::Settings {
        let oidc = json!({"issuer": "https://id.example.com/", "audience": "gate", "map": map});
        let settings = json!({"oidc": oidc, "filters": {"reading": {"pattern": "read_*"}}});
        serde_json::from_value(settings).unwrap()
    }

    fn person(member_of: &[&str]) -> Subject {
        Subject {
            issuer: "https://id.example.com".into(),
            id: "ann #1".into(),
            display_name: String::new(),
            member_of: member_of.iter().map(|it| it.to_string()).collect(),
            is_bearer: false,
        }
    }

    #[test]
    fn later_entries_add_only_groups_that_widen_nothing() {
        let access = access(json!([
            {"member_of": ["a"], "role": "admin"},
            {"member_of": ["b"], "role": "approver", "groups": ["finance"]},
            {"member_of": ["c"], "role": "approver", "groups": ["ops"], "filter": "reading"},
            {"member_of": ["d"], "role": "agent", "groups": ["legal"]},
        ]));
        let caller = access.map(&person(&["a", "b", "c", "d", "e"])).unwrap();
        let principal = &caller.principal;
        assert_eq!(principal.role, Some(Role::Admin));
        assert_eq!(principal.groups, ["finance"]);
        assert_eq!(access.today(principal).unwrap().principal, *principal);
        assert!(access.map(&person(&["d", "e"])).is_none());
    }

    #[test]
    fn a_stored_principal_meets_an_entry_for_a_group_that_no_entry_had_named() {
        let staff = json!({"member_of": ["staff"], "role": "approver"});
        let interns = json!({"member_of": ["interns"], "role": "approver", "filter": "reading"});
        let (before, after) = (access(json!([staff])), access(json!([interns, staff])));
        let caller = before.map(&person(&["staff", "interns"])).unwrap();
        assert!(before.still_approves(&caller.principal, "pay"));
        assert!(!after.still_approves(&caller.principal, "pay"));

        let many = "x".repeat(KEPT_GROUP_BYTES);
        let caller = before.map(&person(&["staff", &many])).unwrap();
        let claimed = caller.principal.claimed.as_ref().unwrap();
        assert_eq!(claimed.member_of, ["staff"]);
    }

    #[test]
    fn a_rate_limit_outlasts_a_change_of_name_and_a_reload() {
        let limit = json!({"calls": 1, "per_ms": 3_600_000});
        let settings =
            settings(json!([{"subjects": ["*"], "role": "approver", "rate_limit": limit}]));
        let take = |access: &Access, id: &str, name: &str| {
            let (id, display_name) = (id.into(), name.into());
            let subject = Subject {
                id,
                display_name,
                ..person(&[])
            };
            access.map(&subject).unwrap().rate_limiter.take().is_ok()
        };
        let access = Access::new(&settings);
        assert!(take(&access, "1", "Ann") && !take(&access, "1", "Anna"));
        let access = access.reloaded(&settings);
        assert!(!take(&access, "1", "Ann") && take(&access, "2", "Ann"));
    }

    #[test]
    fn a_new_mapping_applies_to_known_subjects_and_stored_principals() {
        let entry = json!({"member_of": ["a"], "subjects": ["ann #?"], "role": "approver"});
        let (known, before) = (person(&["a"]).into(), access(json!([entry])));
        let stored = Arc::clone(&before.map_once(&known).unwrap().principal);
        assert!(before.still_approves(&stored, "pay") && before.knows(&stored.name, None));

        let narrower =
            access(json!([{"member_of": ["a"], "role": "approver", "filter": "reading"}]));
        assert!(!narrower.map_once(&known).unwrap().passes("pay"));
        assert!(!narrower.still_approves(&stored, "pay"));

        let without = access(json!([{"subjects": ["bob"], "role": "approver"}]));
        assert!(without.map_once(&known).is_none() && without.today(&stored).is_none());
        assert!(!without.knows(&stored.name, None));
    }
}
