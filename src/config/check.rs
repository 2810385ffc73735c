//! The errors in settings that deserialization does not catch.

use std::collections::HashMap;

use serde_json::json;
use tracing_subscriber::filter::{EnvFilter, LevelFilter};

use super::{NAME_RULE, Settings, is_name};

/// Each as a setting's name and a message.
#[derive(Default)]
pub(super) struct Errors(Vec<(String, String)>);

impl Errors {
    pub fn require(&mut self, holds: bool, setting: &str, message: &str) {
        if !holds {
            self.0.push((setting.to_owned(), message.to_owned()));
        }
    }
}

impl Settings {
    /// Each as a setting's name and a message.
    pub(super) fn errors(&self) -> Vec<(String, String)> {
        let mut errors = Errors::default();
        self.check_server(&mut errors);
        for name in self.filters.keys() {
            errors.require(is_name(name), &format!("filters.{name}"), NAME_RULE);
        }
        self.check_keys(&mut errors);
        self.check_notifications(&mut errors);
        if let Some(oidc) = &self.oidc {
            oidc.check(self, &mut errors);
        }
        errors.0
    }

    fn check_server(&self, errors: &mut Errors) {
        errors.require(
            self.address().is_some(),
            "listen",
            "expected an address and a port, such as 127.0.0.1:8470",
        );
        errors.require(
            ["sqlite:", "postgres://", "postgresql://"]
                .iter()
                .any(|scheme| self.database_url.expose().starts_with(scheme)),
            "database_url",
            "expected sqlite:PATH or postgres://…",
        );
        errors.require(
            is_log_filter(&self.log),
            "log",
            "expected a filter such as `info` or `warn,toolgate=debug`",
        );
        errors.require(
            self.public_url.is_some() == self.public_url().is_some(),
            "public_url",
            "expected an http or https URL",
        );
        errors.require(
            self.limits.nesting <= 127,
            "limits.nesting",
            "must be at most 127",
        );
        for (section, table) in [("limits", json!(self.limits)), ("http", json!(self.http))] {
            for (name, value) in table.as_object().into_iter().flatten() {
                errors.require(
                    value != 0,
                    &format!("{section}.{name}"),
                    "must be at least 1",
                );
            }
        }
    }

    fn check_keys(&self, errors: &mut Errors) {
        let mut owners = HashMap::new();
        for (name, key) in &self.keys {
            let place = format!("keys.{name}");
            errors.require(is_name(name), &place, NAME_RULE);
            for token in key.tokens() {
                errors.require(
                    !token.is_empty() && token.bytes().all(|byte| byte.is_ascii_graphic()),
                    &place,
                    "the token must be printable ASCII without spaces, and not empty",
                );
                if let Some(other) = owners.insert(token, name) {
                    let message = format!("has the same token as keys.{other}");
                    errors.require(other == name, &place, &message);
                }
            }
            self.check_scope(&place, key.filter.as_deref(), &key.groups, errors);
        }
    }

    fn check_notifications(&self, errors: &mut Errors) {
        for (name, own) in &self.notifications {
            let place = format!("notifications.{name}");
            errors.require(is_name(name), &place, NAME_RULE);
            errors.require(
                !own.on.is_empty(),
                &format!("{place}.on"),
                "must name at least one event",
            );
            self.check_scope(&place, own.filter.as_deref(), &own.groups, errors);
        }
    }

    fn check_scope(
        &self,
        place: &str,
        filter: Option<&str>,
        groups: &[String],
        errors: &mut Errors,
    ) {
        errors.require(
            groups.iter().all(|group| is_name(group)),
            &format!("{place}.groups"),
            NAME_RULE,
        );
        if let Some(filter) = filter {
            errors.require(
                self.filters.contains_key(filter),
                &format!("{place}.filter"),
                &format!("there is no valid filter {filter:?}"),
            );
        }
    }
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
