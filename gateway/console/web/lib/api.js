/* Calls to the admin API. The token stays in this tab, and travels only in a header. */
import { parseIfJson } from "./json.js";

/** @typedef {Record<string, string | number | boolean | null | undefined>} Query */

const PATIENCE_MS = 20000;

/** An error, and the field that it is about, if any: such as `args_match.clauses[0].value`. */
export class Problem extends Error {
  /** @param {string} message @param {string?} [path] @param {number} [status] */
  constructor(message, path, status) {
    super(message);
    this.path = path ?? "";
    this.status = status;
  }
}

export class ConnectionLost extends Error {}

/** @param {unknown} error */
export const messageOf = (error) => error instanceof Error ? error.message : String(error);

/** Raises "unauthorized" when the gateway turns the token down. */
export const apiEvents = new EventTarget();

export const token = {
  get: () => sessionStorage.getItem("token"),
  set: (/** @type {string} */ value) => sessionStorage.setItem("token", value),
  forget: () => sessionStorage.removeItem("token"),
};

/** With its "?", and without what is empty. @param {Query} query */
export function queryText(query) {
  const pairs = Object.entries(query).filter(([, value]) => value || value === 0);
  return pairs.length ? `?${new URLSearchParams(pairs.map(([k, v]) => [k, String(v)]))}` : "";
}

/**
 * @param {string} method @param {string} path
 * @param {{body?: unknown, signal?: AbortSignal}} more
 */
export async function request(method, path, { body, signal }) {
  const headers = new Headers({ Authorization: `Bearer ${token.get()}` });
  if (body !== undefined) headers.set("Content-Type", "application/json");
  const options = { method, headers, signal, body: JSON.stringify(body) };

  const response = await fetch(`api/workspace/${path}`, options).catch(() => {
    throw new ConnectionLost(method === "GET" ? "The gateway does not answer." :
      "The gateway did not answer, so it is not known whether this was done.");
  });
  if (response.ok) return response;
  const { message, field } = parseIfJson(await response.text()) ?? {};
  if (response.status === 401) apiEvents.dispatchEvent(new Event("unauthorized"));
  throw new Problem(message ?? `The gateway answered ${response.status}.`, field, response.status);
}

/** @param {Response} response */
async function jsonOf(response) {
  const value = parseIfJson(await response.text().catch(() => ""));
  if (value === undefined) throw new ConnectionLost("The gateway's answer was cut.");
  return value;
}

/** @param {string} path @param {Query} [query] @returns {Promise<any>} */
export function get(path, query = {}) {
  const signal = AbortSignal.timeout(PATIENCE_MS);
  return request("GET", path + queryText(query), { signal }).then(jsonOf);
}

/** @param {string} method @param {string} path @param {unknown} [body] @returns {Promise<any>} */
export const send = (method, path, body) => request(method, path, { body }).then(jsonOf);

/** A path whose parts stay parts, whatever they hold. @param {(string | number)[]} parts */
export const pathOf = (...parts) => parts.map(encodeURIComponent).join("/");
