//! The ledger of totals. Reading or adding to one touches two rows, however many its window holds.

use std::time::Duration;

use bigdecimal::BigDecimal;

use super::row::Stored;
use super::{Statement, Store, StoreError};
use crate::model::{Release, Total, TotalEntry};

/// Rows removed by one purge, few enough that other writes hardly wait.
const PURGE_STEP: i64 = 256;

/// Adds ?3 to whatever the sum is by now, so that calls of one total fail each other's commits only
/// at its limit. Changes no row if that takes the running sum above ?5.
const ADVANCE: &str = "INSERT INTO totals (id, generation, sequence, entered_at, due_at, running_sum) \
    VALUES (?1, ?6, 1, now_ms(), now_ms() + ?2, ?3) ON CONFLICT (id) DO UPDATE SET sequence = totals.sequence + 1, \
    entered_at = CASE WHEN totals.entered_at > now_ms() THEN totals.entered_at ELSE now_ms() END, \
    due_at = now_ms() + ?2, running_sum = numeric_add(exact(totals.running_sum), exact(?3)) \
    WHERE totals.generation = coalesce(?4, totals.generation) \
    AND CASE WHEN ?5 IS NULL THEN TRUE ELSE numeric_le(numeric_add(exact(totals.running_sum), exact(?3)), exact(?5)) END";

const ENTER: &str = "INSERT INTO total_entries (total_id, entered_at, sequence, due_at, sum_before) \
    SELECT id, entered_at, sequence, due_at, numeric_sub(exact(running_sum), exact(?2)) FROM totals WHERE id = ?1 \
    ON CONFLICT DO NOTHING";

pub(super) fn statements(releases: &[&Release]) -> Result<Vec<Statement>, StoreError> {
    let mut entries: Vec<_> = releases.iter().flat_map(|it| &it.entries).collect();
    // In one order on every replica, so that two transactions cannot deadlock.
    entries.sort_by_key(|entry| &entry.total_id);
    let mut statements = Vec::new();
    for TotalEntry {
        total_id,
        before,
        amount,
        window_ms,
        limit,
    } in entries
    {
        let ceiling =
            (limit.as_ref()).map(|limit| &before.running_sum - &before.window_sum + limit);
        let advance = [
            total_id.to_cell()?,
            Duration::from_millis(*window_ms).into(),
            amount.to_cell()?,
            before.generation.into(),
            ceiling.to_cell()?,
            fastrand::i64(..).into(),
        ];
        statements.push(Statement::new(ADVANCE, advance));
        statements.push(Statement::new(
            ENTER,
            [total_id.to_cell()?, amount.to_cell()?],
        ));
    }
    Ok(statements)
}

impl Store {
    pub async fn total(&self, id: &str, window_ms: u64) -> Result<Total, StoreError> {
        let statement = Statement::new(
            "SELECT generation, running_sum, coalesce((SELECT sum_before FROM total_entries \
             WHERE total_id = ?1 AND total_entries.entered_at > now_ms() - ?2 \
             ORDER BY total_entries.entered_at, total_entries.sequence LIMIT 1), running_sum) AS sum_before \
             FROM totals WHERE id = ?1",
            [id.into(), Duration::from_millis(window_ms).into()],
        );
        let Some(row) = self.database.read(statement).await?.pop() else {
            return Ok(Total::default());
        };
        let running_sum: BigDecimal = row.get("running_sum")?;
        Ok(Total {
            generation: row.get("generation")?,
            window_sum: &running_sum - row.get::<BigDecimal>("sum_before")?,
            running_sum,
        })
    }

    /// Removes some of what has left its window, and tells whether there was any. A total outlasts
    /// its entries, which mean nothing beside another running sum.
    pub async fn purge_totals(&self) -> Result<bool, StoreError> {
        let entries = "DELETE FROM total_entries WHERE due_at <= (SELECT max(due_at) FROM \
            (SELECT due_at FROM total_entries WHERE due_at <= now_ms() ORDER BY due_at LIMIT ?1) AS part)";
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
    use crate::store::testing;

    const HOUR: u64 = 3_600_000;

    async fn add(store: &Store, before: Total, amount: &str) -> bool {
        let entry = TotalEntry {
            total_id: "daily".into(),
            before,
            amount: amount.parse().unwrap(),
            window_ms: HOUR,
            limit: Some(7.into()),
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
    async fn the_window_slides_and_an_entry_past_the_limit_is_refused() {
        let (settings, _folder) = testing::settings();
        let store = testing::open(&settings).await;
        let read = || async { store.total("daily", HOUR).await.unwrap() };
        let sum = || async { read().await.window_sum.normalized().to_plain_string() };

        let (first, rival) = (read().await, read().await);
        assert!(add(&store, first, "0.1").await && !add(&store, rival, "7").await);
        pass_minutes(&store, 40).await;
        let second = read().await;
        assert!(
            add(&store, second.clone(), "0.15").await && add(&store, second.clone(), "0.05").await
        );
        assert!(!add(&store, second, "6.71").await);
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

        // Nor does an outdated entry bring back a purged total for another outdated one.
        let outdated = read().await;
        pass_minutes(&store, 80).await;
        let after_window = read().await;
        while store.purge_totals().await.unwrap() {}
        assert!(add(&store, outdated, "6").await && !add(&store, after_window, "6").await);
    }
}
