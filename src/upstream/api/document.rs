//! An OpenAPI or Swagger document: its operations, and the references within it.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::skip::ReferenceError;
use crate::config::{ParseError, ReadError, parse_json, parse_large_yaml, read_text};
use crate::model::Method;
use crate::schema::local_target;

const MAX_REFERENCE_CHAIN: usize = 64;
/// Methods that a document may have, and a tool may not.
const OTHER_METHODS: [&str; 2] = ["trace", "query"];

#[derive(Debug, thiserror::Error)]
pub enum DocumentError {
    #[error(transparent)]
    Read(#[from] ReadError),
    #[error("{}: {cause}", .path.display())]
    Parse { path: PathBuf, cause: ParseError },
    #[error("{}: expected OpenAPI 3 or Swagger 2, named by `openapi` or `swagger` at the top", .0.display())]
    Version(PathBuf),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Version {
    Swagger2,
    OpenApi30,
    OpenApi31,
}

pub struct Document {
    pub root: Value,
    pub version: Version,
}

/// An operation as the document has it.
pub struct Entry<'d> {
    /// As it is written, in lower case if the document is valid.
    pub method: &'d str,
    pub path: &'d str,
    /// What the path's operations share.
    pub item: &'d Value,
    pub operation: &'d Value,
}

impl Entry<'_> {
    pub fn id(&self) -> Option<&str> {
        (self.operation["operationId"].as_str()).filter(|id| !id.trim().is_empty())
    }

    /// As in `GET /pets/{id}`.
    pub fn route(&self) -> String {
        format!("{} {}", self.method.to_uppercase(), self.path)
    }

    pub fn tags(&self) -> impl Iterator<Item = &str> {
        list(&self.operation["tags"]).filter_map(Value::as_str)
    }
}

/// Nothing, unless `value` is a list.
pub fn list(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

/// Nothing, unless `value` is an object.
pub fn entries(value: &Value) -> impl Iterator<Item = (&str, &Value)> {
    let members = value.as_object().into_iter().flatten();
    members.map(|(key, value)| (key.as_str(), value))
}

impl Document {
    pub fn read(path: &Path) -> Result<Self, DocumentError> {
        let text = read_text(path)?;
        // YAML would read JSON too, but would round its numbers.
        let is_json = path
            .extension()
            .is_some_and(|it| it.eq_ignore_ascii_case("json"));
        let parse = if is_json {
            parse_json
        } else {
            parse_large_yaml
        };
        let path = path.to_owned();
        match parse(&text) {
            Ok(root) => Self::new(root).ok_or(DocumentError::Version(path)),
            Err(cause) => Err(DocumentError::Parse { path, cause }),
        }
    }

    fn new(root: Value) -> Option<Self> {
        // YAML reads an unquoted `3.0` as a number.
        let written = root.get("openapi").or(root.get("swagger"))?.to_string();
        let mut parts = written.trim_matches('"').split('.');
        let version = match (parts.next()?, parts.next()) {
            ("2", _) => Version::Swagger2,
            ("3", None | Some("0")) => Version::OpenApi30,
            ("3", _) => Version::OpenApi31,
            _ => return None,
        };
        Some(Self { root, version })
    }

    /// The operations, and the paths that could not be read.
    pub fn operations(&self) -> (Vec<Entry<'_>>, Vec<(&str, ReferenceError)>) {
        let (mut found, mut unread) = (Vec::new(), Vec::new());
        // Azure keeps apart the paths that differ only in their query.
        let paths = entries(&self.root["paths"]).chain(entries(&self.root["x-ms-paths"]));
        for (path, own) in paths.filter(|(key, _)| !key.starts_with("x-")) {
            let shared = self
                .resolve(own)
                .map_err(|error| unread.push((path, error)));
            let shared = shared.unwrap_or(own);
            let item = if own.get("parameters").is_some() {
                own
            } else {
                shared
            };
            let inherited = entries(shared).filter(|(key, _)| own.get(key).is_none());
            let operations = entries(own).chain(inherited).filter(|(key, value)| {
                value.is_object() && (Method::named(key).is_some() || OTHER_METHODS.contains(key))
            });
            found.extend(operations.map(|(method, operation)| Entry {
                method,
                path,
                item,
                operation,
            }));
        }
        (found, unread)
    }

    /// Nothing is fetched, and no other file is read.
    pub fn target(&self, reference: &str) -> Result<&Value, ReferenceError> {
        let pointer =
            local_target(reference).ok_or_else(|| ReferenceError::Outside(reference.to_owned()))?;
        (self.root.pointer(&pointer).filter(|_| !pointer.is_empty()))
            .ok_or_else(|| ReferenceError::Dangling(reference.to_owned()))
    }

    /// `value`, or what its chain of references ends at.
    pub fn resolve<'d>(&'d self, mut value: &'d Value) -> Result<&'d Value, ReferenceError> {
        for _ in 0..MAX_REFERENCE_CHAIN {
            match value["$ref"].as_str() {
                Some(reference) => value = self.target(reference)?,
                None => return Ok(value),
            }
        }
        let reference = value["$ref"].as_str().unwrap_or_default();
        Err(ReferenceError::Endless(reference.to_owned()))
    }

    /// `schema`, and those that it reaches through `$ref` and `keywords`.
    pub fn closure<'d>(&'d self, schema: &'d Value, keywords: &[&str]) -> Vec<&'d Value> {
        let (mut found, mut next, mut seen) = (vec![schema], 0, HashSet::new());
        while let Some(&schema) = found.get(next) {
            let reference = schema["$ref"].as_str().filter(|it| seen.insert(*it));
            found.extend(reference.and_then(|it| self.target(it).ok()));
            for inner in keywords.iter().map(|keyword| &schema[*keyword]) {
                found.extend(list(inner).chain(Some(inner).filter(|it| it.is_object())));
            }
            next += 1;
        }
        found
    }

    /// The names under which its security schemes put a key into `location`.
    pub fn api_keys(&self, location: &str) -> impl Iterator<Item = &str> {
        let schemes = entries(&self.root["components"]["securitySchemes"]);
        let schemes = schemes.chain(entries(&self.root["securityDefinitions"]));
        let schemes = schemes.filter_map(|(_, scheme)| self.resolve(scheme).ok());
        let here = schemes.filter(move |it| {
            it["in"]
                .as_str()
                .is_some_and(|it| it.eq_ignore_ascii_case(location))
        });
        here.filter_map(|scheme| scheme["name"].as_str())
    }

    /// The path that its first server puts before each operation's, if there is one.
    pub fn base_path(&self) -> Option<&str> {
        let url = (self.root["servers"][0]["url"].as_str()).or(self.root["basePath"].as_str())?;
        let path = match url.split_once("//") {
            Some((_, rest)) => rest.get(rest.find('/')?..)?,
            None => url,
        };
        Some(path.trim_end_matches('/')).filter(|path| path.starts_with('/'))
    }
}
