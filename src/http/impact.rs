//! What a change of schema or of rules would do, before it is made.

use std::collections::BTreeMap;

use axum::extract::State;
use axum::response::Response;
use serde::Deserialize;
use utoipa::{IntoParams, ToSchema};

use super::App;
use super::auth::Admin;
use super::body::JsonBody;
use super::extract::{Query, Segment};
use super::paging::check_count;
use super::problem::{Problem, ProblemCode};
use super::response::json;
use crate::audit::{Impact, ProposedSchema, Recent, RuleImpact};
use crate::config::{Rule, strict};
use crate::model::{Json, Timestamp};
use crate::policy::Policy;
use crate::registry::ChangeError;

const DEFAULT_CALLS: u32 = 10_000;
const MAX_CALLS: u32 = 1_000_000;
/// Fewer, since totals are added up oldest first, which keeps each match in memory.
const MAX_CALLS_FOR_RULES: u32 = 100_000;
const MAX_PROPOSED_RULES: usize = 100;

#[derive(Default, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct ImpactQuery {
    /// Only calls made at this time or later.
    #[param(inline)]
    since: Option<Timestamp>,
    /// How many of the newest calls to look at; 10,000 unless given.
    #[param(minimum = 1, maximum = 1_000_000)]
    limit: Option<u32>,
}

#[derive(Default, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct RuleImpactQuery {
    /// Only calls made at this time or later.
    #[param(inline)]
    since: Option<Timestamp>,
    /// How many of the newest calls to look at; 10,000 unless given.
    #[param(minimum = 1, maximum = 100_000)]
    limit: Option<u32>,
}

fn recent(since: Option<Timestamp>, limit: Option<u32>, max: u32) -> Result<Recent, Problem> {
    let limit = check_count("limit", limit.unwrap_or(DEFAULT_CALLS), max)?;
    Ok(Recent { since, limit })
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ImpactRequest {
    /// The proposed JSON Schema of the arguments.
    parameters: Json,
}

/// Try a schema on a tool's recorded calls
///
/// The tool's own `repair`, `formats` and `unknown_arguments` apply. Nothing is changed or sent.
#[utoipa::path(post, path = "/v1/tools/{name}/impact", tag = "Tools",
    security(("key" = ["admin"])),
    params(("name" = String, Path), ImpactQuery),
    request_body = ImpactRequest, responses((status = 200, description = "What would change", body = Impact)))]
pub async fn tool_impact(
    State(app): State<App>,
    _: Admin,
    Segment(name): Segment,
    Query(query): Query<ImpactQuery>,
    body: JsonBody,
) -> Result<Response, Problem> {
    let recent = recent(query.since, query.limit, MAX_CALLS)?;
    let ImpactRequest { parameters } = body.fields(&app).await?;
    let catalog = app.tools.catalog();
    let tool = catalog.get(&name).ok_or(ChangeError::NotFound)?;
    let schema = app.validator.proposed_schema(tool, parameters).await;
    let schema = schema.map_err(|error| ChangeError::Invalid { name, error })?;
    let proposed = ProposedSchema {
        tool: &tool.name,
        schema: &schema,
        repair: tool.definition.repair,
    };
    Ok(json(&app.audit.impact(proposed, recent).await?))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct RuleImpactRequest {
    /// At most 100, by name, as in the config file.
    rules: BTreeMap<String, Rule>,
}

/// Try rules on the recorded calls
///
/// The rules in force play no part, and an observed rule counts as enforced. Nothing is changed or sent.
#[utoipa::path(post, path = "/v1/rules/impact", tag = "Rules",
    security(("key" = ["admin"])),
    params(RuleImpactQuery),
    request_body = RuleImpactRequest, responses((status = 200, description = "What they would do", body = RuleImpact)))]
pub async fn rule_impact(
    State(app): State<App>,
    _: Admin,
    Query(query): Query<RuleImpactQuery>,
    body: JsonBody,
) -> Result<Response, Problem> {
    let recent = recent(query.since, query.limit, MAX_CALLS_FOR_RULES)?;
    let RuleImpactRequest { rules } = strict::read(&body.value(&app).await?)?;
    if rules.len() > MAX_PROPOSED_RULES {
        return Err(
            ProblemCode::TooLarge.because(format!("give at most {MAX_PROPOSED_RULES} rules"))
        );
    }
    let (catalog, settings) = (app.tools.catalog(), &app.reloaded_settings());
    let prepare = || {
        let (policy, errors) = Policy::compile(&rules, &settings.limits);
        if let Some(error) = errors.first() {
            return Err(ProblemCode::InvalidRule.because(error).at(&error.pointer()));
        }
        let tools = catalog
            .all()
            .map(|tool| (tool.name.as_str(), &tool.sources.parameters));
        let schemas = policy.schemas(tools, &app.validator.schemas);
        let shortfalls = policy.shortfalls(settings).into_iter().map(|it| it.message);
        let warnings = shortfalls
            .chain(policy.warnings(settings, &schemas))
            .collect();
        Ok((policy, schemas, warnings))
    };
    let (policy, schemas, warnings) = app.cpu.run(0, true, prepare).await?;
    let mut impact = app.audit.rule_impact(&policy, &schemas, recent).await?;
    impact.warnings = warnings;
    Ok(json(&impact))
}
