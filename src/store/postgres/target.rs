//! Where and how to connect, as the URL and libpq's variables say.

use std::ffi::OsString;
use std::net::IpAddr;
use std::path::PathBuf;
use std::{env, fmt};

use tokio_postgres::Config;
use tokio_postgres::config::{ChannelBinding, LoadBalanceHosts, SslMode};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::parameters::Parameters;
use super::passfile::Passfile;
use super::tls::{self, Mode};
use super::url::UrlError;

const DEFAULT_PORT: u16 = 5432;
/// As in the libpq of Debian and Red Hat.
const DEFAULT_SOCKETS: &str = "/var/run/postgresql";

pub struct Target {
    pub hosts: Vec<Host>,
    pub tls: MakeRustlsConnect,
    /// libpq's `options`: the server's command line.
    pub options: Option<String>,
    /// What a session must be by default, if that matters. A standby never will do.
    pub is_read_only: Option<bool>,
}

pub struct Host {
    /// A name, an address, or the folder of a Unix socket.
    pub name: String,
    pub port: u16,
    /// Spares the look-up of the name.
    pub address: Option<IpAddr>,
    /// Lacks the address and the options.
    pub config: Config,
}

impl Host {
    pub fn is_unix_socket(&self) -> bool {
        self.name.starts_with('/')
    }
}

impl fmt::Display for Host {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} port {}", self.name, self.port)
    }
}

impl Target {
    pub fn read(url: &str, variable: impl Fn(&str) -> Option<OsString>) -> Result<Self, UrlError> {
        let parameters = Parameters::read(url, variable)?;
        let owned = |name| parameters.text(name).map(str::to_owned);
        let tls = tls::Options {
            mode: owned("sslmode"),
            roots: owned("sslrootcert"),
            certificate: owned("sslcert"),
            key: owned("sslkey"),
        };
        let mut config = parameters.driver_config()?;
        if config.get_application_name().is_none() {
            let name = parameters.text("fallback_application_name");
            config.application_name(name.unwrap_or("toolgate"));
        }
        config.ssl_mode(match tls.mode()? {
            Mode::Disable => SslMode::Disable,
            Mode::Prefer => SslMode::Prefer,
            Mode::Require | Mode::VerifyCa | Mode::VerifyFull => SslMode::Require,
        });
        let binds_channel = config.get_channel_binding() == ChannelBinding::Require;

        let mut hosts = hosts(&parameters, &config)?;
        add_passwords(&parameters, &mut hosts);
        if config.get_load_balance_hosts() == LoadBalanceHosts::Random {
            fastrand::shuffle(&mut hosts);
        }
        let attributes = parameters.origin("target_session_attrs");
        Ok(Self {
            hosts,
            tls: MakeRustlsConnect::new(tls.client_config(binds_channel)?),
            options: owned("options"),
            is_read_only: match parameters.text("target_session_attrs") {
                None | Some("any" | "primary" | "prefer-standby") => None,
                Some("read-write") => Some(false),
                Some("read-only") => Some(true),
                Some("standby") => return Err(UrlError::Unsupported(attributes)),
                Some(_) => return Err(UrlError::Invalid(attributes)),
            },
        })
    }
}

fn hosts(parameters: &Parameters, shared: &Config) -> Result<Vec<Host>, UrlError> {
    let [names, addresses, mut ports] = ["host", "hostaddr", "port"].map(|it| parameters.list(it));
    let count = if names.is_empty() {
        addresses.len().max(1)
    } else {
        names.len()
    };
    if let [port] = ports[..] {
        ports = vec![port; count];
    }
    for (name, list) in [("hostaddr", &addresses), ("port", &ports)] {
        if !list.is_empty() && list.len() != count {
            return Err(UrlError::Count(parameters.origin(name)));
        }
    }
    let invalid = |name| UrlError::Invalid(parameters.origin(name));
    let host = |index: usize| {
        let [name, address, port] = [&names, &addresses, &ports]
            .map(|list| list.get(index).copied().filter(|it| !it.is_empty()));
        let name = name.filter(|name| address.is_none() || !name.starts_with('/'));
        let port = port.map_or(Ok(DEFAULT_PORT), |port| port.trim().parse());
        let mut host = Host {
            name: name.or(address).unwrap_or(DEFAULT_SOCKETS).to_owned(),
            port: port.map_err(|_| invalid("port"))?,
            address: (address.map(str::parse).transpose()).map_err(|_| invalid("hostaddr"))?,
            config: shared.clone(),
        };
        host.config.host(&host.name).port(host.port);
        if host.is_unix_socket() {
            host.config.ssl_mode(SslMode::Disable);
        }
        Ok(host)
    };
    (0..count).map(host).collect()
}

fn add_passwords(parameters: &Parameters, hosts: &mut [Host]) {
    if let Some(password) = parameters.bytes("password") {
        for host in hosts {
            host.config.password(password);
        }
        return;
    }
    let path = parameters.text("passfile").map(PathBuf::from);
    let path = path.or_else(|| Some(env::home_dir()?.join(".pgpass")));
    let file = path.as_deref().map(Passfile::read).unwrap_or_default();
    let own_name = whoami::username().unwrap_or_default();
    let user = parameters.text("user").unwrap_or(&own_name);
    let database = parameters.text("dbname").unwrap_or(user);
    for host in hosts {
        let name = match host.name.as_str() {
            DEFAULT_SOCKETS => "localhost",
            name => name,
        };
        if let Some(password) = file.password([name, &host.port.to_string(), database, user]) {
            host.config.password(password);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `variables` is such as `A=1 B=2`.
    fn read(rest: &str, variables: &str) -> Result<Target, UrlError> {
        Target::read(&format!("postgres://{rest}"), |name| {
            let mut pairs = variables.split(' ').filter_map(|it| it.split_once('='));
            Some(pairs.find(|(own, _)| *own == name)?.1.into())
        })
    }

    #[test]
    fn the_url_comes_before_the_variables_and_they_before_the_defaults() {
        for (rest, variables, meant) in [
            ("", "", "/var/run/postgresql port 5432"),
            ("", "PGHOST=a,b PGPORT=1", "a port 1, b port 1"),
            ("", "PGHOSTADDR=::1", "::1 port 5432"),
            ("a", "PGHOST=b PGPORT=1", "a port 1"),
            ("a:2", "PGPORT=1", "a port 2"),
            ("a,b:2", "PGPORT=1", "a port 5432, b port 2"),
            ("a:2?port=3", "PGPORT=1 PGSERVICE=", "a port 3"),
            (
                "a?gssencmode=disable",
                "PGGSSENCMODE=require",
                "a port 5432",
            ),
        ] {
            let hosts = read(rest, variables).unwrap().hosts;
            let hosts: Vec<_> = hosts.iter().map(Host::to_string).collect();
            assert_eq!(hosts.join(", "), meant, "{rest} {variables}");
        }
    }

    #[test]
    fn an_error_names_the_cause_and_never_the_password() {
        for (rest, variables, cause) in [
            ("db/app?schema=public", "", "unknown option `schema`"),
            ("db:port/app", "", "`port`"),
            ("a,b,c?port=1,2", "", "`port` must have one entry"),
            ("x:1?hunter=2@db/app", "", "percent-encode"),
            ("db?password=a&hunter=2", "", "percent-encode"),
            ("db?sslmode=on", "", "verify-full"),
            ("db?sslmode=", "PGSSLMODE=require", "`sslmode`"),
            ("db?sslmode=verify-ca", "", "sslrootcert"),
            ("db?sslmode=require&sslrootcert=system", "", "verify-full"),
            ("db?sslrootcert=/absent.pem", "", "/absent.pem"),
            ("db?sslcert=client.pem", "", "sslkey"),
            ("db?sslpassword=hunter", "", "`sslpassword`"),
            ("db?target_session_attrs=standby", "", "cannot do"),
            ("db", "PGPORT=hunter", "`PGPORT`"),
            ("db", "PGCHANNELBINDING=hunter", "`PGCHANNELBINDING`"),
            ("db", "PGREQUIRESSL=1", "`PGREQUIRESSL`"),
            ("db", "PGSSLCRL=list.pem", "`PGSSLCRL`"),
        ] {
            let error = read(&format!("me:hunter@{rest}"), variables).err();
            let error = error.unwrap().to_string();
            assert!(
                error.contains(cause) && !error.contains("hunter"),
                "{rest} {variables}: {error}"
            );
        }
    }
}
