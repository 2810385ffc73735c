//! A call's arguments for rmcp, which takes them only as a tree.

use rmcp::model::JsonObject;
use serde_json::Value;

use crate::model::Json;
use crate::runtime::{Room, SMALL_BYTES, tree_bytes};

/// What a call's transport needs besides rmcp's message.
#[derive(Default)]
pub struct Outgoing {
    /// To be sent in place of the message's arguments.
    text: Option<Json>,
    /// For the message's tree.
    _room: Room,
}

impl Outgoing {
    pub fn to_child(room: Room) -> Self {
        Self {
            text: None,
            _room: room,
        }
    }

    /// Over HTTP rmcp keeps its message until the reply, and needs it only to repeat some values as
    /// headers. None of those is in an array, so a large tree goes without its arrays.
    pub fn over_http(text: &Json, tree: &mut JsonObject, room: Room) -> Self {
        if room.bytes() == 0 {
            return Self::default();
        }
        drop_arrays(tree);
        let rest = serde_json::to_vec(tree).unwrap_or_default();
        Self {
            text: Some(text.clone()),
            _room: Some(room)
                .filter(|_| tree_bytes(&rest) > SMALL_BYTES)
                .unwrap_or_default(),
        }
    }

    /// The text of `message`.
    pub fn body(&self, message: &impl serde::Serialize) -> serde_json::Result<String> {
        let Some(arguments) = &self.text else {
            return serde_json::to_string(message);
        };
        let (mut message, mark) = (
            serde_json::to_value(message)?,
            Value::from(format!("{:x}", fastrand::u128(..))),
        );
        if let Some(params) = message.get_mut("params").and_then(Value::as_object_mut) {
            params.insert("arguments".into(), mark.clone());
        }
        Ok((message.to_string()).replacen(&mark.to_string(), arguments.as_str(), 1))
    }
}

fn drop_arrays(object: &mut JsonObject) {
    object.retain(|_, value| !value.is_array());
    let inner = object.values_mut().filter_map(Value::as_object_mut);
    inner.for_each(drop_arrays);
}
