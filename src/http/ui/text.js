// Cuts text without breaking a character in two.

/** @type {(text: string, characters: number) => string} */
export const startOf = (text, characters) => new RegExp(`^.{0,${characters}}`, "su").exec(text)?.[0] ?? "";

/**
 * Whether a cut at `at` would part a surrogate pair.
 * @type {(text: string, at: number) => boolean}
 */
export const splitsPair = (text, at) => (text.codePointAt(at - 1) ?? 0) > 0xffff;
