//! Figures about past calls.

use axum::extract::State;
use axum::response::Response;
use serde::Deserialize;
use utoipa::IntoParams;

use super::App;
use super::auth::Admin;
use super::extract::Query;
use super::paging::check_count;
use super::problem::Problem;
use super::response::json;
use super::search::read_name;
use crate::audit::{Mistakes, Recent, Stats};
use crate::model::Timestamp;

const DAY_MS: u64 = 24 * 60 * 60 * 1000;
const DEFAULT_BUCKETS: u32 = 24;
const MAX_BUCKETS: u32 = 200;
const DEFAULT_CALLS: u32 = 20_000;
const MAX_CALLS: u32 = 1_000_000;

#[derive(Default, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct StatsQuery {
    /// The start of the period; a day before `until` unless given.
    #[param(inline)]
    since: Option<Timestamp>,
    /// The end of the period, which is not part of it; now unless given.
    #[param(inline)]
    until: Option<Timestamp>,
    /// How many equal parts to divide it into; 24 unless given.
    #[param(minimum = 1, maximum = 200)]
    buckets: Option<u32>,
}

/// Count calls over time
///
/// Calls by when they were made and their present status, and how long decisions took. Purged calls are not counted.
#[utoipa::path(get, path = "/v1/stats", tag = "Calls",
    security(("key" = ["admin"])),
    params(StatsQuery),
    responses((status = 200, description = "The figures", body = Stats)))]
pub async fn get_stats(
    State(app): State<App>,
    _: Admin,
    Query(query): Query<StatsQuery>,
) -> Result<Response, Problem> {
    let buckets = query.buckets.unwrap_or(DEFAULT_BUCKETS);
    check_count("buckets", buckets, MAX_BUCKETS)?;
    // The present millisecond is part of the period.
    let until = query.until.unwrap_or_else(|| Timestamp::now().plus(1));
    let since = (query.since).unwrap_or(Timestamp(until.minus(DAY_MS).0.max(0)));
    Ok(json(&app.audit.stats(since, until, buckets).await?))
}

#[derive(Default, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct MistakesQuery {
    /// Only this tool's calls.
    name: Option<String>,
    /// Only calls made at this time or later.
    #[param(inline)]
    since: Option<Timestamp>,
    /// How many of the newest calls to look at; 20,000 unless given.
    #[param(minimum = 1, maximum = 1_000_000)]
    limit: Option<u32>,
}

/// See what models get wrong
///
/// For each tool, how many of the newest calls were invalid or repaired, at which argument and keyword, with examples.
#[utoipa::path(get, path = "/v1/stats/mistakes", tag = "Tools",
    security(("key" = ["admin"])),
    params(MistakesQuery),
    responses((status = 200, description = "The mistakes, and which calls were looked at", body = Mistakes)))]
pub async fn get_mistakes(
    State(app): State<App>,
    _: Admin,
    Query(query): Query<MistakesQuery>,
) -> Result<Response, Problem> {
    let recent = Recent {
        since: query.since,
        limit: check_count("limit", query.limit.unwrap_or(DEFAULT_CALLS), MAX_CALLS)?,
    };
    let tool = read_name(query.name);
    let mistakes = app.audit.mistakes(tool, recent).await?;
    Ok(app.cpu.run(0, true, || json(&mistakes)).await)
}
