//! The writes that wait, and which of them are committed together.
//!
//! Small and large ones wait apart and take turns, so a small one waits for one large commit at
//! most. Each caller awaits its own write, so no order between them is promised.

use std::time::Duration;

use tokio::sync::{mpsc, oneshot};
use tokio::time::timeout;

use crate::store::database::Effect;
use crate::store::{Statement, StoreError};

const WAITING_WRITES: usize = 4096;
const LARGE_BYTES: usize = 128 * 1024;
const WRITES_PER_COMMIT: usize = 256;
/// A group takes no further write once it has this much.
const BYTES_PER_COMMIT: usize = 2 * 1024 * 1024;
const GATHERING_ROUNDS: usize = 16;
/// A call is two writes. When its first has waited for a long commit, the next long one leaves this
/// much time for its second.
const FOLLOW_UP: Duration = Duration::from_millis(25);

pub struct Job {
    pub statements: Vec<Statement>,
    pub reply: oneshot::Sender<Result<bool, StoreError>>,
    /// The greatest of its statements'.
    pub effect: Effect,
    bytes: usize,
}

pub struct Sender {
    small: mpsc::Sender<Job>,
    large: mpsc::Sender<Job>,
}

pub struct Queue {
    /// The lane that the present group comes from.
    lane: mpsc::Receiver<Job>,
    other: mpsc::Receiver<Job>,
    group_bytes: usize,
    /// Whether the present group is of small writes, and came after a full one.
    was_held_up: bool,
}

pub fn channel() -> (Sender, Queue) {
    let ((small, lane), (large, other)) =
        (mpsc::channel(WAITING_WRITES), mpsc::channel(WAITING_WRITES));
    let queue = Queue {
        lane,
        other,
        group_bytes: 0,
        was_held_up: false,
    };
    (Sender { small, large }, queue)
}

impl Sender {
    pub async fn write(&self, statements: Vec<Statement>) -> Result<bool, StoreError> {
        let (reply, answer) = oneshot::channel();
        let job = Job {
            effect: (statements.iter().map(|it| it.effect).max()).unwrap_or_default(),
            bytes: statements.iter().map(Statement::bytes).sum(),
            statements,
            reply,
        };
        let lane = match job.bytes < LARGE_BYTES {
            true => &self.small,
            false => &self.large,
        };
        lane.send(job).await.map_err(|_| StoreError::Closed)?;
        answer.await.map_err(|_| StoreError::Closed)?
    }
}

impl Queue {
    /// Waits for a write, and lets the tasks that can run now add theirs. None once no more can come.
    pub async fn gather(&mut self) -> Option<Vec<Job>> {
        let follow_up = match self.was_held_up && !self.other.is_empty() {
            true => timeout(FOLLOW_UP, self.lane.recv()).await.ok().flatten(),
            false => None,
        };
        let first = match follow_up {
            Some(job) => job,
            None => self.next_in_turn().await?,
        };
        self.was_held_up =
            first.bytes < LARGE_BYTES && self.group_bytes >= BYTES_PER_COMMIT && !self.was_held_up;
        self.group_bytes = first.bytes;
        let mut group = vec![first];
        while self.add_to(&mut group) {}
        for _ in 0..GATHERING_ROUNDS {
            tokio::task::yield_now().await;
            if !self.add_to(&mut group) {
                break;
            }
            while self.add_to(&mut group) {}
        }
        Some(group)
    }

    async fn next_in_turn(&mut self) -> Option<Job> {
        tokio::select! {
            biased;
            job = self.other.recv() => {
                std::mem::swap(&mut self.lane, &mut self.other);
                job
            }
            job = self.lane.recv() => job,
        }
    }

    /// Adds a waiting write to the latest group, if there is one and it has room.
    pub fn add_to(&mut self, group: &mut Vec<Job>) -> bool {
        let has_room = group.len() < WRITES_PER_COMMIT && self.group_bytes < BYTES_PER_COMMIT;
        let Some(Ok(job)) = has_room.then(|| self.lane.try_recv()) else {
            return false;
        };
        self.group_bytes += job.bytes;
        group.push(job);
        true
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;

    #[tokio::test]
    async fn small_and_large_writes_take_turns_in_groups_of_bounded_size() {
        let (sender, mut queue) = channel();
        let (whole, half) = (BYTES_PER_COMMIT, BYTES_PER_COMMIT / 2);
        for bytes in [whole, half, half, half, 1, 2] {
            let statement = Statement::new("", []).with_effect(Effect::Rewrites(bytes));
            assert!(sender.write(vec![statement]).now_or_never().is_none());
        }
        for expected in [&[whole][..], &[1, 2], &[half, half], &[half]] {
            let group = queue.gather().await.unwrap();
            let sizes: Vec<_> = group.iter().map(|job| job.bytes).collect();
            assert_eq!(sizes, expected);
        }
    }

    #[tokio::test]
    async fn small_writes_that_waited_for_a_long_commit_get_one_more_turn() {
        let (sender, mut queue) = channel();
        let whole = BYTES_PER_COMMIT;
        for (sent, expected) in [
            (&[whole, whole, 1][..], whole),
            (&[], 1),
            (&[2], 2),
            (&[3], whole),
        ] {
            for bytes in sent {
                let statement = Statement::new("", []).with_effect(Effect::Rewrites(*bytes));
                assert!(sender.write(vec![statement]).now_or_never().is_none());
            }
            assert_eq!(queue.gather().await.unwrap()[0].bytes, expected);
        }
    }
}
