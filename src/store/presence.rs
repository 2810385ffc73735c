//! When the agents of held calls were last seen, by [`Call::presence_id`].

use super::heads::MAX_IDS;
use super::{Statement, Store, StoreError};
use crate::model::{Call, Precondition, Transition};
use crate::runtime::Account;

const SEEN: &str = "UPDATE presence SET seen_at = now_ms(), due_at = now_ms() + withdraw_after_ms";

pub(super) const HELD: &str = "state = 'pending_approval'";

/// `last_seen_at`, for a `SELECT` from `calls`. It is looked up only where `condition` holds.
pub(super) fn column(condition: &str) -> String {
    format!(
        "CASE WHEN {condition} THEN (SELECT seen_at FROM presence \
         WHERE presence.id = coalesce(calls.batch_id, calls.id)) END AS last_seen_at"
    )
}

/// What goes with a transition.
pub(super) fn statement(transition: &Transition) -> Option<Statement> {
    let call = &transition.call;
    if matches!(transition.precondition, Precondition::Abandoned) {
        return Some(disarm(call.presence_id()));
    }
    transition.begins_hold().then(|| {
        Statement::new(
            "INSERT INTO presence (id, seen_at, withdraw_after_ms, due_at, agent) VALUES (?1, ?2, ?3, now_ms() + ?3, ?4) \
             ON CONFLICT (id) DO UPDATE SET due_at = now_ms() + ?3",
            [
                call.presence_id().into(),
                call.created_at.0.into(),
                call.withdraw_after_ms.into(),
                call.agent.name.as_str().into(),
            ],
        )
    })
}

/// Changes no row if the agent has been seen meanwhile.
fn disarm(id: &str) -> Statement {
    let sql = "UPDATE presence SET due_at = NULL WHERE id = ?1 AND due_at + 0 <= now_ms()";
    Statement::new(sql, [id.into()])
}

impl Store {
    pub async fn note_seen(&self, id: &str) -> Result<(), StoreError> {
        let statement = Statement::new(format!("{SEEN} WHERE id = ?1"), [id.into()]);
        self.database.write(vec![statement]).await.map(drop)
    }

    /// Like [`Self::note_seen`], but leaves out those that were noted within a second, or a quarter
    /// of their `withdraw_after_ms` if that is less. So most rounds write nothing.
    pub async fn keep_seen(&self, ids: &[String]) -> Result<(), StoreError> {
        for some in ids.chunks(MAX_IDS) {
            let mut statement = Statement::new(SEEN, []);
            let list = statement.bind_list(some);
            statement.push(&format!(
                " WHERE id IN ({list}) AND (seen_at <= now_ms() - 1000 OR seen_at <= now_ms() - withdraw_after_ms / 4)"
            ));
            self.database.write(vec![statement]).await?;
        }
        Ok(())
    }

    /// For an abandoned one that has no held call left.
    pub async fn disarm_withdrawal(&self, id: &str) -> Result<(), StoreError> {
        self.database.write(vec![disarm(id)]).await.map(drop)
    }

    /// The calls under `id` that are held or queued, and have never been sent.
    pub async fn unsent_calls(
        &self,
        id: &str,
        account: Account<'_>,
    ) -> Result<Vec<Call>, StoreError> {
        let condition = "(id = ?1 OR batch_id = ?1) AND attempts = 0 \
            AND state || '' || '' IN ('pending_approval', 'queued')";
        let mut calls = self.calls_where(condition, [id.into()], account).await?;
        calls.sort_by_key(|call| call.batch.as_ref().map(|at| at.position));
        Ok(calls)
    }
}
