//! The text that a model reads. The locale words its frame; issues keep Ajv's English.

use std::borrow::Cow;

use super::{Call, CallError, ErrorCode, Json, Repeated, State, printable, result_text};
use crate::config::{Locale, Settings};

/// How much of an approver's edit is repeated to the model.
const EDIT_CHARS: usize = 1000;

#[derive(Clone, Copy)]
pub struct Wording {
    locale: Locale,
    max_bytes: usize,
}

impl Wording {
    pub fn new(settings: &Settings) -> Self {
        Self {
            locale: settings.locale,
            max_bytes: settings.limits.content_bytes,
        }
    }

    fn pick<T>(self, english: T, chinese: T) -> T {
        match self.locale {
            Locale::En => english,
            Locale::Zh => chinese,
        }
    }

    pub fn valid(self) -> &'static str {
        self.pick("The arguments are valid.", "参数有效。")
    }

    /// For a client that has no other way to follow a call that has not ended.
    pub fn ask_again(self) -> &'static str {
        self.pick(
            "To wait for its result, call the tool again with the same arguments. It will not run twice.",
            "如需等待结果, 请用相同的参数再次调用此工具; 它不会重复执行。",
        )
    }

    pub fn call(self, call: &Call) -> String {
        let Call {
            id, name, outcome, ..
        } = call;
        // An MCP server words its result for a model itself.
        let blocks = (outcome.mcp_result.as_ref())
            .and_then(|result| serde_json::from_str(result.as_str()).ok())
            .map(|result| Cow::from(result_text(&result)))
            .filter(|text| !text.is_empty());
        // A report without an output is stored as null.
        let is_given = |output: &&Json| call.reporting.is_none() || output.as_str() != "null";
        let output = blocks
            .or_else(|| Some(outcome.output.as_ref().filter(is_given)?.plain()))
            .filter(|text| !text.is_empty());
        let content = match (&outcome.error, output, call.state) {
            (Some(error), ..) => self.error(name, error),
            (None, Some(output), _) => self.cut(&output),
            (None, None, State::Held) => self.pick(
                format!(
                    "Tool {name} has not run yet: call {id} is waiting for a person's approval."
                ),
                format!("工具 {name} 尚未执行: 调用 {id} 正在等待人工审批。"),
            ),
            (None, None, State::Queued | State::Running) => self.pick(
                format!("Tool {name} has no result yet: call {id} is still running."),
                format!("工具 {name} 尚无结果: 调用 {id} 仍在执行。"),
            ),
            (None, None, State::Cleared) => self.pick(
                format!("The call to {name} is cleared to run."),
                format!("对 {name} 的调用已放行, 可以执行。"),
            ),
            (None, None, _) => self.pick(
                format!("Tool {name} ran and returned no output."),
                format!("工具 {name} 已执行, 没有输出。"),
            ),
        };
        let repeated = (outcome.error.as_ref()).and_then(|error| error.repeated);
        match (self.edit(call)).or_else(|| repeated.map(|it| self.repeat(it).to_owned())) {
            Some(note) => self.close_with(&content, &note),
            None => content,
        }
    }

    /// Adds a last line, for which `content` makes room.
    fn close_with(self, content: &str, note: &str) -> String {
        let max_bytes = self.max_bytes.saturating_sub(note.len() + 1);
        let content = Self { max_bytes, ..self }.cut(content);
        self.cut(&format!("{content}\n{note}"))
    }

    /// For a model that has sent a rejected call again.
    fn repeat(self, repeated: Repeated) -> &'static str {
        match repeated.ask_user {
            false => self.pick(
                "This is the same call as the one that was just rejected. Change it before you try again.",
                "此调用与刚被拒绝的调用相同。请修改后再试。",
            ),
            true => self.pick(
                "This is the same call again, and it keeps being rejected. Stop, and ask the user how to go on.",
                "相同的调用已多次被拒绝。请停止重试, 并询问用户如何继续。",
            ),
        }
    }

    /// Tells of an approver's edit, or the model would go on believing in the arguments that it wrote.
    pub fn edit(self, call: &Call) -> Option<String> {
        let arguments = call.arguments.as_ref().filter(|_| call.is_edited())?;
        let note = self.pick("An approver changed the arguments to", "审批人已将参数改为");
        let one_line = arguments.as_str().replace(['\n', '\r', '\t'], "");
        Some(format!("({note}: {})", printable(&one_line, EDIT_CHARS)))
    }

    pub fn error(self, name: &str, error: &CallError) -> String {
        let mut text = String::with_capacity(256);
        let (before, after) = self.pick(
            ("Tool ", " returned an error:\n"),
            ("工具 ", " 返回错误:\n"),
        );
        // A verdict on any JSON has no tool.
        if !name.is_empty() {
            text.extend([before, name, after]);
        }
        text.extend(["[", error.code.name(), "] ", self.headline(error.code)]);
        match &error.message {
            Some(message) => text.extend([": ", message]),
            None if error.issues.is_empty() => text.push_str(self.pick(".", "。")),
            None => text.push(':'),
        }
        for issue in &error.issues {
            text.push_str("\n- ");
            match issue.path.as_str() {
                "" => text.push('/'),
                path => text.push_str(&printable(path, 300)),
            }
            text.extend([": ", &issue.message]);
        }
        if let Some(omitted) = error.omitted_issues {
            let count = omitted.count;
            text.push_str(&if omitted.exact {
                self.pick(
                    format!("\n… and {count} more"),
                    format!("\n… 另有 {count} 个问题"),
                )
            } else {
                self.pick(
                    format!("\n… and at least {count} more"),
                    format!("\n… 另有至少 {count} 个问题"),
                )
            });
        }
        if let Some(hint) = &error.hint {
            text.extend(["\n", hint]);
        }
        if let Some(seconds) = error
            .retry_after_ms
            .map(|milliseconds| milliseconds.div_ceil(1000))
        {
            text.push_str(&self.pick(
                format!("\nTry again in {seconds} s."),
                format!("\n请在 {seconds} 秒后重试。"),
            ));
        }
        if let Some(advice) = self.advice(error) {
            text.extend(["\n", advice]);
        }
        if text.len() > self.max_bytes {
            self.cut(&text)
        } else {
            text
        }
    }

    fn headline(self, code: ErrorCode) -> &'static str {
        let (english, chinese) = match code {
            ErrorCode::UnknownTool => ("There is no such tool", "工具不存在"),
            ErrorCode::ArgumentsParseError => ("The arguments could not be read", "参数解析失败"),
            ErrorCode::ValidationError => ("Invalid arguments", "参数验证失败"),
            ErrorCode::PolicyDenied => ("A rule does not allow this call", "规则不允许此调用"),
            ErrorCode::ApprovalDenied => ("A person denied this call", "审批人拒绝了此调用"),
            ErrorCode::ApprovalTimeout => (
                "Nobody approved this call in time, so it did not run",
                "审批超时, 调用未执行",
            ),
            ErrorCode::Cancelled => (
                "This call was cancelled before it ran",
                "调用已取消, 未执行",
            ),
            ErrorCode::UnfinishedTurn => (
                "The turn that made this call did not finish, so it did not run",
                "发出此调用的回合未正常结束, 调用未执行",
            ),
            ErrorCode::CircuitOpen => (
                "The tool keeps failing, so this call was not sent",
                "工具连续失败, 调用未发送",
            ),
            ErrorCode::RateLimited => (
                "Too many calls, so this one was not sent",
                "调用过于频繁, 未发送",
            ),
            ErrorCode::ExecutionFailure => ("The tool failed", "工具执行失败"),
            ErrorCode::OutputInvalid => (
                "The tool ran, but its output is not valid",
                "工具已执行, 但输出无效",
            ),
            ErrorCode::OutcomeUnknown => {
                ("The call may or may not have run", "无法确定调用是否已执行")
            }
        };
        self.pick(english, chinese)
    }

    fn advice(self, error: &CallError) -> Option<&'static str> {
        let (english, chinese) = match error.code {
            _ if error.retryable => return None,
            ErrorCode::ApprovalDenied => ("Do not repeat it unchanged.", "请勿原样重试。"),
            ErrorCode::PolicyDenied => (
                "Do not repeat it, or try to get around the rule: tell the user.",
                "请勿重试或设法绕过此规则; 请告知用户。",
            ),
            ErrorCode::OutputInvalid => (
                "Do not repeat the call: it would run again.",
                "请勿重复调用, 否则会再次执行。",
            ),
            ErrorCode::OutcomeUnknown => (
                "Do not repeat it blindly: first check whether it took effect, or ask the user.",
                "请勿直接重试: 先确认它是否已生效, 或询问用户。",
            ),
            _ => return None,
        };
        Some(self.pick(english, chinese))
    }

    /// `text`, or as much of it as fits the limit together with a marker.
    pub fn cut(self, text: &str) -> String {
        if text.len() <= self.max_bytes {
            return text.to_owned();
        }
        let (open, close) = self.pick(
            ("\n[truncated: ", " bytes in all]"),
            ("\n[已截断: 共 ", " 字节]"),
        );
        // Text that was cut before, and then framed, keeps its first count.
        let earlier =
            (text.rsplit_once(open)).and_then(|(_, end)| end.strip_suffix(close)?.parse().ok());
        let marker = format!("{open}{}{close}", text.len().max(earlier.unwrap_or(0)));
        let (kept, _) =
            text.split_at(text.floor_char_boundary(self.max_bytes.saturating_sub(marker.len())));
        format!("{kept}{marker}")
    }
}
