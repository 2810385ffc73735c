"""Seeded values for a tool's schema. They are usually valid, and the gate says which are not."""

FORMATS = {
    "date": "2024-02-29",
    "date-time": "2024-02-29T12:00:00Z",
    "time": "12:00:00Z",
    "email": "a+b@example.com",
    "uri": "https://example.com/a?b=c&d",
    "uuid": "0f8fad5b-d9cb-469f-a165-70867728950e",
    "byte": "YWI+Pw==",
    "ipv4": "192.0.2.1",
    "ipv6": "2001:db8::1",
    "hostname": "example.com",
}
WORDS = ["plain", "two words", "a&b=c", "50%25+", "why?#", "é天", 'a"b']
MAX_DEPTH = 4


def generate(schema, root, rng, depth=0):
    def inner(subschema, step=1):
        return generate(subschema, root, rng, depth + step)

    if not isinstance(schema, dict) or depth > 3 * MAX_DEPTH:
        return rng.choice(WORDS)
    if "$ref" in schema:
        return inner(root["$defs"][schema["$ref"].rpartition("/")[2]])
    if "const" in schema:
        return schema["const"]
    if schema.get("enum"):
        return rng.choice(schema["enum"])
    parts = [*schema.get("allOf", []), *(rng.choice(schema[key]) for key in ("oneOf", "anyOf") if schema.get(key))]
    if parts:
        own = {key: value for key, value in schema.items() if key not in ("allOf", "oneOf", "anyOf")}
        values = [inner(part) for part in parts] + ([inner(own, 0)] if "properties" in own else [])
        objects = [value for value in values if isinstance(value, dict)]
        return {key: value for each in objects for key, value in each.items()} if objects else values[0]

    kind = schema.get("type", "object" if "properties" in schema else "array" if "items" in schema else "string")
    match rng.choice([it for it in kind if it != "null"] or ["null"]) if isinstance(kind, list) else kind:
        case "object":
            chance = 0.7 if depth < MAX_DEPTH else 0
            names = [name for name in schema.get("properties", {}) if rng.random() < chance]
            required = schema["required"] if isinstance(schema.get("required"), list) else []
            return {name: inner(schema.get("properties", {}).get(name)) for name in dict.fromkeys(required + names)}
        case "array":
            count = max(schema.get("minItems", 0), rng.randint(1, 2) if depth < MAX_DEPTH else 0)
            return [inner(schema.get("items")) for _ in range(min(count, schema.get("maxItems", count)))]
        case "integer":
            return int(schema.get("minimum", 0)) + rng.randint(0, 3)
        case "number":
            return schema.get("minimum", 0) + rng.choice([1, 1.5])
        case "boolean":
            return rng.random() < 0.5
        case "null":
            return None
        case _:
            return FORMATS.get(schema.get("format")) or rng.choice(WORDS).ljust(schema.get("minLength", 0), "x")
