/* The feed. It never has more than a page of rows, and its first page is live. */
import { get } from "../../lib/api.js";
import { fill, h } from "../../lib/dom.js";
import { plural } from "../../lib/format.js";
import { addShortcuts } from "../../lib/keys.js";
import { poll } from "../../lib/poll.js";
import { noteRoute } from "../../lib/route.js";
import { follow } from "../../lib/stream.js";
import { icon } from "../../parts/icons.js";
import { errorState } from "../../parts/loaded.js";
import { badge, button, emptyState, loadingState, muted, pageHead } from "../../parts/widgets.js";
import { showEvent } from "./details.js";
import { filterBar, filtersIn } from "./filters.js";
import { eventHeadings, eventRow } from "./row.js";

/** @import {EventPage, FeedEvent} from "../../lib/types.js" */

const PAGE_SIZE = 100;
const MAX_READS = 20;
const DRAW_EVERY_MS = 400;

/**
 * The gateway bounds its work for one read, so rare events take several.
 * @param {Record<string, string>} filters @param {number | undefined} before
 * @param {AbortSignal} signal
 */
async function readPage(filters, before, signal) {
  /** @type {EventPage} */
  const page = await get("events", { ...filters, before, limit: PAGE_SIZE });
  for (let reads = 1; reads < MAX_READS && !signal.aborted; reads++) {
    const limit = PAGE_SIZE - page.events.length;
    if (!page.has_more || limit === 0) break;
    const more = await get("events", { ...filters, before: page.next, limit });
    page.events.push(...more.events);
    Object.assign(page, { has_more: more.has_more, next: more.next });
  }
  return page;
}

/** @param {Record<string, string>} filters @param {boolean} hasMore */
function nothingFound(filters, hasMore) {
  if (!Object.values(filters).some(Boolean))
    return emptyState("events", "No events yet", "What agents do appears here as it happens.");
  return emptyState("events", "No event fits these filters",
    hasMore ? "Not all have been searched: Older goes on." : "Events are kept for a week.");
}

/** @param {import("../../lib/route.js").Visit} visit */
export function eventsPage({ query, signal }) {
  const filters = filtersIn(query);
  /** The cursors at which the pages up to this one begin; none on the first. */
  const trail = Number(query.before) ? [Number(query.before)] : [];
  /** The newest that are not drawn yet. @type {string[]} */
  let waiting = [];
  let waitingCount = 0, olderCursor = 0, isPaused = false, isConnected = true;
  let reading = new AbortController();

  const list = h("ol", { "aria-label": "Events" });
  const placeholder = h("div");
  const scroller = h("div", "feed-rows", eventHeadings(), list, placeholder);
  const liveness = h("span", "actions");
  const pause = button("Pause", togglePause, { icon: "pause" });
  const newer = button("Newer", () => turn(() => trail.pop()), { look: "small" });
  const older = button("Older", () => turn(() => trail.push(olderCursor)), { look: "small" });
  const extent = muted();
  const bar = filterBar(filters, () => turn(() => trail.length = 0));

  const rowOf = (/** @type {FeedEvent} */ event) => eventRow(event, () => showEvent(event, signal));

  /** Rows stay where they are while someone reads or walks them. */
  const isHeld = () => isPaused || scroller.scrollTop > 0 ||
    list.matches(":has(:focus-visible)") || Boolean(document.querySelector("dialog[open]"));

  function drawWaiting() {
    list.prepend(...waiting.slice(-PAGE_SIZE).reverse().map((json) => rowOf(JSON.parse(json))));
    const surplus = [...list.children].slice(PAGE_SIZE);
    surplus.forEach((row) => row.remove());
    if (surplus.length || waitingCount > PAGE_SIZE)
      olderCursor = Number(list.lastElementChild?.getAttribute("data-cursor"));
    waiting = [];
    waitingCount = 0;
    fill(placeholder);
  }

  function draw() {
    if (waitingCount && !isHeld()) drawWaiting();
    fill(liveness, waitingCount > 0 && muted(`${plural(waitingCount, "new event")}`),
      trail.length ? badge("plain", "History") : !isConnected ? badge("bad", "Reconnecting") :
        isHeld() ? badge("warn", "Paused") : badge("good", "Live"));
    fill(extent, plural(list.childElementCount, "event"));
    newer.disabled = !trail.length;
    older.disabled = !olderCursor;
    pause.disabled = trail.length > 0;
  }

  /** @param {string} json */
  function onEvent(json) {
    waitingCount++;
    if (waiting.push(json) >= 2 * PAGE_SIZE) waiting = waiting.slice(-PAGE_SIZE);
  }

  /** @param {EventPage} page @param {AbortSignal} ended */
  function showPage(page, ended) {
    olderCursor = page.has_more ? page.next : 0;
    fill(list, page.events.map(rowOf));
    fill(placeholder, !page.events.length && nothingFound(filters, page.has_more));
    const onState = (/** @type {boolean} */ isUp) => isConnected = ended.aborted || isUp;
    if (!trail.length) follow(ended, { ...filters }, page.newest, { onEvent, onState });
    draw();
  }

  /** Reads a page afresh. @param {() => unknown} [change] to the trail */
  function turn(change) {
    if (signal.aborted) return;
    change?.();
    reading.abort();
    reading = new AbortController();
    const ended = AbortSignal.any([signal, reading.signal]);
    waiting = [];
    waitingCount = olderCursor = 0;
    noteRoute("events", { ...filters, before: trail.at(-1) });
    fill(list);
    fill(placeholder, loadingState());
    readPage({ ...filters }, trail.at(-1), ended).then(
      (page) => ended.aborted || showPage(page, ended),
      (error) => ended.aborted || fill(placeholder, errorState(error, () => turn())));
  }

  function togglePause() {
    isPaused = !isPaused;
    fill(pause, icon(isPaused ? "play" : "pause"), isPaused ? "Resume" : "Pause");
    if (!isPaused) scroller.scrollTop = 0;
    draw();
  }

  /** @param {number} offset */
  function step(offset) {
    const rows = [...list.querySelectorAll("button")];
    rows[Math.max(0, rows.findIndex((row) => row === document.activeElement) + offset)]?.focus();
  }

  addShortcuts(signal, [
    { keys: "/", does: "Search", run: () => bar.search.focus() },
    { keys: "p", does: "Pause or resume", run: togglePause },
    { keys: "j", does: "Go to the next event", run: () => step(1) },
    { keys: "k", does: "Go to the previous event", run: () => step(-1) },
  ]);
  turn();
  poll(signal, DRAW_EVERY_MS, draw);
  return [
    pageHead("Events", "A week of requests, tool calls and changes. No bodies, no secrets.",
      liveness, pause),
    bar.element,
    h("div", "card feed fills", scroller,
      h("footer", "spread", extent, h("div", "actions", newer, older))),
  ];
}
