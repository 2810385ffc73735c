//! An OpenAPI document as a source of tools. They are read at start, like those of a tool file.

mod base_url;
mod body;
mod document;
mod operation;
mod parameters;
mod polymorphism;
mod properties;
mod schemas;
mod selection;
mod skip;
mod variant;

use serde_json::Map;

use base_url::BaseUrl;
use document::Document;
use operation::{Translator, description};
use selection::{Named, Selection};
use skip::Skip;

use super::layers::{DefinitionError, Layers};
use super::names::Naming;
use super::overrides::Overrides;
use crate::config::{Api, Limits};
use crate::dispatch::rest::{Location, Rest};
use crate::dispatch::{AllowList, Target};
use crate::registry::{Origin, Tool};
use crate::schema::{Schemas, quoted};

/// With `errors`, the gate must not start.
#[derive(Default)]
pub struct Imported {
    /// Each with its method and path.
    pub tools: Vec<(Tool, String)>,
    pub skipped: usize,
    pub errors: Vec<String>,
    pub warnings: Vec<String>,
}

/// The tools of the API `name`.
pub fn import_api(
    name: &str,
    api: &Api,
    schemas: &Schemas,
    allow_list: &AllowList,
    limits: &Limits,
) -> Imported {
    let naming = Naming {
        prefix: api.prefix.clone().unwrap_or_else(|| format!("{name}_")),
        filter: &api.filter,
    };
    let layers = Layers {
        defaults: &api.defaults,
        read_only: &api.read_only,
        tools: &api.tools,
    };
    let mut errors: Vec<_> = layers.errors(schemas).map(|it| it.to_string()).collect();
    errors.extend(naming.check(name).err().map(|it| it.to_string()));
    let base = BaseUrl::new(api, allow_list).map_err(|error| errors.push(error.to_string()));
    let document = match &api.document {
        Some(path) => Document::read(path).map_err(|error| format!("document: {error}")),
        None => Err("document is required: the path of an OpenAPI file".to_owned()),
    };
    let document = document.map_err(|error| errors.push(error));
    let (Ok(base), Ok(document), true) = (base, document, errors.is_empty()) else {
        return Imported {
            errors,
            ..Imported::default()
        };
    };

    let (entries, unread) = document.operations();
    let translator = Translator::new(&document, &entries, api, &base.path, limits.schema_bytes);
    let selection = Selection::new(entries, api, &naming);
    let mut importer = Importer {
        table: format!("apis.{name}"),
        translator,
        layers,
        overrides: &selection.overrides,
        base: &base,
        schemas,
        allow_list,
        imported: Imported {
            errors: selection.errors,
            warnings: selection.warnings,
            ..Imported::default()
        },
    };
    for named in selection.operations.iter().filter(|it| it.is_selected) {
        importer.add(named);
    }
    let mut imported = importer.imported;
    let unread = unread
        .iter()
        .map(|(path, why)| format!("the path {path} is skipped: {why}"));
    imported.warnings.extend(unread);
    if imported.tools.is_empty() {
        imported.warnings.push("its document gives no tools".into());
    } else if let Some(path) = document.base_path().filter(|_| base.is_bare) {
        imported.warnings.push(format!(
            "the document's paths start from {path}, and base_url has no path; add that, or `/` if there is none"
        ));
    }
    imported
}

struct Importer<'a> {
    table: String,
    translator: Translator<'a>,
    layers: Layers<'a>,
    overrides: &'a Overrides,
    base: &'a BaseUrl<'a>,
    schemas: &'a Schemas,
    allow_list: &'a AllowList,
    imported: Imported,
}

impl<'a> Importer<'a> {
    fn add(&mut self, named: &Named<'a>) {
        let (name, route) = (&named.name, named.entry.route());
        match self.tool(named) {
            Ok((tool, warnings)) => {
                let warnings = warnings.iter().map(|text| format!("tool {name}: {text}"));
                self.imported.warnings.extend(warnings);
                self.imported.tools.push((tool, route));
            }
            Err(why) => {
                self.imported.skipped += 1;
                (self.imported.warnings).push(format!("{name} ({route}) is skipped: {why}"));
            }
        }
    }

    /// With the warnings that matter. A document's dialect is no fault of its author's.
    fn tool(&mut self, named: &Named<'a>) -> Result<(Tool, Vec<String>), Skip> {
        let translated = self.translator.translate(&named.entry)?;
        let (operation, mut path) = (translated.operation, named.entry.path.to_owned());
        for it in operation
            .parameters
            .iter()
            .filter(|it| it.location == Location::Path)
        {
            path = path.replace(&format!("{{{}}}", it.name), &format!("{{{}}}", it.argument));
        }
        let executor = self.base.executor(operation.method, &path);
        let is_read_only = operation.method.is_read_only();
        let target = Target::Rest(Rest::new(&executor, operation, self.allow_list)?.into());

        let fields = Map::from_iter([
            ("description".to_owned(), description(&named.entry).into()),
            ("idempotent".to_owned(), is_read_only.into()),
        ]);
        let mut definition =
            (self.layers).definition(&named.own, fields, is_read_only, self.overrides)?;
        definition.parameters.get_or_insert(translated.parameters);
        definition.executor = Some(executor);
        let origin = Origin::File(self.table.clone());
        let tool = Tool::with_target(named.name.clone(), origin, definition, Some(target));

        let warnings = tool.sources.grave_warnings(self.schemas);
        let warnings = warnings.map_err(DefinitionError::from)?.into_iter();
        let files = (translated.files.iter())
            .map(|field| format!("the field {} takes a file, and is left out", quoted(field)));
        let warnings = warnings.map(|it| format!("{}: {}", it.path, it.message));
        Ok((tool, warnings.chain(files).collect()))
    }
}
