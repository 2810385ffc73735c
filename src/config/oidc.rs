//! Single sign-on: the issuers whose tokens count, and what their subjects may do.

use std::collections::{BTreeMap, HashSet};
use std::num::{NonZeroU32, NonZeroU64};
use std::path::{Path, PathBuf};

use serde::Deserialize;
use url::{Host, Url};

use super::check::Errors;
use super::{NAME_RULE, RateLimit, Role, Secret, Settings, is_name, read_text};

const MAX_ISSUER_BYTES: usize = 255;
const URL_RULE: &str = "expected an https URL; http is only for loopback";

/// Whether it holds, the field that it is about, and the message if it does not.
type Check = (bool, &'static str, &'static str);

/// The provider at which people sign in. It has the fields of an [`Issuer`] too, which serde cannot
/// flatten into a table that refuses unknown ones.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Oidc {
    issuer: String,
    audience: Option<String>,
    #[serde(default = "default_groups_claim")]
    groups_claim: String,
    jwks_url: Option<String>,
    jwks_file: Option<PathBuf>,
    ca_file: Option<PathBuf>,
    token_file: Option<PathBuf>,
    /// Without it, nobody signs in to the inbox.
    pub client_id: Option<String>,
    pub client_secret: Option<Secret>,
    /// Asked for at sign-in, besides `openid`.
    #[serde(default = "default_scopes")]
    pub scopes: Vec<String>,
    /// What MCP clients are told to ask for.
    #[serde(default)]
    pub mcp_scopes: Vec<String>,
    #[serde(default = "default_session_ms")]
    pub session_ms: NonZeroU64,
    /// How often each issuer's keys are read again.
    #[serde(default = "default_refresh_ms")]
    pub refresh_ms: NonZeroU32,
    /// Further issuers, of bearer tokens only.
    #[serde(default)]
    issuers: BTreeMap<String, Issuer>,
    #[serde(default)]
    pub map: Vec<MapEntry>,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Issuer {
    pub issuer: String,
    /// What a bearer token's `aud` must hold. Without it, none is accepted.
    pub audience: Option<String>,
    #[serde(default = "default_groups_claim")]
    pub groups_claim: String,
    /// Where its keys are, in place of what discovery says.
    pub jwks_url: Option<String>,
    pub jwks_file: Option<PathBuf>,
    /// Replaces the system's CA certificates.
    pub ca_file: Option<PathBuf>,
    /// A bearer token for reading its keys. Read each time, since Kubernetes replaces it.
    pub token_file: Option<PathBuf>,
}

/// Gives the subjects that meet all its conditions what a key would have.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct MapEntry {
    /// A name in `issuers`. Without it, the provider.
    pub from: Option<String>,
    /// Values of the groups claim, of which one is enough.
    pub member_of: Option<Vec<String>>,
    /// `*` and `?` are wildcards.
    pub subjects: Option<Vec<String>>,
    pub role: Role,
    /// Gives an approver's or admin's role to bearer tokens too. Otherwise a person's agent, which
    /// holds their token, could approve.
    #[serde(default)]
    pub bearer: bool,
    #[serde(default)]
    pub groups: Vec<String>,
    pub filter: Option<String>,
    pub rate_limit: Option<RateLimit>,
    pub max_pending: Option<NonZeroU32>,
    #[serde(default)]
    pub own_tools: bool,
}

fn default_groups_claim() -> String {
    "groups".into()
}

fn default_scopes() -> Vec<String> {
    vec!["profile".into(), "email".into()]
}

fn default_session_ms() -> NonZeroU64 {
    const { NonZeroU64::new(8 * 60 * 60 * 1000).unwrap() }
}

fn default_refresh_ms() -> NonZeroU32 {
    const { NonZeroU32::new(5 * 60 * 1000).unwrap() }
}

/// Whether nobody on the way can read or change what goes to `url`.
pub fn is_secure_url(url: &Url) -> bool {
    let is_loopback = url.host().is_some_and(|host| match host {
        Host::Domain(name) => name == "localhost",
        Host::Ipv4(address) => address.is_loopback(),
        Host::Ipv6(address) => address.is_loopback(),
    });
    url.scheme() == "https" || (url.scheme() == "http" && is_loopback)
}

impl MapEntry {
    pub fn applies_to_tokens(&self) -> bool {
        self.role == Role::Agent || self.bearer
    }
}

impl Issuer {
    /// Providers differ on the final slash, and people on whether they copy it.
    pub fn id(&self) -> &str {
        self.issuer.trim_end_matches('/')
    }

    fn checks(&self) -> [Check; 6] {
        let is_secure = |text: &str| Url::parse(text).is_ok_and(|url| is_secure_url(&url));
        // It becomes part of its subjects' names, which hold nothing that JSON or markup escapes.
        let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-._~:/%[]".contains(&byte);
        [
            (is_secure(&self.issuer), "issuer", URL_RULE),
            (
                self.issuer.len() <= MAX_ISSUER_BYTES && self.issuer.bytes().all(is_plain),
                "issuer",
                "expected at most 255 ASCII characters, with no space, user, query or fragment",
            ),
            (
                !self.issuer.contains("/.well-known/"),
                "issuer",
                "leave out /.well-known/ and what follows it",
            ),
            (
                self.audience.as_deref() != Some(""),
                "audience",
                "must not be empty",
            ),
            (
                self.jwks_url.as_deref().is_none_or(is_secure),
                "jwks_url",
                URL_RULE,
            ),
            (
                self.jwks_url.is_none() || self.jwks_file.is_none(),
                "jwks_file",
                "cannot go with jwks_url",
            ),
        ]
    }
}

impl Oidc {
    pub fn provider(&self) -> Issuer {
        Issuer {
            issuer: self.issuer.clone(),
            audience: self.audience.clone(),
            groups_claim: self.groups_claim.clone(),
            jwks_url: self.jwks_url.clone(),
            jwks_file: self.jwks_file.clone(),
            ca_file: self.ca_file.clone(),
            token_file: self.token_file.clone(),
        }
    }

    /// A reload changes only the map, and not to one that was written for other issuers.
    pub(super) fn reloaded(&self, new: Option<Self>) -> Self {
        let new = new.filter(|new| new.all_issuers().eq(self.all_issuers()));
        Self {
            map: new.map_or_else(|| self.map.clone(), |new| new.map),
            ..self.clone()
        }
    }

    pub fn further_issuers(&self) -> impl Iterator<Item = &Issuer> {
        self.issuers.values()
    }

    pub fn issuer_of(&self, entry: &MapEntry) -> Option<Issuer> {
        match &entry.from {
            None => Some(self.provider()),
            Some(name) => self.issuers.get(name).cloned(),
        }
    }

    /// Each with the name of its table.
    fn all_issuers(&self) -> impl Iterator<Item = (String, Issuer)> {
        let further = (self.issuers.iter())
            .map(|(name, issuer)| (format!("oidc.issuers.{name}"), issuer.clone()));
        std::iter::once(("oidc".to_owned(), self.provider())).chain(further)
    }

    pub(super) fn resolve_paths(&mut self, folder: &Path) {
        let own = [&mut self.jwks_file, &mut self.ca_file, &mut self.token_file];
        let further = (self.issuers.values_mut())
            .flat_map(|it| [&mut it.jwks_file, &mut it.ca_file, &mut it.token_file]);
        for path in own.into_iter().chain(further).flatten() {
            *path = folder.join(&*path);
        }
    }

    /// One line for each file that this machine lacks.
    pub(super) fn missing_files(&self) -> Vec<String> {
        let mut missing = Vec::new();
        for (place, issuer) in self.all_issuers() {
            for (field, path) in [
                ("jwks_file", issuer.jwks_file),
                ("ca_file", issuer.ca_file),
                ("token_file", issuer.token_file),
            ] {
                let error = path.and_then(|path| read_text(&path).err());
                missing.extend(error.map(|error| format!("{place}.{field}: {error}")));
            }
        }
        missing
    }

    pub(super) fn check(&self, settings: &Settings, errors: &mut Errors) {
        let has_client = self.client_id.is_some();
        errors.require(
            has_client || self.audience.is_some(),
            "oidc",
            "set client_id for signing in, audience for bearer tokens, or both",
        );
        errors.require(
            self.client_id.as_deref() != Some("") && (has_client || self.client_secret.is_none()),
            "oidc.client_id",
            "is missing",
        );
        errors.require(
            !has_client || self.audience != self.client_id,
            "oidc.audience",
            "must differ from client_id, or an ID token would pass for a bearer token",
        );
        let is_local = settings.address().is_none_or(|it| it.ip().is_loopback());
        errors.require(
            !has_client || is_local || settings.public_url.is_some(),
            "public_url",
            "must be set, since the provider sends people back to it",
        );
        let mut seen = HashSet::new();
        for (place, issuer) in self.all_issuers() {
            for (holds, field, message) in issuer.checks() {
                errors.require(holds, &format!("{place}.{field}"), message);
            }
            let is_new = seen.insert(issuer.id().to_owned());
            errors.require(is_new, &format!("{place}.issuer"), "is given twice");
        }
        for (name, issuer) in &self.issuers {
            let place = format!("oidc.issuers.{name}");
            errors.require(is_name(name), &place, NAME_RULE);
            errors.require(issuer.audience.is_some(), &place, "needs an audience");
        }
        for (at, entry) in self.map.iter().enumerate() {
            for (holds, field, message) in self.entry_checks(entry, settings) {
                errors.require(holds, &format!("oidc.map.{at}{field}"), message);
            }
        }
    }

    fn entry_checks(&self, entry: &MapEntry, settings: &Settings) -> [Check; 6] {
        let issuer = self.issuer_of(entry);
        let conditions: Vec<_> = entry.member_of.iter().chain(&entry.subjects).collect();
        let can_sign_in = entry.from.is_none() && self.client_id.is_some();
        [
            (issuer.is_some(), ".from", "is not a name in oidc.issuers"),
            (
                !conditions.is_empty() && conditions.iter().all(|list| !list.is_empty()),
                "",
                r#"say whom it is for, in member_of or subjects; subjects = ["*"] is everyone"#,
            ),
            (
                !entry.applies_to_tokens() || issuer.is_none_or(|it| it.audience.is_some()),
                "",
                "is for bearer tokens, so its issuer needs an audience",
            ),
            (
                entry.applies_to_tokens() || can_sign_in,
                ".role",
                "nobody signs in through its issuer; bearer = true gives this role to its tokens",
            ),
            (
                entry.groups.iter().all(|group| is_name(group)),
                ".groups",
                NAME_RULE,
            ),
            (
                (entry.filter.as_ref()).is_none_or(|name| settings.filters.contains_key(name)),
                ".filter",
                "there is no valid filter of that name",
            ),
        ]
    }
}

impl Settings {
    /// Whether it asks nobody who they are.
    pub fn is_open(&self) -> bool {
        self.keys.is_empty() && self.oidc.is_none()
    }

    pub fn oidc_map(&self) -> &[MapEntry] {
        self.oidc.as_ref().map_or(&[], |oidc| &oidc.map)
    }
}
