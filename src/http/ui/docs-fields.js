// Draws a schema of the API: its type, and its fields with their descriptions.

import { api, nameOf } from "./docs-api.js";
import { inline } from "./docs-text.js";
import { element, link } from "./dom.js";

const MOST_INLINE_CHOICES = 8;

/**
 * @param {Schema} schema
 * @returns {(Node | string)[]}
 */
export function typeOf(schema) {
  const name = nameOf(schema);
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
 * @param {...(HTMLElement | false)} details
 */
export const entry = (name, flags, ...details) =>
  element(
    "div",
    "entry",
    element("div", "", element("code", "name", name), flags && element("small", "", flags)),
    element("div", "", ...details),
  );

/**
 * @param {string} name
 * @param {string} flags
 * @param {Schema} schema
 * @returns {HTMLElement}
 */
export function field(name, flags, schema, description = schema.description) {
  const facts = [
    (schema.maximum ?? Infinity) < 2 ** 31 && `From ${schema.minimum} to ${schema.maximum}.`,
    (schema.default ?? null) !== null && `Default: \`${JSON.stringify(schema.default)}\`.`,
  ];
  return entry(
    name,
    flags,
    element("code", "muted", ...typeOf(schema)),
    element("p", "", ...inline([description, ...facts].filter(Boolean).join(" "))),
    ...fieldsOf(schema.items ?? schema),
  );
}

/** Its own fields, and not those of a schema that it refers to. @param {Schema} schema */
export function fieldsOf({ properties = {}, required = [] }) {
  return Object.entries(properties).map(([name, type]) => field(name, required.includes(name) ? "required" : "", type));
}

/**
 * @param {string} title
 * @param {HTMLElement[]} entries
 */
export const group = (title, entries) =>
  entries.length > 0 && element("div", "", element("h4", "", title), ...entries);
