//! Works out the next state of a call that is free to move, from its tool as it is now.

use std::sync::Arc;

use super::Pipeline;
use crate::model::{Call, CallError, ErrorCode, Json, State};
use crate::registry::{Catalog, Tool};
use crate::store::Write;

pub(super) struct Judged {
    /// The call as held, ended, or queued to be sent.
    pub write: Write,
    /// Its tool, if it is to be sent.
    pub tool: Option<Arc<Tool>>,
}

impl Pipeline {
    pub(super) async fn judge(&self, catalog: &Catalog, call: Call) -> Judged {
        let was_sent = call.attempts > 0;
        let (mut call, tool) = self.next_state(catalog, call).await;
        // After a crash, "rejected" would claim that the call never ran.
        if was_sent
            && !(call.state == State::Queued && tool.is_some_and(|tool| tool.definition.idempotent))
        {
            call = call.ended(interrupted());
        }
        let approval = tool.and_then(|tool| tool.definition.approval.as_ref());
        Judged {
            tool: tool.filter(|_| call.state == State::Queued).cloned(),
            write: Write {
                due_in_ms: approval
                    .filter(|_| call.state == State::Held)
                    .map(|approval| approval.timeout_ms()),
                judged_at: Some(catalog.revision),
                call,
            },
        }
    }

    async fn next_state<'c>(
        &self,
        catalog: &'c Catalog,
        mut call: Call,
    ) -> (Call, Option<&'c Arc<Tool>>) {
        let scope = self.scope_of(&call);
        let Some(tool) = scope
            .as_ref()
            .and_then(|scope| catalog.find(&call.name, scope))
        else {
            let error = self.unknown_tool(catalog, &call.name, scope.as_ref()).await;
            return (call.ended(error), None);
        };
        // Repairs are made on the first reading only: after it, the arguments may have been shown.
        let checked = match &call.arguments {
            None => self.check(tool, &call.sent, tool.definition.repair).await,
            Some(arguments) => self.check(tool, arguments, false).await,
        };
        if call.arguments.is_none() {
            (call.arguments, call.repairs) = (checked.arguments, checked.repairs);
        }
        (call.name, call.tool_version) = (checked.name, Some(tool.version));

        let approval = tool
            .definition
            .approval
            .as_ref()
            .filter(|approval| approval.required && !call.is_approved());
        if let (Some(approval), Some(arguments)) = (approval, &call.arguments)
            && !(approval.precheck && checked.error.is_some())
            && !self.is_exempt(tool, arguments).await
        {
            return (call.held(approval.timeout_ms()), Some(tool));
        }
        let call = match (checked.error, &tool.target) {
            (Some(error), _) => call.ended(error),
            (None, None) => call.cleared(),
            (None, Some(_)) => call.queued(),
        };
        (call, Some(tool))
    }

    async fn is_exempt(&self, tool: &Tool, arguments: &Json) -> bool {
        let (Some(unless), text) = (&tool.sources.unless, arguments.as_str()) else {
            return false;
        };
        let (Ok(unless), Ok(parameters)) = (
            self.compiled(unless).await,
            self.compiled(&tool.sources.parameters).await,
        ) else {
            return false;
        };
        let is_costly = unless.is_costly() || parameters.is_costly();
        let exempts = || unless.exempts(text, &parameters);
        self.lanes.run(text.len(), is_costly, exempts).await
    }
}

pub(super) fn interrupted() -> CallError {
    CallError::because(
        ErrorCode::OutcomeUnknown,
        "the gate was interrupted before it could record an answer",
    )
}
