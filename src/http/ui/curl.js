// Writes an example of the API's description as a curl command for a POSIX shell.

/** @typedef {string | {variable: string}} Part text, or what the shell is to expand */

const LINE = 64;

/** The variable that holds a role's key, for the gate and for its reader alike. @param {string} role */
export const keyVariable = (role) => `TOOLGATE_${role.toUpperCase()}_TOKEN`;

/**
 * One word of a command.
 * @param {Part[]} parts
 */
function quote(...parts) {
  const texts = parts.filter((part) => typeof part === "string");
  // An interactive shell expands `!` between double quotes too.
  if (texts.length < parts.length && !/["$`\\!]/.test(texts.join(""))) {
    return `"${parts.map((part) => (typeof part === "string" ? part : part.variable)).join("")}"`;
  }
  return parts
    .filter(Boolean)
    .map((part) => (typeof part === "string" ? `'${part.replaceAll("'", "'\\''")}'` : `"${part.variable}"`))
    .join("");
}

/**
 * JSON with each value on one line if it fits.
 * @param {unknown} value
 * @returns {string}
 */
export function layOut(value, indent = "") {
  const flat = JSON.stringify(value, null, 1).replace(/(,?)\n */g, (_, comma) => comma && ", ");
  if (flat.length <= LINE || !(value instanceof Object)) return flat;
  const [inner, isList] = [`${indent}  `, Array.isArray(value)];
  const lines = Object.entries(value).map(
    ([key, member]) => `${inner}${isList ? "" : `${JSON.stringify(key)}: `}${layOut(member, inner)}`,
  );
  return `${flat.at(0)}\n${lines.join(",\n")}\n${indent}${flat.at(-1)}`;
}

/**
 * @param {Route} route
 * @param {object} example
 * @param {string} example.base the gate's address, without a closing slash
 * @param {string} [example.role]
 * @param {{type: string, value: unknown}} [example.body]
 * @param {string[]} example.placeholders the names that stand for the reader's own values
 * @returns {{command: string, used: string[]}} `used` are the placeholders that it has
 */
export function curl({ method, path, operation }, { base, role, body, placeholders }) {
  /** @type {Set<string>} */
  const used = new Set();
  /**
   * With `:?`, the shell names a variable that is not set, and sends nothing.
   * @param {string} text
   * @param {string} start text to put before it as it is
   */
  const withVariables = (text, start = "") =>
    text.split(new RegExp(`\\b(${placeholders.join("|")})\\b`)).map((part, index) => {
      if (index % 2 === 0) return index === 0 ? start + part : part;
      used.add(part);
      return { variable: `\${${part}:?}` };
    });

  /** @param {string} place */
  const examplesIn = (place) =>
    (operation.parameters ?? [])
      .filter((each) => each.in === place && each.example !== undefined)
      .map(({ name, example }) => [name, String(example)]);
  const segments = Object.fromEntries(examplesIn("path"));
  const query = String(new URLSearchParams(examplesIn("query")));
  const target = path.replace(/\{(\w+)\}/g, (_, name) => encodeURIComponent(segments[name])) + (query && `?${query}`);

  const options = [/[[\]{}]/.test(base) && "--globoff", method !== "get" && `-X ${method.toUpperCase()}`];
  const lines = [
    ["curl -sS", ...options, quote(...withVariables(target, base))].filter(Boolean).join(" "),
    role && `-H ${quote("Authorization: Bearer ", { variable: `$${keyVariable(role)}` })}`,
    body && `-H ${quote(`Content-Type: ${body.type}`)}`,
    body && `-d ${quote(...withVariables(layOut(body.value, "  ")))}`,
  ];
  return { command: lines.filter(Boolean).join(" \\\n  "), used: [...used] };
}
