//! `toolgate healthcheck`: asks the local server whether it is ready, for an image without curl.

use std::error::Error;
use std::io::{Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::process::ExitCode;
use std::time::Duration;

use super::setup::{ConfigFile, flags};
use crate::config::ConfigErrors;

const TIMEOUT: Duration = Duration::from_secs(3);

/// Ask a running server whether it is ready
#[derive(clap::Args)]
#[command(after_help = "Examples:
  toolgate healthcheck
  toolgate healthcheck --listen 127.0.0.1:9000

The address comes from the same settings as for `serve`; 0.0.0.0 and [::] mean loopback.

Exit codes: 0 if /readyz answers 200; otherwise 1.")]
pub struct Healthcheck {
    #[command(flatten)]
    file: ConfigFile,
    /// The address that the server listens on [default: 127.0.0.1:8470]
    #[arg(long, value_name = "ADDRESS")]
    listen: Option<String>,
}

impl Healthcheck {
    /// Never exits with 2, which Docker reserves.
    pub fn run(self) -> ExitCode {
        match self.probe() {
            Ok(()) => ExitCode::SUCCESS,
            Err(error) => {
                eprintln!("not ready: {error}");
                ExitCode::FAILURE
            }
        }
    }

    fn probe(self) -> Result<(), Box<dyn Error>> {
        let loaded = self.file.settings(flags([("listen", self.listen)]));
        let address = match loaded.settings.local_address() {
            Some(address) if loaded.errors.is_empty() => address,
            _ => return Err(ConfigErrors(loaded.errors).into()),
        };
        let status_line = ask(address).map_err(|error| format!("{address}: {error}"))?;
        match status_line.as_str() {
            "HTTP/1.1 200" => Ok(()),
            other => Err(format!("{address} answered {other:?}").into()),
        }
    }
}

/// The start of the answer, up to its status code.
fn ask(address: SocketAddr) -> std::io::Result<String> {
    let mut stream = TcpStream::connect_timeout(&address, TIMEOUT)?;
    stream.set_read_timeout(Some(TIMEOUT))?;
    stream.write_all(b"GET /readyz HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n")?;
    let mut start = [0; "HTTP/1.1 200".len()];
    stream.read_exact(&mut start)?;
    Ok(String::from_utf8_lossy(&start).into_owned())
}
