// The API's reference: the introduction, then a section for each webhook, route and schema.

import { layOut } from "./curl.js";
import { api, nameOf, rolesOf, routes, webhooks } from "./docs-api.js";
import { drawExamples } from "./docs-examples.js";
import { entry, field, fieldsOf, group, typeOf } from "./docs-fields.js";
import { blocks, inline } from "./docs-text.js";
import { byId, element, fill, link, part } from "./dom.js";

/** @param {string} method */
const methodBadge = (method) => element("span", `badge ${method}`, method.toUpperCase());

/** @param {Payload} [payload] */
const schemaOf = (payload) => Object.values(payload?.content ?? {})[0]?.schema;

/** @param {Payload} [payload] */
const typesOf = (payload) => Object.keys(payload?.content ?? {});

/**
 * @param {string} term
 * @param {...(Node | string)} value
 */
const fact = (term, ...value) => element("div", "", element("dt", "", term), element("dd", "", ...value));

/** @param {Operation} operation */
function roleFact(operation) {
  const names = rolesOf(operation).map((role) => (role === "callback" ? "a callback's token" : role));
  const text = new Intl.ListFormat("en", { type: "disjunction" }).format(names) || "needs no key";
  return fact("Role", link("#keys-and-roles", "", text));
}

/** @param {Operation} operation */
function bodyFact({ requestBody }) {
  if (!requestBody) return fact("Body", "none");
  const type = element("code", "", typesOf(requestBody).join(", "));
  return fact("Body", type, requestBody.required ? "" : ", optional");
}

/** @param {Operation} operation */
function drawBody({ requestBody }) {
  const body = schemaOf(requestBody);
  if (!body) return [];
  // An optional body is one of a schema and null.
  const fields = fieldsOf(api.components.schemas[nameOf(body.oneOf?.[0] ?? body)] ?? body);
  return fields.length ? fields : [field("body", "", body, requestBody?.description)];
}

/** @param {Operation} operation */
function drawAnswers({ responses }) {
  const statuses = Object.entries(responses).sort(([one], [other]) => one.localeCompare(other));
  return statuses.map(([status, given]) => {
    const answer = api.components.responses[nameOf(given)] ?? given;
    const [schema, types] = [schemaOf(answer), typesOf(answer).join(", ")];
    if (schema) return field(status, types, schema, answer.description);
    return entry(status, types, element("p", "", ...inline(answer.description)));
  });
}

/**
 * @param {Operation} operation
 * @param {HTMLElement} address
 * @param {HTMLElement[]} facts
 * @param {HTMLElement[]} examples
 */
function drawOperation(operation, address, facts, examples) {
  const parameters = (operation.parameters ?? []).map((each) => field(each.name, each.in, each.schema, each.description));
  const section = element(
    "section",
    "",
    element("h3", "", operation.summary),
    address,
    element("dl", "facts", ...facts),
    element("div", "prose", ...blocks(operation.description)),
    ...examples,
    group("Parameters", parameters),
    group("Body", drawBody(operation)),
    group("Answers", drawAnswers(operation)),
  );
  return Object.assign(section, { id: operation.operationId });
}

/** @param {Route} route */
function drawRoute(route) {
  const { method, path, operation } = route;
  const address = element("p", "route", methodBadge(method), element("code", "", path));
  return drawOperation(operation, address, [roleFact(operation), bodyFact(operation)], drawExamples(route));
}

/** @param {Route} webhook */
function drawWebhook({ method, path, operation }) {
  const address = element("p", "webhook", methodBadge(method), "from the gate to your", element("code", "", path));
  const examples = Object.values(operation.requestBody?.content ?? {}).map(({ example }) =>
    element("figure", "", element("figcaption", "", "Example"), element("pre", "", layOut(example))),
  );
  return drawOperation(operation, address, [bodyFact(operation)], examples);
}

/** @param {[string, Schema]} named */
function drawSchema([name, schema]) {
  const section = element(
    "section",
    "",
    element("h3", "", name),
    element("div", "prose", ...blocks(schema.description)),
    group("Fields", fieldsOf(schema)) || element("code", "muted", ...typeOf(schema)),
  );
  return Object.assign(section, { id: name });
}

const RUNNING = `## Running the examples

Each command is for a POSIX shell. First set the variables that are listed under it, as in \`CALL_ID=call_019b…\`.`;

const introduction = [...blocks(api.info.description), ...blocks(RUNNING)];
const topics = [...new Set(routes.map(({ operation }) => operation.tags[0]))].map((tag) => ({
  tag,
  routes: routes.filter(({ operation }) => operation.tags[0] === tag),
}));

fill(
  part("links"),
  element("p", "topic", "Introduction"),
  ...introduction.filter(({ id }) => id).map(({ id, textContent }) => link(`#${id}`, "chapter", textContent ?? "")),
  ...webhooks.map(({ operation }) => link(`#${operation.operationId}`, "chapter", operation.summary)),
  ...topics.flatMap(({ tag, routes }) => [
    element("p", "topic", tag),
    ...routes.map(({ method, path, operation }) => link(`#${operation.operationId}`, "", methodBadge(method), path)),
  ]),
);
fill(
  part("reference"),
  element("div", "prose", element("p", "muted", `Version ${api.info.version}`), ...introduction),
  ...webhooks.map(drawWebhook),
  ...topics.flatMap(({ tag, routes }) => [element("h2", "", tag), ...routes.map(drawRoute)]),
  element("h2", "", "Schemas"),
  ...Object.entries(api.components.schemas).map(drawSchema),
);

// Where the contents stand above the text, they would fill the first screens.
const narrow = matchMedia("(width < 900px)");
(narrow.onchange = () => (byId("contents", HTMLDetailsElement).open = !narrow.matches))();
document.getElementById(location.hash.slice(1))?.scrollIntoView();
