//! Reloading when the files change. They are polled by their paths, which follows swapped links
//! and works on any file system.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::sleep;

use super::{Services, Trigger};
use crate::runtime::Unavailable;

const POLL: Duration = Duration::from_millis(500);
/// How long the files must stay as they were read. The first half of a file may be valid by itself.
const QUIET: Duration = Duration::from_secs(2);

pub(super) fn start(services: &Arc<Services>) {
    if services.settings.watch {
        (services.tasks).spawn_until_draining(watch(Arc::clone(services)));
    }
}

async fn watch(services: Arc<Services>) {
    let files = &services.reloader.files;
    if let Some(pipe) = files.lock().await.judged.pipes().next() {
        let file = pipe.display();
        return tracing::warn!(%file, "watch is off, since only a regular file can be read again");
    }
    loop {
        sleep(POLL).await;
        if !files.lock().await.judged.have_changed() {
            continue;
        }
        let reading = services.read_files().await;
        sleep(QUIET).await;
        let own = Arc::clone(&services);
        let apply = async move {
            let (mut known, read) = (own.reloader.files.lock().await, &reading.setup.files);
            // Another trigger may have come first.
            if known.judged != *read && !read.have_changed() {
                let outcome = own.apply(reading, &mut known, &Trigger::Watch).await;
                own.report(&outcome, &Trigger::Watch).await;
            }
            Ok::<_, Unavailable>(())
        };
        // It fails only during a shutdown.
        let _ = services.tasks.detach(apply).await;
    }
}
