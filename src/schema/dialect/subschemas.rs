//! A walk over the schemas within a schema. It never enters data (`default`, `enum`, `const`) and
//! never takes a property's name for a keyword.

use serde_json::{Map, Value};

use super::keywords::{Holds, holds};

pub type Keywords = Map<String, Value>;

/// Calls `visit` on each schema that is an object, parents first, so that it may rename keywords.
///
/// The depth is that of a parsed document, which the parser has bounded.
pub fn each_schema(schema: &mut Value, visit: &mut impl FnMut(&mut Keywords)) {
    match schema {
        Value::Array(schemas) => schemas
            .iter_mut()
            .for_each(|schema| each_schema(schema, visit)),
        Value::Object(keywords) => {
            visit(keywords);
            for (keyword, value) in keywords {
                match holds(keyword) {
                    Some(Holds::NamedSchemas) => {
                        let named = value.as_object_mut().into_iter().flat_map(Map::values_mut);
                        named.for_each(|schema| each_schema(schema, visit));
                    }
                    Some(Holds::Schemas) => each_schema(value, visit),
                    _ => {}
                }
            }
        }
        _ => {}
    }
}
