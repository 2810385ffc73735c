// Adds the admins' views to the page.

import { drawAudit } from "./audit.js";
import { button, element, fill } from "./dom.js";
import { drawOverview } from "./overview.js";
import { drawTools } from "./tools.js";
import { addView } from "./views.js";
import { say } from "./words.js";

const sheet = element("div", "admin sheet");

/**
 * Leaves a part that was there before in its place, so that typing in it goes on undisturbed.
 * @param {HTMLElement[]} parts
 */
function arrange(parts) {
  for (const old of [...sheet.children]) if (!parts.some((part) => part === old)) old.remove();
  for (const [index, part] of parts.entries()) {
    if (sheet.children[index] !== part) sheet.insertBefore(part, sheet.children[index] ?? null);
  }
}

/**
 * @param {import("./words.js").Word} name
 * @param {(address: URLSearchParams, refreshButton: HTMLElement) => HTMLElement[]} draw
 */
function add(name, draw) {
  addView(name, (container, address) => {
    const refreshButton = button(say("refresh"), () => {
      arrange(draw(address, refreshButton));
      refreshButton.focus();
    });
    if (!sheet.isConnected) fill(container, sheet);
    arrange(draw(address, refreshButton));
    container.scrollTop = 0;
  });
}

add("overview", drawOverview);
add("tools", drawTools);
add("audit", drawAudit);
