//! A second handle on a child's standard input, to see whether a write would block. rmcp keeps its
//! own to itself. Only Unix can tell; elsewhere there always seems to be room.

use std::io;
#[cfg(unix)]
use std::{os::fd::AsFd, sync::Arc};

use tokio::process::ChildStdin;

#[derive(Clone, Default)]
pub struct Pipe(#[cfg(unix)] Arc<arc_swap::ArcSwapOption<std::os::fd::OwnedFd>>);

impl Pipe {
    #[cfg(unix)]
    pub fn of(stdin: &ChildStdin) -> io::Result<Self> {
        let handle = stdin.as_fd().try_clone_to_owned()?;
        Ok(Self(Arc::new(Some(Arc::new(handle)).into())))
    }

    #[cfg(not(unix))]
    pub fn of(_: &ChildStdin) -> io::Result<Self> {
        Ok(Self::default())
    }

    /// Waits until at least one byte can be written.
    pub async fn has_room(&self) -> io::Result<()> {
        #[cfg(unix)]
        {
            let handle = self.0.load_full().ok_or(io::ErrorKind::NotConnected)?;
            // Registered anew, since Tokio would remember that there was room the last time.
            let sender = tokio::net::unix::pipe::Sender::from_owned_fd(handle.try_clone()?)?;
            sender.writable().await?;
        }
        Ok(())
    }

    /// The child sees the end of its input only when every handle is closed.
    pub fn close(&self) {
        #[cfg(unix)]
        self.0.store(None);
    }
}

#[cfg(all(test, unix))]
mod tests {
    use std::io::Read;

    use futures_util::FutureExt;
    use tokio::net::unix::pipe::Sender;

    use super::*;

    #[tokio::test]
    async fn a_full_pipe_has_no_room_until_it_is_read() {
        let (mut reader, writer) = io::pipe().unwrap();
        let pipe = Pipe::default();
        pipe.0
            .store(Some(Arc::new(writer.try_clone().unwrap().into())));
        let sender = Sender::from_owned_fd(writer.into()).unwrap();
        pipe.has_room().await.unwrap();

        sender.writable().await.unwrap();
        let mut written = 0;
        while let Ok(bytes) = sender.try_write(&[0; 4096]) {
            written += bytes;
        }
        let mut room = std::pin::pin!(pipe.has_room());
        for _ in 0..8 {
            assert!(room.as_mut().now_or_never().is_none());
            tokio::task::yield_now().await;
        }
        reader.read_exact(&mut vec![0; written]).unwrap();
        room.await.unwrap();
    }
}
