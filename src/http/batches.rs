//! A model's whole turn in, and the messages that answer it out.

use axum::extract::State;
use axum::http::HeaderMap;
use axum::response::Response;
use serde::Deserialize;
use utoipa::IntoParams;

use super::App;
use super::auth::{Agent, Anyone};
use super::batch_answer::{BatchView, answer};
use super::body::JsonBody;
use super::calls::WaitQuery;
use super::extract::{ContextHeader, Query, Segment, request_meta, scope};
use super::problem::{Problem, ProblemCode};
use super::seconds::{Wait, WithdrawAfter};
use crate::model::Json;
use crate::pipeline::{NEW_CALL_BYTES, ToolCall, Turn};
use crate::provider::{self, Format};
use crate::runtime::{Room, Stage};

#[derive(Default, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct BatchQuery {
    /// The provider whose shapes the turn and `messages` have.
    #[param(inline)]
    format: Option<Format>,
    /// Seconds to wait for the end, people included. Without it: for executors, not for people.
    #[param(value_type = Option<f64>, minimum = 0, maximum = 300)]
    wait: Option<Wait>,
    /// Cancels a held call once its agent has neither read it nor waited for it for this many seconds.
    #[param(value_type = Option<f64>, minimum = 0.5, maximum = 86400)]
    withdraw_after: Option<WithdrawAfter>,
    /// A named filter that narrows the key's tools further.
    filter: Option<String>,
}

/// Run a model's turn
///
/// The body is the assistant message as the SDK gave it, or the whole response around it.
#[utoipa::path(post, path = "/v1/batches", tag = "Batches",
    security(("key" = ["agent"]), ("key" = ["admin"])),
    request_body = Object,
    params(BatchQuery, ContextHeader, ("Idempotency-Key" = Option<String>, Header, description = "A repeat under this key joins the same batch.")),
    responses(
        (status = 200, description = "Every call has ended", body = BatchView),
        (status = 202, description = "Some calls are held or running; `Location` is where to ask", body = BatchView)))]
pub async fn create_batch(
    State(app): State<App>,
    Agent(caller): Agent,
    Query(query): Query<BatchQuery>,
    headers: HeaderMap,
    body: JsonBody,
) -> Result<Response, Problem> {
    let scope = scope(&app, caller.clone(), query.filter.as_deref())?;
    let meta = request_meta(scope, &headers, query.withdraw_after, body.room.clone())?;
    let (format, max_calls) = (
        query.format.unwrap_or_default(),
        app.settings.limits.batch_calls,
    );
    // Each call is an object. The turn is not read for their number, since that already takes room.
    let calls = memchr::memchr_iter(b'{', &body.bytes)
        .take(max_calls)
        .count();
    let room = app
        .budget
        .take(caller.account(Stage::Parsed), calls * NEW_CALL_BYTES)
        .await?;
    let turn = app
        .cpu
        .run(body.bytes.len(), false, move || {
            read_turn(format, &body, max_calls, room)
        })
        .await?;
    let batch = (app.pipeline).submit_batch(meta, turn, Wait::or_for_executor(query.wait));
    answer(&app, caller, batch.await?).await
}

fn read_turn(
    format: Format,
    body: &JsonBody,
    max_calls: usize,
    room: Room,
) -> Result<Turn, Problem> {
    let turn = provider::read_turn(format, body.raw()?)?;
    if turn.call_count() > max_calls {
        return Err(ProblemCode::TooLarge.because(format!(
            "the turn has {} calls; the limit is {max_calls}",
            turn.call_count()
        )));
    }
    let (mut calls, mut references) = (Vec::new(), Vec::new());
    for call in turn.calls()? {
        calls.push(ToolCall {
            name: call.name,
            namespace: call.namespace,
            arguments: Json::from_text(call.arguments),
            own_tool: None,
        });
        references.push(call.reference);
    }
    Ok(Turn {
        format: format.name().into(),
        listed_name: Box::new(move |name| provider::listed_name(format, name)),
        calls,
        references,
        unfinished: turn.unfinished(),
        unhandled: turn.unhandled,
        _room: room,
    })
}

/// Read a batch
#[utoipa::path(get, path = "/v1/batches/{id}", tag = "Batches",
    security(("key" = ["agent"]), ("key" = ["approver"]), ("key" = ["admin"])),
    params(("id" = String, Path), WaitQuery),
    responses(
        (status = 200, description = "Every call has ended", body = BatchView),
        (status = 202, description = "Some calls are held or running", body = BatchView)))]
pub async fn get_batch(
    State(app): State<App>,
    Anyone(caller): Anyone,
    Segment(id): Segment,
    Query(query): Query<WaitQuery>,
) -> Result<Response, Problem> {
    let batch = app
        .pipeline
        .follow_batch(&caller, &id, Wait::or_none(query.wait));
    answer(&app, caller.clone(), batch.await?).await
}

/// Cancel a batch's unsent calls
///
/// All that are held or wait for their turn, at once. Those that have been sent or cleared go on.
#[utoipa::path(post, path = "/v1/batches/{id}/cancel", tag = "Batches",
    security(("key" = ["agent"]), ("key" = ["admin"])),
    params(("id" = String, Path)),
    responses(
        (status = 200, description = "Every call has ended", body = BatchView),
        (status = 202, description = "Some calls are still running", body = BatchView)))]
pub async fn cancel_batch(
    State(app): State<App>,
    Agent(caller): Agent,
    Segment(id): Segment,
) -> Result<Response, Problem> {
    app.pipeline
        .cancel_batch(caller.clone(), id.clone())
        .await?;
    let batch = app.pipeline.follow_batch(&caller, &id, Wait::or_none(None));
    answer(&app, caller.clone(), batch.await?).await
}
