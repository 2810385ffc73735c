//! An operation's parameters: which there are, where each goes, and in which style.

use hyper::header::HeaderName;
use serde_json::{Value, json};

use super::body::is_json;
use super::document::{Document, Entry, Version, entries, list};
use super::schemas::argument;
use super::skip::Skip;
use crate::config::Api;
use crate::dispatch::rest::{Layout, Location, Style, Template, cookie_names};
use crate::dispatch::{is_open_header, is_same_header};

/// What Swagger 2 has beside the keywords of a parameter's schema.
const NOT_OF_SCHEMA: [&str; 5] = [
    "name",
    "in",
    "required",
    "collectionFormat",
    "allowEmptyValue",
];

/// A parameter as the document has it.
pub struct Declared<'d> {
    pub name: &'d str,
    /// `in`, in lower case.
    pub place: String,
    pub fields: &'d Value,
}

/// A parameter that the model gives.
pub struct Argument {
    pub name: String,
    pub location: Location,
    pub style: Style,
    pub schema: Value,
    pub is_required: bool,
}

/// An operation's own parameter replaces its path's of the same name and place.
pub fn declared<'d>(document: &'d Document, entry: &Entry<'d>) -> Result<Vec<Declared<'d>>, Skip> {
    let mut all = Vec::<Declared>::new();
    for fields in list(&entry.item["parameters"]).chain(list(&entry.operation["parameters"])) {
        let fields = document.resolve(fields)?;
        let named = fields["name"].as_str().zip(fields["in"].as_str());
        let (name, place) = named.ok_or(Skip::MalformedParameter)?;
        let place = place.to_ascii_lowercase();
        let is_same = |other: &Declared| match place.as_str() {
            "body" => true,
            "header" => is_same_header(other.name, name),
            _ => other.name == name,
        };
        all.retain(|other| other.place != place || !is_same(other));
        all.push(Declared {
            name,
            place,
            fields,
        });
    }
    Ok(all)
}

/// The names that stand for credentials, or for something else that only the config sets.
pub struct Credentials {
    headers: Vec<String>,
    query: Vec<String>,
    cookies: Vec<String>,
}

impl Credentials {
    pub fn new(document: &Document, api: &Api) -> Self {
        let keys = |location| document.api_keys(location).map(String::from);
        let cookies = (api
            .headers
            .iter()
            .filter(|(name, _)| is_same_header(name, "cookie")))
        .flat_map(|(_, value)| cookie_names(value.expose()).map(String::from));
        Self {
            headers: keys("header").chain(api.headers.keys().cloned()).collect(),
            query: keys("query").chain(api.query.keys().cloned()).collect(),
            cookies: keys("cookie").chain(cookies).collect(),
        }
    }

    /// Those of the query and the cookies.
    pub fn keys(&self) -> Vec<String> {
        [&self.query[..], &self.cookies].concat()
    }

    pub fn has(&self, name: &str, place: &str) -> bool {
        let among = |names: &[String]| names.iter().any(|it| it.eq_ignore_ascii_case(name));
        match place {
            "header" => {
                !is_open_header(name) || self.headers.iter().any(|it| is_same_header(it, name))
            }
            "query" | "formdata" => among(&self.query),
            "cookie" => among(&self.cookies),
            _ => false,
        }
    }
}

/// The variables of `target` come first. One that the document forgot to declare is a string.
pub fn arguments(
    document: &Document,
    declared: &[Declared],
    target: &Template,
) -> Result<Vec<Argument>, Skip> {
    let (mut arguments, text) = (
        Vec::<Argument>::new(),
        json!({"schema": {"type": "string"}}),
    );
    for name in target.variables() {
        if arguments.iter().all(|argument| argument.name != name) {
            let own = (declared.iter()).find(|it| it.place == "path" && it.name == name);
            let fields = own.map_or(&text, |own| own.fields);
            if name.starts_with('+') || fields["x-ms-skip-url-encoding"] == true {
                return Err(Skip::parameter(name, "spans several segments of the path"));
            }
            arguments.push(read(document, name, Location::Path, fields)?);
        }
    }
    let fixed = target.fixed_pairs();
    for Declared {
        name,
        place,
        fields,
    } in declared
    {
        let location = match place.as_str() {
            "path" | "body" | "formdata" => continue,
            "query" if fixed.iter().any(|(key, _)| key == name) => continue,
            "query" => Location::Query,
            "cookie" => Location::Cookie,
            "header" => Location::Header(
                HeaderName::try_from(*name)
                    .map_err(|_| Skip::parameter(name, "is no header's name"))?,
            ),
            other => {
                return Err(Skip::parameter(
                    name,
                    format!("is in {other}, which is not supported"),
                ));
            }
        };
        arguments.push(read(document, name, location, fields)?);
    }
    Ok(arguments)
}

fn read(
    document: &Document,
    name: &str,
    location: Location,
    fields: &Value,
) -> Result<Argument, Skip> {
    let description = &fields["description"];
    let (style, schema) = match entries(&fields["content"]).next() {
        Some((media_type, content)) => {
            let layout = if is_json(media_type) {
                Layout::Json
            } else {
                Layout::Plain
            };
            (
                Style::new(layout, false),
                argument(document, &content["schema"], description),
            )
        }
        None if document.version == Version::Swagger2 => (
            swagger_style(name, fields)?,
            swagger_schema(document, fields),
        ),
        None => (
            style(name, &location, fields)?,
            argument(document, &fields["schema"], description),
        ),
    };
    Ok(Argument {
        name: name.to_owned(),
        is_required: location == Location::Path || fields["required"] == true,
        location,
        style,
        schema,
    })
}

/// `fields` are a parameter's, or the `encoding` of a form's field.
pub fn style(name: &str, location: &Location, fields: &Value) -> Result<Style, Skip> {
    let has_keys = matches!(location, Location::Query | Location::Cookie);
    let written = fields["style"]
        .as_str()
        .unwrap_or(if has_keys { "form" } else { "simple" });
    let (layout, delimiter) = match (written, location) {
        ("simple" | "form", _) => (Layout::Plain, ','),
        ("label", Location::Path) => (Layout::Label, ','),
        ("matrix", Location::Path) => (Layout::Matrix, ','),
        ("spaceDelimited", Location::Query) => (Layout::Plain, ' '),
        ("pipeDelimited", Location::Query) => (Layout::Plain, '|'),
        ("deepObject", Location::Query) => (Layout::Deep, ','),
        _ => {
            let why = format!(
                "has the style {written}, which a {} cannot have",
                location.name()
            );
            return Err(Skip::parameter(name, why));
        }
    };
    Ok(Style {
        layout,
        delimiter,
        explode: fields["explode"].as_bool().unwrap_or(written == "form"),
        allow_reserved: fields["allowReserved"] == true,
    })
}

pub fn swagger_style(name: &str, fields: &Value) -> Result<Style, Skip> {
    if fields["items"]["type"] == "array" {
        return Err(Skip::parameter(name, "is a list of lists"));
    }
    let format = fields["collectionFormat"].as_str().unwrap_or("csv");
    let delimiter = match format {
        "csv" | "multi" => ',',
        "ssv" => ' ',
        "tsv" => '\t',
        "pipes" => '|',
        _ => {
            return Err(Skip::parameter(
                name,
                format!("has the unknown collectionFormat {format}"),
            ));
        }
    };
    Ok(Style {
        delimiter,
        ..Style::new(Layout::Plain, format == "multi")
    })
}

/// Swagger 2 writes a schema's keywords into the parameter itself.
pub fn swagger_schema(document: &Document, fields: &Value) -> Value {
    let keywords = entries(fields).filter(|(key, _)| !NOT_OF_SCHEMA.contains(key));
    let own = keywords.map(|(key, value)| (key, value.clone())).collect();
    argument(
        document,
        fields.get("schema").unwrap_or(&own),
        &fields["description"],
    )
}
