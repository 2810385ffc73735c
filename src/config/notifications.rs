//! Where notifications about calls are sent.

use serde::Deserialize;

use super::Secret;

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Notification {
    /// A secret, because anyone who has a chat webhook's URL can post to it.
    pub url: Secret,
    #[serde(default)]
    pub format: NotificationFormat,
    /// `whsec_` and the signing key in base64.
    pub secret: Option<Secret>,
    #[serde(default = "Trigger::defaults")]
    pub on: Vec<Trigger>,
    /// The name of a filter. Only calls to the tools that it passes are notified.
    pub filter: Option<String>,
    /// A call that only some groups may see is notified only if one of them is here.
    #[serde(default)]
    pub groups: Vec<String>,
    /// Adds the arguments and the context, and the texts that may repeat them.
    #[serde(default)]
    pub include_arguments: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum NotificationFormat {
    #[default]
    Webhook,
    Slack,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Trigger {
    Held,
    /// A call ended, in any state. One that its agent runs does so twice: when it is cleared, and
    /// with its result.
    Ended,
    EndedAfterHold,
    Failed,
    /// A call ended as `unknown`, or a person resolved such a call.
    Unknown,
    /// A call that its agent had started got its result.
    Reported,
}

impl Trigger {
    fn defaults() -> Vec<Self> {
        vec![Self::Held, Self::EndedAfterHold, Self::Unknown]
    }
}
