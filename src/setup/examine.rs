//! Reads and checks all that the settings name, section by section.

use std::collections::HashSet;
use std::path::Path;

use super::tool_files::{Reader, files_at};
use super::{Findings, MESSAGE_CHARS, Setup, Source};
use crate::config::{Loaded, NotificationFormat, Settings};
use crate::dispatch::{AllowList, Receiver, WebhookSettings, weak_secret_warning};
use crate::model::{Completion, printable};
use crate::policy::Policy;
use crate::registry::{ListingSizes, Tool};
use crate::schema::{Schemas, steps};
use crate::upstream::{Upstream, import_api};

impl Source {
    pub fn examine(&self, loaded: Loaded, schemas: &Schemas) -> Findings {
        let Loaded {
            settings,
            errors,
            missing_secrets,
            warnings,
            files,
        } = loaded;
        let webhooks = WebhookSettings::new(&settings);
        let mut findings = Findings {
            setup: Setup {
                settings,
                warnings,
                files,
                ..Setup::default()
            },
            errors,
            missing_secrets,
            listing: Vec::new(),
        };
        findings.check_exposure();
        findings.check_notifications(&webhooks.allow_list);
        findings.check_upstreams(schemas, &webhooks.allow_list);
        findings.read_tools(self.file.as_deref(), schemas, &webhooks);
        findings.import_apis(schemas, &webhooks.allow_list);
        findings.check_listing_sizes();
        findings.compile_rules(schemas);
        findings.make_printable();
        findings
    }
}

impl Findings {
    fn check_exposure(&mut self) {
        let settings = &self.setup.settings;
        let is_exposed = (settings.address()).is_some_and(|address| !address.ip().is_loopback());
        if is_exposed && settings.is_open() {
            self.missing_secrets.push(format!(
"without keys toolgate serves loopback only, not {}. Set TOOLGATE_ADMIN_TOKEN, TOOLGATE_AGENT_TOKEN and \
                 TOOLGATE_APPROVER_TOKEN, or list [keys] in the config file",
settings.listen
));
        }
    }

    fn check_notifications(&mut self, allow_list: &AllowList) {
        let Setup {
            settings, warnings, ..
        } = &mut self.setup;
        for (name, notification) in &settings.notifications {
            if let Err(error) = Receiver::new(notification, allow_list) {
                (self.errors).push(format!("notifications.{name}.{}: {error}", error.field()));
            }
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
    }

    fn check_upstreams(&mut self, schemas: &Schemas, allow_list: &AllowList) {
        let Setup {
            settings, warnings, ..
        } = &mut self.setup;
        for (name, upstream) in &settings.upstreams {
            for error in Upstream::new(name, upstream).errors(schemas, allow_list) {
                self.errors.push(format!("upstreams.{name}: {error}"));
            }
            let found = outlasts_shutdown(upstream.timeout_ms.get(), settings);
            warnings.extend(found.map(|text| format!("upstreams.{name}.{text}")));
        }
    }

    /// Those of the config file and of the tool files.
    fn read_tools(
        &mut self,
        config_file: Option<&Path>,
        schemas: &Schemas,
        webhooks: &WebhookSettings,
    ) {
        let Setup {
            settings,
            tools,
            warnings,
            files,
            ..
        } = &mut self.setup;
        for path in &settings.tool_files {
            files.note(path);
            if files_at(path).is_empty() {
                warnings.push(format!(
                    "{} holds no tool file; folders inside it are not read",
                    path.display()
                ));
            }
        }
        let mut reader = Reader {
            errors: &mut self.errors,
            missing_secrets: &mut self.missing_secrets,
            files,
        };
        for declared in reader.read(settings, config_file) {
            let (place, tool) = declared.into_tool(webhooks);
            match tool.verify(schemas, webhooks) {
                Ok(found) => warnings.extend(
                    (found.iter()).map(|it| format!("{place}: {}: {}", it.path, it.message)),
                ),
                Err(error) => reader.report(&place, &Vec::from_iter(steps(&error.pointer)), error),
            }
            let found = executor_outlasts_shutdown(&tool, settings);
            warnings.extend(found.map(|text| format!("{place}: executor.{text}")));
            tools.push(tool);
        }
    }

    fn import_apis(&mut self, schemas: &Schemas, allow_list: &AllowList) {
        let Setup {
            settings,
            tools,
            warnings,
            files,
            ..
        } = &mut self.setup;
        let mut names: HashSet<_> = tools.iter().map(|tool| tool.name.clone()).collect();
        for (name, api) in &settings.apis {
            api.document.iter().for_each(|path| files.note(path));
            let imported = import_api(name, api, schemas, allow_list, &settings.limits);
            let placed = |text: &String| format!("apis.{name}: {text}");
            self.errors.extend(imported.errors.iter().map(placed));
            warnings.extend(imported.warnings.iter().map(placed));
            let found = outlasts_shutdown(api.timeout_ms.get(), settings);
            warnings.extend(found.map(|text| format!("apis.{name}.{text}")));
            let (count, skipped) = (imported.tools.len(), imported.skipped);
            (self.listing).push(placed(&format!("imported: {count}, skipped: {skipped}")));
            for (tool, route) in imported.tools {
                if !names.insert(tool.name.clone()) {
                    let error = format!(
                        "another tool is named {}; give the API another prefix",
                        tool.name
                    );
                    self.errors.push(placed(&error));
                }
                let approval = tool.definition.approval.as_ref().filter(|it| it.required);
                let note = approval.map_or("", |_| ", needs approval");
                self.listing.push(format!("  {}: {route}{note}", tool.name));
                tools.push(tool);
            }
        }
    }

    fn check_listing_sizes(&mut self) {
        let names = self.setup.tools.iter().map(|tool| tool.name.as_str());
        let sizes = ListingSizes::new(&self.setup.settings, names);
        self.setup.warnings.extend(sizes.warnings());
    }

    fn compile_rules(&mut self, schemas: &Schemas) {
        let Setup {
            settings,
            tools,
            warnings,
            ..
        } = &mut self.setup;
        let (policy, errors) = Policy::compile(&settings.rules, &settings.limits);
        self.errors.extend(errors.iter().map(ToString::to_string));
        for shortfall in policy.shortfalls(settings) {
            match shortfall.variables_could_meet {
                true => self.missing_secrets.push(shortfall.message),
                false => self.errors.push(shortfall.message),
            }
        }
        let sources = (tools.iter()).map(|tool| (tool.name.as_str(), &tool.sources.parameters));
        warnings.extend(policy.warnings(settings, &policy.schemas(sources, schemas)));
        self.setup.policy = policy;
    }

    /// Names come from files, and must not break a line or colour a terminal.
    fn make_printable(&mut self) {
        let lists = [
            &mut self.errors,
            &mut self.missing_secrets,
            &mut self.setup.warnings,
            &mut self.listing,
        ];
        for message in lists.into_iter().flatten() {
            *message = printable(message, MESSAGE_CHARS);
        }
    }
}

fn executor_outlasts_shutdown(tool: &Tool, settings: &Settings) -> Option<String> {
    let executor = tool.definition.executor.as_ref();
    let executor = executor.filter(|it| it.completion == Completion::Reply)?;
    let other_way = match executor.method {
        None => ", or set executor.completion = \"callback\"",
        Some(_) => "",
    };
    Some(outlasts_shutdown(executor.timeout_ms.get(), settings)? + other_way)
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
