// Draws a route's examples as commands to copy, each with the variables that it needs.

import { curl, keyVariable } from "./curl.js";
import { api, rolesOf } from "./docs-api.js";
import { inline } from "./docs-text.js";
import { button, element } from "./dom.js";

/** The address that brought the reader here, which has any proxy's path. */
const base = location.origin + location.pathname.slice(0, location.pathname.lastIndexOf("/"));
const meanings = api["x-placeholders"];

/** @param {HTMLElement} command */
function copyButton(command) {
  const copy = button("Copy", async () => {
    try {
      await navigator.clipboard.writeText(command.textContent ?? "");
      copy.textContent = "Copied";
    } catch {
      // A page on plain HTTP has no clipboard.
      getSelection()?.selectAllChildren(command);
      copy.textContent = "Selected";
    }
  });
  copy.onblur = () => (copy.textContent = "Copy");
  return copy;
}

/**
 * @param {string} name
 * @param {string} [meaning]
 */
const variable = (name, meaning) => element("li", "", element("var", "", name), ...inline(meaning));

/**
 * @param {Route} route
 * @param {{type: string, summary: string, value: unknown}} [body]
 */
function drawExample(route, body) {
  const [role] = rolesOf(route.operation);
  const { command, used } = curl(route, { base, role, body, placeholders: Object.keys(meanings) });
  const text = element("pre", "", command);
  const variables = used.map((name) => variable(name, meanings[name]));
  if (role) variables.unshift(variable(keyVariable(role), `A key with the role \`${role}\`.`));
  return element(
    "figure",
    "command",
    element("figcaption", "", element("span", "", ...inline(body?.summary ?? "Example")), copyButton(text)),
    text,
    variables.length > 0 && element("ul", "variables", ...variables),
  );
}

/** @param {Route} route */
export function drawExamples(route) {
  const bodies = Object.entries(route.operation.requestBody?.content ?? {}).flatMap(([type, { examples = {} }]) =>
    Object.values(examples).map((example) => ({ type, ...example })),
  );
  return bodies.length ? bodies.map((body) => drawExample(route, body)) : [drawExample(route)];
}
