//! The signals that a server answers to.

use std::sync::Arc;

#[cfg(unix)]
use tokio::signal::unix::{Signal, SignalKind, signal};

use crate::app::Services;

#[cfg(unix)]
pub fn stop() -> std::io::Result<impl Future<Output = ()>> {
    // Once caught, a limit on file size fails the write, as a full disk does, instead of killing.
    drop(signal(SignalKind::from_raw(libc::SIGXFSZ))?);
    let (mut terminate, mut interrupt) = (
        signal(SignalKind::terminate())?,
        signal(SignalKind::interrupt())?,
    );
    Ok(async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    })
}

#[cfg(not(unix))]
pub fn stop() -> std::io::Result<impl Future<Output = ()>> {
    Ok(async { drop(tokio::signal::ctrl_c().await) })
}

/// SIGHUP. Those that arrive during the start or a reload count as one.
pub struct Hangups(#[cfg(unix)] Signal);

#[cfg(unix)]
impl Hangups {
    pub fn catch() -> std::io::Result<Self> {
        signal(SignalKind::hangup()).map(Self)
    }

    pub async fn reload(mut self, services: Arc<Services>) {
        while self.0.recv().await.is_some() {
            // The log has the outcome.
            let _ = services.reload(crate::app::Trigger::Signal).await;
        }
    }
}

#[cfg(not(unix))]
impl Hangups {
    pub fn catch() -> std::io::Result<Self> {
        Ok(Self())
    }

    pub async fn reload(self, _: Arc<Services>) {}
}
