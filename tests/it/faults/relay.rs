//! A link between a gate and PostgreSQL that a test can break.

use std::sync::Arc;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;

use crate::support::{Gate, Setup};

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Link {
    #[default]
    Open,
    /// Every connection is closed.
    Cut,
    /// Connections stay open, and nothing passes.
    Frozen,
    /// Those made before look open until they are used; new ones work.
    Stale,
    /// The next `COMMIT` arrives, and its connection is closed in place of the answer.
    LosesConfirmation,
    /// A connection is closed as soon as it says `LISTEN`.
    LosesHints,
}

pub struct Relay(Arc<watch::Sender<Link>>);

impl Relay {
    /// Starts a gate whose database is behind a relay.
    pub async fn start(setup: Setup) -> (Gate, Self) {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let mut url = setup.schema().url.clone();
        let server = url.socket_addrs(|| Some(5432)).unwrap();
        url.set_host(Some("127.0.0.1")).unwrap();
        url.set_port(Some(listener.local_addr().unwrap().port()))
            .unwrap();
        url.query_pairs_mut().append_pair("sslmode", "disable");
        let relay = Self(Arc::default());
        let link = Arc::clone(&relay.0);
        tokio::spawn(async move {
            while let Ok((gate, _)) = listener.accept().await {
                let server = TcpStream::connect(&server[..]).await.unwrap();
                tokio::spawn(pass(gate, server, Arc::clone(&link)));
            }
        });
        (
            setup
                .env("TOOLGATE_DATABASE_URL", url.as_str())
                .start()
                .await,
            relay,
        )
    }

    pub fn set(&self, link: Link) {
        self.0.send_replace(link);
    }
}

async fn pass(
    mut gate: TcpStream,
    mut server: TcpStream,
    link: Arc<watch::Sender<Link>>,
) -> Option<()> {
    gate.set_nodelay(true).and(server.set_nodelay(true)).ok()?;
    let (mut changes, mut request, mut answer) = (link.subscribe(), Vec::new(), Vec::new());
    let is_older = *link.borrow() != Link::Stale;
    loop {
        tokio::select! {
            read = gate.read_buf(&mut request) => read.ok().filter(|bytes| *bytes > 0)?,
            read = server.read_buf(&mut answer) => read.ok().filter(|bytes| *bytes > 0)?,
            _ = changes.wait_for(|link| *link == Link::Cut) => return None,
        };
        let now = *changes.wait_for(|link| *link != Link::Frozen).await.ok()?;
        let says = |text: &str| String::from_utf8_lossy(&request).contains(text);
        match now {
            Link::Cut => return None,
            Link::Stale if is_older => return None,
            Link::LosesHints if says("LISTEN") => return None,
            Link::LosesConfirmation if says("COMMIT\0") => {
                link.send_replace(Link::Open);
                server.write_all(&request).await.ok()?;
                return server.read_buf(&mut answer).await.ok().map(drop);
            }
            _ => {}
        }
        server.write_all(&std::mem::take(&mut request)).await.ok()?;
        gate.write_all(&std::mem::take(&mut answer)).await.ok()?;
    }
}
