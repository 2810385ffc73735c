// Draws the Markdown of the API's descriptions: headings, paragraphs, flat lists and code spans.

import { api, routes, webhooks } from "./docs-api.js";
import { element, link } from "./dom.js";

const ITEM = /^(?:-|\d+\.) /m;

/** What a code span may name, and the id of its section. */
const targets = new Map(Object.keys(api.components.schemas).map((name) => [name, name]));
for (const { method, path, operation } of routes) targets.set(`${method.toUpperCase()} ${path}`, operation.operationId);

/** A line of text, in which the name of a route, a webhook or a schema leads to it. */
export function inline(text = "") {
  return text.split("`").map((part, index, parts) => {
    if (index % 2 === 0) return part;
    // A webhook's name may be a field's too.
    const webhook = /webhook\s$/.test(parts[index - 1] ?? "") && webhooks.find(({ path }) => path === part);
    const [id, code] = [webhook ? webhook.operation.operationId : targets.get(part), element("code", "", part)];
    return id ? link(`#${id}`, "", code) : code;
  });
}

export function blocks(text = "") {
  return text
    .split(/\r?\n\r?\n/)
    .filter(Boolean)
    .map((block) => {
      if (block.startsWith("## ")) {
        const title = block.slice(3);
        return Object.assign(element("h2", "", title), { id: title.toLowerCase().replaceAll(" ", "-") });
      }
      const [before, ...items] = block.split(ITEM);
      if (before) return element("p", "", ...inline(block));
      return element(block.startsWith("-") ? "ul" : "ol", "", ...items.map((item) => element("li", "", ...inline(item))));
    });
}
