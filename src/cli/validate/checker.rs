//! What `toolgate validate` makes of one call.

use std::error::Error;
use std::fmt::Write;
use std::sync::Arc;

use serde::Serialize;
use tokio::runtime::Runtime;

use super::call_lines::CallTooLarge;
use crate::config::Role;
use crate::identity::{Access, Scope};
use crate::model::{Call, Context, ContextError, ErrorCode, Json, Need, State, printable};
use crate::pipeline::DryRun;
use crate::registry::Catalog;
use crate::schema::Schemas;
use crate::schema::{self, RequestError, ShapeError};
use crate::setup::Setup;
use crate::validation::{ValidationResult, Validator};

/// Whose calls they are.
#[derive(clap::Args)]
pub struct Asker {
    /// See only the tools that this filter of the config passes
    #[arg(long, value_name = "NAME")]
    filter: Option<String>,
    /// Call as this key of the config, with its groups and its filter
    #[arg(long, value_name = "NAME")]
    agent: Option<String>,
    /// The context of each call that has none of its own, as in user=u_17&session=s9
    #[arg(long, value_name = "FORM")]
    context: Option<String>,
}

pub struct Checker {
    catalog: Catalog,
    scope: Scope,
    context: Option<Context>,
    validator: Arc<Validator>,
    /// None if the config has no rules, and no agent or context is named.
    dry_run: Option<(Runtime, DryRun)>,
}

pub struct Checked {
    pub verdict: ValidationResult,
    /// The call as a server would store it, if there is a dry run.
    pub call: Option<Call>,
}

/// What a server would do with a call.
#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Action {
    Run,
    Hold,
    Deny,
    /// Turn it away as invalid.
    Reject,
}

/// Why a line of the input is no call at all.
#[derive(Debug, thiserror::Error)]
pub enum NotACall {
    #[error(transparent)]
    TooLarge(#[from] CallTooLarge),
    #[error("{}", describe_malformed(.0))]
    Malformed(#[from] RequestError),
    #[error(transparent)]
    Context(#[from] ContextError),
}

/// The server's own messages speak of a request's body, and count its lines.
fn describe_malformed(error: &RequestError) -> String {
    match error {
        RequestError::Malformed(cause) => {
            // serde_json has no way to give its message without the place.
            let (text, column) = (cause.to_string(), cause.column());
            match text.strip_suffix(&format!(" at line 1 column {column}")) {
                Some(what) => format!("the call is not valid JSON: {what} at column {column}"),
                None => format!("the call is not valid JSON: {text}"),
            }
        }
        RequestError::Field(ShapeError::NotAnObject) => {
            r#"the call must be a JSON object: {"name", "arguments"}"#.into()
        }
        RequestError::Field(other) => other.to_string(),
    }
}

impl Checker {
    pub fn new(mut setup: Setup, schemas: Schemas, asker: &Asker) -> Result<Self, Box<dyn Error>> {
        if asker.agent.is_none() {
            setup.settings.keys.clear();
            setup.settings.oidc = None;
        }
        let access = Arc::new(Access::new(&setup.settings));
        let caller = (asker.agent.as_ref()).map_or(access.anonymous(), |name| access.key(name));
        let caller = caller.filter(|key| key.acts_as(Role::Agent));
        let caller = caller.ok_or("--agent: the config has no agent's key of that name")?;
        let scope = access.scope(Arc::clone(caller), asker.filter.as_deref());
        let form = asker.context.as_deref().unwrap_or_default();
        let validator = Arc::new(Validator::new(schemas, Arc::default()));
        let is_dry_run =
            !setup.policy.rules().is_empty() || asker.agent.is_some() || asker.context.is_some();
        let runtime = is_dry_run.then(|| {
            tokio::runtime::Builder::new_multi_thread()
                .worker_threads(1)
                .build()
        });
        let dry_run = DryRun::new(Arc::clone(&validator));
        let catalog = Catalog::from_iter(setup.tools).under(access, setup.policy.into());
        Ok(Self {
            scope: scope.ok_or("--filter: the config has no filter of that name")?,
            context: Context::from_form(form.as_bytes())
                .map_err(|why| format!("--context: {why}"))?,
            catalog,
            dry_run: runtime.transpose()?.map(|runtime| (runtime, dry_run)),
            validator,
        })
    }

    pub fn is_dry_run(&self) -> bool {
        self.dry_run.is_some()
    }

    pub fn check(&mut self, line: &[u8]) -> Result<Checked, NotACall> {
        let (scope, schemas) = (&self.scope, &self.validator.schemas);
        schema::read_call_with(line, ["context"], |name, arguments, [context]| {
            let context = context.map(Context::from_json).transpose()?;
            let Some((runtime, dry_run)) = &mut self.dry_run else {
                let verdict =
                    ValidationResult::of_call(name, arguments, &self.catalog, scope, schemas);
                return Ok(Checked {
                    verdict,
                    call: None,
                });
            };
            let agent = Arc::clone(&scope.caller.principal);
            let call = Call {
                filter: scope.filter_name().map(String::from),
                context: context.unwrap_or_else(|| self.context.clone()),
                ..Call::new(agent, name, Json::from_text(arguments.as_sent()))
            };
            let (call, mut verdict) = runtime.block_on(dry_run.submit(call, &self.catalog));
            verdict.error = call.outcome.error.clone().or(verdict.error);
            Ok(Checked {
                verdict,
                call: Some(call),
            })
        })?
    }
}

impl Checked {
    pub fn action(&self) -> Option<Action> {
        let code = self.verdict.error.as_ref().map(|error| error.code);
        Some(match (self.call.as_ref()?.state, code) {
            (State::Held, _) => Action::Hold,
            (_, Some(ErrorCode::PolicyDenied)) => Action::Deny,
            (_, Some(_)) => Action::Reject,
            (_, None) => Action::Run,
        })
    }

    /// What would happen and by which rules, if there is a dry run and more to say than the verdict.
    pub fn describe(&self) -> Option<String> {
        let (call, action) = (self.call.as_ref()?, self.action()?);
        let (name, review) = (&call.name, &call.review);
        let mut text = match action {
            Action::Reject => return None,
            Action::Run => format!("{name} would run"),
            Action::Hold => format!("{name} would be held"),
            Action::Deny => format!(
                "{name} would be denied; rules that apply: {}",
                review.rule_names(true).join(", ")
            ),
        };
        for need in &review.needs {
            let _ = write!(text, "\n- {}", describe_need(need));
        }
        for rule in review.rule_names(false) {
            let _ = write!(text, "\n- {rule} applies, and is only observed");
        }
        for applied in &review.rules {
            if let Some(error) = &applied.error {
                let _ = write!(text, "\n- {} could not be evaluated: {error}", applied.rule);
            }
        }
        Some(text)
    }
}

fn describe_need(need: &Need) -> String {
    let source = need.rule.as_deref().unwrap_or("the tool itself");
    let people = if need.quorum == 1 { "person" } else { "people" };
    let groups = match &need.approvers[..] {
        [] => String::new(),
        groups => format!(" in {}", groups.join(" or ")),
    };
    let message = need
        .message
        .as_ref()
        .map(|text| format!(": {}", printable(text, 1000)));
    format!(
        "{source} needs {} {people}{groups}{}",
        need.quorum,
        message.unwrap_or_default()
    )
}
