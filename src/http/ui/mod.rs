//! The inbox at `/ui` and the API's reference at `/docs`, from files built into the binary.
//!
//! - The files hold no data, so they need no key. A key travels as a header and never as a
//!   cookie. `http/cookies.rs` keeps other sites from riding on a session.
//! - Every address is relative, so that a proxy may serve them under any path.

use axum::Router;
use axum::http::header::{CACHE_CONTROL, CONTENT_SECURITY_POLICY, CONTENT_TYPE, REFERRER_POLICY};
use axum::response::Redirect;
use axum::routing::{MethodRouter, get};

use super::App;

/// With Trusted Types required and no policy allowed, no string can become markup or script.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
    connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
    require-trusted-types-for 'script'; trusted-types 'none'";

const HTML: &str = "text/html; charset=utf-8";

macro_rules! assets {
    ($($content_type:literal: [$($name:literal),*]),*) => {
        [$($((concat!("/ui/", $name), file($content_type, include_str!($name)))),*),*]
    };
}

pub fn routes() -> Router<App> {
    let assets = assets! {
        "text/javascript; charset=utf-8": [
            "address.js", "admin-api.js", "admin-words.js", "admin.js", "api.js",
            "arguments.js", "attempts.js", "audit.js", "call.js", "changes.js", "chart.js",
            "clock.js", "confirm.js", "connection.js", "curl.js", "decide.js", "definition.js",
            "discard.js", "docs-api.js", "docs-examples.js", "docs-fields.js", "docs-text.js",
            "docs.js", "dom.js", "drafts.js", "export.js", "failure.js", "filters.js",
            "grants.js", "guard.js", "health.js", "inbox.js", "json.js", "links.js", "list.js",
            "messages.js", "mistakes.js", "names.js", "notice.js", "outcome.js", "overview.js",
            "pages.js", "panel.js", "passages.js", "presence.js", "record.js", "related.js",
            "remarks.js", "remember.js", "review.js", "settle.js", "shortcuts.js", "sign-in.js",
            "standing.js", "text.js", "together.js", "tool.js", "tools.js", "trial.js",
            "unloaded.js", "verdict.js", "versions.js", "viewer.js", "views.js", "words.js",
            "zh-codes.js", "zh-issues.js", "zh-repairs.js"
        ],
        "text/css; charset=utf-8": [
            "admin.css", "base.css", "call.css", "console.css", "docs.css", "inbox.css",
            "policy.css"
        ],
        "image/svg+xml": ["icon.svg"]
    };
    let pages = Router::new()
        .route("/", redirect("ui"))
        .route("/ui", file(HTML, include_str!("inbox.html")))
        .route("/ui/", redirect("../ui"))
        .route("/docs", file(HTML, include_str!("docs.html")))
        .route("/docs/", redirect("../docs"));
    assets
        .into_iter()
        .fold(pages, |router, (path, asset)| router.route(path, asset))
}

fn redirect(to: &'static str) -> MethodRouter<App> {
    get(async move || Redirect::temporary(to))
}

fn file(content_type: &'static str, text: &'static str) -> MethodRouter<App> {
    let headers = [
        (CONTENT_TYPE, content_type),
        (CONTENT_SECURITY_POLICY, POLICY),
        (CACHE_CONTROL, "no-cache"),
        (REFERRER_POLICY, "same-origin"),
    ];
    get((headers, text))
}
