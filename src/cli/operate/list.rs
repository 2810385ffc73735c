//! `toolgate held` and `toolgate audit`: listings of calls, read and printed a page at a time.

use clap::builder::NonEmptyStringValueParser as NotEmpty;
use jiff::{Span, SpanRelativeTo};
use serde::Deserialize;
use serde_json::value::RawValue;

use super::call::Call;
use super::session::{Session, SessionFlags};
use super::table::{NAME_COLUMNS, Table};
use super::text::{between, json_line, moment};
use super::{Stop, print, tell};
use crate::model::Timestamp;

const PAGE_CALLS: usize = 200;
const ID: (&str, usize) = ("ID", 40);
const TOOL: (&str, usize) = ("TOOL", 32);
const AGENT: (&str, usize) = ("AGENT", NAME_COLUMNS);
const ARGUMENTS: (&str, usize) = ("ARGUMENTS", 48);

/// List the calls that wait for a decision, oldest first
#[derive(clap::Args)]
#[command(after_help = "Examples:
  toolgate held
  toolgate held --json --limit 10

It needs an approver's key, and shows what that key may see.

Exit codes: 0, also if there are none; 2 if it could not run.")]
pub struct Held {
    /// Stop after this many [default: all]
    #[arg(long, value_name = "COUNT", value_parser = clap::value_parser!(u32).range(1..))]
    limit: Option<u32>,
    #[command(flatten)]
    session: SessionFlags,
}

/// Search the audit trail, newest first
#[derive(clap::Args)]
#[command(after_help = "Examples:
  toolgate audit --status unknown
  toolgate audit --tool refund --user u_17 --since 2h
  toolgate audit --since 2026-01-31 --until 2026-02-01 --all --json > day.jsonl

It needs an admin's key. Filters combine.

Exit codes: 0, also if nothing is found; 2 if it could not run.")]
pub struct Audit {
    /// The tool's name
    #[arg(long, value_name = "NAME", value_parser = NotEmpty::new())]
    tool: Option<String>,
    /// The name of the key that asked
    #[arg(long, value_name = "NAME", value_parser = NotEmpty::new())]
    agent: Option<String>,
    /// pending_approval, running, succeeded, cleared, rejected, failed or unknown
    #[arg(long, value_parser = NotEmpty::new())]
    status: Option<String>,
    /// The error's code, such as APPROVAL_DENIED
    #[arg(long, value_parser = NotEmpty::new())]
    code: Option<String>,
    /// The `user` of the call's context
    #[arg(long, value_parser = NotEmpty::new())]
    user: Option<String>,
    /// The `session` of the call's context
    #[arg(long = "session", value_name = "SESSION", value_parser = NotEmpty::new())]
    context_session: Option<String>,
    /// A rule that applied, enforced or observed
    #[arg(long, value_name = "NAME", value_parser = NotEmpty::new())]
    rule: Option<String>,
    /// Calls made then or later: 2026-01-31T09:00:00Z, a day in UTC, or a time ago such as 90m or 7d
    #[arg(long, value_name = "TIME", value_parser = parse_time)]
    since: Option<String>,
    /// Calls made before then
    #[arg(long, value_name = "TIME", value_parser = parse_time)]
    until: Option<String>,
    /// Stop after this many
    #[arg(long, value_name = "COUNT", default_value_t = 100, value_parser = clap::value_parser!(u32).range(1..))]
    limit: u32,
    /// List all that are found
    #[arg(long, conflicts_with = "limit")]
    all: bool,
    #[command(flatten)]
    session: SessionFlags,
}

fn parse_time(text: &str) -> Result<String, &'static str> {
    let text = text.trim();
    let ago = || {
        let span: Span = text.parse().ok()?;
        let length = span.to_duration(SpanRelativeTo::days_are_24_hours()).ok()?;
        jiff::Timestamp::now().checked_sub(length.abs()).ok()
    };
    let day = || format!("{text}T00:00:00Z").parse().ok();
    let time: Option<jiff::Timestamp> = text.parse().ok().or_else(day).or_else(ago);
    time.map(|time| time.to_string())
        .ok_or("expected a time such as 2026-01-31T09:00:00Z, 2026-01-31, 90m or 7d")
}

impl Held {
    pub(super) fn run(self) -> Result<(), Stop> {
        let row = |call: &Call| {
            let now = Timestamp::now();
            let notes = [
                call.restored.then_some("restored"),
                call.flaw().map(|_| "invalid"),
            ];
            vec![
                call.id.clone(),
                call.name.clone(),
                call.shown(&call.agent).to_owned(),
                (call.created_at).map_or(String::new(), |at| between(at, now)),
                (call.expires_at).map_or(String::new(), |at| between(now, at)),
                call.progress(),
                notes.into_iter().flatten().collect::<Vec<_>>().join(","),
                json_line(call.arguments()),
            ]
        };
        let [age, left, approved, note] =
            ["AGE", "LEFT", "APPROVED", "NOTE"].map(|heading| (heading, 24));
        let listing = Listing {
            path: "/v1/approvals",
            filters: Vec::new(),
            limit: self.limit,
            table: Table::new(&[ID, TOOL, AGENT, age, left, approved, note, ARGUMENTS]),
            row,
        };
        listing.print(&Session::open(&self.session)?)
    }
}

impl Audit {
    pub(super) fn run(self) -> Result<(), Stop> {
        let filters = [
            ("name", self.tool),
            ("agent", self.agent),
            ("status", self.status.map(|it| it.to_ascii_lowercase())),
            ("code", self.code.map(|it| it.to_ascii_uppercase())),
            ("user", self.user),
            ("session", self.context_session),
            ("rule", self.rule),
            ("since", self.since),
            ("until", self.until),
        ];
        let row = |call: &Call| {
            let mut status = call.status.clone();
            status.extend(call.restored.then_some(",restored"));
            vec![
                call.id.clone(),
                call.created_at.map(moment).unwrap_or_default(),
                call.name.clone(),
                call.shown(&call.agent).to_owned(),
                status,
                (call.error.as_ref()).map_or(String::new(), |it| it.code.clone()),
                (call.decision.as_ref()).map_or(String::new(), |it| call.shown(&it.by).to_owned()),
                json_line(call.arguments()),
            ]
        };
        let [time, status, code, by] =
            ["TIME", "STATUS", "CODE", "DECIDED BY"].map(|heading| (heading, NAME_COLUMNS));
        let given = |(name, value): (_, Option<_>)| Some((name, value?));
        let listing = Listing {
            path: "/v1/calls",
            filters: filters.into_iter().filter_map(given).collect(),
            limit: (!self.all).then_some(self.limit),
            table: Table::new(&[ID, time, TOOL, AGENT, status, code, by, ARGUMENTS]),
            row,
        };
        listing.print(&Session::open(&self.session)?)
    }
}

struct Listing {
    path: &'static str,
    filters: Vec<(&'static str, String)>,
    limit: Option<u32>,
    table: Table,
    row: fn(&Call) -> Vec<String>,
}

#[derive(Deserialize)]
#[serde(expecting = "a page of calls")]
struct Page {
    calls: Vec<Box<RawValue>>,
    next_cursor: Option<String>,
}

impl Listing {
    fn print(mut self, session: &Session) -> Result<(), Stop> {
        let limit = self.limit.map_or(usize::MAX, |limit| limit as usize);
        let (mut count, mut cursor) = (0, None);
        loop {
            let mut query = form_urlencoded::Serializer::new(String::new());
            query.extend_pairs(&self.filters);
            query.extend_pairs(cursor.map(|cursor: String| ("cursor", cursor)));
            query.append_pair("limit", &PAGE_CALLS.min(limit - count).to_string());
            let path = format!("{}?{}", self.path, query.finish());
            let page: Page = session.get(&path)?.value;
            count += page.calls.len();
            if !print(&self.lines(&page.calls, session.wants_json)?)? {
                return Ok(());
            }
            cursor = page.next_cursor;
            if cursor.is_none() || count >= limit {
                break;
            }
        }
        if cursor.is_some() {
            tell(&format!(
                "There are more than these {count}; raise --limit."
            ));
        } else if count == 0 && !session.wants_json {
            tell("There are no such calls.");
        }
        Ok(())
    }

    fn lines(&mut self, calls: &[Box<RawValue>], as_json: bool) -> Result<String, Stop> {
        if as_json || calls.is_empty() {
            return Ok(calls.iter().map(|it| json_line(it.get()) + "\n").collect());
        }
        for call in calls {
            (self.table).add(&(self.row)(&serde_json::from_str(call.get())?));
        }
        Ok(self.table.take())
    }
}
