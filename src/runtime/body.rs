//! Reading an HTTP body, a request's or a reply's, within the budget.

use std::time::Duration;

use bytes::{Bytes, BytesMut};
use http_body_util::BodyExt;
use hyper::body::Body;
use tokio::time::{Instant, timeout_at};

use super::{Account, Budget, NoRoom, Room, SMALL_BYTES};

/// The sizes that a body of unknown length is taken to have, in turn, before the limit.
const GUESSES: [usize; 2] = [4 * 1024, SMALL_BYTES];

pub enum BodyError<E> {
    TooLarge,
    Late,
    Broken(E),
    NoRoom(NoRoom),
}

/// As much of a body as has been read.
#[derive(Default)]
pub struct BodyBuffer {
    pub bytes: BytesMut,
    pub room: Room,
}

impl BodyBuffer {
    /// Time spent waiting for room is not the sender's, so it moves `deadline`.
    pub async fn read<B: Body<Data = Bytes> + Unpin>(
        &mut self,
        body: &mut B,
        limit: usize,
        mut deadline: Instant,
        (budget, account): (&Budget, Account<'_>),
    ) -> Result<(), BodyError<B::Error>> {
        let declared = body.size_hint().exact();
        let declared = declared.map(|length| length.try_into().unwrap_or(usize::MAX).min(limit));
        let first = declared.unwrap_or(GUESSES[0]);
        deadline += self.make_room(budget, account, first).await?;
        while let Some(frame) =
            (timeout_at(deadline, body.frame()).await).map_err(|_| BodyError::Late)?
        {
            let data = (frame.map_err(BodyError::Broken)?.into_data()).unwrap_or_default();
            let length = self.bytes.len() + data.len();
            if length > self.room.bytes() && length <= limit {
                let guess = GUESSES.into_iter().find(|guess| length <= *guess);
                deadline += (self.make_room(budget, account, guess.unwrap_or(limit))).await?;
            }
            self.bytes.extend_from_slice(&data);
            if length > limit {
                return Err(BodyError::TooLarge);
            }
        }
        self.room.shrink(self.bytes.len());
        Ok(())
    }

    /// Returns how long that took.
    async fn make_room<E>(
        &mut self,
        budget: &Budget,
        account: Account<'_>,
        bytes: usize,
    ) -> Result<Duration, BodyError<E>> {
        // Given back first, or bodies that have each outgrown their room would wait for each other.
        self.room = Room::default();
        let began = Instant::now();
        self.room = (budget.take(account, bytes).await).map_err(BodyError::NoRoom)?;
        self.bytes.reserve(bytes.saturating_sub(self.bytes.len()));
        Ok(began.elapsed())
    }
}
