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
mod routes;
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

pub use review::RulesView;
pub use server::serve;
pub use views::VerdictView;

use crate::app::Services;

type App = Arc<Services>;
