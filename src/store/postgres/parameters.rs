//! libpq's connection parameters: from the URL or else from their variables, and obeyed or refused.

use std::collections::BTreeMap;
use std::ffi::OsString;

use tokio_postgres::Config;

use super::url::{self, UrlError};

enum Use {
    /// Read by name.
    Own,
    /// Handed to the driver under this name.
    Driver(&'static str),
    /// It changes neither where nor how safely the gate connects.
    Ignored,
    /// Refused, except with these values, which ask for no more than the gate does anyway.
    Only(&'static [&'static str]),
}

use Use::{Driver, Ignored, Only, Own};

/// Each parameter's name, its variable if it has one, and its use.
#[rustfmt::skip]
const PARAMETERS: &[(&str, &str, Use)] = &[
    ("host", "PGHOST", Own),
    ("hostaddr", "PGHOSTADDR", Own),
    ("port", "PGPORT", Own),
    ("dbname", "PGDATABASE", Driver("dbname")),
    ("user", "PGUSER", Driver("user")),
    ("password", "PGPASSWORD", Own),
    ("passfile", "PGPASSFILE", Own),
    ("options", "PGOPTIONS", Own),
    ("application_name", "PGAPPNAME", Driver("application_name")),
    ("fallback_application_name", "", Own),
    ("target_session_attrs", "PGTARGETSESSIONATTRS", Own),
    ("load_balance_hosts", "PGLOADBALANCEHOSTS", Driver("load_balance_hosts")),
    ("connect_timeout", "PGCONNECT_TIMEOUT", Driver("connect_timeout")),
    ("tcp_user_timeout", "", Driver("tcp_user_timeout")),
    ("keepalives", "", Driver("keepalives")),
    ("keepalives_idle", "", Driver("keepalives_idle")),
    ("keepalives_interval", "", Driver("keepalives_interval")),
    ("keepalives_count", "", Driver("keepalives_retries")),
    ("sslmode", "PGSSLMODE", Own),
    ("sslrootcert", "PGSSLROOTCERT", Own),
    ("sslcert", "PGSSLCERT", Own),
    ("sslkey", "PGSSLKEY", Own),
    ("sslnegotiation", "PGSSLNEGOTIATION", Driver("sslnegotiation")),
    ("channel_binding", "PGCHANNELBINDING", Driver("channel_binding")),
    ("client_encoding", "PGCLIENTENCODING", Ignored),
    ("sslcompression", "PGSSLCOMPRESSION", Ignored),
    ("krbsrvname", "PGKRBSRVNAME", Ignored),
    ("gsslib", "PGGSSLIB", Ignored),
    ("gssdelegation", "PGGSSDELEGATION", Ignored),
    ("max_protocol_version", "PGMAXPROTOCOLVERSION", Ignored),
    ("min_protocol_version", "PGMINPROTOCOLVERSION", Only(&["3.0"])),
    ("ssl_min_protocol_version", "PGSSLMINPROTOCOLVERSION", Only(&["TLSv1", "TLSv1.1", "TLSv1.2"])),
    ("ssl_max_protocol_version", "PGSSLMAXPROTOCOLVERSION", Only(&["TLSv1.3"])),
    ("requiressl", "PGREQUIRESSL", Only(&["0"])),
    ("sslsni", "PGSSLSNI", Only(&["1"])),
    ("sslcertmode", "PGSSLCERTMODE", Only(&["allow"])),
    ("gssencmode", "PGGSSENCMODE", Only(&["disable", "prefer"])),
    ("replication", "", Only(&["0", "false", "no", "off"])),
    ("service", "PGSERVICE", Only(&[])),
    ("require_auth", "PGREQUIREAUTH", Only(&[])),
    ("requirepeer", "PGREQUIREPEER", Only(&[])),
    ("sslcrl", "PGSSLCRL", Only(&[])),
    ("sslcrldir", "PGSSLCRLDIR", Only(&[])),
    ("sslpassword", "", Only(&[])),
];

pub fn is_known(name: &str) -> bool {
    PARAMETERS.iter().any(|(known, ..)| *known == name)
}

pub struct Parameters(BTreeMap<&'static str, Given>);

struct Given {
    value: Vec<u8>,
    /// The parameter's name or its variable's, for errors.
    origin: &'static str,
}

impl Parameters {
    pub fn read(url: &str, variable: impl Fn(&str) -> Option<OsString>) -> Result<Self, UrlError> {
        let (mut written, mut parameters) = (url::read(url)?, Self(BTreeMap::new()));
        for (name, variable_name, usage) in PARAMETERS {
            let (value, origin) = match written.remove(*name) {
                Some(value) => (value, *name),
                None => {
                    let value = variable(variable_name).unwrap_or_default();
                    (value.into_encoded_bytes(), *variable_name)
                }
            };
            if value.is_empty() {
                // A blank left by a template must not switch off what `PGSSLMODE` asks for.
                match origin {
                    "sslmode" | "sslrootcert" | "channel_binding" => {
                        return Err(UrlError::Invalid(origin));
                    }
                    _ => continue,
                }
            }
            if let Only(values) = usage
                && !(values.iter()).any(|known| value.eq_ignore_ascii_case(known.as_bytes()))
            {
                return Err(UrlError::Unsupported(origin));
            }
            if *name != "password" && str::from_utf8(&value).is_err() {
                return Err(UrlError::Invalid(origin));
            }
            parameters.0.insert(name, Given { value, origin });
        }
        Ok(parameters)
    }

    pub fn bytes(&self, name: &str) -> Option<&[u8]> {
        Some(&self.0.get(name)?.value)
    }

    pub fn text(&self, name: &str) -> Option<&str> {
        str::from_utf8(self.bytes(name)?).ok()
    }

    pub fn list(&self, name: &str) -> Vec<&str> {
        Vec::from_iter(self.text(name).into_iter().flat_map(|text| text.split(',')))
    }

    /// The name under which the parameter was given.
    pub fn origin(&self, name: &'static str) -> &'static str {
        self.0.get(name).map_or(name, |given| given.origin)
    }

    /// With the parameters that the driver reads as libpq does.
    pub fn driver_config(&self) -> Result<Config, UrlError> {
        let mut pairs = String::new();
        for (name, _, usage) in PARAMETERS {
            if let (Driver(key), Some(value)) = (usage, self.text(name)) {
                let value = value.replace('\\', r"\\").replace('\'', r"\'");
                let pair = format!("{key}='{value}' ");
                // One at a time, to name the variable that is at fault.
                (pair.parse::<Config>()).map_err(|_| UrlError::Invalid(self.origin(name)))?;
                pairs.push_str(&pair);
            }
        }
        pairs.parse().map_err(UrlError::Driver)
    }
}
