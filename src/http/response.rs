//! JSON answers, and the room that they keep.

use axum::body::{Body, Bytes, HttpBody};
use axum::http::HeaderValue;
use axum::http::header::{CONTENT_LENGTH, CONTENT_TYPE};
use axum::response::{IntoResponse, Response};
use http_body_util::BodyExt;
use hyper::body::Frame;
use serde::Serialize;

use super::problem::ProblemCode;
use crate::runtime::{Room, SMALL_BYTES};

pub fn json(body: &impl Serialize) -> Response {
    let mut bytes = Vec::with_capacity(512);
    match serde_json::to_writer(&mut bytes, body) {
        Ok(()) => json_text(bytes),
        Err(error) => ProblemCode::InternalError.because(error).into_response(),
    }
}

pub fn json_text(text: impl Into<Body>) -> Response {
    let mut response = Response::new(text.into());
    response
        .headers_mut()
        .insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
    response
}

/// `bytes`, which keep `room` until the last of them has been sent.
pub fn keeping(bytes: Bytes, room: Room) -> Bytes {
    struct Kept {
        bytes: Bytes,
        _room: Room,
    }

    impl AsRef<[u8]> for Kept {
        fn as_ref(&self) -> &[u8] {
            &self.bytes
        }
    }

    Bytes::from_owner(Kept { bytes, _room: room })
}

/// A large answer counts for as long as its client takes to read it. A small one goes straight into
/// the socket's buffer.
pub fn in_room(mut response: Response, room: &Room) -> Response {
    if room.bytes() <= SMALL_BYTES {
        return response;
    }
    if let Some(length) = response.body().size_hint().exact() {
        response.headers_mut().insert(CONTENT_LENGTH, length.into());
    }
    let room = room.clone();
    let keep = move |frame: Frame<Bytes>| frame.map_data(|bytes| keeping(bytes, room.clone()));
    response.map(|body| Body::new(body.map_frame(keep)))
}
