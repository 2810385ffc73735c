//! What the inbox polls. Its size depends neither on how many calls are held nor on how large they are.

use axum::extract::State;
use axum::response::Response;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::App;
use super::auth::Approver;
use super::extract::{Query, Segment, flag};
use super::paging::read_cursor;
use super::problem::Problem;
use super::response::json;
use super::search::{read_agent, read_name, read_words};
use crate::audit::List;
use crate::config::Role;
use crate::model::{Choice, ErrorCode, Names, Status, Timestamp, printable};
use crate::store::{Search, Summary};

#[derive(Default, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct InboxQuery {
    /// Lists the decided calls, latest first, rather than the held ones, oldest first.
    #[serde(default, deserialize_with = "flag")]
    #[param(required = false)]
    decided: bool,
    /// Like `decided`, with the calls that expired or were cancelled while they were held.
    #[serde(default, deserialize_with = "flag")]
    #[param(required = false)]
    history: bool,
    /// The tool.
    name: Option<String>,
    /// Who asked: the name of a key, or `ISSUER#SUBJECT`.
    agent: Option<String>,
    /// The `user` of the context.
    user: Option<String>,
    /// A rule that applied, enforced or observed.
    rule: Option<String>,
    /// Words, each of which is in the call's id, tool, agent, context or arguments. The case of ASCII letters is ignored.
    #[param(max_length = 100)]
    q: Option<String>,
    /// The previous page's `next_cursor`.
    cursor: Option<String>,
    /// The id of a call whose changes `watched` reports.
    watch: Option<String>,
}

#[derive(Serialize, ToSchema)]
pub struct InboxRow {
    /// For `GET /v1/approvals/{id}`.
    id: String,
    /// The tool.
    name: String,
    /// Who asked: the name of a key, or `ISSUER#SUBJECT`.
    agent: String,
    /// Where the call stands now.
    status: Status,
    /// Its error's code, if it has ended with one.
    #[serde(skip_serializing_if = "Option::is_none")]
    code: Option<ErrorCode>,
    /// When it ended, if it has.
    #[serde(skip_serializing_if = "Option::is_none")]
    ended_at: Option<Timestamp>,
    /// The first 128 characters of its context's `user`.
    #[serde(skip_serializing_if = "Option::is_none")]
    user: Option<String>,
    /// For a held call of up to 64 KiB: who has approved it so far.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schema(required = false)]
    approved_by: Vec<String>,
    /// For a held call of up to 64 KiB: it comes from a backup, and may have run since.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    #[schema(required = false)]
    restored: bool,
    /// When a held call is rejected.
    expires_at: Option<Timestamp>,
    /// For a held call: when its agent last read it or waited for it.
    #[serde(skip_serializing_if = "Option::is_none")]
    last_seen_at: Option<Timestamp>,
    /// Null unless it was approved or denied.
    decision: Option<Choice>,
    /// Who denied it, or gave the last approval that it needed.
    decided_by: Option<String>,
    /// Null unless it was approved or denied.
    decided_at: Option<Timestamp>,
    /// The first 200 characters of the arguments' JSON text; null for a call over 64 KiB.
    preview: Option<String>,
    /// What to show for each `ISSUER#SUBJECT` in this row.
    #[serde(skip_serializing_if = "Names::is_empty")]
    #[schema(required = false)]
    names: Names,
}

impl From<Summary> for InboxRow {
    fn from(call: Summary) -> Self {
        let user = call.context.as_ref().and_then(|context| context.user());
        let review = call
            .review
            .filter(|_| !call.state.has_ended() && call.decision.is_none());
        let restored = review.as_ref().is_some_and(|it| it.restore.is_some());
        let votes = review.map(|review| review.approvals).unwrap_or_default();
        let deciders =
            (votes.iter().map(|vote| &vote.by)).chain(call.decision.iter().map(|it| &it.by));
        Self {
            names: Names::of(deciders.chain(&call.principal).map(AsRef::as_ref)),
            user: user.map(|user| printable(user, 128)),
            approved_by: votes.iter().map(|vote| vote.by.name.clone()).collect(),
            restored,
            id: call.id,
            name: call.name,
            agent: call.agent,
            status: call.state.status(),
            code: call.code,
            ended_at: call.ended_at,
            expires_at: call.expires_at,
            last_seen_at: call.last_seen_at,
            decision: call.decision.as_ref().map(|made| made.decision),
            decided_at: call.decision.as_ref().map(|made| made.at),
            decided_by: call.decision.map(|made| made.by.name.clone()),
            preview: call.preview,
        }
    }
}

#[derive(Serialize, ToSchema)]
pub struct Inbox<'a> {
    /// At most 50.
    calls: Vec<InboxRow>,
    /// Null on the last page.
    next_cursor: Option<String>,
    /// The search gave up before the page was full. `next_cursor` goes on with it.
    stopped_early: bool,
    /// How many held calls this key can see in all, whatever the search.
    held: i64,
    /// Grows when the watched call, or any tool, changes. Null if there is no such call.
    watched: Option<i64>,
    /// The watched call's `last_seen_at`, which is no change of the call.
    #[serde(skip_serializing_if = "Option::is_none")]
    watched_last_seen_at: Option<Timestamp>,
    /// Who asks: the name of a key, or `ISSUER#SUBJECT`; null on a server without keys.
    key: Option<&'a str>,
    /// Whether that key may use the admins' routes.
    admin: bool,
    /// That key's groups.
    groups: &'a [String],
    /// The server's clock, against which `expires_at` counts.
    now: Timestamp,
    /// What to show for `key`, if that is `ISSUER#SUBJECT`.
    #[serde(skip_serializing_if = "Names::is_empty")]
    #[schema(required = false)]
    names: Names,
}

/// Poll for held or decided calls
///
/// Each call in brief and without a verdict, so that asking every second is cheap.
#[utoipa::path(get, path = "/v1/inbox", tag = "Approvals",
    security(("key" = ["approver"]), ("key" = ["admin"])),
    params(InboxQuery),
    responses((status = 200, description = "One page", body = Inbox)))]
pub async fn poll_inbox(
    State(app): State<App>,
    Approver(caller): Approver,
    Query(query): Query<InboxQuery>,
) -> Result<Response, Problem> {
    let (cursor, watched) = (
        read_cursor(query.cursor.as_deref())?,
        query.watch.unwrap_or_default(),
    );
    let list = match query.history {
        true => List::History,
        false => List::held_or_decided(query.decided),
    };
    let search = Search {
        name: read_name(query.name),
        agent: read_agent(query.agent),
        user: query.user,
        rule: read_name(query.rule),
        words: read_words(query.q)?,
    };
    let inbox = app
        .audit
        .inbox(&caller, list, &search, cursor.as_ref(), &watched)
        .await?;
    Ok(json(&Inbox {
        calls: inbox.page.items.into_iter().map(InboxRow::from).collect(),
        next_cursor: inbox.page.next.map(|cursor| cursor.to_string()),
        stopped_early: inbox.page.stopped_early,
        held: inbox.held,
        watched: (inbox.watched.as_ref())
            .map(|call| call.row_version + app.tools.catalog().revision),
        watched_last_seen_at: inbox.watched.and_then(|call| call.last_seen_at),
        key: (!caller.is_anonymous()).then(|| caller.name()),
        admin: caller.acts_as(Role::Admin),
        groups: &caller.principal.groups,
        now: Timestamp::now(),
        names: Names::of([&*caller.principal]),
    }))
}

#[derive(Serialize, ToSchema)]
pub struct RelatedCalls<'a> {
    /// The latest call of the same agent, tool, user and arguments that is running, or ran in the last hour.
    identical: Option<IdenticalCall<'a>>,
    /// Up to 200 other held calls of the same agent, tool and session, newest first. Without a session, of the same user.
    similar: Vec<InboxRow>,
}

#[derive(Serialize, ToSchema)]
struct IdenticalCall<'a> {
    /// For `GET /v1/calls/{id}`.
    id: &'a str,
    /// Where that call stands now.
    status: Status,
    /// Null while it is running.
    ended_at: Option<Timestamp>,
}

/// Find the calls that resemble one
///
/// For a warning before a repeat is approved. It looks at the agent's latest 200 calls to the tool for that user.
#[utoipa::path(get, path = "/v1/approvals/{id}/related", tag = "Approvals",
    security(("key" = ["approver"]), ("key" = ["admin"])),
    params(("id" = String, Path)),
    responses((status = 200, description = "Those that this key may see", body = RelatedCalls)))]
pub async fn list_related(
    State(app): State<App>,
    Approver(caller): Approver,
    Segment(id): Segment,
) -> Result<Response, Problem> {
    let call = app.pipeline.call(&caller, &id).await?;
    let related = app.audit.related(&caller, &call).await?;
    Ok(json(&RelatedCalls {
        identical: related.identical.as_ref().map(|call| IdenticalCall {
            id: &call.id,
            status: call.state.status(),
            ended_at: call.ended_at,
        }),
        similar: related.similar.into_iter().map(InboxRow::from).collect(),
    }))
}
