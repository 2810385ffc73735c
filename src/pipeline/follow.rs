//! Reading a call and waiting for it. A waiter holds only the call's head, and reads the rest when
//! it answers.

use std::convert::identity;
use std::future::pending;
use std::sync::Arc;

use super::{Pipeline, PipelineError, WaitMode};
use crate::identity::Caller;
use crate::model::{Call, CallHead};
use crate::runtime::{Room, Stage};

/// A call up to this size costs a waiter less than its connection does.
const KEPT_BYTES: usize = 4 * 1024;

/// A stored call, as it was last seen.
pub(super) struct Seen {
    pub head: CallHead,
    whole: Option<Arc<Call>>,
}

impl From<Arc<Call>> for Seen {
    fn from(call: Arc<Call>) -> Self {
        Self {
            head: CallHead::from(&*call),
            whole: Some(call),
        }
    }
}

impl From<Call> for Seen {
    fn from(call: Call) -> Self {
        Arc::new(call).into()
    }
}

impl From<CallHead> for Seen {
    fn from(head: CallHead) -> Self {
        Self { head, whole: None }
    }
}

impl Seen {
    /// Drops this one at once, and its room with it.
    pub fn replaced_by(self, later: impl Into<Self>) -> Self {
        later.into()
    }

    pub fn is_whole(&self) -> bool {
        self.whole.is_some()
    }

    pub fn into_call(self) -> Call {
        (self.whole).map_or_else(|| self.head.stand_in(), Arc::unwrap_or_clone)
    }

    /// Gives back the call's room.
    pub fn lighten(&mut self) {
        self.whole.take_if(|_| self.head.bytes > KEPT_BYTES);
        if let Some(call) = &mut self.whole {
            Arc::make_mut(call).room = Room::default();
        }
    }
}

impl Pipeline {
    /// A call that `caller` may not read looks like one that does not exist.
    pub async fn call(&self, caller: &Caller, id: &str) -> Result<Call, PipelineError> {
        let call = self.deps.store.call(id, caller.account(Stage::Row)).await?;
        call.filter(|call| caller.may_read(call))
            .ok_or(PipelineError::NoSuchCall)
    }

    /// Reads a call and waits for it. If `caller` is its agent, that counts as having been seen.
    pub async fn follow(
        &self,
        caller: &Caller,
        id: &str,
        mode: WaitMode,
    ) -> Result<Followed, PipelineError> {
        let call = self.call(caller, id).await?;
        let is_own = caller.is_agent_of(&call);
        let seen = Seen::from(call);
        let _visit = self.presence.visit(is_own.then_some(&seen.head)).await;
        Ok(self.wait_until(caller, seen, mode, pending()).await)
    }

    /// The wait of one who has just changed the call, and is not its agent.
    pub async fn wait_as(&self, caller: &Caller, call: Call, mode: WaitMode) -> Followed {
        self.wait_until(caller, call.into(), mode, pending()).await
    }

    /// The wait of the call's own agent, which `stop` ends early.
    pub(super) async fn wait(
        &self,
        caller: &Caller,
        seen: Seen,
        mode: WaitMode,
        stop: impl Future<Output = ()>,
    ) -> Call {
        let _visit = self.presence.visit([&seen.head]).await;
        self.wait_until(caller, seen, mode, stop).await.call
    }

    /// After a wait, during which a reload may have removed or narrowed the caller's key.
    pub(super) fn may_still_read(&self, caller: &Caller, call: &Call) -> bool {
        let today = self.deps.registry.catalog().access.today(&caller.principal);
        today.is_some_and(|caller| caller.may_read(call))
    }

    /// It never fails. If the call cannot be read, or has been hidden from `caller` meanwhile, the
    /// answer is the call as it was before.
    async fn wait_until(
        &self,
        caller: &Caller,
        mut seen: Seen,
        mode: WaitMode,
        stop: impl Future<Output = ()>,
    ) -> Followed {
        let mut latest = seen.head.clone();
        if !mode.is_over(&latest) {
            seen.lighten();
            tokio::select! {
                () = self.waiters.wait(&mut latest, mode, identity) => {}
                () = stop => {}
            }
        }
        let mut whole = seen.whole.map(Arc::unwrap_or_clone);
        if (whole.as_ref()).is_none_or(|call| call.row_version != latest.row_version) {
            // Its caller has been promised an answer, so this is not refused for want of room.
            let account = caller.account(Stage::Row).patient();
            let later = self.deps.store.call(&latest.id, account).await;
            whole = (later
                .ok()
                .flatten()
                .filter(|call| self.may_still_read(caller, call)))
            .or(whole);
        }
        Followed {
            is_whole: whole.is_some(),
            call: whole.unwrap_or_else(|| seen.head.stand_in()),
        }
    }
}

pub struct Followed {
    pub call: Call,
    /// False if `call` only stands in for a large one that could not be read.
    pub is_whole: bool,
}
