/* The console's place, in the URL's fragment: #/PAGE/ITEM?QUERY. */
import { queryText } from "./api.js";

/** @import {Query} from "./api.js" */
/**
 * What a page is made from.
 * @typedef {object} Visit
 * @property {string} page
 * @property {string} item
 * @property {Record<string, string>} query
 * @property {AbortSignal} signal raised when the user leaves it
 */

/** @param {AbortSignal} signal @returns {Visit} */
export function currentVisit(signal) {
  const [, page = "", item = "", query] =
    /^#\/([^/?]*)(?:\/([\w-]*))?(\?.*)?$/.exec(location.hash) ?? [];
  return { page, item, query: Object.fromEntries(new URLSearchParams(query)), signal };
}

/** @param {string} path @param {Query} [query] */
export const linkTo = (path, query = {}) => `#/${path}${queryText(query)}`;

/** @param {string} path @param {Query} [query] */
export const go = (path, query) => location.assign(linkTo(path, query));

/** Keeps the URL true to a page that has changed by itself. @type {typeof go} */
export const noteRoute = (path, query) => history.replaceState(null, "", linkTo(path, query));
