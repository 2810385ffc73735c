use crate::support::*;

#[tokio::test]
async fn the_committed_document_is_the_generated_one() {
    let served = Gate::start()
        .await
        .anonymous()
        .get("/openapi.yaml")
        .await
        .text;
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/openapi.yaml");
    if std::env::var_os("UPDATE_OPENAPI").is_some() {
        std::fs::write(path, &served).unwrap();
    }
    let committed = std::fs::read_to_string(path).unwrap().replace("\r\n", "\n");
    assert!(
        committed == served,
        "openapi.yaml has drifted; run `UPDATE_OPENAPI=1 cargo test openapi`"
    );
}

async fn document() -> Value {
    let text = (Gate::start().await.anonymous().get("/openapi.json").await).text;
    serde_json::from_str(&text).unwrap()
}

fn members(object: &Value) -> impl Iterator<Item = (&String, &Value)> {
    object.as_object().into_iter().flatten()
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

/// Every field and parameter in `value`, with its place.
fn fields<'a>(place: &str, value: &'a Value, found: &mut Vec<(String, &'a Value)>) {
    for item in items(value) {
        fields(place, item, found);
    }
    for (key, member) in members(value) {
        let named: Vec<_> = match key.as_str() {
            // These hold data, which may well be a schema.
            "example" | "examples" | "default" => continue,
            "properties" => (members(member).map(|(name, it)| (name.as_str(), it))).collect(),
            "parameters" => (items(member).map(|it| (it["name"].as_str().unwrap(), it))).collect(),
            _ => {
                fields(&format!("{place} {key}"), member, found);
                continue;
            }
        };
        for (name, field) in named {
            let place = format!("{place} {name}");
            fields(&place, field, found);
            found.push((place, field));
        }
    }
}

#[tokio::test]
async fn every_field_and_parameter_has_a_description() {
    let (document, mut found) = (document().await, Vec::new());
    fields("", &document, &mut found);
    assert!(found.len() > 400, "{}", found.len());
    found.retain(|(_, field)| field["description"].as_str().is_none_or(str::is_empty));
    let places: Vec<_> = found.into_iter().map(|(place, _)| place).collect();
    assert!(places.is_empty(), "these need a doc comment: {places:#?}");
}

#[tokio::test]
async fn whatever_a_request_must_have_has_an_example() {
    let (document, mut lacking) = (document().await, Vec::new());
    for (_, operation) in members(&document["paths"]).flat_map(|(_, path)| members(path)) {
        let id = &operation["operationId"];
        let parameters = items(&operation["parameters"])
            .filter(|each| each["required"] == true && each["example"].is_null());
        lacking.extend(parameters.map(|each| format!("{id}: {}", each["name"])));
        let bodies = members(&operation["requestBody"]["content"])
            .filter(|(_, body)| members(&body["examples"]).next().is_none());
        lacking.extend(bodies.map(|(kind, _)| format!("{id}: {kind}")));
    }
    assert!(
        lacking.is_empty(),
        "add these to src/http/spec/examples.rs: {lacking:#?}"
    );
}
