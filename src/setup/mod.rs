//! Reads the settings, and the tools and rules that they declare, and reports all that is wrong in one run.

mod apis;
mod locate;
mod tool_files;

use std::path::PathBuf;

use serde_json::Value;

use apis::Apis;
use tool_files::{Reader, files_at};

use crate::config::{self, ConfigErrors, Files, Loaded, NotificationFormat, Settings};
use crate::dispatch::{Receiver, WebhookSettings, lacks_program, weak_secret_warning};
use crate::model::{Completion, printable};
use crate::policy::Policy;
use crate::registry::{ListingSizes, Tool};
use crate::schema::{Schemas, steps};
use crate::upstream::Upstream;

const MESSAGE_CHARS: usize = 2000;

/// Where the settings come from, besides the environment.
#[derive(Default)]
pub struct Source {
    pub file: Option<PathBuf>,
    /// A table in the shape of the file.
    pub flags: Value,
}

#[derive(Default)]
pub struct Setup {
    pub settings: Settings,
    pub tools: Vec<Tool>,
    pub policy: Policy,
    pub warnings: Vec<String>,
    /// All that was read.
    pub files: Files,
}

/// With `errors`, `setup` holds only what could be read.
pub struct Findings {
    pub setup: Setup,
    pub errors: Vec<String>,
    /// What stops a server, but not a look at its files from another machine.
    pub missing_secrets: Vec<String>,
    /// The tools that each API's document gives.
    pub listing: Vec<String>,
}

impl Setup {
    /// Warnings that hold only on this machine. None names the program, which may be a whole
    /// command line with a secret.
    pub fn missing_programs(&self) -> Vec<String> {
        let lacking = (self.settings.upstreams.iter()).filter(|(_, own)| lacks_program(own));
        let warning = |name| format!("upstreams.{name}.command: its program is not found");
        lacking
            .map(|(name, _)| printable(&warning(name), MESSAGE_CHARS))
            .collect()
    }
}

impl Findings {
    /// What keeps a server from using `setup`.
    pub fn take_faults(&mut self) -> Option<ConfigErrors> {
        let faults = self.errors.drain(..).chain(self.missing_secrets.drain(..));
        Some(ConfigErrors(faults.collect())).filter(|faults| !faults.0.is_empty())
    }
}

impl Source {
    pub fn load(&self) -> Loaded {
        let text = |value: std::ffi::OsString| value.to_string_lossy().into_owned();
        config::load(
            self.file.as_deref(),
            std::env::vars_os().map(|(name, value)| (text(name), text(value))),
            self.flags.clone(),
        )
    }

    /// Reads and checks all that `loaded` names.
    pub fn examine(&self, loaded: Loaded, schemas: &Schemas) -> Findings {
        let Loaded {
            mut settings,
            mut errors,
            mut missing_secrets,
            mut warnings,
            mut files,
        } = loaded;
        let documents = settings.apis.values().flat_map(|api| &api.document);
        (settings.tool_files.iter().chain(documents)).for_each(|path| files.note(path));
        let is_exposed = settings
            .address()
            .is_some_and(|address| !address.ip().is_loopback());
        if is_exposed && settings.is_open() {
            missing_secrets.push(format!(
                "without keys toolgate serves loopback only, not {}. Set TOOLGATE_ADMIN_TOKEN, TOOLGATE_AGENT_TOKEN and \
                 TOOLGATE_APPROVER_TOKEN, or list [keys] in the config file",
                settings.listen
            ));
        }
        let webhooks = WebhookSettings::new(&settings);
        let allow_list = &webhooks.allow_list;
        for (name, notification) in &settings.notifications {
            let error = Receiver::new(notification, allow_list).err();
            errors.extend(
                error.map(|error| format!("notifications.{name}.{}: {error}", error.field())),
            );
            let weak = notification.secret.as_ref().and_then(weak_secret_warning);
            warnings.extend(weak.map(|text| format!("notifications.{name}.secret: {text}")));
            if let (NotificationFormat::Webhook, None) = (notification.format, &notification.secret)
            {
                warnings.push(format!(
                    "notifications.{name} has no secret, so its messages are not signed"
                ));
            }
        }
        if !settings.notifications.is_empty()
            && settings.public_url.is_none()
            && settings.address() != settings.local_address()
        {
            warnings.push(
                "public_url is not set, so the links in notifications lead to loopback".into(),
            );
        }
        for (name, upstream) in &settings.upstreams {
            let found = Upstream::new(name, upstream).errors(schemas, allow_list);
            errors.extend(
                found
                    .iter()
                    .map(|error| format!("upstreams.{name}: {error}")),
            );
            let found = outlasts_shutdown(upstream.timeout_ms.get(), &settings);
            warnings.extend(found.map(|text| format!("upstreams.{name}.{text}")));
        }
        for folder in settings
            .tool_files
            .iter()
            .filter(|path| files_at(path).is_empty())
        {
            warnings.push(format!(
                "{} holds no tool file; folders inside it are not read",
                folder.display()
            ));
        }
        let mut reader = Reader {
            errors: &mut errors,
            missing_secrets: &mut missing_secrets,
            files: &mut files,
        };
        let mut tools = Vec::new();
        for declared in reader.read(&mut settings, self.file.as_deref()) {
            let (place, tool) = declared.into_tool(&webhooks);
            match tool.verify(schemas, &webhooks) {
                Ok(found) => warnings.extend(
                    found
                        .iter()
                        .map(|warning| format!("{place}: {}: {}", warning.path, warning.message)),
                ),
                Err(error) => {
                    let steps: Vec<_> = steps(&error.pointer).collect();
                    reader.report(&place, &steps, error);
                }
            }
            let executor = tool.definition.executor.as_ref();
            if let Some(executor) = executor.filter(|it| it.completion == Completion::Reply) {
                let found = outlasts_shutdown(executor.timeout_ms.get(), &settings);
                let other_way = match executor.method {
                    None => ", or set executor.completion = \"callback\"",
                    Some(_) => "",
                };
                warnings.extend(found.map(|text| format!("{place}: executor.{text}{other_way}")));
            }
            tools.push(tool);
        }
        let mut apis = Apis::import(&settings, schemas, allow_list, &mut tools);
        errors.append(&mut apis.errors);
        warnings.append(&mut apis.warnings);
        for (name, api) in &settings.apis {
            let found = outlasts_shutdown(api.timeout_ms.get(), &settings);
            warnings.extend(found.map(|text| format!("apis.{name}.{text}")));
        }
        let names = tools.iter().map(|tool| tool.name.as_str());
        warnings.extend(ListingSizes::new(&settings, names).warnings());
        let (policy, rule_errors) = Policy::compile(&settings.rules, &settings.limits);
        errors.extend(rule_errors.iter().map(ToString::to_string));
        for shortfall in policy.shortfalls(&settings) {
            match shortfall.variables_could_meet {
                true => missing_secrets.push(shortfall.message),
                false => errors.push(shortfall.message),
            }
        }
        let sources = tools
            .iter()
            .map(|tool| (tool.name.as_str(), &tool.sources.parameters));
        warnings.extend(policy.warnings(&settings, &policy.schemas(sources, schemas)));
        // Names come from files, and must not break a line or colour a terminal.
        for messages in [
            &mut errors,
            &mut missing_secrets,
            &mut warnings,
            &mut apis.listing,
        ] {
            for message in messages {
                *message = printable(message, MESSAGE_CHARS);
            }
        }
        Findings {
            setup: Setup {
                settings,
                tools,
                policy,
                warnings,
                files,
            },
            errors,
            missing_secrets,
            listing: apis.listing,
        }
    }
}

fn outlasts_shutdown(timeout_ms: u32, settings: &Settings) -> Option<String> {
    let grace_ms = settings.shutdown_grace_ms;
    (timeout_ms > grace_ms).then(|| {
        format!(
            "timeout_ms is {timeout_ms}, but a shutdown waits only {grace_ms} ms, so a call may end as unknown; \
             raise shutdown_grace_ms"
        )
    })
}
