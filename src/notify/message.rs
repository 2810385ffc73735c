//! What a receiver is told. Without `include_arguments`, it holds no text that a model, an executor,
//! an approver or a calling program wrote, but for the name of an agent's own tool, and people's
//! names as their issuer gives them.

use serde::Serialize;
use serde_json::{Value, json};

use crate::config::{Notification, NotificationFormat};
use crate::model::{
    Call, Choice, Context, ErrorCode, Json, Names, NeedView, State, Status, Timestamp, Wording,
    printable,
};

/// Larger arguments are left out, so that the outbox stays small.
const ARGUMENTS_BYTES: usize = 64 * 1024;
/// Slack refuses a section of more than 3,000 characters, and may count some as two.
const SLACK_CHARS: usize = 1400;

#[derive(Serialize)]
struct Event<'a> {
    r#type: &'static str,
    timestamp: Timestamp,
    data: Facts<'a>,
}

#[derive(Serialize)]
struct Facts<'a> {
    id: &'a str,
    /// None if there is no such tool: that name is the model's own text.
    name: Option<&'a str>,
    agent: &'a str,
    status: Status,
    code: Option<ErrorCode>,
    url: String,
    expires_at: Option<Timestamp>,
    decision: Option<Choice>,
    decided_by: Option<&'a str>,
    #[serde(skip_serializing_if = "Names::is_empty")]
    names: Names,
    /// The messages of the rules that hold or have denied it.
    #[serde(skip_serializing_if = "Option::is_none")]
    message: Option<String>,
    /// For a call that a rule holds.
    #[serde(skip_serializing_if = "Option::is_none")]
    needs: Option<Vec<NeedView<'a>>>,
    /// What an approval must carry, once that is more than 0.
    #[serde(skip_serializing_if = "Option::is_none")]
    revision: Option<u32>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    restored: bool,
    #[serde(flatten)]
    details: Option<Details<'a>>,
}

#[derive(Serialize)]
struct Details<'a> {
    arguments: Option<&'a Json>,
    content: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    context: Option<&'a Context>,
}

pub fn body(call: &Call, settings: &Notification, inbox_url: &str, wording: Wording) -> String {
    let (is_held, decision) = (call.state == State::Held, call.decision.as_ref());
    let review = &call.review;
    let is_held_by_rule = is_held && review.needs.iter().any(|need| need.rule.is_some());
    let data = Facts {
        id: &call.id,
        name: call.tool(),
        agent: &call.agent.name,
        status: call.state.status(),
        code: call.outcome.error.as_ref().map(|error| error.code),
        url: format!("{inbox_url}#{}", call.id),
        expires_at: call.expires_at.filter(|_| is_held),
        decision: decision.map(|made| made.decision),
        decided_by: decision.map(|made| made.by.name.as_str()),
        names: Names::in_call(call),
        message: rule_messages(call),
        needs: is_held_by_rule.then(|| review.need_views()),
        revision: (is_held && review.revision > 0).then_some(review.revision),
        restored: call.is_restored(),
        details: settings.include_arguments.then(|| Details {
            arguments: (call.arguments.as_ref())
                .filter(|json| json.as_str().len() <= ARGUMENTS_BYTES),
            content: (!is_held).then(|| wording.call(call)),
            context: call.context.as_ref(),
        }),
    };
    let body = match settings.format {
        NotificationFormat::Slack => serde_json::to_string(&slack(&data, call.state)),
        NotificationFormat::Webhook => serde_json::to_string(&Event {
            r#type: match (is_held, call.was_started_by_agent()) {
                (true, _) => "call.held",
                (false, false) => "call.ended",
                (false, true) => "call.reported",
            },
            timestamp: call.ended_at.unwrap_or_else(Timestamp::now),
            data,
        }),
    };
    body.unwrap_or_default()
}

fn rule_messages(call: &Call) -> Option<String> {
    if let Some(error) = &call.outcome.error {
        return (error.message.clone()).filter(|_| error.code == ErrorCode::PolicyDenied);
    }
    let messages: Vec<_> = call
        .review
        .unmet()
        .filter_map(|need| need.message.as_deref())
        .collect();
    (!messages.is_empty()).then(|| messages.join(" "))
}

/// Only names go into markup. All else is `plain_text`, and escaped as well.
fn slack(facts: &Facts, state: State) -> Value {
    let news = match (state, facts.code) {
        (State::Held, _) => "is waiting for approval".to_owned(),
        (_, Some(code)) => format!("ended as {} ({})", state.name(), code.name()),
        (_, None) => format!("ended as {}", state.name()),
    };
    let as_code = |name: &str| format!("`{}`", escaped(name).replace('`', "'"));
    let shown = |name| as_code(facts.names.shown(name));
    let decided = match (facts.decision, facts.decided_by.map(shown)) {
        (Some(Choice::Approve), Some(by)) => format!(", approved by {by}"),
        (Some(Choice::Deny), Some(by)) => format!(", denied by {by}"),
        _ => String::new(),
    };
    let caution = match (state, facts.restored) {
        (State::Held, true) => " It was restored from a backup, and may have run already.",
        _ => "",
    };
    let tool = facts.name.map_or("an unknown tool".into(), as_code);
    let text = format!(
        "A call to {tool} from {} {news}{decided}.{caution} <{}|Open in toolgate>",
        shown(facts.agent),
        escaped(&facts.url)
    );
    let section = |text: Value| json!({ "type": "section", "text": text });
    let details = facts.details.as_ref();
    let context = details.and_then(|it| it.context).map(Context::to_json);
    let texts = [
        ("Rule", facts.message.as_deref()),
        ("Context", context.as_deref()),
        (
            "Arguments",
            details.and_then(|it| it.arguments).map(Json::as_str),
        ),
        ("Result", details.and_then(|it| it.content.as_deref())),
    ];
    let plain = texts.into_iter().filter_map(|(label, text)| {
        let line = escaped(text?).replace(['\n', '\r', '\t'], " ");
        let text = format!("{label}: {}", printable(&line, SLACK_CHARS));
        Some(json!({ "type": "plain_text", "text": text, "emoji": false }))
    });
    let lead = json!({ "type": "mrkdwn", "text": text, "verbatim": true });
    let blocks: Vec<_> = [lead].into_iter().chain(plain).map(section).collect();
    json!({ "text": text, "blocks": blocks, "unfurl_links": false })
}

fn escaped(text: &str) -> String {
    text.replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;")
}
