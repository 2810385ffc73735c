// What people and workloads are shown as. They are compared by `ISSUER#SUBJECT`, never by this.

/** @type {Map<string, string>} */
const known = new Map();

/** @param {Named[]} objects from the gate's answers */
export function learnNames(...objects) {
  for (const [name, text] of objects.flatMap(({ names }) => Object.entries(names ?? {}))) known.set(name, text);
}

/** A key is shown by its name. @type {(name: string) => string} */
export const shownAs = (name) => known.get(name) ?? name;
