//! Which tool a call is for: a registered one, or the one that its agent sent with it.

use std::sync::Arc;

use super::Assessor;
use crate::identity::Scope;
use crate::model::{Call, CallError, ErrorCode, OwnTool};
use crate::pipeline::PipelineError;
use crate::registry::{Catalog, Offer, Tool};

enum Lookup<'a> {
    Registered(&'a Arc<Tool>),
    Own(&'a OwnTool),
    /// The call brought a tool, whose name is that of one with an executor.
    Clash(&'a Tool),
    Unknown,
}

fn look_up<'a>(call: &'a Call, catalog: &'a Catalog, scope: &Scope) -> Lookup<'a> {
    let registered = catalog.resolve(&call.name);
    if registered.is_some_and(|tool| !tool.is_visible_to(scope)) {
        return Lookup::Unknown;
    }
    match (registered, call.own_tool.as_deref()) {
        (_, Some(_)) if !scope.caller.has_own_tools => Lookup::Unknown,
        (Some(tool), Some(_)) if tool.target.is_some() => Lookup::Clash(tool),
        (Some(tool), _) => Lookup::Registered(tool),
        // A tool that cannot be read may be one that asks for approval.
        (None, Some(own))
            if scope.includes(&call.name, false) && !catalog.is_unreadable(&call.name) =>
        {
            Lookup::Own(own)
        }
        (None, _) => Lookup::Unknown,
    }
}

impl Assessor {
    /// The call's tool, if its agent sees that today, and all that the agent sees.
    pub async fn find_tool(
        &self,
        call: &Call,
        catalog: &Catalog,
    ) -> Result<(Arc<Tool>, Scope), Box<CallError>> {
        let Some(scope) = catalog.access.scope_of(call) else {
            return Err(CallError::new(ErrorCode::UnknownTool).into());
        };
        let tool = match look_up(call, catalog, &scope) {
            Lookup::Registered(tool) => Arc::clone(tool),
            // A new call was refused for a clash, so the executor was registered while the call was held.
            Lookup::Clash(tool) => tool.without_executor().into(),
            Lookup::Own(own) => Box::pin(self.validator.own_tool(&call.name, own))
                .await
                .into(),
            Lookup::Unknown => {
                // An agent that brings tools has others than the gate's. And approvers read a call
                // that once had its tool, although their filters may hide the rest.
                let offer = match call.own_tool.is_some() || call.tool().is_some() {
                    true => Offer::NearNames,
                    false => Offer::AS_REGISTERED,
                };
                let error = self
                    .validator
                    .unknown_tool(catalog, &call.name, &scope, offer);
                return Err(error.await.into());
            }
        };
        Ok((tool, scope))
    }

    /// Fails if a new call brings a tool that cannot be used: the program must mend that, not the model.
    pub async fn admit_own_tool(
        &self,
        call: &Call,
        catalog: &Catalog,
    ) -> Result<(), PipelineError> {
        let scope = catalog.access.scope_of(call);
        match scope.map(|scope| look_up(call, catalog, &scope)) {
            Some(Lookup::Clash(_)) => Err(PipelineError::HasExecutor),
            Some(Lookup::Own(own)) => (self.validator.verify_own_tool(&call.name, own).await)
                .map_err(PipelineError::InvalidOwnTool),
            _ => Ok(()),
        }
    }
}
