//! The results of a turn's calls, as the messages that its provider expects next.

use serde_json::{Value, json, value::RawValue};

use super::{Format, image::Image, turn::repeats};

/// How one call ended.
pub struct Answer<'a> {
    /// As [`read_turn`](super::read_turn) gave it for this call.
    pub reference: &'a Value,
    pub ok: bool,
    /// Ready for the model.
    pub content: &'a str,
    /// A success's JSON.
    pub output: Option<&'a RawValue>,
    /// An MCP upstream's own `CallToolResult`.
    pub mcp_result: Option<&'a RawValue>,
    /// The note about an approver's edit. `content` includes it, but `mcp_result` does not.
    pub edit: Option<String>,
}

/// The JSON text before and after a turn's results, for a provider that takes them as one message.
pub fn frame(format: Format) -> (&'static str, &'static str) {
    match format {
        Format::Anthropic | Format::Bedrock => (r#"{"role":"user","content":["#, "]}"),
        Format::Gemini => (r#"{"role":"user","parts":["#, "]}"),
        _ => ("", ""),
    }
}

/// How often the result for `reference` is given. Gemini expects one for each repeat of a call; the
/// other providers reject two results with one id.
pub fn copies(format: Format, reference: &Value) -> u64 {
    match format {
        Format::Gemini => 1 + repeats(reference),
        _ => 1,
    }
}

impl Answer<'_> {
    /// `images` counts those in the turn's results so far.
    pub fn result(&self, format: Format, images: &mut usize) -> Value {
        let Self {
            reference,
            ok,
            content,
            ..
        } = *self;
        let (id, name) = (&reference["id"], &reference["name"]);
        without_nulls(match format {
            Format::Native => json!({"id": id, "name": name, "ok": ok, "content": content}),
            Format::Openai if id.is_null() => {
                json!({"role": "function", "name": name, "content": content})
            }
            Format::Openai => json!({"role": "tool", "tool_call_id": id, "content": content}),
            Format::Ollama => {
                json!({"role": "tool", "tool_name": name, "tool_call_id": id, "content": content})
            }
            Format::OpenaiResponses => self.responses(images),
            Format::Anthropic => self.anthropic(images),
            Format::Bedrock => self.bedrock(images),
            Format::Gemini => self.gemini(),
            Format::Mcp if id.is_null() => self.mcp(),
            Format::Mcp => json!({"jsonrpc": "2.0", "id": id, "result": self.mcp()}),
        })
    }

    fn responses(&self, images: &mut usize) -> Value {
        let (kind, namespace) = match self.reference.get("custom") {
            Some(_) => ("custom_tool_call_output", None),
            None => ("function_call_output", self.reference.get("namespace")),
        };
        let parts = self.parts(
            Format::OpenaiResponses,
            images,
            |text| json!({"type": "input_text", "text": text}),
            |Image { media_type, data, .. }| json!({"type": "input_image", "image_url": format!("data:{media_type};base64,{data}")}),
        );
        json!({
            "type": kind,
            "call_id": self.reference["id"],
            "output": parts.unwrap_or_else(|| self.content.into()),
            "namespace": namespace,
            "caller": self.reference["caller"],
        })
    }

    fn anthropic(&self, images: &mut usize) -> Value {
        let parts = self.parts(
            Format::Anthropic,
            images,
            |text| json!({"type": "text", "text": text}),
            |Image { media_type, data, .. }| json!({"type": "image", "source": {"type": "base64", "media_type": media_type, "data": data}}),
        );
        json!({
            "type": "tool_result",
            "tool_use_id": self.reference["id"],
            "content": parts.unwrap_or_else(|| self.content.into()),
            "is_error": !self.ok,
            "toolset_name": self.reference["toolset_name"],
        })
    }

    fn bedrock(&self, images: &mut usize) -> Value {
        let text = |text: &str| json!({"text": text});
        let parts = self.parts(Format::Bedrock, images, text, |image| {
            let format = image.media_type.trim_start_matches("image/");
            json!({"image": {"format": format, "source": {"bytes": image.data}}})
        });
        json!({"toolResult": {
            "toolUseId": self.reference["id"],
            "content": parts.unwrap_or_else(|| json!([text(self.content)])),
            "status": if self.ok { "success" } else { "error" },
        }})
    }

    fn gemini(&self) -> Value {
        // Send JSON only if `content` parses, which it does not once truncated, and has no `$ref`,
        // which Gemini reads as the name of an attachment.
        let structured = self
            .output
            .filter(|output| !output.get().starts_with('"') && !self.content.contains("\"$ref\""))
            .and_then(|_| serde_json::from_str::<Value>(self.content).ok());
        let response = match structured {
            _ if !self.ok => json!({"error": self.content}),
            Some(output) => json!({"output": output}),
            None => json!({"output": self.content}),
        };
        let (id, name) = (&self.reference["id"], &self.reference["name"]);
        json!({"functionResponse": without_nulls(json!({"id": id, "name": name, "response": response}))})
    }

    fn mcp(&self) -> Value {
        let Some(mut result) = self.upstream_result() else {
            return without_nulls(json!({
                "resultType": "complete",
                "content": [{"type": "text", "text": self.content}],
                "structuredContent": self.output.and_then(object),
                "isError": !self.ok,
            }));
        };
        if let (Some(edit), Some(blocks)) = (&self.edit, result["content"].as_array_mut()) {
            blocks.push(json!({"type": "text", "text": edit}));
        }
        result
    }

    /// The upstream's result, unless the gate changed the call's outcome, as it does when the
    /// output fails its schema.
    fn upstream_result(&self) -> Option<Value> {
        self.mcp_result
            .and_then(object)
            .filter(|result| (result["isError"] == true) != self.ok)
    }

    /// `content`, and then each image of a successful upstream result. None if it has no images.
    fn parts(
        &self,
        format: Format,
        images: &mut usize,
        text_part: impl Fn(&str) -> Value,
        image_part: impl Fn(Image) -> Value,
    ) -> Option<Value> {
        // Most results have none, and are spared being parsed into a tree.
        let may_have_images = self.ok && self.mcp_result?.get().contains("mimeType");
        let result = may_have_images.then(|| self.upstream_result())??;
        let found = result["content"].as_array()?.iter();
        let mut parts = Vec::new();
        for image in found.filter_map(Image::of_block) {
            parts.push(match image.substitute(format, *images) {
                Some(text) => text_part(&text),
                None => {
                    *images += 1;
                    image_part(image)
                }
            });
        }
        if parts.is_empty() {
            return None;
        }
        if !self.content.trim().is_empty() {
            parts.insert(0, text_part(self.content));
        }
        Some(parts.into())
    }
}

fn object(json: &RawValue) -> Option<Value> {
    serde_json::from_str(json.get()).ok().map(Value::Object)
}

/// Providers want an optional member left out, not null.
pub(super) fn without_nulls(mut object: Value) -> Value {
    if let Some(members) = object.as_object_mut() {
        members.retain(|_, member| !member.is_null());
    }
    object
}

#[cfg(test)]
mod tests {
    use serde_json::value::to_raw_value;

    use super::*;
    use crate::provider::read_turn;

    fn reply(
        format: Format,
        turn: &Value,
        ok: bool,
        content: &str,
        output: &Value,
        upstream: &Value,
    ) -> Value {
        let raw = |value: &Value| (!value.is_null()).then(|| to_raw_value(value).unwrap());
        let (turn, output, upstream) = (raw(turn).unwrap(), raw(output), raw(upstream));
        let call = read_turn(format, &turn).unwrap().calls().unwrap();
        let reference = &call[0].reference;
        let answer = Answer {
            reference,
            ok,
            content,
            output: output.as_deref(),
            mcp_result: upstream.as_deref(),
            edit: None,
        };
        let ((open, close), result) = (frame(format), answer.result(format, &mut 0));
        serde_json::from_str(&format!("{open}{result}{close}")).unwrap()
    }

    #[test]
    fn rarer_kinds_of_call_are_answered_in_kind() {
        let caller = json!({"type": "program", "caller_id": "p"});
        for (format, turn, expected) in [
            (
                Format::Openai,
                json!({"role": "assistant", "function_call": {"name": "f", "arguments": "{}"}}),
                json!({"role": "function", "name": "f", "content": "no"}),
            ),
            (
                Format::OpenaiResponses,
                json!([{"type": "custom_tool_call", "id": "item", "call_id": "c", "name": "f", "input": "x"}]),
                json!({"type": "custom_tool_call_output", "call_id": "c", "output": "no"}),
            ),
            (
                Format::OpenaiResponses,
                json!([{"type": "function_call", "call_id": "c", "name": "f", "namespace": "n", "caller": caller}]),
                json!({"type": "function_call_output", "call_id": "c", "output": "no", "namespace": "n", "caller": caller}),
            ),
            (
                Format::Mcp,
                json!({"name": "f"}),
                json!({"resultType": "complete", "content": [{"type": "text", "text": "no"}], "isError": true}),
            ),
        ] {
            assert_eq!(
                reply(format, &turn, false, "no", &Value::Null, &Value::Null),
                expected
            );
        }
    }

    #[test]
    fn gemini_gets_json_only_where_it_reads_it_faithfully() {
        let turn = json!({"parts": [{"functionCall": {"name": "f"}}]});
        for (content, output, expected) in [
            (r#"{"a":null}"#, json!({"a": null}), json!({"a": null})),
            ("12", json!("12"), json!("12")),
            ("[1, (cut)", json!([1, 2]), json!("[1, (cut)")),
            (
                r#"{"$ref":"a"}"#,
                json!({"$ref": "a"}),
                json!(r#"{"$ref":"a"}"#),
            ),
        ] {
            let message = reply(Format::Gemini, &turn, true, content, &output, &Value::Null);
            let response = json!({"name": "f", "response": {"output": expected}});
            assert_eq!(message["parts"], json!([{"functionResponse": response}]));
        }
    }

    #[test]
    fn an_upstream_result_passes_through_unless_overruled() {
        let upstream = json!({"content": [
            {"type": "image", "mimeType": "image/png", "data": "AA=="},
            {"type": "image", "mimeType": "image/tiff", "data": "AA=="},
        ]});
        let call = json!({"name": "f"});
        assert_eq!(
            reply(Format::Mcp, &call, true, "", &Value::Null, &upstream),
            upstream
        );
        assert_eq!(
            reply(
                Format::Mcp,
                &call,
                false,
                "invalid",
                &Value::Null,
                &upstream
            )["isError"],
            true
        );

        let turn = json!({"content": [{"type": "tool_use", "id": "1", "name": "f"}]});
        let message = reply(
            Format::Anthropic,
            &turn,
            true,
            "a chart",
            &Value::Null,
            &upstream,
        );
        let image = json!({"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "AA=="}});
        assert_eq!(
            message["content"][0]["content"],
            json!([{"type": "text", "text": "a chart"}, image])
        );
    }
}
