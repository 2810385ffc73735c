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
    let own = |call: Node| {
        let sent = |key: &str| text::member(call, key);
        let holds_object = |it: Node| matches!(text::bytes(it), [b'{', ..] | [b'"', b'{', ..]);
        let key = (ENVELOPES.into_iter())
            .find(|key| sent(key).is_some_and(holds_object) && !shape.knows(key))?;
        let has_arguments = text::members(sent(key)?)
            .take(100)
            .any(|(key, _)| shape.knows(&key));
        // A tool may take a `name` of its own.
        let names_tool = |key: &&str| {
            sent(key).is_some_and(|it| text::bytes(it).starts_with(b"\""))
                && (has_arguments || !shape.knows(key))
        };
        TOOL_KEYS.iter().any(names_tool).then_some(key)
    };
    // OpenAI's call has them one level further in.
    own(object)
        .or_else(|| own(text::member(object, "function").filter(|_| !shape.knows("function"))?))
}
