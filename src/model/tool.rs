//! A tool's definition, as it is registered and stored.

use std::collections::BTreeMap;
use std::num::NonZeroU32;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use url::Url;
use utoipa::ToSchema;

use super::{Json, Method};
use crate::config::strict::{self, FieldError};
use crate::config::{RateLimit, Secret};

/// Every field is optional. An unknown field is refused.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ToolDefinition {
    /// What models and approvers are told of the tool.
    pub description: String,
    /// The Responses namespace or Anthropic toolset whose calls find this tool; `*` for any.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub namespace: Option<String>,
    /// The JSON Schema of the arguments.
    pub parameters: Option<Json>,
    /// The JSON Schema of the executor's reply.
    pub output_schema: Option<Json>,
    /// Without one, a call that passes ends as `cleared` and the agent runs the tool.
    pub executor: Option<Executor>,
    /// Holds each call until a person approves it; `{}` is enough. Without it, only a rule asks for a person.
    pub approval: Option<Approval>,
    /// Rejects calls as `CIRCUIT_OPEN` while the executor keeps failing.
    pub breaker: BreakerSettings,
    /// Further calls to its executor are `RATE_LIMITED`.
    pub rate_limit: Option<RateLimit>,
    /// Further calls wait for a free place, as long as the executor's `timeout_ms`.
    #[schema(value_type = Option<u32>, minimum = 1)]
    pub max_in_flight: Option<NonZeroU32>,
    /// Whether a call may be sent again after a failure. If not given, true for GET and HEAD.
    pub idempotent: bool,
    /// For an `idempotent` tool: whether a call is stored only with its result, and not before it is sent.
    /// That is faster, but a crash or a failing database can leave a call unrecorded.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub record_once: bool,
    /// Whether a batch that holds this tool runs its calls one by one.
    pub sequential: bool,
    /// Whether repairs are applied rather than suggested.
    pub repair: bool,
    /// Whether `format` is checked.
    pub formats: bool,
    /// `reject` refuses top-level keys that an open schema does not name.
    pub unknown_arguments: UnknownArguments,
}

impl Default for ToolDefinition {
    fn default() -> Self {
        Self {
            description: String::new(),
            namespace: None,
            parameters: None,
            output_schema: None,
            executor: None,
            approval: None,
            breaker: BreakerSettings::default(),
            rate_limit: None,
            max_in_flight: None,
            idempotent: false,
            record_once: false,
            sequential: false,
            repair: false,
            formats: true,
            unknown_arguments: UnknownArguments::Allow,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum UnknownArguments {
    Allow,
    Reject,
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Executor {
    /// Where a call that has passed is posted. The setting `executors.allow` limits its address.
    pub url: String,
    /// Makes it a plain REST call: `{name}` in `url` is filled from that argument, and the others are
    /// the JSON body of a POST, PUT or PATCH, or else the query.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub method: Option<Method>,
    /// The deadline of a call, retries and the whole reply or callback included.
    #[serde(default = "Executor::default_timeout")]
    #[schema(value_type = u32, minimum = 1)]
    pub timeout_ms: NonZeroU32,
    /// `whsec_` and the signing key in base64.
    pub secret: Option<Secret>,
    /// Up to 100, added to each request.
    #[serde(default)]
    pub headers: BTreeMap<String, Secret>,
    /// `envelope`, the default, posts the call's id, name, arguments and agent. `arguments` posts those alone.
    #[serde(default)]
    pub body: WebhookBody,
    /// Whether a call's context is also sent as the header `Toolgate-Context`.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub forward_context: bool,
    /// `reply` unless given. With `callback`, the executor may answer 202 and post the result later.
    #[serde(default, skip_serializing_if = "Completion::is_reply")]
    pub completion: Completion,
}

impl Executor {
    fn default_timeout() -> NonZeroU32 {
        const { NonZeroU32::new(30_000).unwrap() }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, Serialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum WebhookBody {
    #[default]
    Envelope,
    Arguments,
}

/// With `callback`, the executor may answer 202 and post the result later.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, Serialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Completion {
    #[default]
    Reply,
    Callback,
}

impl Completion {
    fn is_reply(&self) -> bool {
        *self == Self::Reply
    }
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Approval {
    /// False switches the approval off.
    pub required: bool,
    /// A JSON Schema: arguments that match it, with every property that it names, need no person.
    pub unless: Option<Json>,
    /// Whether invalid calls are rejected before anyone is asked.
    pub precheck: bool,
    /// How long a call is held. Without a decision by then, it is rejected as `APPROVAL_TIMEOUT`.
    #[schema(value_type = u32, minimum = 1)]
    timeout_ms: NonZeroU32,
}

impl Approval {
    pub const DEFAULT_TIMEOUT_MS: u32 = 900_000;

    pub fn timeout_ms(&self) -> u64 {
        self.timeout_ms.get().into()
    }
}

impl Default for Approval {
    fn default() -> Self {
        Self {
            required: true,
            unless: None,
            precheck: false,
            timeout_ms: const { NonZeroU32::new(Self::DEFAULT_TIMEOUT_MS).unwrap() },
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct BreakerSettings {
    /// Consecutive failures that open the breaker; 0 switches it off.
    pub failures: u32,
    /// How long it stays open. Then a single call is let through as a probe.
    pub cooldown_ms: u32,
}

impl Default for BreakerSettings {
    fn default() -> Self {
        Self {
            failures: 3,
            cooldown_ms: 30_000,
        }
    }
}

/// A placeholder for a secret that was never stored.
#[derive(Debug, thiserror::Error)]
#[error("there is no stored value to keep for this `url`; send the value itself")]
pub struct NoSecretToKeep {
    pub pointer: String,
}

impl ToolDefinition {
    /// The size of its description and schemas.
    pub fn bytes(&self) -> usize {
        let unless = self.approval.as_ref().and_then(|it| it.unless.as_ref());
        let schemas = [
            self.parameters.as_ref(),
            self.output_schema.as_ref(),
            unless,
        ];
        let sizes = schemas.into_iter().flatten().map(|it| it.as_str().len());
        self.description.len() + sizes.sum::<usize>()
    }

    /// Where a file may write `{ env = … }` or `{ file = … }`.
    pub const SECRET_PLACES: &[&str] = &["executor.secret", "executor.headers.*"];

    /// Fields that a tool has when it is read back, and that say nothing when it is sent again.
    pub const REPORTED_FIELDS: &[&str] = &["name", "version", "source", "warnings"];

    /// Tables of settings, in which null means "not given". In a schema it is data.
    const TABLES: &[&str] = &["executor", "approval", "breaker"];

    /// Reads `fields` laid over `defaults`, which is null or has the same shape.
    pub fn read(fields: Value, defaults: &Value) -> Result<Self, FieldError> {
        strict::read(&Self::combine(fields, defaults))
    }

    pub fn combine(mut fields: Value, defaults: &Value) -> Value {
        if let Some(members) = fields.as_object_mut() {
            members.retain(|key, value| {
                !value.is_null() && !Self::REPORTED_FIELDS.contains(&key.as_str())
            });
            for (key, default) in defaults
                .as_object()
                .into_iter()
                .flatten()
                .filter(|(_, value)| !value.is_null())
            {
                let own = members.entry(key).or_insert_with(|| default.clone());
                // Not `approval`: a tool that asks for it must not inherit an exemption.
                if let ("executor" | "breaker", Value::Object(own), Value::Object(default)) =
                    (key.as_str(), own, default)
                {
                    fill_in(own, default);
                }
            }
            for table in Self::TABLES {
                if let Some(Value::Object(table)) = members.get_mut(*table) {
                    table.retain(|_, value| !value.is_null());
                }
            }
            let method = members.get("executor").and_then(|it| it["method"].as_str());
            if method
                .and_then(Method::named)
                .is_some_and(Method::is_read_only)
            {
                members.entry("idempotent").or_insert(true.into());
            }
        }
        fields
    }

    /// The definition as the trail of changes keeps it: with a placeholder for each secret, and for
    /// the query of the executor's URL, which may hold a token.
    pub fn redacted(&self) -> serde_json::Result<Json> {
        let mut shown = self.clone();
        if let Some(executor) = &mut shown.executor
            && let Some(at) = executor.url.find(['?', '#'])
        {
            executor.url.replace_range(at + 1.., Secret::PLACEHOLDER);
        }
        serde_json::to_string(&shown).map(Json::from_text)
    }

    /// The text to store: the one form that holds the secrets.
    pub fn to_stored(&self) -> serde_json::Result<String> {
        let mut stored = serde_json::to_value(self)?;
        if let (Some(executor), Some(Value::Object(fields))) =
            (&self.executor, stored.get_mut("executor"))
        {
            let headers = executor
                .headers
                .iter()
                .map(|(name, value)| (name.clone(), value.expose()));
            fields.insert("headers".into(), headers.collect());
            fields.insert(
                "secret".into(),
                json!(executor.secret.as_ref().map(Secret::expose)),
            );
        }
        Ok(stored.to_string())
    }

    /// Puts the secrets of `previous` where this definition has placeholders. They belong to one
    /// `url`: another address must not receive them.
    pub fn keep_secrets(&mut self, previous: Option<&Self>) -> Result<(), NoSecretToKeep> {
        let missing = |pointer| NoSecretToKeep { pointer };
        let Some(executor) = &mut self.executor else {
            return Ok(());
        };
        let previous = previous
            .and_then(|tool| tool.executor.as_ref())
            .filter(|old| old.url == executor.url);
        if let Some(secret) = executor
            .secret
            .as_mut()
            .filter(|secret| secret.is_placeholder())
        {
            *secret = previous
                .and_then(|old| old.secret.clone())
                .ok_or_else(|| missing("/executor/secret".to_owned()))?;
        }
        for (name, value) in executor
            .headers
            .iter_mut()
            .filter(|(_, value)| value.is_placeholder())
        {
            let kept = previous.and_then(|old| {
                old.headers
                    .iter()
                    .find(|(old, _)| old.eq_ignore_ascii_case(name))
            });
            *value = kept
                .ok_or_else(|| missing(format!("/executor/headers/{name}")))?
                .1
                .clone();
        }
        Ok(())
    }
}

/// Gives a table the defaults that it lacks, less credentials that were meant for another origin.
fn fill_in(own: &mut Map<String, Value>, defaults: &Map<String, Value>) {
    let origins = [&*own, defaults].map(|table| {
        let url = table.get("url")?.as_str()?;
        Some(Url::parse(url).ok().map(|url| url.origin()))
    });
    let is_elsewhere = matches!(&origins, [Some(own), Some(default)] if own != default);
    for (key, value) in defaults {
        let slot = own.entry(key).or_insert(Value::Null);
        if slot.is_null() && !(is_elsewhere && matches!(key.as_str(), "secret" | "headers")) {
            slot.clone_from(value);
        }
    }
}
