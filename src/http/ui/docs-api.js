// The OpenAPI document that the binary generates, as the API's reference reads it.

/** @type {OpenApi} */
export const api = await (await fetch("openapi.json")).json();

/**
 * @param {OpenApi["paths"]} paths
 * @returns {Route[]}
 */
const flatten = (paths) =>
  Object.entries(paths).flatMap(([path, operations]) =>
    Object.entries(operations).map(([method, operation]) => ({ method, path, operation })),
  );

export const routes = flatten(api.paths);
export const webhooks = flatten(api.webhooks);

/** The name of the component that something refers to, or "". @param {{$ref?: string}} referrer */
export const nameOf = ({ $ref = "" }) => $ref.slice($ref.lastIndexOf("/") + 1);

/** The roles that may use a route, the least first; none if it needs no key. @param {Operation} operation */
export const rolesOf = ({ security = [] }) => security.flatMap(({ key = [] }) => key);
