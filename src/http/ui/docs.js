// The API's reference, drawn from the OpenAPI document that the binary generates.

import { byId, element, fill, link, withCode } from "./dom.js";

const MOST_INLINE_CHOICES = 8;

/** @type {OpenApi} */
const api = await (await fetch("openapi.json")).json();

/** @param {string} reference */
const nameOf = (reference) => reference.slice(reference.lastIndexOf("/") + 1);

/**
 * @param {Schema} schema
 * @returns {(Node | string)[]}
 */
function typeOf(schema) {
  const name = nameOf(schema.$ref ?? "");
  const choices = api.components.schemas[name]?.enum;
  if (choices && choices.length <= MOST_INLINE_CHOICES) return typeOf({ enum: choices });
  if (name) return [link(`#${name}`, "", name)];
  if (schema.oneOf) return schema.oneOf.flatMap((choice) => [" | ", ...typeOf(choice)]).slice(1);
  if (schema.enum) return [schema.enum.map((value) => JSON.stringify(value)).join(" | ")];
  if (schema.items) return ["array of ", ...typeOf(schema.items)];
  if (typeof schema.additionalProperties === "object") return ["map of ", ...typeOf(schema.additionalProperties)];
  return [[schema.type ?? "any"].flat().join(" | ")];
}

/**
 * @param {string} name
 * @param {string} flags
 * @param {Schema} schema
 */
function field(name, flags, schema, description = schema.description ?? schema.oneOf?.[0]?.description) {
  const facts = [
    (schema.maximum ?? Infinity) < 2 ** 31 && `From ${schema.minimum} to ${schema.maximum}.`,
    (schema.default ?? null) !== null && `Default: \`${JSON.stringify(schema.default)}\`.`,
  ];
  return element(
    "div",
    "entry",
    element("div", "", element("code", "name", name), flags && element("small", "", flags)),
    element(
      "div",
      "",
      element("code", "muted", ...typeOf(schema)),
      element("p", "", ...withCode([description, ...facts].filter(Boolean).join(" "))),
    ),
  );
}

/**
 * @param {Schema} schema
 * @returns {HTMLElement[]}
 */
function fieldsOf(schema) {
  const { properties = {}, required = [] } = api.components.schemas[nameOf(schema.$ref ?? "")] ?? schema;
  return Object.entries(properties).map(([name, type]) =>
    field(name, required.includes(name) ? "required" : "", type),
  );
}

/** @param {Payload} [payload] */
const schemaOf = (payload) => Object.values(payload?.content ?? {})[0]?.schema;

/**
 * @param {string} title
 * @param {HTMLElement[]} entries
 */
const group = (title, entries) => entries.length > 0 && element("div", "", element("h4", "", title), ...entries);

/** @param {{method: string, path: string, operation: Operation}} route */
function drawRoute({ method, path, operation }) {
  const parameters = (operation.parameters ?? []).map((each) => field(each.name, each.in, each.schema, each.description));
  const body = schemaOf(operation.requestBody);
  const bodyFields = body ? fieldsOf(body) : [];
  const statuses = Object.entries(operation.responses).sort(([one], [other]) => one.localeCompare(other));
  const answers = statuses.map(([status, given]) => {
    const answer = api.components.responses[nameOf(given.$ref ?? "")] ?? given;
    return field(status, "", schemaOf(answer) ?? { type: Object.keys(answer.content ?? {}) }, answer.description);
  });
  const section = element(
    "section",
    "",
    element("h3", "", operation.summary),
    element("p", "route", methodBadge(method), element("code", "", path), operation.security && "needs no key"),
    element("p", "", ...withCode(operation.description)),
    group("Parameters", parameters),
    group("Body", body && !bodyFields.length ? [field("body", "", body)] : bodyFields),
    group("Answers", answers),
  );
  return Object.assign(section, { id: operation.operationId });
}

/** @param {[string, Schema]} named */
function drawSchema([name, schema]) {
  const fields = fieldsOf(schema);
  const section = element(
    "section",
    "",
    element("h3", "", name),
    element("p", "", ...withCode(schema.description)),
    group("Fields", fields) || element("code", "muted", ...typeOf(schema)),
  );
  return Object.assign(section, { id: name });
}

/** @param {string} method */
const methodBadge = (method) => element("span", `badge ${method}`, method.toUpperCase());

const routes = Object.entries(api.paths).flatMap(([path, operations]) =>
  Object.entries(operations).map(([method, operation]) => ({ method, path, operation })),
);
const topics = [...new Set(routes.map(({ operation }) => operation.tags[0]))].map((tag) => ({
  tag,
  routes: routes.filter(({ operation }) => operation.tags[0] === tag),
}));

fill(
  byId("contents", HTMLElement),
  ...topics.flatMap(({ tag, routes }) => [
    element("h4", "", tag),
    ...routes.map(({ method, path, operation }) => link(`#${operation.operationId}`, "", methodBadge(method), path)),
  ]),
);
fill(
  byId("reference", HTMLElement),
  element("p", "", ...withCode(`${api.info.description} Send a key as \`Authorization: Bearer KEY\`.`)),
  element("p", "muted", `Version ${api.info.version}`),
  ...topics.flatMap(({ tag, routes }) => [element("h2", "", tag), ...routes.map(drawRoute)]),
  element("h2", "", "Schemas"),
  ...Object.entries(api.components.schemas).map(drawSchema),
);
document.getElementById(location.hash.slice(1))?.scrollIntoView();
