//! Puts waiting writes into one transaction and answers them after its commit, so concurrent
//! calls share an fsync and a lone call waits for nobody.

use std::sync::Arc;

use rusqlite::Connection;
use tokio::sync::Mutex;

use super::monitor::{Monitor, lacks_room};
use super::queue::{Job, Queue};
use super::space::Space;
use super::threads::Threads;
use super::transaction::Transaction;
use super::vacuum::Vacuum;
use crate::store::database::Effect;
use crate::store::{Statement, StoreError};

/// The only connection that writes.
pub struct Writer {
    connection: Connection,
    space: Space,
    vacuum: Vacuum,
    monitor: Arc<Monitor>,
    /// Writes that found no room, and must be stored before any call is.
    deferred: Vec<Statement>,
}

/// Lends the writer to one piece of work at a time, in the order of asking.
#[derive(Clone)]
pub struct Handle {
    writer: Arc<Mutex<Option<Writer>>>,
    thread: Arc<Threads>,
}

impl Handle {
    pub fn start(writer: Writer, queue: Queue, thread: Threads) -> Self {
        let monitor = Arc::clone(&writer.monitor);
        let handle = Self {
            writer: Arc::new(Mutex::new(Some(writer))),
            thread: Arc::new(thread),
        };
        let own = handle.clone();
        tokio::spawn(async move {
            tokio::select! {
                _ = own.commit_groups(queue) => {}
                _ = own.watch_for_room(&monitor) => {}
            }
        });
        handle
    }

    pub async fn run<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Writer) -> T + Send + 'static,
    ) -> Result<T, StoreError> {
        let done = self.lend(|writer| writer.as_mut().map(work)).await?;
        done.ok_or(StoreError::Closed)
    }

    /// Nothing is written after this has returned, whatever it returns.
    pub async fn close(&self) -> Result<(), StoreError> {
        let close = |it: Writer| it.space.empty_log(&it.connection);
        let closed = self.lend(move |writer| writer.take().map_or(Ok(()), close));
        Ok(closed.await??)
    }

    async fn lend<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Option<Writer>) -> T + Send + 'static,
    ) -> Result<T, StoreError> {
        let mut writer = Arc::clone(&self.writer).lock_owned().await;
        self.thread.run(move || work(&mut writer)).await
    }

    /// Gathered by a task, and not on the thread: a group then crosses between threads once, not each write.
    async fn commit_groups(&self, mut queue: Queue) -> Result<(), StoreError> {
        while let Some(mut group) = queue.gather().await {
            let work = move |writer: &mut Writer| {
                let answers = writer.write(&mut group, &mut queue);
                (group, queue, answers)
            };
            let answers;
            (group, queue, answers) = self.run(work).await?;
            for (job, answer) in group.into_iter().zip(answers) {
                let _ = job.reply.send(answer);
            }
        }
        Ok(())
    }

    async fn watch_for_room(&self, monitor: &Monitor) -> Result<(), StoreError> {
        loop {
            monitor.trial_due().await;
            self.run(Writer::check_room).await?;
        }
    }
}

impl Writer {
    pub fn new(connection: Connection, space: Space, monitor: Arc<Monitor>) -> Self {
        Self {
            connection,
            space,
            vacuum: Vacuum::default(),
            monitor,
            deferred: Vec::new(),
        }
    }

    pub fn shrink(&mut self) -> Result<bool, StoreError> {
        let step = self.vacuum.step(&self.connection, &mut self.space);
        step.map_err(|error| self.monitor.note(error))
    }

    /// Finds out whether the disk can take calls.
    pub fn check_room(&mut self) {
        let checked = (self.space.check(&self.connection)).and_then(|()| self.store_deferred());
        match checked {
            Ok(()) => self.monitor.note_room(),
            Err(error) => {
                self.monitor.note_write(error);
                self.monitor.postpone_trial();
            }
        }
    }

    pub fn write_or_defer(&mut self, statements: Vec<Statement>) -> Result<bool, StoreError> {
        if self.deferred.is_empty() {
            match self.write_alone(&statements) {
                Err(error) if lacks_room(&error) => drop(self.monitor.note_write(error)),
                done => return done.map_err(|error| self.monitor.note(error)),
            }
        }
        self.deferred.extend(statements);
        self.monitor.note_deferred(true);
        Ok(true)
    }

    fn store_deferred(&mut self) -> rusqlite::Result<()> {
        if !self.deferred.is_empty() {
            if !self.write_alone(&self.deferred)? {
                tracing::error!(
                    "changes that waited for room no longer apply, and are not recorded"
                );
            }
            self.deferred = Vec::new();
            self.monitor.note_deferred(false);
        }
        Ok(())
    }

    fn write_alone(&self, statements: &[Statement]) -> rusqlite::Result<bool> {
        let mut transaction = Transaction::begin(&self.connection)?;
        let applied = transaction.apply(statements)? == Some(true);
        self.space.reserve(&self.connection)?;
        transaction.commit().map(|()| applied)
    }

    /// The answers are in the order in which it leaves `group`.
    fn write(&mut self, group: &mut Vec<Job>, queue: &mut Queue) -> Vec<Result<bool, StoreError>> {
        // A write that has come meanwhile joins, and is spared a flush of its own.
        let outcome = match self.commit(group, |group| queue.add_to(group)) {
            Err(error) if lacks_room(&error) => return self.write_in_parts(group, error),
            outcome => outcome,
        };
        self.answers(outcome, group.len())
    }

    /// Makes room, and tries each kind of write apart, so that new calls that do not fit fail
    /// neither a purge nor a result.
    fn write_in_parts(
        &mut self,
        group: &mut Vec<Job>,
        error: rusqlite::Error,
    ) -> Vec<Result<bool, StoreError>> {
        let compacted = self.space.compact(&self.connection);
        if (compacted.and_then(|_| self.space.forget_ended_calls(&self.connection))).is_err() {
            return self.answers(Err(error), group.len());
        }
        let (mut parts, mut answers) = ([const { Vec::new() }; 3], Vec::new());
        for job in group.drain(..) {
            let [other, changes, new] = &mut parts;
            match job.effect {
                Effect::Other => other.push(job),
                Effect::Rewrites(_) => changes.push(job),
                Effect::AddsCall => new.push(job),
            }
        }
        for mut part in parts.into_iter().filter(|part| !part.is_empty()) {
            let outcome = self.commit(&mut part, |_| false);
            if outcome.is_err() {
                // The attempt has taken whatever room there was. The next one will show if this fails.
                let _ = self.space.compact(&self.connection);
            }
            answers.extend(self.answers(outcome, part.len()));
            group.extend(part);
        }
        answers
    }

    /// Any error fails the whole group: a full disk may have rolled back the transaction already.
    fn commit(
        &mut self,
        group: &mut Vec<Job>,
        mut add_to: impl FnMut(&mut Vec<Job>) -> bool,
    ) -> rusqlite::Result<Vec<bool>> {
        if group.iter().any(|job| job.effect != Effect::Other) {
            self.store_deferred()?;
        }
        let mut transaction = Transaction::begin(&self.connection)?;
        let mut applied = Vec::with_capacity(group.len());
        while let Some(job) = group.get(applied.len()) {
            match transaction.apply(&job.statements)? {
                Some(is_whole) => applied.push(is_whole),
                None => applied.clear(),
            }
            // A call that joined would overtake them.
            if self.deferred.is_empty() {
                add_to(group);
            }
        }
        let stored = group.iter().zip(&applied).filter(|(_, applied)| **applied);
        let largest_call = (stored.flat_map(|(job, _)| &job.statements))
            .filter(|statement| statement.effect == Effect::AddsCall)
            .map(Statement::bytes)
            .max();
        match largest_call {
            Some(bytes) => self.space.reserve_for_call(&self.connection, bytes)?,
            None if applied.contains(&true) => self.space.reserve(&self.connection)?,
            None => {}
        }
        transaction.commit().map(|()| applied)
    }

    fn answers(
        &self,
        outcome: rusqlite::Result<Vec<bool>>,
        count: usize,
    ) -> Vec<Result<bool, StoreError>> {
        match outcome {
            Ok(applied) => applied.into_iter().map(Ok).collect(),
            Err(error) => vec![Err(self.monitor.note_write(error)); count],
        }
    }
}
