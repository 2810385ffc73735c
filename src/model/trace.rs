//! W3C Trace Context: a caller's place in a trace, as headers and MCP's `_meta` carry it.

use std::fmt;

/// What the standard asks everyone to pass on at least.
const STATE_BYTES: usize = 512;
const STATE_MEMBERS: usize = 32;
/// Longer members are the first to go from a `tracestate` that is too long.
const SHORT_MEMBER_BYTES: usize = 128;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct TraceContext {
    pub traceparent: Option<String>,
    /// Only beside a `traceparent`.
    pub tracestate: Option<String>,
}

impl TraceContext {
    pub const TRACEPARENT: &str = "traceparent";
    pub const TRACESTATE: &str = "tracestate";

    /// What is malformed is dropped, as the standard asks. `tracestate` may come in several lines.
    pub fn read<'a>(
        traceparent: &str,
        tracestate: impl IntoIterator<Item = &'a str>,
    ) -> Option<Self> {
        SpanRef::parse(traceparent)?;
        Some(Self {
            traceparent: Some(traceparent.to_owned()),
            tracestate: read_state(tracestate),
        })
    }

    pub fn parent(&self) -> Option<SpanRef> {
        SpanRef::parse(self.traceparent.as_ref()?)
    }

    /// The same trace, to be continued under `span`.
    pub fn under(&self, span: SpanRef) -> Self {
        Self {
            traceparent: Some(span.to_string()),
            tracestate: self.tracestate.clone(),
        }
    }

    /// What to pass on, by name.
    pub fn fields(&self) -> impl Iterator<Item = (&'static str, &str)> {
        let fields = [
            (Self::TRACEPARENT, &self.traceparent),
            (Self::TRACESTATE, &self.tracestate),
        ];
        (fields.into_iter()).filter_map(|(name, value)| Some((name, value.as_deref()?)))
    }
}

fn read_state<'a>(lines: impl IntoIterator<Item = &'a str>) -> Option<String> {
    let is_member = |member: &&str| {
        let is_pair = |(key, value): (&str, &str)| !key.is_empty() && !value.is_empty();
        member.split_once('=').is_some_and(is_pair)
            && member.bytes().all(|byte| matches!(byte, b' '..=b'~'))
    };
    let mut members: Vec<_> = (lines.into_iter().flat_map(|line| line.split(',')))
        .map(str::trim_ascii)
        .filter(is_member)
        .take(STATE_MEMBERS)
        .collect();
    while members.iter().map(|it| it.len() + 1).sum::<usize>() > STATE_BYTES + 1 {
        let long = members.iter().rposition(|it| it.len() > SHORT_MEMBER_BYTES);
        members.remove(long.unwrap_or(members.len() - 1));
    }
    (!members.is_empty()).then(|| members.join(","))
}

/// What a `traceparent` names: one span of one trace.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct SpanRef {
    pub trace_id: u128,
    pub span_id: u64,
    pub flags: u8,
}

impl SpanRef {
    pub const SAMPLED: u8 = 1;
    /// Says that the trace's id is random.
    pub const RANDOM: u8 = 2;

    pub fn parse(text: &str) -> Option<Self> {
        let is_hex = (text.bytes()).all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f' | b'-'));
        if !is_hex || !text.split('-').map(str::len).eq([2, 32, 16, 2]) || text.starts_with("ff") {
            return None;
        }
        let mut parts = text.split('-').skip(1);
        let span = Self {
            trace_id: u128::from_str_radix(parts.next()?, 16).ok()?,
            span_id: u64::from_str_radix(parts.next()?, 16).ok()?,
            flags: u8::from_str_radix(parts.next()?, 16).ok()?,
        };
        (span.trace_id != 0 && span.span_id != 0).then_some(span)
    }

    /// A new span of the same trace.
    pub fn child(self) -> Self {
        Self {
            span_id: fastrand::u64(1..),
            ..self
        }
    }

    pub fn is_sampled(self) -> bool {
        self.flags & Self::SAMPLED != 0
    }
}

impl fmt::Display for SpanRef {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (trace, span, flags) = (self.trace_id, self.span_id, self.flags);
        write!(f, "00-{trace:032x}-{span:016x}-{flags:02x}")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_state_keeps_its_sound_members_in_order() {
        let read = read_state(["a=1 , ,broken,=x", "b@c=2 3,d=\r\nx,e=é"]);
        assert_eq!(read.as_deref(), Some("a=1,b@c=2 3"));
        assert_eq!(read_state(["", "broken"]), None);
    }

    #[test]
    fn a_long_state_loses_its_long_members_and_then_its_last() {
        let member = |key, bytes| format!("{key}={}", "x".repeat(bytes));
        let short = ["a", "b", "c", "d", "e", "f"].map(|key| member(key, 100));
        let long = member("long", 200);
        assert_eq!(read_state([long.as_str()]), Some(long.clone()));
        assert_eq!(
            read_state([long.as_str(), &short.join(",")]),
            Some(short[..4].join(","))
        );
        let many = read_state(["a=1"; 40]).unwrap();
        assert_eq!(many.split(',').count(), STATE_MEMBERS);
    }
}
