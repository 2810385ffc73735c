//! The calls that an approver should know of before deciding one.

use super::Audit;
use crate::identity::Caller;
use crate::model::{Call, Context, Json, State, Status, Timestamp};
use crate::runtime::{Account, Stage};
use crate::schema::{self, Arguments};
use crate::store::{AuditFilter, CallQuery, Search, StoreError, Summary};

/// How many of the agent's latest calls to the tool are looked at.
const RECENT_CALLS: u32 = 200;
const JUST_RAN_MS: u64 = 60 * 60 * 1000;

pub struct Related {
    /// The latest call with the same agent, tool, user and arguments that has just run, or may have.
    pub identical: Option<Call>,
    /// The other held calls of the same agent, tool and session, newest first.
    pub similar: Vec<Summary>,
}

impl Audit {
    /// Only calls that `caller` may see.
    pub async fn related(&self, caller: &Caller, call: &Call) -> Result<Related, StoreError> {
        // Not the account that holds `call`, which would wait for itself.
        let account = Account::new("(related)", Stage::Row);
        let same_tool = || AuditFilter {
            agent: Some(call.agent.name.clone()),
            name: Some(call.name.clone()),
            ..AuditFilter::default()
        };
        let of_user = AuditFilter {
            user: call.user().map(String::from),
            ..same_tool()
        };
        let query = CallQuery::Audit(&of_user, None);
        let recent = self
            .store
            .list_calls(
                &query,
                &Search::default(),
                None,
                RECENT_CALLS,
                |_| 0,
                account,
            )
            .await?
            .items;
        let bytes = recent.first().map_or(0, |call| call.room.bytes());
        let find = || {
            identical(
                call,
                recent.into_iter().filter(|other| caller.may_read(other)),
            )
        };
        let identical = self.cpu.run(bytes, false, find).await;

        let own @ (session, user) = conversation(call.context.as_ref());
        let held = AuditFilter {
            status: Some(Status::PendingApproval),
            session: session.map(String::from),
            user: user.map(String::from),
            ..same_tool()
        };
        let query = CallQuery::Audit(&held, caller.viewer());
        let mut similar = self
            .store
            .list_summaries(&query, &Search::default(), None, RECENT_CALLS as usize)
            .await?
            .items;
        similar.retain(|other| other.id != call.id && conversation(other.context.as_ref()) == own);
        Ok(Related { identical, similar })
    }
}

/// Without a session, the user stands for one, so that nobody denies strangers' calls as similar.
fn conversation(context: Option<&Context>) -> (Option<&str>, Option<&str>) {
    match context.and_then(Context::session) {
        Some(session) => (Some(session), None),
        None => (None, context.and_then(Context::user)),
    }
}

fn identical(call: &Call, mut recent: impl Iterator<Item = Call>) -> Option<Call> {
    let canonical = |json: &Json| schema::canonical(Arguments::from_json(json.as_str()));
    let (own, since) = (
        canonical(call.arguments.as_ref()?),
        Timestamp::now().minus(JUST_RAN_MS),
    );
    recent.find(|other| {
        !matches!(other.state, State::Held | State::Rejected)
            && other.id != call.id
            && other.user() == call.user()
            && other.ended_at.is_none_or(|at| at >= since)
            && other
                .arguments
                .as_ref()
                .is_some_and(|json| canonical(json) == own)
    })
}
