// Calls over time as stacked bars. Each outcome has a pattern as well as a colour, and a table has the same figures.

import { element, link } from "./dom.js";
import { disclosure, scrolling, table } from "./panel.js";
import { figure, language, say } from "./words.js";

const HEIGHT = 150;
/** So that one failure among thousands of calls can be seen. */
const LEAST_HEIGHT = 2;
const BAR_SHARE = 0.8;

/** From the bottom up, each with the path of its pattern in a tile of 6 by 6. @type {[Status, string][]} */
const OUTCOMES = [
  ["succeeded", ""],
  ["cleared", "M2 3h2"],
  ["running", "M3 0v6"],
  ["pending_approval", "M0 3h6"],
  ["rejected", "M0 6l6-6M-1 1l2-2M5 7l2-2"],
  ["failed", "M0 0l6 6M0 6l6-6"],
  ["unknown", "M0 0l6 6M-1 5l2 2M5-1l2 2"],
];

/**
 * @param {keyof SVGElementTagNameMap} tag
 * @param {Record<string, string | number>} attributes
 * @param {(Node | string)[]} children
 */
function svg(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, String(value));
  made.append(...children);
  return made;
}

/** @param {[Status, string]} outcome */
function pattern([status, d]) {
  const tile = { width: 6, height: 6 };
  const attributes = { id: `fill-${status}`, class: status, patternUnits: "userSpaceOnUse", ...tile };
  return svg("pattern", attributes, svg("rect", tile), ...(d ? [svg("path", { d })] : []));
}

/** @type {(status: Status, box: Record<string, string | number>) => SVGElement} */
const patch = (status, box) => svg("rect", { ...box, class: `patch ${status}`, fill: `url(#fill-${status})` });

/** @param {Bucket} bucket */
const total = (bucket) => OUTCOMES.reduce((sum, [status]) => sum + bucket[status], 0);

/** @type {(time: string, timeZoneName?: "short") => string} */
const label = (time, timeZoneName) =>
  new Date(time).toLocaleString(language(), {
    month: "short",
    day: "numeric",
    hour: "numeric",
    minute: "2-digit",
    timeZoneName,
  });

/**
 * The least round and even number that is not below `count`.
 * @param {number} count
 */
function roundUp(count) {
  const step = 2 * 10 ** Math.max(0, Math.floor(Math.log10(count / 2)));
  return Math.ceil(count / step) * step;
}

/**
 * @param {Bucket} bucket
 * @param {number} x
 * @param {number} width both in percent
 * @param {number} scale the count at the top
 */
function bar(bucket, x, width, scale) {
  const present = OUTCOMES.map(([status]) => status).filter((status) => bucket[status]);
  const lines = present.map((status) => `${say(status)}: ${figure(bucket[status])}`);
  let y = HEIGHT;
  const patches = present.map((status) => {
    const height = Math.max(LEAST_HEIGHT, (bucket[status] / scale) * HEIGHT);
    return patch(status, { x: `${x}%`, width: `${width}%`, y: (y -= height), height });
  });
  return svg("g", {}, svg("title", {}, [label(bucket.since, "short"), ...lines].join("\n")), ...patches);
}

/**
 * @param {Bucket[]} buckets of which at least one has a call
 * @param {(status: Status) => string} addressOf where an outcome's calls are listed
 */
export function drawChart(buckets, addressOf) {
  const busiest = buckets.reduce((most, bucket) => (total(bucket) > total(most) ? bucket : most));
  const [scale, slot] = [roundUp(total(busiest)), 100 / buckets.length];
  const all = buckets.reduce((sum, bucket) => sum + total(bucket), 0);
  const plot = svg(
    "svg",
    {
      height: HEIGHT,
      width: "100%",
      role: "img",
      "aria-label": say("chartGist", all, total(busiest), label(busiest.since, "short")),
    },
    svg("defs", {}, ...OUTCOMES.map(pattern)),
    ...[0, HEIGHT / 2, HEIGHT].map((y) => svg("line", { x1: 0, x2: "100%", y1: y, y2: y })),
    ...buckets.map((bucket, index) => bar(bucket, (index + (1 - BAR_SHARE) / 2) * slot, BAR_SHARE * slot, scale)),
  );
  /** @type {(className: string, ticks: string[]) => HTMLElement} */
  const axis = (className, ticks) =>
    Object.assign(element("div", className, ...ticks.map((tick) => element("span", "", tick))), { ariaHidden: "true" });
  const ends = [buckets[0], buckets.at(-1)].map((bucket, index) =>
    label(bucket?.since ?? "", index ? "short" : undefined),
  );

  const legend = OUTCOMES.map(([status]) => {
    const count = buckets.reduce((sum, bucket) => sum + bucket[status], 0);
    const swatch = svg(
      "svg",
      { width: 14, height: 14, "aria-hidden": "true" },
      patch(status, { width: 14, height: 14 }),
    );
    return (
      count > 0 &&
      element("li", "", link(addressOf(status), "", swatch, say(status), " ", element("strong", "", figure(count))))
    );
  });
  const figures = () => {
    const rows = buckets.map((bucket) => [label(bucket.since, "short"), ...OUTCOMES.map(([it]) => figure(bucket[it]))]);
    return scrolling(say("asTable"), "figures", table([say("bucketStart"), ...OUTCOMES.map(([it]) => say(it))], rows));
  };
  return [
    element("div", "chart", axis("counts", [scale, scale / 2, 0].map(figure)), plot, axis("times", ends)),
    element("ul", "legend", ...legend),
    disclosure([say("asTable")], figures),
  ];
}
