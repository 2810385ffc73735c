//! A child's input and output, taken before rmcp gets them, since it lets nobody see what it reads.
//! rmcp is left with the ends of an idle pipe, and still stops the process.

use std::io;
#[cfg(unix)]
use std::os::fd::OwnedFd as Handle;
#[cfg(windows)]
use std::os::windows::io::OwnedHandle as Handle;
use std::sync::{Arc, Mutex, PoisonError};

use rmcp::transport::child_process::process_wrap::tokio::{CommandWrap, CommandWrapper};
use tokio::process::{Child, ChildStdin, ChildStdout, Command};

#[derive(Clone, Debug, Default)]
pub struct Streams(Arc<Mutex<Option<(ChildStdin, ChildStdout)>>>);

impl Streams {
    /// Once, after the child has been spawned.
    pub fn take(&self) -> io::Result<(ChildStdin, ChildStdout)> {
        let mut streams = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        Ok(streams.take().ok_or(io::ErrorKind::NotConnected)?)
    }
}

impl CommandWrapper for Streams {
    fn post_spawn(
        &mut self,
        _: &mut Command,
        child: &mut Child,
        _: &CommandWrap,
    ) -> io::Result<()> {
        let (reader, writer) = io::pipe()?;
        let stdin = ChildStdin::from_std(Handle::from(writer).into())?;
        let stdout = ChildStdout::from_std(Handle::from(reader).into())?;
        let real = child.stdin.replace(stdin).zip(child.stdout.replace(stdout));
        *self.0.lock().unwrap_or_else(PoisonError::into_inner) = real;
        Ok(())
    }
}
