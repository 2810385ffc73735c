//! Merges the sources of settings, and reports every error in one run.

use std::collections::HashMap;
use std::fmt;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, ToSocketAddrs};
use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use tracing_subscriber::filter::{EnvFilter, LevelFilter};

use super::{
    Files, NAME_RULE, ParseError, ReadError, Settings, environment, is_name, parse_toml,
    resolve_secrets, strict,
};

const SECRET_PATHS: &[&str] = &[
    "database_url",
    "keys.*.token",
    "keys.*.previous_token",
    "notifications.*.url",
    "notifications.*.secret",
    "oidc.client_secret",
    "upstreams.*.url",
    "upstreams.*.headers.*",
    "upstreams.*.env.*",
    "apis.*.base_url",
    "apis.*.headers.*",
    "apis.*.query.*",
];

/// Everything that is wrong with the configuration, one line each.
#[derive(Debug, thiserror::Error)]
pub struct ConfigErrors(pub Vec<String>);

impl fmt::Display for ConfigErrors {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the configuration is not valid:")?;
        self.0.iter().try_for_each(|error| write!(f, "\n- {error}"))
    }
}

/// If `errors` is not empty, `settings` holds only what could be read. That is enough to look for
/// further errors, but not to run.
#[derive(Debug)]
pub struct Loaded {
    pub settings: Settings,
    pub errors: Vec<String>,
    /// Secrets that could not be read. These are errors, except for a command that uses no secret.
    pub missing_secrets: Vec<String>,
    pub warnings: Vec<String>,
    pub files: Files,
}

/// `flags` is a table in the shape of the file.
pub fn load(
    file: Option<&Path>,
    variables: impl IntoIterator<Item = (String, String)>,
    flags: Value,
) -> Loaded {
    let mut files = Files::default();
    let variables: Vec<_> = variables.into_iter().collect();
    let mut environment = environment::read(variables.iter().cloned(), &mut files);
    let mut errors = environment.errors;
    let mut document = file
        .map_or(Ok(json!({})), |path| read_file(path, &mut files))
        .unwrap_or_else(|error| {
            errors.push(error.to_string());
            json!({})
        });
    let mut variable_of = HashMap::new();
    for (variable, name, layer) in environment.layers {
        strict::merge(&mut document, layer);
        variable_of.insert(name, variable);
    }
    variable_of.retain(|name, _| flags.get(name).is_none());
    strict::merge(&mut document, flags);
    let folder = file.and_then(Path::parent).unwrap_or(Path::new(""));
    let unresolved = resolve_secrets(&mut document, SECRET_PATHS, folder, &mut files);
    errors.extend(unresolved.malformed.iter().map(ToString::to_string));

    let (mut settings, field_errors): (Settings, _) = strict::read_all(document);
    settings.traces = super::traces::read(&variables, &mut environment.warnings);
    for path in &mut settings.tool_files {
        *path = folder.join(&*path);
    }
    for path in (settings.apis.values_mut()).filter_map(|api| api.document.as_mut()) {
        *path = folder.join(&*path);
    }
    for upstream in settings.upstreams.values_mut() {
        folder.clone_into(&mut upstream.folder);
    }
    let mut missing_secrets: Vec<_> = unresolved.missing.iter().map(ToString::to_string).collect();
    if let Some(oidc) = &mut settings.oidc {
        oidc.resolve_paths(folder);
        missing_secrets.extend(oidc.missing_files());
    }
    let field_errors = field_errors
        .into_iter()
        .map(|error| (error.path.join("."), error.message));
    errors.extend(
        field_errors
            .chain(settings.errors())
            .map(|(name, message)| match variable_of.get(&name) {
                Some(variable) => format!("{name} ({variable}): {message}"),
                None => format!("{name}: {message}"),
            }),
    );
    Loaded {
        settings,
        errors,
        missing_secrets,
        warnings: environment.warnings,
        files,
    }
}

#[derive(Debug, thiserror::Error)]
enum ConfigFileError {
    #[error(transparent)]
    Read(#[from] ReadError),
    #[error("{}: {cause}", .path.display())]
    Parse { path: PathBuf, cause: ParseError },
}

fn read_file(path: &Path, files: &mut Files) -> Result<Value, ConfigFileError> {
    parse_toml(&files.read_text(path)?).map_err(|cause| ConfigFileError::Parse {
        path: path.to_owned(),
        cause,
    })
}

/// Whether `filter` is a log filter whose bare words are all levels or our own modules. `tracing`
/// would take any other word, such as `warning`, for a module name, and then log nothing.
fn is_log_filter(filter: &str) -> bool {
    let is_directive = |part: &str| {
        part.contains('=')
            || part.starts_with(env!("CARGO_CRATE_NAME"))
            || part.parse::<LevelFilter>().is_ok()
    };
    EnvFilter::try_new(filter).is_ok() && filter.split(',').all(is_directive)
}

impl Settings {
    pub fn address(&self) -> Option<SocketAddr> {
        // Prefer IPv4: `localhost` may resolve to both families, and most clients of a sidecar
        // connect to 127.0.0.1.
        self.listen
            .to_socket_addrs()
            .ok()?
            .min_by_key(SocketAddr::is_ipv6)
    }

    /// Where a client on this machine finds the server.
    pub fn local_address(&self) -> Option<SocketAddr> {
        let mut address = self.address()?;
        match address.ip() {
            IpAddr::V4(Ipv4Addr::UNSPECIFIED) => address.set_ip(Ipv4Addr::LOCALHOST.into()),
            IpAddr::V6(Ipv6Addr::UNSPECIFIED) => address.set_ip(Ipv6Addr::LOCALHOST.into()),
            _ => {}
        }
        Some(address)
    }

    pub fn inbox_url(&self) -> String {
        self.base_url() + "/ui"
    }

    /// Where people reach the gate, without a final slash.
    pub fn base_url(&self) -> String {
        let local = || Some(format!("http://{}", self.local_address()?));
        let base = self.public_url().map(String::from).or_else(local);
        base.unwrap_or_default().trim_end_matches('/').to_owned()
    }

    pub fn public_url(&self) -> Option<url::Url> {
        let url = url::Url::parse(self.public_url.as_ref()?).ok()?;
        matches!(url.scheme(), "http" | "https").then_some(url)
    }

    /// The path under which a proxy serves the gate, without a closing slash.
    pub fn public_path(&self) -> String {
        let path = |url: url::Url| url.path().trim_end_matches('/').to_owned();
        self.public_url().map(path).unwrap_or_default()
    }

    /// The errors that deserialization does not catch, each as a setting's name and a message.
    fn errors(&self) -> Vec<(String, String)> {
        let mut errors = Vec::new();
        let mut require = |holds: bool, name: &str, message: &str| {
            if !holds {
                errors.push((name.to_owned(), message.to_owned()));
            }
        };
        require(
            self.address().is_some(),
            "listen",
            "expected an address and a port, such as 127.0.0.1:8470",
        );
        require(
            ["sqlite:", "postgres://", "postgresql://"]
                .iter()
                .any(|scheme| self.database_url.expose().starts_with(scheme)),
            "database_url",
            "expected sqlite:PATH or postgres://…",
        );
        require(
            is_log_filter(&self.log),
            "log",
            "expected a filter such as `info` or `warn,toolgate=debug`",
        );
        require(
            self.public_url.is_some() == self.public_url().is_some(),
            "public_url",
            "expected an http or https URL",
        );
        require(
            self.limits.nesting <= 127,
            "limits.nesting",
            "must be at most 127",
        );
        for (section, table) in [("limits", json!(self.limits)), ("http", json!(self.http))] {
            for (name, value) in table.as_object().into_iter().flatten() {
                require(
                    value != 0,
                    &format!("{section}.{name}"),
                    "must be at least 1",
                );
            }
        }
        for name in self.filters.keys() {
            require(is_name(name), &format!("filters.{name}"), NAME_RULE);
        }
        let mut owners = HashMap::new();
        for (name, key) in &self.keys {
            let place = format!("keys.{name}");
            require(is_name(name), &place, NAME_RULE);
            for token in key.tokens() {
                require(
                    !token.is_empty() && token.bytes().all(|byte| byte.is_ascii_graphic()),
                    &place,
                    "the token must be printable ASCII without spaces, and not empty",
                );
                if let Some(other) = owners.insert(token, name).filter(|other| *other != name) {
                    require(
                        false,
                        &place,
                        &format!("has the same token as keys.{other}"),
                    );
                }
            }
        }
        for (name, notification) in &self.notifications {
            let place = format!("notifications.{name}");
            require(is_name(name), &place, NAME_RULE);
            require(
                !notification.on.is_empty(),
                &format!("{place}.on"),
                "must name at least one event",
            );
        }
        let of_keys = self
            .keys
            .iter()
            .map(|(name, key)| ("keys", name, &key.filter, &key.groups));
        let of_notifications = (self.notifications.iter())
            .map(|(name, own)| ("notifications", name, &own.filter, &own.groups));
        for (section, name, filter, groups) in of_keys.chain(of_notifications) {
            require(
                groups.iter().all(|group| is_name(group)),
                &format!("{section}.{name}.groups"),
                NAME_RULE,
            );
            if let Some(filter) = filter {
                require(
                    self.filters.contains_key(filter),
                    &format!("{section}.{name}.filter"),
                    &format!("there is no valid filter {filter:?}"),
                );
            }
        }
        errors.extend(self.oidc.iter().flat_map(|oidc| oidc.errors(self)));
        errors
    }
}
