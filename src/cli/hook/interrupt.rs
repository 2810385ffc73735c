//! Noticing that the agent no longer waits for an answer.

use std::io;

/// Catches signals from now on. The future gives the cause.
#[cfg(unix)]
pub fn watch() -> io::Result<impl Future<Output = &'static str>> {
    use tokio::signal::unix::{SignalKind, signal};
    let mut terminate = signal(SignalKind::terminate())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut hangup = signal(SignalKind::hangup())?;
    Ok(async move {
        tokio::select! {
            _ = terminate.recv() => "the hook got SIGTERM",
            _ = interrupt.recv() => "the hook got SIGINT",
            _ = hangup.recv() => "the hook got SIGHUP",
            Ok(()) = output_closed() => "standard output was closed",
        }
    })
}

#[cfg(not(unix))]
pub fn watch() -> io::Result<impl Future<Output = &'static str>> {
    let mut interrupt = tokio::signal::windows::ctrl_c()?;
    Ok(async move {
        interrupt.recv().await;
        "the hook got Ctrl-C"
    })
}

/// An agent that dies sends no signal, but its end of the pipe closes. Fails for a plain file.
#[cfg(unix)]
async fn output_closed() -> io::Result<()> {
    use std::io::IsTerminal;
    use std::os::fd::AsFd;
    use std::os::unix::fs::FileTypeExt;

    use tokio::io::Interest;
    use tokio::io::unix::AsyncFd;

    let stdout = std::fs::File::from(io::stdout().as_fd().try_clone_to_owned()?);
    // Rust puts /dev/null in the place of an output that was closed from the start.
    if stdout.metadata()?.file_type().is_char_device() && !stdout.is_terminal() {
        return Ok(());
    }
    #[expect(
        deprecated,
        reason = "its successor is unsafe, and a `File` keeps its descriptor"
    )]
    let stdout = AsyncFd::with_interest(stdout, Interest::WRITABLE)?;
    loop {
        let mut change = stdout.writable().await?;
        if change.ready().is_write_closed() {
            return Ok(());
        }
        change.clear_ready();
    }
}
