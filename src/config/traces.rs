//! The standard `OTEL_*` variables. The SDK would pass over a bad one in silence, so they are read here.
//!
//! None of them stops a server, since a platform may set them for every program in a pod. No message
//! quotes one, since a header or a URL may hold a credential.

use std::collections::HashMap;
use std::time::Duration;

use hyper::header::{HeaderMap, HeaderName, HeaderValue};
use percent_encoding::percent_decode_str;
use url::Url;

use super::Secret;

const DEFAULT_ENDPOINT: &str = "http://localhost:4318/v1/traces";
const GRPC_PORT: u16 = 4317;
/// For counts and milliseconds alike. The queue's memory is taken at the start.
const MAX_NUMBER: u32 = 1_000_000;

#[derive(Clone, Debug)]
pub struct Traces {
    pub endpoint: Secret,
    /// Marked as sensitive, so that they do not print.
    pub headers: HeaderMap,
    pub timeout: Duration,
    pub resource: Vec<(String, String)>,
    pub sampling: Sampling,
    pub delay: Duration,
    pub queue_size: usize,
    pub batch_size: usize,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Sampling {
    /// Whether a caller's own decision comes before `ratio`.
    pub follows_parent: bool,
    pub ratio: f64,
}

#[derive(Debug, thiserror::Error)]
#[error("{variable}: {message}; no traces are exported")]
struct Unusable {
    variable: String,
    message: String,
}

/// None unless the variables ask for traces and can be followed.
pub fn read(variables: &[(String, String)], warnings: &mut Vec<String>) -> Option<Traces> {
    let given = (variables
        .iter()
        .map(|(name, text)| (name.as_str(), text.trim())))
    .filter(|(name, text)| name.starts_with("OTEL_") && !text.is_empty());
    let variables = Variables(given.collect());
    variables.traces(warnings).unwrap_or_else(|error| {
        warnings.push(error.to_string());
        None
    })
}

struct Variables<'a>(HashMap<&'a str, &'a str>);

#[derive(Clone, Copy)]
struct Variable<'a> {
    name: &'a str,
    text: &'a str,
}

impl Variables<'_> {
    fn get(&self, name: &str) -> Option<Variable<'_>> {
        let (name, text) = self.0.get_key_value(name)?;
        Some(Variable { name, text })
    }

    /// An option of the exporter: the one for traces, or else the one for all signals.
    fn otlp(&self, option: &str) -> Option<Variable<'_>> {
        (self.get(&format!("OTEL_EXPORTER_OTLP_TRACES_{option}")))
            .or_else(|| self.get(&format!("OTEL_EXPORTER_OTLP_{option}")))
    }

    fn is_on(&self) -> Result<bool, Unusable> {
        if (self.get("OTEL_SDK_DISABLED")).is_some_and(|it| it.lists("true")) {
            return Ok(false);
        }
        match self.get("OTEL_TRACES_EXPORTER") {
            Some(exporter) if exporter.lists("none") => Ok(false),
            Some(exporter) if exporter.lists("otlp") => Ok(true),
            Some(exporter) => Err(exporter.unusable("expected `otlp` or `none`")),
            None => Ok(self.otlp("ENDPOINT").is_some()),
        }
    }

    fn traces(&self, warnings: &mut Vec<String>) -> Result<Option<Traces>, Unusable> {
        if !self.is_on()? {
            return Ok(None);
        }
        if let Some(other) = (self.otlp("PROTOCOL")).filter(|it| !it.lists("http/protobuf")) {
            return Err(other.unusable(
                "toolgate speaks `http/protobuf`, which collectors take on port 4318, and neither gRPC nor JSON",
            ));
        }
        let endpoint = match self.otlp("ENDPOINT") {
            Some(variable) => variable.endpoint(warnings)?.into(),
            None => DEFAULT_ENDPOINT.to_owned(),
        };
        for (option, instead) in [
            ("CERTIFICATE", "name the CA in SSL_CERT_FILE"),
            ("CLIENT_CERTIFICATE", "authenticate with a header"),
        ] {
            let unread = |it: Variable| format!("{} is not read; {instead}", it.name);
            warnings.extend(self.otlp(option).map(unread));
        }
        let number = |given: Option<Variable>, default| given.map_or(Ok(default), Variable::number);
        let millis =
            |given, default| number(given, default).map(|ms| Duration::from_millis(ms.into()));
        Ok(Some(Traces {
            endpoint: endpoint.as_str().into(),
            headers: (self.otlp("HEADERS")).map_or(Ok(HeaderMap::new()), Variable::headers)?,
            timeout: millis(self.otlp("TIMEOUT"), 10_000)?,
            resource: self.resource()?,
            sampling: self.sampling()?,
            delay: millis(self.get("OTEL_BSP_SCHEDULE_DELAY"), 5_000)?,
            queue_size: number(self.get("OTEL_BSP_MAX_QUEUE_SIZE"), 2048)? as usize,
            batch_size: number(self.get("OTEL_BSP_MAX_EXPORT_BATCH_SIZE"), 512)? as usize,
        }))
    }

    /// A later entry replaces an earlier one.
    fn resource(&self) -> Result<Vec<(String, String)>, Unusable> {
        let entry = |key: &str, value: &str| (key.to_owned(), value.to_owned());
        let mut entries = vec![
            entry("service.name", env!("CARGO_PKG_NAME")),
            entry("service.version", env!("CARGO_PKG_VERSION")),
        ];
        if let Some(attributes) = self.get("OTEL_RESOURCE_ATTRIBUTES") {
            entries.extend(attributes.pairs()?);
        }
        entries.extend((self.get("OTEL_SERVICE_NAME")).map(|it| entry("service.name", it.text)));
        Ok(entries)
    }

    fn sampling(&self) -> Result<Sampling, Unusable> {
        let Some(sampler) = self.get("OTEL_TRACES_SAMPLER") else {
            return Ok(Sampling {
                follows_parent: true,
                ratio: 1.0,
            });
        };
        let name = sampler.text.to_ascii_lowercase();
        let for_roots = name.strip_prefix("parentbased_");
        let ratio = match (
            for_roots.unwrap_or(&name),
            self.get("OTEL_TRACES_SAMPLER_ARG"),
        ) {
            ("always_off", _) => 0.0,
            ("always_on", _) | ("traceidratio", None) => 1.0,
            ("traceidratio", Some(ratio)) => (ratio.text.parse().ok())
                .filter(|ratio| (0.0..=1.0).contains(ratio))
                .ok_or_else(|| ratio.unusable("expected a number from 0 to 1"))?,
            _ => {
                return Err(sampler.unusable(
                    "expected `always_on`, `always_off` or `traceidratio`, with or without `parentbased_` in front",
                ));
            }
        };
        Ok(Sampling {
            follows_parent: for_roots.is_some(),
            ratio,
        })
    }
}

impl Variable<'_> {
    fn unusable(self, message: impl Into<String>) -> Unusable {
        Unusable {
            variable: self.name.to_owned(),
            message: message.into(),
        }
    }

    fn lists(self, word: &str) -> bool {
        (self.text.split(',')).any(|item| item.trim().eq_ignore_ascii_case(word))
    }

    fn number(self) -> Result<u32, Unusable> {
        (self.text.parse().ok())
            .filter(|number| (1..=MAX_NUMBER).contains(number))
            .ok_or_else(|| self.unusable(format!("expected a whole number from 1 to {MAX_NUMBER}")))
    }

    /// The variable for all signals gives a base, and the one for traces the whole URL.
    fn endpoint(self, warnings: &mut Vec<String>) -> Result<Url, Unusable> {
        let mut url = (Url::parse(self.text).ok())
            .filter(|url| matches!(url.scheme(), "http" | "https"))
            .ok_or_else(|| self.unusable("expected a URL such as http://collector:4318"))?;
        if !self.name.contains("_TRACES_") {
            url.set_path(&format!("{}/v1/traces", url.path().trim_end_matches('/')));
        }
        if url.port() == Some(GRPC_PORT) {
            warnings.push(format!(
                "{}: port {GRPC_PORT} is usually gRPC's; toolgate speaks OTLP over HTTP, usually on port 4318",
                self.name
            ));
        }
        Ok(url)
    }

    /// `key=value,key=value`, with percent-encoded values.
    fn pairs(self) -> Result<Vec<(String, String)>, Unusable> {
        let pair = |item: &str| {
            let (key, value) = item.split_once('=')?;
            let value = percent_decode_str(value.trim()).decode_utf8().ok()?;
            (!key.is_empty()).then(|| (key.trim().to_owned(), value.into_owned()))
        };
        let items = self.text.split(',').map(str::trim);
        let pairs: Option<_> = items.filter(|item| !item.is_empty()).map(pair).collect();
        pairs.ok_or_else(|| self.unusable("expected `key=value,key=value`"))
    }

    fn headers(self) -> Result<HeaderMap, Unusable> {
        let mut headers = HeaderMap::new();
        for (position, (name, value)) in (1..).zip(self.pairs()?) {
            let unusable = || self.unusable(format!("entry {position} is not a valid header"));
            let name = HeaderName::try_from(name).map_err(|_| unusable())?;
            let mut value = HeaderValue::try_from(value).map_err(|_| unusable())?;
            value.set_sensitive(true);
            headers.try_insert(name, value).map_err(|_| unusable())?;
        }
        Ok(headers)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const ON: &str = "EXPORTER_OTLP_ENDPOINT=http://c:1";

    /// `NAME=text` without `OTEL_`, separated by `;`.
    fn read_from(text: &str) -> (Option<Traces>, String) {
        let variables: Vec<_> = (text.split(';').filter_map(|it| it.split_once('=')))
            .map(|(name, text)| (format!("OTEL_{name}"), text.to_owned()))
            .collect();
        let mut warnings = Vec::new();
        (read(&variables, &mut warnings), warnings.concat())
    }

    #[test]
    fn traces_are_off_without_a_word_unless_asked_for() {
        for text in [
            "SERVICE_NAME=a;EXPORTER_OTLP_PROTOCOL=grpc",
            "EXPORTER_OTLP_ENDPOINT= ",
            "EXPORTER_OTLP_METRICS_ENDPOINT=http://c:1",
            &format!("{ON};SDK_DISABLED=TRUE"),
            &format!("{ON};TRACES_EXPORTER=none"),
        ] {
            let (traces, said) = read_from(text);
            assert!(traces.is_none() && said.is_empty(), "{text}: {said}");
        }
    }

    #[test]
    fn only_the_general_endpoint_is_a_base() {
        for (text, url) in [
            (ON, "http://c:1/v1/traces"),
            (
                "EXPORTER_OTLP_ENDPOINT=https://c/a/\r",
                "https://c/a/v1/traces",
            ),
            (
                &format!("{ON};EXPORTER_OTLP_TRACES_ENDPOINT=http://d/t"),
                "http://d/t",
            ),
            (
                &format!("{ON};EXPORTER_OTLP_TRACES_ENDPOINT="),
                "http://c:1/v1/traces",
            ),
            ("TRACES_EXPORTER=console, OTLP", DEFAULT_ENDPOINT),
        ] {
            assert_eq!(read_from(text).0.unwrap().endpoint.expose(), url);
        }
        let (traces, said) = read_from("EXPORTER_OTLP_ENDPOINT=http://c:4317");
        assert!(traces.is_some() && said.contains("gRPC"), "{said}");
    }

    #[test]
    fn a_bad_variable_is_named_and_not_quoted() {
        for text in [
            "EXPORTER_OTLP_TRACES_ENDPOINT=private:4318",
            "EXPORTER_OTLP_PROTOCOL=grpc",
            "EXPORTER_OTLP_HEADERS=Authorization: Bearer private",
            "EXPORTER_OTLP_HEADERS=Authorization: Basic private==",
            "EXPORTER_OTLP_HEADERS=key=private%0A",
            "EXPORTER_OTLP_TIMEOUT=10s",
            "TRACES_EXPORTER=zipkin",
            "TRACES_SAMPLER=sometimes",
            "TRACES_SAMPLER_ARG=10;TRACES_SAMPLER=traceidratio",
            "RESOURCE_ATTRIBUTES=private",
            "BSP_SCHEDULE_DELAY=0",
            "BSP_MAX_QUEUE_SIZE=4000000000",
        ] {
            let (traces, said) = read_from(&format!("{ON};{text}"));
            let name = text.split('=').next().unwrap();
            assert!(
                said.starts_with(&format!("OTEL_{name}: ")),
                "{text}: {said}"
            );
            assert!(traces.is_none() && !said.contains("private"), "{said}");
        }
    }
}
