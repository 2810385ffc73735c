//! What is added to rmcp's answer: a list of tools that is already text, and the room for it all.

use std::sync::{Arc, OnceLock};

use axum::body::{Body, Bytes, HttpBody};
use axum::http::header::CONTENT_LENGTH;
use axum::response::Response;
use http_body_util::BodyExt;
use hyper::body::Frame;
use memchr::memmem;

use crate::http::response::keeping;
use crate::runtime::Room;

/// The member of an empty list's result. Inside a string, its quotes would be escaped.
const NO_TOOLS: &[u8] = br#""tools":[]"#;

pub struct Attachment {
    /// Takes the place of the empty array that rmcp was given.
    pub tools: Option<Bytes>,
    pub room: Room,
}

/// `attachment` is set by the time that the answer's last frame is made, which holds the whole message.
pub fn attach(mut response: Response, attachment: Arc<OnceLock<Attachment>>) -> Response {
    if let Some(length) = response.body().size_hint().exact() {
        let tools = attachment.get().and_then(|it| it.tools.as_ref());
        let added = tools.map_or(0, |tools| tools.len().saturating_sub("[]".len()));
        (response.headers_mut()).insert(CONTENT_LENGTH, (length + added as u64).into());
    }
    let complete = move |frame: Frame<Bytes>| match attachment.get() {
        Some(Attachment { tools, room }) => frame.map_data(|message| {
            let whole = tools.as_ref().and_then(|tools| with_tools(&message, tools));
            keeping(whole.unwrap_or(message), room.clone())
        }),
        None => frame,
    };
    response.map(|body| Body::new(body.map_frame(complete)))
}

fn with_tools(message: &[u8], tools: &[u8]) -> Option<Bytes> {
    let end = memmem::find(message, NO_TOOLS)? + NO_TOOLS.len();
    Some(
        [&message[..end - "[]".len()], tools, &message[end..]]
            .concat()
            .into(),
    )
}
