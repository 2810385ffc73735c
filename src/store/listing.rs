//! Pages of whole calls, bounded in count and in size.

use super::call_row::{self, BYTES, TABLE};
use super::row::{Row, readable};
use super::search::Found;
use super::sized::bytes_in;
use super::{CallQuery, Cursor, Search, Statement, Store, StoreError};
use crate::model::{Call, CallHead};
use crate::runtime::{Account, Room};

/// A page ends early once it holds this much.
pub const PAGE_BYTES: usize = 16 * 1024 * 1024;

pub struct Page<T, C = Cursor> {
    pub items: Vec<T>,
    /// None on the last page.
    pub next: Option<C>,
    /// Whether a search gave up before the page was full.
    pub stopped_early: bool,
    pub room: Room,
}

/// How many of the first of `sizes` fit into `most`. The first does, whatever its size.
pub(super) fn count_that_fit(sizes: impl Iterator<Item = usize>, most: usize) -> usize {
    let sums = sizes.scan(0, |sum, size| {
        *sum += size;
        Some(*sum)
    });
    let fits = |(index, sum): &(usize, usize)| *index == 0 || *sum <= most;
    sums.enumerate().take_while(fits).count()
}

impl Store {
    /// `shown_with` is the size of what the page adds to a call, by its tool's name.
    pub async fn list_calls(
        &self,
        query: &CallQuery<'_>,
        search: &Search,
        after: Option<&Cursor>,
        limit: u32,
        shown_with: impl Fn(&str) -> usize,
        account: Account<'_>,
    ) -> Result<Page<Call>, StoreError> {
        let columns = format!("id, decided_at, name, audience, {} AS bytes", *BYTES);
        let Found {
            rows: found,
            stopped_at,
        } = (self.search(query, search, &columns, after, limit as usize + 1)).await?;
        let size = |row: &Row| {
            Ok(Size {
                id: row.get("id")?,
                bytes: bytes_in(row)?,
                extra: shown_with(&row.get::<String>("name").unwrap_or_default()),
            })
        };
        let sizes = found.iter().take(limit as usize).map(size);
        let sizes = sizes.collect::<Result<Vec<_>, StoreError>>()?;
        let (count, rows, room) = self.first_rows(&sizes, PAGE_BYTES, account).await?;
        let last = found.iter().take(count).next_back();
        let next = (last.filter(|_| found.len() > count).map(Cursor::read)).transpose()?;
        Ok(Page {
            items: readable(&rows, |row| call_row::read(row, &room)),
            stopped_early: next.is_none() && stopped_at.is_some(),
            next: next.or(stopped_at),
            room,
        })
    }

    /// The first of these calls, as many as fit into `most` bytes. None if one of those is gone.
    pub async fn first_calls(
        &self,
        heads: &[CallHead],
        most: usize,
        account: Account<'_>,
    ) -> Result<Option<Vec<Call>>, StoreError> {
        let size = |head: &CallHead| Size {
            id: head.id.clone(),
            bytes: head.bytes,
            extra: 0,
        };
        let sizes: Vec<_> = heads.iter().map(size).collect();
        let (count, rows, room) = self.first_rows(&sizes, most, account).await?;
        let calls = rows.iter().map(|row| call_row::read(row, &room));
        (rows.len() == count).then(|| calls.collect()).transpose()
    }

    /// How many were asked for, and those that exist, in order.
    async fn first_rows(
        &self,
        sizes: &[Size],
        most: usize,
        account: Account<'_>,
    ) -> Result<(usize, Vec<Row>, Room), StoreError> {
        let mut count = count_that_fit(sizes.iter().map(|it| it.bytes + it.extra), most);
        while let Some(first) = sizes.get(..count).filter(|first| !first.is_empty()) {
            let ids: Vec<_> = first.iter().map(|it| it.id.clone()).collect();
            let mut condition = Statement::new("", []);
            let list = condition.bind_list(&ids);
            condition.push(&format!("id IN ({list})"));
            let most = if count == 1 { usize::MAX } else { most };
            let extra = first.iter().map(|it| it.extra).sum();
            match (self.read_sized(&TABLE, &condition, (most, extra), account)).await? {
                Some((mut rows, room)) => {
                    rows.sort_by_cached_key(|row| {
                        let id = row.get::<String>("id").ok();
                        ids.iter().position(|own| Some(own) == id.as_ref())
                    });
                    return Ok((count, rows, room));
                }
                // They have grown since their sizes were read.
                None => count /= 2,
            }
        }
        Ok(Default::default())
    }
}

struct Size {
    id: String,
    bytes: usize,
    /// What is shown with it.
    extra: usize,
}
