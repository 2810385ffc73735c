//! For how long this process has had its database. While it has not, it cannot note that an agent
//! asks for a call, and so the agent only seems to be away.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

/// With no answer from the database for this long, it or this process was not working.
const MAX_SILENCE: Duration = Duration::from_secs(2);

#[derive(Default)]
pub(super) struct Uptime(Mutex<Option<Stretch>>);

/// A time without a failure or a long silence.
#[derive(Clone, Copy)]
struct Stretch {
    first_answer: Instant,
    last_answer: Instant,
}

impl Uptime {
    fn stretch(&self, now: Instant) -> MutexGuard<'_, Option<Stretch>> {
        let mut stretch = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        stretch.take_if(|it| now - it.last_answer > MAX_SILENCE);
        stretch
    }

    /// Takes note of what the database has just answered, and passes that on.
    pub fn note<T, E>(&self, answer: Result<T, E>) -> Result<T, E> {
        self.note_at(Instant::now(), answer.is_ok());
        answer
    }

    fn note_at(&self, now: Instant, is_ok: bool) {
        let mut stretch = self.stretch(now);
        *stretch = is_ok.then(|| Stretch {
            first_answer: stretch.map_or(now, |it| it.first_answer),
            last_answer: now,
        });
    }

    pub fn length(&self) -> Duration {
        let stretch = self.stretch(Instant::now());
        stretch.map_or(Duration::ZERO, |it| it.last_answer - it.first_answer)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failure_or_a_silence_starts_it_again() {
        // Ahead of the real clock, which then sees no silence however slow the test is.
        let (uptime, start) = (
            Uptime::default(),
            Instant::now() + Duration::from_secs(3600),
        );
        for (second, is_ok, length) in [
            (0, true, 0),
            (1, true, 1),
            (3, true, 3),
            (4, false, 0),
            (5, true, 0),
            (6, true, 1),
            (9, true, 0),
            (10, true, 1),
        ] {
            uptime.note_at(start + Duration::from_secs(second), is_ok);
            assert_eq!(uptime.length().as_secs(), length, "at {second} s");
        }
    }
}
