//! The audit trail of calls.

use axum::extract::State;
use axum::response::Response;
use serde::Deserialize;
use utoipa::{IntoParams, ToSchema};

use super::App;
use super::auth::Admin;
use super::extract::Query;
use super::paging::{PageText, read_cursor, read_limit};
use super::problem::Problem;
use super::search::{read_agent, read_name, read_words};
use super::views::CallView;
use crate::model::{ErrorCode, Status, Timestamp};
use crate::store::AuditFilter;

#[derive(Default, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct AuditQuery {
    /// The tool.
    name: Option<String>,
    /// Who asked: the name of a key, or `ISSUER#SUBJECT`.
    agent: Option<String>,
    /// Only calls that have this status now.
    #[param(inline)]
    status: Option<Status>,
    /// The `user` of the context.
    user: Option<String>,
    /// The `session` of the context.
    session: Option<String>,
    /// Only calls that ended with this `error.code`.
    #[param(inline)]
    code: Option<ErrorCode>,
    /// A rule that applied, enforced or observed.
    rule: Option<String>,
    /// Words, each of which is in the call's id, tool, agent, context or arguments. The case of ASCII letters is ignored.
    #[param(max_length = 100)]
    q: Option<String>,
    /// Calls made at this time or later.
    #[param(inline)]
    since: Option<Timestamp>,
    /// Calls made before this time.
    #[param(inline)]
    until: Option<Timestamp>,
    /// The previous page's `next_cursor`.
    cursor: Option<String>,
    /// 100 unless given. A page of large calls ends earlier.
    #[param(minimum = 1, maximum = 1000)]
    limit: Option<u32>,
}

#[derive(ToSchema)]
#[expect(dead_code, reason = "it documents what `PageText` writes")]
pub struct CallPage<'a> {
    /// Newest first.
    calls: Vec<CallView<'a>>,
    /// Null on the last page.
    next_cursor: Option<String>,
    /// The search for `q` gave up before the page was full. `next_cursor` goes on with it.
    #[schema(required = false)]
    stopped_early: bool,
}

/// Read the audit trail
///
/// Newest first: who asked and for whom, the arguments as sent and as run, the rules that applied, who decided and why, attempts and times.
#[utoipa::path(get, path = "/v1/calls", tag = "Calls",
    security(("key" = ["admin"])),
    params(AuditQuery),
    responses((status = 200, description = "One page", body = CallPage)))]
pub async fn list_calls(
    State(app): State<App>,
    Admin(caller): Admin,
    Query(query): Query<AuditQuery>,
) -> Result<Response, Problem> {
    let AuditQuery {
        name,
        agent,
        status,
        user,
        session,
        code,
        rule,
        q,
        since,
        until,
        cursor,
        limit,
    } = query;
    let filter = AuditFilter {
        name: read_name(name),
        agent: read_agent(agent),
        status,
        user,
        session,
        code,
        rule: read_name(rule),
        since,
        until,
    };
    let (limit, cursor) = (read_limit(limit)?, read_cursor(cursor.as_deref())?);
    let page = app
        .audit
        .calls(&caller, filter, read_words(q)?, cursor.as_ref(), limit)
        .await?;
    let render = || {
        let mut text = PageText::default();
        for call in &page.items {
            if !text.add(call, &CallView::with_history(call, app.wording))? {
                break;
            }
        }
        Ok(text.finish(&page))
    };
    app.cpu.run(page.room.bytes(), false, render).await
}
