//! Searching the audit trail. One filter leads, by its index, and the others are tested on its rows.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use super::call_row::ERROR_START;
use super::query::Span;
use super::row::Row;
use super::{Statement, Store, StoreError};
use crate::model::{ErrorCode, State, Status, Timestamp, short_digest};

/// The calls that the agents' indexes hold.
pub(super) const AT_REST: &str = "state <> 'queued' AND state <> 'running'";
/// What `calls_by_agent` indexes. A planner uses that index only for this very expression.
pub(super) const AGENT_KEY: &str = "state || ' ' || agent || ' ' || id";

/// Defines `hops`, whose `pair` is each state and agent of the calls at rest, and at last NULL.
pub(super) static STATES_AND_AGENTS: LazyLock<String> = LazyLock::new(|| {
    // Hops through the index: `!` sorts after the space that ends a name, and before its letters.
    let next = |after: &str| {
        format!(
            "(SELECT state || ' ' || agent FROM calls WHERE {AT_REST} AND {AGENT_KEY} > {after} ORDER BY {AGENT_KEY} LIMIT 1)"
        )
    };
    format!(
        "WITH RECURSIVE hops (pair) AS (SELECT {} UNION ALL SELECT {} FROM hops WHERE pair IS NOT NULL)",
        next("''"),
        next("pair || '!'"),
    )
});

/// `since` is inclusive and `until` is not.
#[derive(Default)]
pub struct AuditFilter {
    pub name: Option<String>,
    pub agent: Option<String>,
    pub status: Option<Status>,
    pub user: Option<String>,
    pub session: Option<String>,
    pub code: Option<ErrorCode>,
    /// Enforced or observed.
    pub rule: Option<String>,
    pub since: Option<Timestamp>,
    pub until: Option<Timestamp>,
}

impl AuditFilter {
    /// The conditions and the order that find its first `count` calls. None if that takes the
    /// agents' indexes.
    pub(super) fn search(
        &self,
        span: Span,
        count: usize,
        statement: &mut Statement,
    ) -> Option<String> {
        // The most selective first.
        let keys = [
            ("session_digest", &self.session),
            ("user_digest", &self.user),
        ];
        let mut keys = (keys.into_iter())
            .filter_map(|(key, value)| Some((key, short_digest(value.as_ref()?))));
        let lead = keys.next();
        let of_agents = [("agent", &self.agent), ("name", &self.name)];
        if lead.is_none() && self.rule.is_none() {
            let is_all = self.status.is_none()
                && self.code.is_none()
                && of_agents.iter().all(|(_, value)| value.is_none());
            return is_all.then(|| span.along("id", "", statement) + " DESC");
        }

        // `|| ''` keeps the planner off the indexes of the filters that do not lead. Nor can it
        // turn a scalar subquery into a join that another table leads, as it can `EXISTS`.
        let others = (keys.map(|(key, value)| (key, Some(value))))
            .chain(of_agents.map(|(column, value)| (column, value.clone())));
        let mut tests = self.code_test(statement);
        for (key, value) in others.filter_map(|(key, value)| Some((key, value?))) {
            tests += &format!("{key} || '' = {} AND ", statement.bind(value.as_str()));
        }
        if let Some(status) = self.status {
            let states = State::ALL.into_iter().filter(|it| it.status() == status);
            let names: Vec<_> = states.map(|state| state.name().to_owned()).collect();
            tests += &format!(
                "state || '' || '' IN ({}) AND ",
                statement.bind_list(&names)
            );
        }
        Some(match (lead, &self.rule) {
            (Some((key, value)), rule) => {
                if let Some(rule) = rule {
                    let rule = statement.bind(rule.as_str());
                    tests += &format!(
                        "(SELECT 1 FROM call_rules WHERE call_id = id AND rule = {rule}) = 1 AND "
                    );
                }
                let span = span.along(&format!("{key} || id"), &value, statement);
                format!("{tests}{key} IS NOT NULL AND {span} DESC")
            }
            (None, rule) => {
                let prefix = format!("{} ", rule.as_deref().unwrap_or_default());
                let span = span.along("rule || ' ' || call_id", &prefix, statement);
                let count = statement.bind(count as i64);
                format!(
                    "id IN (SELECT call_id FROM call_rules WHERE (SELECT 1 FROM calls WHERE {tests}id = call_id) = 1 \
                     AND {span} DESC LIMIT {count})"
                )
            }
        })
    }

    fn admits(&self, state: State) -> bool {
        self.status.is_none_or(|status| status == state.status())
            && self.code.is_none_or(|code| code.state() == state)
    }

    /// A condition and `AND`, or nothing.
    fn code_test(&self, statement: &mut Statement) -> String {
        let test = |code: ErrorCode| {
            let start = format!(r#"{ERROR_START}{}"%"#, code.name());
            format!("error LIKE {} AND ", statement.bind(start.as_str()))
        };
        self.code.map(test).unwrap_or_default()
    }
}

impl Span<'_> {
    /// One agent's calls in one state, newest first.
    fn of_agent(
        self,
        state: State,
        agent: &str,
        name: Option<&str>,
        statement: &mut Statement,
    ) -> String {
        let (mut key, mut prefix) = ("state || ' ' || ".to_owned(), format!("{} ", state.name()));
        let mut filters = String::new();
        for (column, value) in std::iter::once(("agent", agent)).chain(name.map(|it| ("name", it)))
        {
            key += &format!("{column} || ' ' || ");
            prefix += &format!("{value} ");
            // Checked again, since a name that a model made up may hold the key's separator.
            filters += &format!("{column} = {} AND ", statement.bind(value));
        }
        if matches!(state, State::Queued | State::Running) {
            // Few, and found by their state; `|| ''` keeps the planner off the primary key.
            let span = self.along("id || ''", "", statement);
            format!("{filters}state = '{}' AND {span} DESC", state.name())
        } else {
            let span = self.along(&(key + "id"), &prefix, statement);
            format!("{filters}{AT_REST} AND {span} DESC")
        }
    }
}

impl Store {
    /// One statement reads all the states of an agent, so a call that changes meanwhile is seen once.
    pub(super) async fn merge_agents<F: Future<Output = Result<Vec<Row>, StoreError>>>(
        &self,
        audit: &AuditFilter,
        span: Span<'_>,
        count: usize,
        read: impl Fn(Vec<String>, Statement) -> F,
    ) -> Result<Vec<Row>, StoreError> {
        // Newer calls are left out, or the agents read last would show some that the first lack.
        let newest = Statement::new("SELECT coalesce(max(id), '') || '!' AS id FROM calls", []);
        let newest = self.database.read(newest).await?;
        let ceiling: String = newest
            .first()
            .map_or(Ok(String::new()), |row| row.get("id"))?;
        let agents = match &audit.agent {
            Some(agent) => BTreeSet::from([agent.clone()]),
            None => self.agents(audit).await?,
        };
        let mut rows: Vec<(String, Row)> = Vec::new();
        for agent in agents {
            // Once the page is full, only newer calls can enter it.
            let oldest = rows.last().filter(|_| rows.len() == count);
            let span = Span {
                above: oldest.map_or(span.above, |(id, _)| id),
                below: span.below.min(&ceiling),
            };
            let mut statement = Statement::new("", []);
            let parts: Vec<_> = (State::ALL.into_iter())
                .filter(|state| audit.admits(*state))
                .map(|state| {
                    audit.code_test(&mut statement)
                        + &span.of_agent(state, &agent, audit.name.as_deref(), &mut statement)
                })
                .collect();
            if parts.is_empty() {
                break;
            }
            for row in read(parts, statement).await? {
                rows.push((row.get("id")?, row));
            }
            rows.sort_by(|(one, _), (other, _)| other.cmp(one));
            rows.truncate(count);
        }
        Ok(rows.into_iter().map(|(_, row)| row).collect())
    }

    /// Everyone with a stored call in a state that `audit` admits, whether or not its key still exists.
    async fn agents(&self, audit: &AuditFilter) -> Result<BTreeSet<String>, StoreError> {
        let sql = format!(
            "{} SELECT pair FROM hops \
             UNION SELECT state || ' ' || agent FROM calls WHERE state = 'queued' \
             UNION SELECT state || ' ' || agent FROM calls WHERE state = 'running'",
            *STATES_AND_AGENTS
        );
        let mut agents = BTreeSet::new();
        for row in self.database.read(Statement::new(sql, [])).await? {
            let pair: Option<String> = row.get("pair")?;
            let is_admitted =
                |name| (State::ALL.into_iter()).any(|it| it.name() == name && audit.admits(it));
            let pair = pair.as_deref().and_then(|pair| pair.split_once(' '));
            agents.extend(
                pair.filter(|(state, _)| is_admitted(*state))
                    .map(|(_, agent)| agent.to_owned()),
            );
        }
        Ok(agents)
    }
}
