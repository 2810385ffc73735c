//! Reading a standard schema into a [`Graph`]. A malformed keyword is passed over here, and
//! rejected by the meta-schema afterwards.

use std::{collections::HashMap, sync::Arc};

use referencing::{Draft, Error, Resolver, SPECIFICATIONS, uri};
use serde_json::{Map, Value};

use super::{
    Graph, Id, Rule, Subschema, Types, Union,
    keywords::{assertion, count, entries, mapping, names},
    locate::{Origins, REMOTE, find, registry_error},
    measure::measure,
};
use crate::schema::{
    decimal::Decimal,
    dialect::applies_in,
    document,
    engine::{Format, Patterns},
    pattern::Pattern,
    report::{SchemaError, quoted},
};

/// The memory that one schema's patterns may take together.
const MAX_PATTERN_BYTES: usize = 128 * 1024 * 1024;

pub fn build(
    root: &Value,
    draft: Draft,
    formats: bool,
) -> Result<(Graph, Patterns, Origins), SchemaError> {
    let unresolved = |error| registry_error(root, &error);
    let resource = draft.create_resource_ref(root);
    let base = uri::from_str(resource.id().unwrap_or("json-schema:///")).map_err(unresolved)?;
    let registry = SPECIFICATIONS
        .add(base.as_str(), resource)
        .and_then(|builder| builder.draft(draft).prepare())
        .map_err(unresolved)?;
    let mut builder = Builder {
        root,
        formats,
        places: Vec::new(),
        ids: HashMap::new(),
        patterns: Patterns::default(),
        pattern_bytes: 0,
        dynamic: false,
    };
    builder.id(Place {
        value: root,
        resolver: registry.resolver(base.clone()),
        draft,
    });
    let mut subschemas = Vec::new();
    while let Some(place) = builder.places.get(subschemas.len()).cloned() {
        subschemas.push(Subschema {
            rules: builder.rules(&place)?,
            types: Types::ANY,
            holds_json: document::by_annotations(place.value),
        });
    }
    let mut measures = measure(&mut subschemas).map_err(|(id, why)| {
        let value = builder.places[id].value;
        match value.get("$ref") {
            Some(reference) => builder.error(
                reference,
                format!(
                    "$ref {} {why}",
                    quoted(reference.as_str().unwrap_or_default())
                ),
            ),
            None => builder.error(value, format!("a $ref here {why}")),
        }
    })?;
    measures.dynamic = builder.dynamic;
    measures.pattern_bytes = builder.pattern_bytes;
    Ok((
        Graph {
            subschemas,
            measures,
        },
        builder.patterns,
        Origins::of(builder.places.iter().map(|place| place.value)),
    ))
}

#[derive(Clone)]
struct Place<'r> {
    value: &'r Value,
    resolver: Resolver<'r>,
    draft: Draft,
}

struct Builder<'r> {
    root: &'r Value,
    formats: bool,
    /// Every subschema met so far, by id.
    places: Vec<Place<'r>>,
    ids: HashMap<*const Value, Id>,
    patterns: Patterns,
    pattern_bytes: usize,
    dynamic: bool,
}

impl<'r> Builder<'r> {
    fn id(&mut self, place: Place<'r>) -> Id {
        *self.ids.entry(place.value).or_insert_with(|| {
            self.places.push(place);
            self.places.len() - 1
        })
    }

    fn subschema(&mut self, parent: &Place<'r>, value: &'r Value) -> Id {
        let draft = parent.draft.detect(value);
        let resolver = parent
            .resolver
            .descend_into(draft.create_resource_ref(value))
            .unwrap_or_else(|_| parent.resolver.clone());
        self.id(Place {
            value,
            resolver,
            draft,
        })
    }

    fn subschemas(&mut self, parent: &Place<'r>, list: &'r Value) -> Vec<Id> {
        list.as_array()
            .into_iter()
            .flatten()
            .map(|value| self.subschema(parent, value))
            .collect()
    }

    fn error(&self, at: &Value, message: String) -> SchemaError {
        SchemaError::new(
            find(self.root, &|_, value| std::ptr::eq(value, at)).unwrap_or_default(),
            message,
        )
    }

    fn rules(&mut self, place: &Place<'r>) -> Result<Vec<Rule>, SchemaError> {
        let Value::Object(schema) = place.value else {
            return Ok(if *place.value == false {
                vec![Rule::False]
            } else {
                Vec::new()
            });
        };
        let only_reference = place.draft <= Draft::Draft7 && schema.contains_key("$ref");
        let mut rules = Vec::new();
        for (keyword, value) in schema {
            match keyword.as_str() {
                other if !applies_in(other, place.draft) || only_reference && other != "$ref" => {}
                "allOf" => rules.extend(self.subschemas(place, value).into_iter().map(Rule::AllOf)),
                "dependencies" | "dependentRequired" | "dependentSchemas" => {
                    let keyword = if keyword == "dependencies" {
                        "dependencies"
                    } else {
                        "dependentRequired"
                    };
                    rules.extend(entries(value).map(|(name, needs)| match needs {
                        Value::Array(_) => {
                            Rule::DependentRequired(keyword, name.as_str().into(), names(needs))
                        }
                        _ => Rule::DependentSchema(
                            name.as_str().into(),
                            self.subschema(place, needs),
                        ),
                    }));
                }
                "$ref" | "$dynamicRef" | "$recursiveRef" => {
                    rules.push(Rule::AllOf(self.reference(place, keyword, value)?))
                }
                "pattern" => rules.push(Rule::Pattern(self.pattern(
                    value.as_str().unwrap_or_default(),
                    value,
                    false,
                )?)),
                "patternProperties" => {
                    let patterns = entries(value).map(|(source, subschema)| {
                        Ok((
                            self.pattern(source, subschema, true)?,
                            self.subschema(place, subschema),
                        ))
                    });
                    rules.push(Rule::PatternProperties(patterns.collect::<Result<_, _>>()?));
                }
                "multipleOf" if let Value::Number(divisor) = value => {
                    match Decimal::new(divisor.as_str()).as_divisor() {
                        Some(_) => rules.push(Rule::MultipleOf(divisor.as_str().into())),
                        None => {
                            return Err(self.error(
                                value,
                                "multipleOf must be above 0, with at most 37 significant digits"
                                    .to_owned(),
                            ));
                        }
                    }
                }
                "format" if self.formats => {
                    rules.extend(value.as_str().and_then(Format::named).map(Rule::Format))
                }
                other => rules.extend(
                    self.applicator(place, schema, other, value)
                        .or_else(|| assertion(place.draft, schema, other, value)),
                ),
            }
        }
        rules.shrink_to_fit();
        Ok(rules)
    }

    fn applicator(
        &mut self,
        place: &Place<'r>,
        schema: &'r Map<String, Value>,
        keyword: &str,
        value: &'r Value,
    ) -> Option<Rule> {
        let sibling = |keyword: &str| {
            schema
                .get(keyword)
                .filter(|_| applies_in(keyword, place.draft))
        };
        let length = |keyword: &str| sibling(keyword).and_then(Value::as_array).map(Vec::len);
        Some(match keyword {
            "properties" => Rule::Properties(
                entries(value)
                    .map(|(name, subschema)| {
                        (name.as_str().into(), self.subschema(place, subschema))
                    })
                    .collect(),
            ),
            "additionalProperties" => Rule::AdditionalProperties(self.subschema(place, value)),
            "unevaluatedProperties" => Rule::UnevaluatedProperties(self.subschema(place, value)),
            "propertyNames" => Rule::PropertyNames(self.subschema(place, value)),
            "prefixItems" | "items" if value.is_array() => {
                Rule::PrefixItems(self.subschemas(place, value))
            }
            "items" => Rule::Items(
                "items",
                length("prefixItems").unwrap_or(0),
                self.subschema(place, value),
            ),
            "additionalItems" => Rule::Items(
                "additionalItems",
                length("items")?,
                self.subschema(place, value),
            ),
            "unevaluatedItems" => Rule::UnevaluatedItems(self.subschema(place, value)),
            "contains" => Rule::Contains {
                schema: self.subschema(place, value),
                min: sibling("minContains").and_then(count).unwrap_or(1),
                max: sibling("maxContains").and_then(count),
                evaluates: place.draft >= Draft::Draft202012,
            },
            "anyOf" | "oneOf" => {
                let branches = self.subschemas(place, value);
                let mapping = schema
                    .get("discriminator")
                    .and_then(|discriminator| mapping(discriminator, value, &branches));
                Rule::Union(Box::new(Union {
                    exclusive: keyword == "oneOf",
                    branches,
                    mapping: mapping.unwrap_or_default(),
                }))
            }
            "not" => Rule::Not(self.subschema(place, value)),
            "if" => Rule::If {
                test: self.subschema(place, value),
                then: sibling("then").map(|subschema| self.subschema(place, subschema)),
                otherwise: sibling("else").map(|subschema| self.subschema(place, subschema)),
            },
            _ => return None,
        })
    }

    /// Resolves a reference. A dynamic one is resolved once, for the first path that reaches it,
    /// which is nearly always the only path.
    fn reference(
        &mut self,
        place: &Place<'r>,
        keyword: &str,
        value: &Value,
    ) -> Result<Id, SchemaError> {
        let reference = value
            .as_str()
            .ok_or_else(|| self.error(value, format!("{keyword} must be a string")))?;
        self.dynamic |= keyword != "$ref";
        let target = match keyword {
            "$ref" => place.resolver.lookup(reference),
            "$dynamicRef" => place.resolver.lookup_dynamic_ref(reference),
            _ => place.resolver.lookup_recursive_ref(),
        };
        let why = match target.map(referencing::Resolved::into_inner) {
            Ok((value @ (Value::Object(_) | Value::Bool(_)), resolver, draft)) => {
                return Ok(self.id(Place {
                    value,
                    resolver,
                    draft,
                }));
            }
            Ok(_) => "points to something that is not a schema",
            Err(Error::Unretrievable { .. }) => REMOTE,
            Err(_) => "points to nothing in this schema",
        };
        Err(self.error(value, format!("{keyword} {} {why}", quoted(reference))))
    }

    fn compiled(&mut self, is_key: bool) -> &mut HashMap<Box<str>, Arc<Pattern>> {
        if is_key {
            &mut self.patterns.of_keys
        } else {
            &mut self.patterns.of_values
        }
    }

    fn pattern(
        &mut self,
        source: &str,
        at: &Value,
        is_key: bool,
    ) -> Result<Arc<Pattern>, SchemaError> {
        if let Some(pattern) = self.compiled(is_key).get(source) {
            return Ok(Arc::clone(pattern));
        }
        let compile = if is_key {
            Pattern::for_key
        } else {
            Pattern::new
        };
        let pattern =
            Arc::new(compile(source).map_err(|why| {
                self.error(at, format!("invalid pattern {}: {why}", quoted(source)))
            })?);
        self.pattern_bytes += pattern.weight;
        if self.pattern_bytes > MAX_PATTERN_BYTES {
            return Err(self.error(
                at,
                format!(
                    "the patterns need more than {} MiB together",
                    MAX_PATTERN_BYTES >> 20
                ),
            ));
        }
        self.compiled(is_key)
            .insert(source.into(), Arc::clone(&pattern));
        Ok(pattern)
    }
}
