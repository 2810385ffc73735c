//! The HTTP API. Handlers only translate: read a request, call one service, render its answer.

mod approvals;
mod audit;
mod auth;
mod batch_answer;
mod batches;
mod body;
mod calls;
mod changes;
mod cookies;
mod extract;
mod grants;
mod impact;
mod inbox;
mod keep_alive;
mod listings;
mod location;
mod mcp;
mod origin;
mod paging;
mod problem;
mod reload;
mod reports;
mod response;
mod review;
mod rules;
mod search;
mod seconds;
mod server;
mod service;
mod sign_in;
mod spec;
mod stats;
mod status;
mod tools;
mod ui;
mod upstreams;
mod validate;
mod views;

use std::sync::Arc;

use axum::Router;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

pub use review::RulesView;
pub use server::serve;
pub use views::VerdictView;

use crate::app::Services;

type App = Arc<Services>;

/// Every route that `openapi.yaml` describes.
fn api() -> OpenApiRouter<App> {
    OpenApiRouter::with_openapi(spec::frame())
        .routes(routes!(validate::validate_call))
        .routes(routes!(validate::validate_instance))
        .routes(routes!(calls::create_call, audit::list_calls))
        .routes(routes!(calls::get_call))
        .routes(routes!(calls::cancel_call))
        .routes(routes!(calls::resolve_call))
        .routes(routes!(reports::start_call))
        .routes(routes!(reports::report_result))
        .routes(routes!(batches::create_batch))
        .routes(routes!(batches::get_batch))
        .routes(routes!(batches::cancel_batch))
        .routes(routes!(approvals::list_approvals))
        .routes(routes!(approvals::get_approval, approvals::decide_call))
        .routes(routes!(approvals::validate_edit))
        .routes(routes!(inbox::poll_inbox))
        .routes(routes!(inbox::list_related))
        .routes(routes!(grants::list_grants))
        .routes(routes!(grants::end_grant))
        .routes(routes!(stats::get_stats))
        .routes(routes!(stats::get_mistakes))
        .routes(routes!(rules::list_rules))
        .routes(routes!(impact::rule_impact))
        .routes(routes!(tools::list_tools, tools::import_tools))
        .routes(routes!(
            tools::get_tool,
            tools::put_tool,
            tools::delete_tool
        ))
        .routes(routes!(tools::get_breaker, tools::reset_breaker))
        .routes(routes!(impact::tool_impact))
        .routes(routes!(changes::list_changes))
        .routes(routes!(reload::reload))
        .routes(routes!(mcp::serve_mcp))
        .routes(routes!(mcp::metadata::mcp_metadata))
        .routes(routes!(upstreams::list_upstreams))
        .routes(routes!(upstreams::accept_changes))
        .routes(routes!(service::health))
        .routes(routes!(service::readiness))
        .routes(routes!(service::metrics))
        .routes(routes!(status::get_status))
        .routes(routes!(spec::openapi_yaml))
        .routes(routes!(spec::openapi_json))
}

fn router(app: App) -> Router {
    Router::from(api())
        .merge(ui::routes())
        .merge(sign_in::routes())
        .fallback(problem::no_route)
        .method_not_allowed_fallback(problem::no_method)
        .with_state(app)
}
