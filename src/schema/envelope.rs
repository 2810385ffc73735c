//! The keys that stand around a call's arguments, and that a model may send as arguments.

use super::{
    shape::Shape,
    text::{self, Node},
};

/// Keys that wrap arguments even when there are none.
pub const ENVELOPES: [&str; 7] = [
    "arguments",
    "args",
    "input",
    "parameters",
    "params",
    "properties",
    "kwargs",
];

/// Keys that name the tool.
const TOOL_KEYS: [&str; 5] = ["name", "tool", "tool_name", "function", "recipient_name"];

/// The key that holds the arguments, if `object` is a whole call.
pub fn of_whole_call(object: Node, shape: &Shape) -> Option<&'static str> {
    // OpenAI's call has them one level further in.
    let inner = text::member(object, "function").filter(|_| !shape.knows("function"));
    (arguments_key(object).filter(|key| !shape.knows(key))).or_else(|| arguments_key(inner?))
}

fn arguments_key(call: Node) -> Option<&'static str> {
    let sent = |key: &str| text::member(call, key).map(text::bytes);
    let holds_object = |text: &[u8]| text.starts_with(b"{") || text.starts_with(b"\"{");
    let names_tool = |key: &&str| sent(key).is_some_and(|text| text.starts_with(b"\""));
    (ENVELOPES.into_iter())
        .find(|key| sent(key).is_some_and(holds_object))
        .filter(|_| TOOL_KEYS.iter().any(names_tool))
}
