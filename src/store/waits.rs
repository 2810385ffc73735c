//! The MCP requests that wait for a call, and the cancellations that name them.
//!
//! A cancellation changes no wait. The two are matched when they are read, so it does not matter
//! which is stored first, or by which replica.

use std::sync::LazyLock;
use std::time::Duration;

use super::row::Row;
use super::{Statement, Store, StoreError};
use crate::model::Timestamp;

/// A cancellation this long after an answer crossed it on the wire, so the client has dropped the answer.
const CROSSING_MS: i64 = 5000;

/// A request has stored its wait long before a cancellation that overtook it is this old.
const UNMATCHED_MS: i64 = 60_000;

/// One request's wait for one call.
pub struct Wait<'a> {
    pub id: i64,
    pub agent: &'a str,
    pub stem: &'a str,
    pub call_id: &'a str,
    pub request_id: &'a str,
    /// How long ago the request began.
    pub elapsed: Duration,
    /// How much longer it may last.
    pub remaining: Duration,
}

/// The condition that a row of `cancellations` is for a row of `waits`.
fn cancels() -> String {
    format!(
        "cancellations.agent = waits.agent AND cancellations.request_id = waits.request_id \
         AND cancelled_at BETWEEN opened_at AND closes_at + {CROSSING_MS}"
    )
}

fn delete(id: i64) -> Statement {
    Statement::new("DELETE FROM waits WHERE id = ?1", [id.into()])
}

/// What follows a stem in a key sorts before `~`, with which ?3 ends.
static JOINABLE: LazyLock<String> = LazyLock::new(|| {
    format!(
        "SELECT * FROM (SELECT call_id, id AS wait_id FROM (SELECT waits.id, call_id, answered, ended_at, \
         ((answered = 0 AND closes_at <= now_ms()) OR EXISTS (SELECT 1 FROM cancellations WHERE {})) AS is_abandoned \
         FROM waits JOIN calls ON calls.id = call_id WHERE waits.agent = ?1 AND stem = ?2) AS found \
         WHERE is_abandoned OR (answered = 0 AND ended_at IS NOT NULL) \
         ORDER BY is_abandoned DESC, call_id LIMIT 1) AS unanswered \
         UNION ALL SELECT * FROM (SELECT id, CAST(NULL AS BIGINT) FROM calls \
         WHERE agent = ?1 AND idempotency_key >= ?2 AND idempotency_key < ?3 \
         ORDER BY idempotency_key LIMIT 1) AS uncollected",
        cancels()
    )
});

impl Store {
    /// The id of the call under `stem` that a repeat may join, and the wait that it may take over.
    ///
    /// First comes a wait that ended without a result or, once its call has ended, one that is still
    /// open, since its process may have died. Then comes the first call that is not collected.
    pub async fn joinable(
        &self,
        agent: &str,
        stem: &str,
    ) -> Result<Option<(String, Option<i64>)>, StoreError> {
        let parameters = [agent, stem, &format!("{stem}~")].map(Into::into);
        let statement = Statement::new(JOINABLE.as_str(), parameters);
        let read = |row: &Row| Ok((row.get("call_id")?, row.get("wait_id")?));
        let rows = self.database.look_up(statement).await?;
        let found: Vec<_> = rows.iter().map(read).collect::<Result<_, StoreError>>()?;
        Ok((found.into_iter()).max_by_key(|(_, wait): &(_, Option<_>)| wait.is_some()))
    }

    /// False if another request has taken over `replaced` first.
    pub async fn open_wait(
        &self,
        wait: &Wait<'_>,
        replaced: Option<i64>,
    ) -> Result<bool, StoreError> {
        let insert = Statement::new(
            "INSERT INTO waits (id, agent, stem, call_id, request_id, opened_at, closes_at, answered) \
             VALUES (?1, ?2, ?3, ?4, ?5, now_ms() - ?6, now_ms() + ?7, 0)",
            [
                wait.id.into(),
                wait.agent.into(),
                wait.stem.into(),
                wait.call_id.into(),
                wait.request_id.into(),
                wait.elapsed.into(),
                wait.remaining.into(),
            ],
        );
        let statements = replaced.map(delete).into_iter().chain([insert]);
        self.database.write(statements.collect()).await
    }

    /// `answered` if the request is given the call's result. The wait's start is on record as late by
    /// up to the time that opening it took, `lag`, and would miss a cancellation that came in between.
    pub async fn close_wait(
        &self,
        id: i64,
        answered: bool,
        lag: Duration,
    ) -> Result<(), StoreError> {
        let statement = Statement::new(
            "UPDATE waits SET opened_at = opened_at - ?3 - 1, closes_at = now_ms(), answered = ?2 WHERE id = ?1",
            [id.into(), i64::from(answered).into(), lag.into()],
        );
        self.database.write(vec![statement]).await.map(drop)
    }

    /// Closes every open wait, for a start at which no other process can have any.
    pub async fn close_waits(&self) -> Result<(), StoreError> {
        let sql = "UPDATE waits SET closes_at = now_ms() WHERE closes_at > now_ms()";
        let statement = Statement::new(sql, []);
        self.database.write(vec![statement]).await.map(drop)
    }

    pub async fn delete_wait(&self, id: i64) -> Result<(), StoreError> {
        self.database.write(vec![delete(id)]).await.map(drop)
    }

    pub async fn insert_cancellation(
        &self,
        agent: &str,
        request_id: &str,
    ) -> Result<(), StoreError> {
        let statement = Statement::new(
            "INSERT INTO cancellations (agent, request_id, cancelled_at) VALUES (?1, ?2, now_ms())",
            [agent.into(), request_id.into()],
        );
        self.database.write(vec![statement]).await.map(drop)
    }

    /// Whether a request that began `elapsed` ago has been cancelled.
    pub async fn is_cancelled(
        &self,
        agent: &str,
        request_id: &str,
        elapsed: Duration,
    ) -> Result<bool, StoreError> {
        let statement = Statement::new(
            "SELECT cancelled_at FROM cancellations WHERE agent = ?1 AND request_id = ?2 \
             AND cancelled_at >= now_ms() - ?3 LIMIT 1",
            [agent.into(), request_id.into(), elapsed.into()],
        );
        Ok(!self.database.read(statement).await?.is_empty())
    }

    /// Changes whenever a cancellation is stored.
    pub async fn cancellations_mark(&self) -> Result<[Option<i64>; 2], StoreError> {
        let sql = "SELECT count(*) AS stored, max(cancelled_at) AS latest FROM cancellations";
        match self.database.read(Statement::new(sql, [])).await?.first() {
            Some(row) => Ok([row.get("stored")?, row.get("latest")?]),
            None => Ok([None; 2]),
        }
    }

    /// Removes the waits for calls that ended before `cutoff`, and the cancellations of no wait.
    pub async fn purge_waits(&self, cutoff: Timestamp) -> Result<(), StoreError> {
        let waits = "DELETE FROM waits WHERE NOT EXISTS \
            (SELECT 1 FROM calls WHERE calls.id = call_id AND (ended_at IS NULL OR ended_at >= ?1))";
        let cancellations = format!(
            "DELETE FROM cancellations WHERE cancelled_at < now_ms() - {UNMATCHED_MS} \
             AND NOT EXISTS (SELECT 1 FROM waits WHERE {})",
            cancels()
        );
        for statement in [
            Statement::new(waits, [cutoff.0.into()]),
            Statement::new(cancellations, []),
        ] {
            self.database.write(vec![statement]).await?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{Call, IdKind, Transition};
    use crate::store::testing;

    #[tokio::test]
    async fn a_wait_that_was_slow_to_be_stored_meets_an_earlier_cancellation() {
        let (settings, _folder) = testing::settings();
        let store = testing::open(&settings).await;
        let id = IdKind::Call.generate().0;
        let call = Transition::create(Call {
            id: id.clone(),
            ..Call::default()
        });
        assert!(store.commit(None, &[call], &[]).await.unwrap());
        let early = "INSERT INTO cancellations VALUES ('agent', '7', now_ms() - 1000)";
        let early = Statement::new(early, []);
        store.database.write(vec![early]).await.unwrap();
        for (wait_id, lag, is_owed) in [(1, 0, false), (2, 3600, true)] {
            let wait = Wait {
                id: wait_id,
                agent: "agent",
                stem: "stem",
                call_id: &id,
                request_id: "7",
                elapsed: Duration::ZERO,
                remaining: Duration::ZERO,
            };
            assert!(store.open_wait(&wait, None).await.unwrap());
            let lag = Duration::from_secs(lag);
            store.close_wait(wait_id, true, lag).await.unwrap();
            let found = store.joinable("agent", "stem").await.unwrap();
            assert_eq!(found.is_some(), is_owed);
        }
    }
}
