//! A link between a gate and PostgreSQL that a test can break.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;
use url::Url;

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
    /// A connection is frozen at its first query.
    HangsAfterLogin,
    /// The next `COMMIT` arrives, and from then on the link is frozen.
    FreezesAtCommit,
}

pub struct Relay {
    pub port: u16,
    link: Arc<watch::Sender<Link>>,
    connections: Arc<AtomicUsize>,
}

impl Relay {
    pub async fn to(url: &Url) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let server = url.socket_addrs(|| Some(5432)).unwrap();
        let relay = Self {
            port: listener.local_addr().unwrap().port(),
            link: Arc::default(),
            connections: Arc::default(),
        };
        let (link, connections) = (Arc::clone(&relay.link), Arc::clone(&relay.connections));
        tokio::spawn(async move {
            while let Ok((gate, _)) = listener.accept().await {
                connections.fetch_add(1, SeqCst);
                let server = TcpStream::connect(&server[..]).await.unwrap();
                tokio::spawn(pass(gate, server, Arc::clone(&link)));
            }
        });
        relay
    }

    /// Starts a gate whose database is behind a relay.
    pub async fn start(setup: Setup) -> (Gate, Self) {
        let mut url = setup.schema().gate_url();
        let relay = Self::to(&url).await;
        relay.put_into(&mut url);
        let setup = setup.env("TOOLGATE_DATABASE_URL", url.as_str());
        (setup.start().await, relay)
    }

    /// Makes `url` lead through it.
    pub fn put_into(&self, url: &mut Url) {
        url.set_host(Some("127.0.0.1")).unwrap();
        url.set_port(Some(self.port)).unwrap();
        url.query_pairs_mut().append_pair("sslmode", "disable");
    }

    pub fn set(&self, link: Link) {
        self.link.send_replace(link);
    }

    /// How many it has accepted.
    pub fn connections(&self) -> usize {
        self.connections.load(SeqCst)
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
        // So that short messages pass whole, which PgBouncer insists on at login.
        request.reserve(8192);
        answer.reserve(8192);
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
            Link::HangsAfterLogin if says("transaction_read_only") => std::future::pending().await,
            Link::FreezesAtCommit if says("COMMIT\0") => drop(link.send_replace(Link::Frozen)),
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
