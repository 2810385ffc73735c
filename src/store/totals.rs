//! The ledger of totals. Reading or adding to one touches two rows, however many its window holds.

use std::time::Duration;

use bigdecimal::BigDecimal;

use super::row::Stored;
use super::{Statement, Store, StoreError};
use crate::model::{Release, Total};

/// Rows removed by one purge, few enough that other writes hardly wait.
const PURGE_STEP: i64 = 256;

/// Changes no row if the total has had another entry since it was read.
const ADVANCE: &str = "INSERT INTO totals (id, sequence, entered_at, due_at, running_sum) \
    VALUES (?1, ?2 + 1, now_ms(), now_ms() + ?3, ?4) ON CONFLICT (id) DO UPDATE SET sequence = ?2 + 1, \
    entered_at = CASE WHEN totals.entered_at > now_ms() THEN totals.entered_at ELSE now_ms() END, \
    due_at = now_ms() + ?3, running_sum = ?4 WHERE totals.sequence = ?2";

const ENTER: &str = "INSERT INTO total_entries (total_id, entered_at, sequence, due_at, sum_before) \
    SELECT id, entered_at, sequence, due_at, ?2 FROM totals WHERE id = ?1 ON CONFLICT DO NOTHING";

pub(super) fn statements(releases: &[&Release]) -> Result<Vec<Statement>, StoreError> {
    let mut entries: Vec<_> = releases.iter().flat_map(|it| &it.entries).collect();
    // In one order on every replica, so that two transactions cannot deadlock.
    entries.sort_by_key(|entry| (&entry.total_id, entry.before.sequence));
    let mut statements = Vec::new();
    for entry in entries {
        let (id, before) = (entry.total_id.as_str(), &entry.before);
        let advance = [
            id.into(),
            before.sequence.into(),
            Duration::from_millis(entry.window_ms).into(),
            (&before.running_sum + &entry.amount).to_cell()?,
        ];
        statements.push(Statement::new(ADVANCE, advance));
        statements.push(Statement::new(
            ENTER,
            [id.into(), before.running_sum.to_cell()?],
        ));
    }
    Ok(statements)
}

impl Store {
    pub async fn total(&self, id: &str, window_ms: u64) -> Result<Total, StoreError> {
        let statement = Statement::new(
            "SELECT sequence, running_sum, coalesce((SELECT sum_before FROM total_entries \
             WHERE total_id = ?1 AND total_entries.entered_at > now_ms() - ?2 \
             ORDER BY total_entries.entered_at, total_entries.sequence LIMIT 1), running_sum) AS sum_before \
             FROM totals WHERE id = ?1",
            [id.into(), Duration::from_millis(window_ms).into()],
        );
        let Some(row) = self.database.read(statement).await?.pop() else {
            return Ok(Total::empty());
        };
        let running_sum: BigDecimal = row.get("running_sum")?;
        Ok(Total {
            sequence: row.get("sequence")?,
            window_sum: &running_sum - row.get::<BigDecimal>("sum_before")?,
            running_sum,
        })
    }

    /// Removes some of what has left its window, and tells whether there was any. A total outlasts
    /// its entries, which mean nothing beside another running sum.
    pub async fn purge_totals(&self) -> Result<bool, StoreError> {
        let entries = "DELETE FROM total_entries WHERE (total_id, entered_at, sequence) IN (SELECT total_id, \
            entered_at, sequence FROM total_entries WHERE due_at <= now_ms() ORDER BY due_at LIMIT ?1)";
        // The age is asked twice, since PostgreSQL repeats only the outer test after waiting for a writer.
        let totals = "DELETE FROM totals WHERE due_at + 0 <= now_ms() AND id IN (SELECT id FROM totals AS old \
            WHERE due_at <= now_ms() AND NOT EXISTS (SELECT 1 FROM total_entries WHERE total_id = old.id) \
            ORDER BY due_at LIMIT ?1)";
        let purge = |sql| {
            self.database
                .write(vec![Statement::new(sql, [PURGE_STEP.into()])])
        };
        Ok(purge(entries).await? || purge(totals).await?)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::TotalEntry;
    use crate::store::testing;

    const HOUR: u64 = 3_600_000;

    async fn add(store: &Store, before: Total, amount: &str) -> bool {
        let entry = TotalEntry {
            total_id: "daily".into(),
            before,
            amount: amount.parse().unwrap(),
            window_ms: HOUR,
        };
        let release = Release {
            entries: vec![entry],
            ..Release::default()
        };
        let statements = statements(&[&release]).unwrap();
        store.database.write(statements).await.unwrap()
    }

    async fn pass_minutes(store: &Store, minutes: i64) {
        for table in ["totals", "total_entries"] {
            let sql =
                format!("UPDATE {table} SET entered_at = entered_at - ?1, due_at = due_at - ?1");
            let statement = Statement::new(sql, [(minutes * 60_000).into()]);
            store.database.write(vec![statement]).await.unwrap();
        }
    }

    #[tokio::test]
    async fn the_window_slides_and_an_outdated_entry_is_refused() {
        let (settings, _folder) = testing::settings();
        let store = Store::open(&settings).await.unwrap();
        let read = || async { store.total("daily", HOUR).await.unwrap() };
        let sum = || async { read().await.window_sum.normalized().to_plain_string() };

        let (first, rival) = (read().await, read().await);
        assert!(add(&store, first, "0.1").await && !add(&store, rival, "5").await);
        pass_minutes(&store, 40).await;
        let second = read().await;
        assert!(add(&store, second.clone(), "0.2").await && !add(&store, second, "5").await);
        assert_eq!(sum().await, "0.3");

        pass_minutes(&store, 40).await;
        assert_eq!(sum().await, "0.2");
        assert!(store.purge_totals().await.unwrap() && !store.purge_totals().await.unwrap());
        assert_eq!(sum().await, "0.2");

        pass_minutes(&store, 40).await;
        let before_purge = read().await;
        while store.purge_totals().await.unwrap() {}
        let rows = store
            .database
            .read(Statement::new("SELECT id FROM totals", []));
        assert!(rows.await.unwrap().is_empty());
        assert!(add(&store, read().await, "7").await && !add(&store, before_purge, "5").await);
        assert_eq!(sum().await, "7");
    }
}
