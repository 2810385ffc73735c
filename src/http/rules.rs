//! The rules in force.

use std::collections::BTreeMap;

use axum::extract::State;
use axum::response::Response;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::App;
use super::auth::Admin;
use super::extract::Query;
use super::response::json;
use crate::config::Rule;

#[derive(Default, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct RulesQuery {
    /// Only the rules whose `tools` match this tool's name.
    name: Option<String>,
}

/// Rules, in the shape that `POST /v1/rules/impact` takes.
#[derive(Serialize, ToSchema)]
pub struct RuleList<'a> {
    /// By name, as in the config file. What that leaves out is null.
    rules: BTreeMap<&'a str, &'a Rule>,
}

/// List the rules in force
///
/// Enforced and observed. A tool's own `approval` is part of the tool.
#[utoipa::path(get, path = "/v1/rules", tag = "Rules",
    security(("key" = ["admin"])),
    params(RulesQuery),
    responses((status = 200, description = "The rules", body = RuleList)))]
pub async fn list_rules(
    State(app): State<App>,
    _: Admin,
    Query(RulesQuery { name }): Query<RulesQuery>,
) -> Response {
    let catalog = app.tools.catalog();
    let rules = (catalog.policy.rules().iter())
        .filter(|rule| name.as_ref().is_none_or(|tool| rule.concerns(tool)))
        .map(|rule| (rule.name.as_str(), &rule.settings));
    json(&RuleList {
        rules: rules.collect(),
    })
}
