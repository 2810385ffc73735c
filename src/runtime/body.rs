//! Reading an HTTP body, a request's or a reply's, within the budget.

use std::time::Duration;

use bytes::{Bytes, BytesMut};
use http_body_util::BodyExt;
use hyper::body::Body;
use tokio::time::{Instant, timeout_at};

use super::{NoRoom, Room, SMALL_BYTES};

/// The sizes that a body of unknown length is taken to have, in turn, before the limit.
const GUESSES: [usize; 2] = [4 * 1024, SMALL_BYTES];

/// The room to take for a body of unknown length, of which `length` bytes have come.
pub fn guess_size(length: usize, limit: usize) -> usize {
    let guess = GUESSES.into_iter().find(|guess| length <= *guess);
    guess.unwrap_or(limit)
}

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
    /// `take` gives room for some bytes. Waiting for it is not the sender's fault, and moves `deadline`.
    pub async fn read<B: Body<Data = Bytes> + Unpin, F: Future<Output = Result<Room, NoRoom>>>(
        &mut self,
        body: &mut B,
        limit: usize,
        mut deadline: Instant,
        take: impl Fn(usize) -> F,
    ) -> Result<(), BodyError<B::Error>> {
        let declared = body.size_hint().exact();
        let declared = declared.map(|length| length.try_into().unwrap_or(usize::MAX).min(limit));
        let first = declared.unwrap_or(GUESSES[0]);
        deadline += self.make_room(&take, first).await?;
        while let Some(frame) =
            (timeout_at(deadline, body.frame()).await).map_err(|_| BodyError::Late)?
        {
            let data = (frame.map_err(BodyError::Broken)?.into_data()).unwrap_or_default();
            let length = self.bytes.len() + data.len();
            if length > self.room.bytes() && length <= limit {
                deadline += self.make_room(&take, guess_size(length, limit)).await?;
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
    async fn make_room<E, F: Future<Output = Result<Room, NoRoom>>>(
        &mut self,
        take: impl Fn(usize) -> F,
        bytes: usize,
    ) -> Result<Duration, BodyError<E>> {
        // Given back first, or bodies that have each outgrown their room would wait for each other.
        self.room = Room::default();
        let began = Instant::now();
        self.room = take(bytes).await.map_err(BodyError::NoRoom)?;
        self.bytes.reserve(bytes.saturating_sub(self.bytes.len()));
        Ok(began.elapsed())
    }
}
