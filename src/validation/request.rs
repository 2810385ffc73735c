//! The part of a verdict that a REST tool's request adds to its schema's.

use crate::dispatch::rest::Rest;
use crate::schema::{Failure, FailureKind, Verdict};

/// Fails arguments that cannot be sent, and says whether they are such. The schema's issues come first.
pub fn check(rest: &Rest, verdict: &mut Verdict<'_>) -> bool {
    if let Some(failure) = &mut verdict.failure
        && (failure.suggested.take_if(|text| rest.check(text).is_err())).is_some()
    {
        failure.hint = None;
    }
    let Some(Err(unsendable)) = verdict.arguments.as_deref().map(|text| rest.check(text)) else {
        return false;
    };
    if verdict.failure.is_some() {
        return unsendable.is_of_value();
    }
    verdict.failure = Some(Failure::new(FailureKind::Invalid, unsendable.issues));
    true
}
