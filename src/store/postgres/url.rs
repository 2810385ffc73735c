//! Takes a `postgres://` URL apart into libpq's parameters. No error quotes the credentials.

use std::collections::BTreeMap;

use percent_encoding::percent_decode_str;

use super::describe;
use super::parameters::is_known;
use super::tls::TlsError;

#[derive(Debug, thiserror::Error)]
pub enum UrlError {
    #[error("the URL cannot be read; percent-encode its user name and password")]
    Unescaped,
    #[error("unknown option `{0}`")]
    Unknown(String),
    #[error("invalid value for `{0}`")]
    Invalid(&'static str),
    #[error("`{0}` asks for something that toolgate cannot do; remove it")]
    Unsupported(&'static str),
    #[error("`{0}` must have one entry for each host")]
    Count(&'static str),
    #[error("{}", describe(.0))]
    Driver(tokio_postgres::Error),
    #[error(transparent)]
    Tls(#[from] TlsError),
}

/// Values are bytes, since a password need not be UTF-8.
pub fn read(url: &str) -> Result<BTreeMap<String, Vec<u8>>, UrlError> {
    let (_, url) = url.split_once("://").ok_or(UrlError::Unescaped)?;
    // People paste passwords unescaped, so a `?` counts only before an option, and only the last
    // `@` before that ends the credentials.
    let starts_option = |rest: &str| {
        let is_name = |name: &str| {
            name.bytes()
                .all(|byte| byte.is_ascii_alphabetic() || byte == b'_')
        };
        rest.is_empty() || rest.split_once('=').is_some_and(|(name, _)| is_name(name))
    };
    let (place, query) = url
        .match_indices('?')
        .map(|(at, _)| (&url[..at], &url[at + 1..]))
        .find(|(_, query)| starts_option(query))
        .unwrap_or((url, ""));
    let (credentials, place) = place.rsplit_once('@').unwrap_or(("", place));
    if place.contains('?') {
        return Err(UrlError::Unescaped);
    }
    let (user, password) = credentials.split_once(':').unwrap_or((credentials, ""));
    let (servers, database) = place.split_once('/').unwrap_or((place, ""));
    let servers = servers.split(',').map(host_and_port);
    let (hosts, ports): (Vec<_>, Vec<_>) = servers.collect::<Result<_, _>>()?;

    let mut parameters = read_query(query)?;
    for (name, value) in [
        ("user", user),
        ("password", password),
        ("host", &hosts.join(",")),
        ("port", &ports.join(",")),
        ("dbname", database),
    ] {
        if !value.is_empty() {
            parameters.entry(name.into()).or_insert(decode(value));
        }
    }
    Ok(parameters)
}

fn host_and_port(server: &str) -> Result<(&str, &str), UrlError> {
    let Some(bracketed) = server.strip_prefix('[') else {
        return Ok(server.split_once(':').unwrap_or((server, "")));
    };
    (bracketed.split_once("]:"))
        .or_else(|| Some((bracketed.strip_suffix(']')?, "")))
        .ok_or(UrlError::Invalid("host"))
}

fn read_query(query: &str) -> Result<BTreeMap<String, Vec<u8>>, UrlError> {
    let mut parameters = BTreeMap::<_, Vec<u8>>::new();
    for pair in query.split('&').filter(|pair| !pair.is_empty()) {
        let (name, value) = match pair.split_once('=').ok_or(UrlError::Unescaped)? {
            ("ssl", "true") | ("requiressl", "1") => ("sslmode", "require"),
            ("keepalives_retries", count) => ("keepalives_count", count),
            other => other,
        };
        let name = percent_decode_str(name).decode_utf8_lossy().into_owned();
        if !is_known(&name) {
            // What was taken for an option's name may be a piece of the password.
            let may_be_secret = query.contains('@') || parameters.contains_key("password");
            return Err(match may_be_secret {
                true => UrlError::Unescaped,
                false => UrlError::Unknown(name),
            });
        }
        match parameters.get_mut(&name) {
            // Other drivers list hosts in this way.
            Some(list) if matches!(&*name, "host" | "hostaddr" | "port") => {
                list.push(b',');
                list.extend(decode(value));
            }
            _ => drop(parameters.insert(name, decode(value))),
        }
    }
    Ok(parameters)
}

fn decode(text: &str) -> Vec<u8> {
    percent_decode_str(text).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn listed(url: &str) -> String {
        let pairs = read(url).unwrap().into_iter();
        let pairs = pairs.map(|(name, value)| format!("{name}={}", value.escape_ascii()));
        pairs.collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn a_password_is_read_escaped_or_not() {
        for (written, meant) in [
            ("p%40ss", "p@ss"),
            ("p@s@s", "p@s@s"),
            ("a/b?c#d:e", "a/b?c#d:e"),
            ("50%", "50%"),
            ("%ff", r"\xff"),
        ] {
            assert_eq!(
                listed(&format!(
                    "postgresql://me@corp:{written}@db:6432/app?ssl=true"
                )),
                format!(
                    "dbname=app host=db password={meant} port=6432 sslmode=require user=me@corp"
                )
            );
        }
    }

    #[test]
    fn hosts_are_listed_in_any_of_the_usual_ways() {
        for (rest, meant) in [
            ("", ""),
            ("a:1,[::1]:2,[::2]", "host=a,::1,::2 port=1,2,"),
            ("a:1?host=b,c&port=2&", "host=b,c port=2"),
            ("?host=a&port=1&host=b&port=2", "host=a,b port=1,2"),
            ("%2Frun/?user=me@corp", "host=/run user=me@corp"),
        ] {
            assert_eq!(listed(&format!("postgres://{rest}")), meant);
        }
    }
}
