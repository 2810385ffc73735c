//! The list of handlers, from which both the router and the API's description are made.

use std::sync::Arc;

use axum::Router;
use axum::extract::Request;
use axum::handler::Handler;
use axum::response::Response;
use axum::routing::{MethodFilter, on};
use futures_util::future::BoxFuture;
use utoipa::openapi::HttpMethod;
use utoipa::{OpenApi, Path};

use super::mcp::metadata;
use super::problem::{self, Problem};
use super::{
    App, approvals, audit, batches, calls, changes, grants, impact, inbox, mcp, reload, reports,
    rules, service, sign_in, spec, stats, status, tools, ui, upstreams, validate,
};

/// The two are made apart, so that a start spends no time or memory on a description that few ask for.
macro_rules! described_routes {
    ($($module:ident::$handler:ident,)*) => {
        #[derive(OpenApi)]
        #[openapi(paths($($module::$handler),*), security(("key" = [])), components(schemas(Problem)))]
        pub struct Description;

        fn described_routes() -> Router<App> {
            let router = Router::new();
            // `#[utoipa::path]` puts a handler's path and methods in a type of this name.
            pastey::paste! {
                $(let router = route::<$module::[<__path_ $handler>], _>(router, $module::$handler);)*
            }
            router
        }
    };
}

described_routes! {
    validate::validate_call,
    validate::validate_instance,
    calls::create_call,
    audit::list_calls,
    calls::get_call,
    calls::cancel_call,
    calls::resolve_call,
    reports::start_call,
    reports::report_result,
    batches::create_batch,
    batches::get_batch,
    batches::cancel_batch,
    approvals::list_approvals,
    approvals::get_approval,
    approvals::decide_call,
    approvals::validate_edit,
    inbox::poll_inbox,
    inbox::list_related,
    grants::list_grants,
    grants::end_grant,
    stats::get_stats,
    stats::get_mistakes,
    rules::list_rules,
    impact::rule_impact,
    tools::list_tools,
    tools::import_tools,
    tools::get_tool,
    tools::put_tool,
    tools::delete_tool,
    tools::get_breaker,
    tools::reset_breaker,
    impact::tool_impact,
    changes::list_changes,
    reload::reload,
    mcp::serve_mcp,
    metadata::mcp_metadata,
    upstreams::list_upstreams,
    upstreams::accept_changes,
    service::health,
    service::readiness,
    service::metrics,
    status::get_status,
    spec::openapi_yaml,
    spec::openapi_json,
}

type Answer = BoxFuture<'static, Response>;

/// Any handler. With a type for each, axum's code is made for each, and a start pages in a megabyte of it.
#[derive(Clone)]
struct AnyHandler(Arc<dyn Fn(Request, App) -> Answer + Send + Sync>);

impl Handler<(), App> for AnyHandler {
    type Future = Answer;

    fn call(self, request: Request, app: App) -> Answer {
        self.0(request, app)
    }
}

fn route<P: Path, T>(
    router: Router<App>,
    handler: impl Handler<T, App, Future = Answer>,
) -> Router<App> {
    let handler = AnyHandler(Arc::new(move |request, app| {
        handler.clone().call(request, app)
    }));
    match P::methods()
        .into_iter()
        .map(filter)
        .reduce(MethodFilter::or)
    {
        Some(methods) => router.route(&P::path(), on(methods, handler)),
        None => router,
    }
}

fn filter(method: HttpMethod) -> MethodFilter {
    match method {
        HttpMethod::Get => MethodFilter::GET,
        HttpMethod::Post => MethodFilter::POST,
        HttpMethod::Put => MethodFilter::PUT,
        HttpMethod::Delete => MethodFilter::DELETE,
        HttpMethod::Options => MethodFilter::OPTIONS,
        HttpMethod::Head => MethodFilter::HEAD,
        HttpMethod::Patch => MethodFilter::PATCH,
        HttpMethod::Trace => MethodFilter::TRACE,
    }
}

pub fn router(app: App) -> Router {
    described_routes()
        .merge(ui::routes())
        .merge(sign_in::routes())
        .fallback(problem::no_route)
        .method_not_allowed_fallback(problem::no_method)
        .with_state(app)
}
