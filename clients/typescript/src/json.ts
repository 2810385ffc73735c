import { configure } from "safe-stable-stringify";

const stringify = configure({ deterministic: false, circularValue: "[Circular]" });

export function isObject(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null;
}

/** JSON text for whatever a function gave. It never throws, since the function has already run. */
export function toJson(value: unknown): string {
  try {
    // As a string, a BigInt keeps its digits in every reader.
    return stringify(value, (_, member: unknown) => (typeof member === "bigint" ? String(member) : member)) ?? "null";
  } catch {
    return JSON.stringify("(The output cannot be written as JSON.)");
  }
}

export function toText(value: unknown): string {
  return typeof value === "string" ? value : toJson(value);
}

/** Whether `JSON.parse` may have changed an id. Past 1e21, where JavaScript itself writes an exponent, it is a quantity. */
export function hasRoundedInteger(value: unknown): boolean {
  if (isObject(value)) return Object.values(value).some(hasRoundedInteger);
  return typeof value === "number" && Math.abs(value) > Number.MAX_SAFE_INTEGER && Math.abs(value) < 1e21;
}

/** Like `JSON.stringify`, which would turn `NaN` and the infinities into null. */
export function toRequestJson(body: unknown): string {
  return JSON.stringify(body, (key, value: unknown) => {
    if (typeof value === "number" && !Number.isFinite(value)) throw new TypeError(`'${key}' is not a finite number`);
    return value;
  });
}
