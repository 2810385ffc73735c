//! Reading rows that may be large, within the budget.

use super::row::Row;
use super::{Statement, Store, StoreError};
use crate::runtime::{Account, Room, SMALL_BYTES};

/// A table's columns, and the expression for the size of one row.
pub struct SizedTable<'a> {
    pub name: &'a str,
    pub columns: &'a str,
    pub bytes: &'a str,
}

/// The expression for the size of `columns`. Neither database loads a value to tell its length.
pub(super) fn bytes_of(columns: &[&str]) -> String {
    let lengths: Vec<_> = (columns.iter())
        .map(|column| format!("coalesce(octet_length({column}), 0)"))
        .collect();
    format!("CAST({} AS BIGINT)", lengths.join(" + "))
}

pub(super) fn bytes_in(row: &Row) -> Result<usize, StoreError> {
    let bytes: Option<i64> = row.get("bytes")?;
    Ok(bytes.unwrap_or(0).try_into().unwrap_or(usize::MAX))
}

impl Store {
    /// The rows that meet `condition`, in no order, with room for them and for `extra` bytes more.
    /// None, with nothing read, if they are larger than `most`.
    ///
    /// One statement gives their size, and the rows too if they fit. So small ones take one read,
    /// and none can grow between the two.
    pub(super) async fn read_sized(
        &self,
        table: &SizedTable<'_>,
        condition: &Statement,
        (most, extra): (usize, usize),
        account: Account<'_>,
    ) -> Result<Option<(Vec<Row>, Room)>, StoreError> {
        let SizedTable {
            name,
            columns,
            bytes,
        } = table;
        let (mut room, mut allowed) = (None, SMALL_BYTES.min(most));
        loop {
            let mut statement = Statement::new("", condition.parameters.clone());
            let (condition, limit) = (&condition.sql, statement.bind(allowed as i64));
            statement.push(&format!(
                "SELECT bytes, {columns} FROM (SELECT CAST(sum({bytes}) AS BIGINT) AS bytes FROM {name} \
                 WHERE {condition}) AS size LEFT JOIN {name} ON bytes <= {limit} AND {condition} WHERE bytes IS NOT NULL"
            ));
            let rows = self.database.read(statement).await?;
            let Some(size) = rows.first().map(bytes_in).transpose()? else {
                return Ok(Some((rows, Room::default())));
            };
            if size > most {
                return Ok(None);
            }
            if size <= allowed
                && let Some(room) =
                    (room.take()).or_else(|| self.budget.try_take(account, size + extra))
            {
                return Ok(Some((rows, room)));
            }
            // Whoever waits for room must hold none.
            drop((rows, room));
            room = Some(self.budget.take(account, size + extra).await?);
            allowed = size;
        }
    }
}
