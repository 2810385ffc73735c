// The addresses by which the admins' views lead to each other.

import { addressWith } from "./address.js";

/**
 * The present view, with other values for some parameters. An empty one is left out.
 * @param {Record<string, string>} values
 */
export const addressLink = (values) => new URL(addressWith(values), location.href).search;

/** @param {Record<string, string>} filters */
export const auditAddress = (filters) => `?${new URLSearchParams({ view: "audit", ...filters })}`;

/** @param {string} name */
export const toolAddress = (name) => `?${new URLSearchParams({ view: "tools", name })}`;
