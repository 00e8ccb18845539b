/* A part of a page that comes from the gateway: loading at first, then its content or an error.
 * Content that cannot be renewed stays, and is said to be old. */
import { ConnectionLost, messageOf } from "../lib/api.js";
import { fill, h, refill } from "../lib/dom.js";
import { poll } from "../lib/poll.js";
import { button, emptyState, loadingState, notice } from "./widgets.js";

/** @import {Child} from "../lib/dom.js" */

/** @param {unknown} error @param {() => unknown} retry */
export function errorState(error, retry) {
  const title = error instanceof ConnectionLost ? "No connection" : "This could not be loaded";
  return emptyState("warning", title, messageOf(error), button("Try again", retry));
}

/**
 * @template T
 * @param {AbortSignal} signal @param {number} everyMs 0 to load it once
 * @param {() => Promise<T>} load @param {(data: T) => Child} draw
 */
export function loaded(signal, everyMs, load, draw) {
  const trouble = h("div");
  const content = h("div", "stack", h("div", "card", loadingState()));
  let drawn = "";

  /** @param {T} data */
  function show(data) {
    fill(trouble);
    // Drawing anew would drop a selection, so it waits for news, or for ages to have changed.
    const summary = JSON.stringify([data, Math.floor(Date.now() / 60e3)]);
    if (summary === drawn || signal.aborted) return;
    drawn = summary;
    const latest = draw(data);
    if (latest !== content.firstChild) refill(content, latest);
  }

  /** @param {unknown} error */
  function fail(error) {
    if (!drawn) fill(content, h("div", "card", errorState(error, refresh)));
    else if (!(error instanceof ConnectionLost)) // of which the banner tells
      fill(trouble, notice("warn", "This may be out of date: ", messageOf(error)));
  }

  const refresh = poll(signal, everyMs, () => load().then(show, fail));
  return { element: h("div", "stack", trouble, content), refresh };
}
