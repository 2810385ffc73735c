//! Remembered approvals.

use axum::extract::State;
use axum::http::StatusCode;
use axum::response::Response;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::App;
use super::auth::Approver;
use super::extract::{Query, Segment};
use super::paging::{read_id_cursor, read_limit};
use super::problem::{Problem, ProblemCode};
use super::response::json;
use crate::model::{Grant, IdKind, Names, Timestamp};
use crate::store::Page;

#[derive(Default, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct GrantsQuery {
    /// The previous page's `next_cursor`.
    #[param(pattern = "^(grant_[0-9a-f]{32})?$")]
    cursor: Option<String>,
    /// 100 unless given.
    #[param(minimum = 1, maximum = 1000)]
    limit: Option<u32>,
}

/// Meets one rule's need in later calls of the same agent, tool, user and session.
#[derive(Serialize, ToSchema)]
#[schema(as = Grant)]
pub struct GrantView<'a> {
    /// For `DELETE /v1/grants/{id}`.
    id: &'a str,
    /// The rule whose need it meets.
    rule: &'a str,
    /// Whose calls it covers: the name of a key, or `ISSUER#SUBJECT`.
    agent: &'a str,
    /// The tool that it covers, whatever the arguments.
    tool: &'a str,
    /// The `user` that a call's context must have; null for none.
    user: Option<&'a str>,
    /// The `session` that a call's context must have.
    session: &'a str,
    /// Whose approval it remembers.
    by: &'a str,
    /// The call that they approved.
    call_id: &'a str,
    /// When the approved call was released.
    created_at: Timestamp,
    /// The rule's `remember_ms` after `created_at`.
    expires_at: Timestamp,
    /// How many calls have been released with it.
    uses: i64,
    /// What to show for `agent` and `by`, unless they are keys.
    #[serde(skip_serializing_if = "Names::is_empty")]
    #[schema(required = false)]
    names: Names,
}

impl<'a> From<&'a (Grant, i64)> for GrantView<'a> {
    fn from((grant, uses): &'a (Grant, i64)) -> Self {
        let mut names = Names::of([&*grant.by]);
        names.add(&grant.agent, grant.agent_name.as_deref());
        Self {
            id: &grant.id,
            rule: &grant.rule,
            agent: &grant.agent,
            tool: &grant.tool,
            user: grant.user.as_deref(),
            session: &grant.session,
            by: &grant.by.name,
            call_id: &grant.call_id,
            created_at: grant.created_at,
            expires_at: grant.expires_at,
            uses: *uses,
            names,
        }
    }
}

#[derive(Serialize, ToSchema)]
pub struct GrantPage<'a> {
    /// Newest first.
    grants: Vec<GrantView<'a>>,
    /// Null on the last page.
    next_cursor: Option<String>,
}

/// List the grants
///
/// Those that have not expired, newest first. An approver sees a grant if it could see the call that made it.
#[utoipa::path(get, path = "/v1/grants", tag = "Approvals",
    security(("key" = ["approver"]), ("key" = ["admin"])),
    params(GrantsQuery),
    responses((status = 200, description = "One page", body = GrantPage)))]
pub async fn list_grants(
    State(app): State<App>,
    Approver(caller): Approver,
    Query(query): Query<GrantsQuery>,
) -> Result<Response, Problem> {
    let limit = read_limit(query.limit)?;
    let cursor = read_id_cursor(IdKind::Grant, query.cursor.as_deref())?;
    let Page { items, next, .. } = app.grants.list(&caller, cursor, limit).await?;
    Ok(json(&GrantPage {
        grants: items.iter().map(GrantView::from).collect(),
        next_cursor: next,
    }))
}

/// End a grant
///
/// No call is released with it afterwards, not even one that is queued.
#[utoipa::path(delete, path = "/v1/grants/{id}", tag = "Approvals",
    security(("key" = ["approver"]), ("key" = ["admin"])),
    params(("id" = String, Path)),
    responses((status = 204, description = "Ended")))]
pub async fn end_grant(
    State(app): State<App>,
    Approver(caller): Approver,
    Segment(id): Segment,
) -> Result<StatusCode, Problem> {
    match app.grants.end(&caller, &id).await? {
        true => Ok(StatusCode::NO_CONTENT),
        false => Err(ProblemCode::NotFound.because("there is no such grant")),
    }
}
