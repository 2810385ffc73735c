//! Group commit: concurrent writes of calls share one transaction, and so its round trips and flush.
//!
//! A group is only an attempt. If a statement in it fails or waits for a lock, or a write applies in
//! part, it is rolled back, and each of its writes is made alone.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{mpsc, oneshot};
use tokio::time::timeout;

use super::is_statement_error;
use super::pool::{Access, Pool};
use super::session::Session;
use crate::store::database::Effect;
use crate::store::{Statement, StoreError};

const WAITING_WRITES: usize = 4096;
/// A group takes no further write once it has this much, and a write of this much joins none.
const FULL_BYTES: usize = 256 * 1024;
const FULL_STATEMENTS: usize = 128;
/// How long a group waits for a lock, and for the group before it.
const PATIENCE: Duration = Duration::from_millis(20);

pub enum Outcome {
    Ended(Result<bool, StoreError>),
    /// Nothing was written, and the write is to be made alone.
    Returned(Vec<Statement>),
}

struct Job {
    statements: Vec<Statement>,
    reply: oneshot::Sender<Outcome>,
}

#[derive(Default)]
struct Size {
    bytes: usize,
    statements: usize,
}

impl Size {
    fn plus(self, statements: &[Statement]) -> Self {
        Self {
            bytes: self.bytes + statements.iter().map(Statement::bytes).sum::<usize>(),
            statements: self.statements + statements.len(),
        }
    }

    fn is_full(&self) -> bool {
        self.bytes >= FULL_BYTES || self.statements >= FULL_STATEMENTS
    }
}

pub struct Groups(mpsc::Sender<Job>);

impl Groups {
    pub fn start(pool: Arc<Pool>) -> Self {
        let (jobs, queue) = mpsc::channel(WAITING_WRITES);
        tokio::spawn(gather(pool, queue));
        Self(jobs)
    }

    pub async fn write(&self, statements: Vec<Statement>) -> Outcome {
        // The size of any other write, such as a purge, does not tell how long it takes.
        let is_of_calls = statements.iter().any(|it| it.effect != Effect::Other);
        if !is_of_calls || Size::default().plus(&statements).is_full() {
            return Outcome::Returned(statements);
        }
        let (reply, outcome) = oneshot::channel();
        if let Err(unsent) = self.0.send(Job { statements, reply }).await {
            return Outcome::Returned(unsent.0.statements);
        }
        let lost = |_| Outcome::Ended(Err(StoreError::InDoubt(StoreError::Closed.into())));
        outcome.await.unwrap_or_else(lost)
    }
}

/// The writes that arrive while one group's statements run are the next group, so a lone write waits
/// for nothing. Commits overlap.
async fn gather(pool: Arc<Pool>, mut queue: mpsc::Receiver<Job>) {
    while let Some(first) = queue.recv().await {
        let (mut size, mut group) = (Size::default().plus(&first.statements), vec![first]);
        while !size.is_full()
            && let Ok(job) = queue.try_recv()
        {
            size = size.plus(&job.statements);
            group.push(job);
        }
        let (staged, is_staged) = oneshot::channel();
        tokio::spawn(write(Arc::clone(&pool), group, staged));
        if !size.is_full() {
            let _ = timeout(PATIENCE, is_staged).await;
        }
    }
}

async fn write(pool: Arc<Pool>, group: Vec<Job>, staged: oneshot::Sender<()>) {
    let writes: Vec<_> = group.iter().map(|job| &job.statements[..]).collect();
    let applied = match commit(&pool, &writes, staged).await {
        Err(StoreError::Postgres(error)) if is_statement_error(&error) => Ok(None),
        other => other,
    };
    // Even one that changed nothing is answered only now, since it may have lost to one of the others.
    for (index, job) in group.into_iter().enumerate() {
        let _ = job.reply.send(match &applied {
            Ok(Some(applied)) => Outcome::Ended(Ok(applied[index])),
            Ok(None) => Outcome::Returned(job.statements),
            Err(error) => Outcome::Ended(Err(error.clone())),
        });
    }
}

/// Whether each write was applied, or None if the group was rolled back. It drops `staged` once the
/// statements have run.
async fn commit(
    pool: &Arc<Pool>,
    writes: &[&[Statement]],
    staged: oneshot::Sender<()>,
) -> Result<Option<Vec<bool>>, StoreError> {
    let stage = |mut session: Session| async move {
        let applied = session.stage_group(writes, PATIENCE).await;
        (session, applied)
    };
    let (session, applied) = Session::exchange(pool, Access::Write, stage).await?;
    drop(staged);
    match applied {
        Some(_) => session.commit(pool.time_limit).await?,
        None => session.0.release(),
    }
    Ok(applied)
}
