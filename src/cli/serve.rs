//! `toolgate serve`: start, serve, drain.

use std::io::IsTerminal;
use std::net::SocketAddr;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use tokio::net::{TcpListener, TcpSocket};
use tokio::time::timeout;
use tracing_subscriber::EnvFilter;
use tracing_subscriber::filter::filter_fn;
use tracing_subscriber::prelude::*;

use super::CommandResult;
use super::setup::{ConfigFile, flags};
use super::signals;
use crate::app::Services;
use crate::config::{LogFormat, Settings};
use crate::http;
use crate::schema::Schemas;
use crate::setup::{Setup, Source};

const BACKLOG: u32 = 4096;
/// For the last checkpoint, once the grace period is over.
const CLOSE_TIMEOUT: Duration = Duration::from_secs(3);

/// Run the server
#[derive(clap::Args)]
#[command(after_help = "Examples:
  toolgate serve
  toolgate serve --config config/toolgate.toml
  TOOLGATE_ADMIN_TOKEN=... toolgate serve --listen 0.0.0.0:8470

Settings come from the defaults, then the file, then TOOLGATE_* variables, then flags.

SIGHUP reloads the configuration.

Exit codes: 0 after SIGTERM or Ctrl-C; 2 if it cannot start.")]
pub struct Serve {
    #[command(flatten)]
    file: ConfigFile,
    /// The address to listen on [default: 127.0.0.1:8470]
    #[arg(long, value_name = "ADDRESS")]
    listen: Option<String>,
    /// sqlite:PATH or postgres://… [default: sqlite:toolgate.db]
    #[arg(long, value_name = "URL")]
    database_url: Option<String>,
    /// The language of the messages for a model: en or zh [default: en]
    #[arg(long)]
    locale: Option<String>,
    /// A log filter [default: info]
    #[arg(long, value_name = "FILTER")]
    log: Option<String>,
    /// text or json [default: text]
    #[arg(long, value_name = "FORMAT")]
    log_format: Option<String>,
}

impl Serve {
    pub fn run(self) -> CommandResult {
        let flags = flags([
            ("listen", self.listen),
            ("database_url", self.database_url),
            ("locale", self.locale),
            ("log", self.log),
            ("log_format", self.log_format),
        ]);
        let (mut findings, schemas) = self.file.examine(flags.clone(), &[]);
        if let Some(faults) = findings.take_faults() {
            return Err(faults.into());
        }
        let (source, setup) = (self.file.source(flags), findings.setup);
        let address = setup.settings.address().ok_or("listen: not an address")?;
        start_logging(&setup.settings);
        let runtime = tokio::runtime::Builder::new_multi_thread()
            .enable_all()
            .build()?;
        let outcome = runtime.block_on(serve(source, setup, schemas, address));
        // Whatever is still running has had its grace period.
        runtime.shutdown_background();
        outcome
    }
}

/// Libraries stay silent at every level: their debugging lines quote queries and messages.
fn start_logging(settings: &Settings) {
    let own = filter_fn(|event| event.target().starts_with(env!("CARGO_CRATE_NAME")));
    let lines = tracing_subscriber::fmt::layer()
        .with_writer(std::io::stderr)
        .log_internal_errors(false)
        .with_target(false);
    let lines = match settings.log_format {
        LogFormat::Text => lines.with_ansi(std::io::stderr().is_terminal()).boxed(),
        LogFormat::Json => lines.json().flatten_event(true).boxed(),
    };
    tracing_subscriber::registry()
        .with(lines)
        .with(own)
        .with(EnvFilter::new(&settings.log))
        .init();
}

async fn serve(
    source: Source,
    setup: Setup,
    schemas: Schemas,
    address: SocketAddr,
) -> CommandResult {
    let settings = &setup.settings;
    (setup.warnings.iter()).for_each(|warning| tracing::warn!("{warning}"));
    if settings.is_open() {
        tracing::warn!(
            "no keys are set: every caller holds all roles and can approve its own calls"
        );
    }
    // The usual soft limit of 1,024 files is below the cap on connections.
    if let Err(error) = rlimit::increase_nofile_limit(4 * u64::from(settings.http.max_connections))
    {
        tracing::warn!(%error, "the limit on open files could not be raised");
    }
    let (stop, hangups) = (signals::stop()?, signals::Hangups::catch()?);
    // Bound first: a second start by mistake must not touch any call.
    let listener =
        listen(address).map_err(|error| format!("cannot listen on {address}: {error}"))?;
    let services = Services::start(source, setup, schemas, listener.local_addr()?).await?;
    (services.tasks).spawn_until_draining(hangups.reload(Arc::clone(&services)));
    tracing::info!(
        tools = services.tools.catalog().len(),
        "listening on http://{}",
        listener.local_addr()?
    );
    let connections = tokio::spawn(http::serve(listener, Arc::clone(&services)));

    stop.await;
    services.tasks.draining.cancel();
    tracing::info!("draining");
    let grace = Duration::from_millis(services.settings.shutdown_grace_ms.into());
    if timeout(grace, services.shut_down(connections))
        .await
        .is_err()
    {
        tracing::warn!(
            "the grace period is over; calls still in flight will be settled as after a crash"
        );
        if timeout(CLOSE_TIMEOUT, services.close_database())
            .await
            .is_err()
        {
            tracing::warn!("the database could not be closed in time");
        }
    }
    if let Some(tracer) = &services.tracer {
        tracer.shut_down().await;
    }
    Ok(ExitCode::SUCCESS)
}

fn listen(address: SocketAddr) -> std::io::Result<TcpListener> {
    let socket = if address.is_ipv4() {
        TcpSocket::new_v4()
    } else {
        TcpSocket::new_v6()
    }?;
    // On Windows this option would let another process take over the port.
    socket.set_reuseaddr(cfg!(unix))?;
    socket.bind(address)?;
    socket.listen(BACKLOG)
}
