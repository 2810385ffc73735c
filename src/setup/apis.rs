//! The tools of the config's APIs, beside those of its files.

use std::collections::HashSet;

use crate::config::Settings;
use crate::dispatch::AllowList;
use crate::registry::Tool;
use crate::schema::Schemas;
use crate::upstream::import_api;

#[derive(Default)]
pub struct Apis {
    pub errors: Vec<String>,
    pub warnings: Vec<String>,
    /// What each document gives, for `check`.
    pub listing: Vec<String>,
}

impl Apis {
    /// Adds their tools to `tools`.
    pub fn import(
        settings: &Settings,
        schemas: &Schemas,
        allow_list: &AllowList,
        tools: &mut Vec<Tool>,
    ) -> Self {
        let mut apis = Self::default();
        let mut names: HashSet<_> = tools.iter().map(|tool| tool.name.clone()).collect();
        for (name, api) in &settings.apis {
            let imported = import_api(name, api, schemas, allow_list, &settings.limits);
            let placed = |text: &String| format!("apis.{name}: {text}");
            apis.errors.extend(imported.errors.iter().map(placed));
            apis.warnings.extend(imported.warnings.iter().map(placed));
            let (count, skipped) = (imported.tools.len(), imported.skipped);
            (apis.listing).push(placed(&format!("imported: {count}, skipped: {skipped}")));
            for (tool, route) in imported.tools {
                if !names.insert(tool.name.clone()) {
                    let error = format!(
                        "another tool is named {}; give the API another prefix",
                        tool.name
                    );
                    apis.errors.push(placed(&error));
                }
                let approval = tool.definition.approval.as_ref().filter(|it| it.required);
                let note = approval.map_or("", |_| ", needs approval");
                apis.listing.push(format!("  {}: {route}{note}", tool.name));
                tools.push(tool);
            }
        }
        apis
    }
}
