/* The queue of approvals, beside the one that is open. News only adds to the queue's end, or greys
 * a row where it is. Nothing but the user's own act replaces the open request with another. */
import { get } from "../../lib/api.js";
import { fill, h, set } from "../../lib/dom.js";
import { addShortcuts } from "../../lib/keys.js";
import { poll } from "../../lib/poll.js";
import { go, noteRoute } from "../../lib/route.js";
import { can, state } from "../../lib/state.js";
import { errorState } from "../../parts/loaded.js";
import { age, verdictBadge } from "../../parts/values.js";
import { badge, emptyState, loadingState, muted, pageHead, segments } from "../../parts/widgets.js";
import { decision, timeLeft } from "./decision.js";

/** @import {Approval} from "../../lib/types.js" */
/** @typedef {ReturnType<typeof queueRow>} Row */

const MAX_ROWS = 200;
const PAST_STATES = "approved,denied,expired,spent,void";

/** @param {Approval} first @param {() => void} onclick */
function queueRow(first, onclick) {
  const isException = first.cause === "exception";
  const status = h("span", "status");
  const opener = h("button", { type: "button", class: isException && "exception", onclick },
    h("span", "actions", h("b", "cut", first.agent), isException && badge("bad", "Exception"),
      first.covers_session && badge("warn", "Session"), status),
    h("span", "summary", first.headline));
  const row = { element: h("li", {}, opener), opener, isWaiting: false, update };

  /** @param {Approval} [approval] none once it has left the queue */
  function update(approval) {
    row.isWaiting = approval?.state === "pending";
    opener.classList.toggle("gone", !approval);
    fill(status, !approval ? badge("plain", "Closed") : row.isWaiting ? timeLeft(approval) :
      [muted(age(approval.decided)), verdictBadge(approval.state)]);
  }
  return row;
}

/** @param {boolean} isPast */
function nothingHere(isPast) {
  return isPast ?
    emptyState("approvals", "No decisions yet", "Those of the past week are kept here.") :
    emptyState("approvals", "Nothing is waiting",
      "A request that needs a person appears here within a second.");
}

/** @param {import("../../lib/route.js").Visit} visit */
export function approvalsPage({ item, query, signal }) {
  const isPast = query.show === "past";
  /** @type {Map<string, Row>} */
  const rows = new Map();
  /** @type {ReturnType<typeof decision> | undefined} */
  let open;
  /** A list that was on its way meanwhile still has these as pending. */
  const decidedHere = new Set();

  const queue = h("ol", { "class": "queue", "aria-label": "Queue" });
  const pane = h("div", "pane", loadingState());

  /** @param {string} id @param {boolean} takesFocus */
  function show(id, takesFocus) {
    open = decision(id, takesFocus, moveOn);
    fill(pane, open.element);
    markOpen();
    rows.get(id)?.element.scrollIntoView({ block: "nearest", inline: "nearest" });
    noteRoute(`approvals/${id}`, query);
  }

  function markOpen() {
    for (const [id, row] of rows) set(row.opener, { "aria-current": id === open?.id && "true" });
  }

  function dropClosedRows() {
    for (const [id, row] of rows) {
      if (row.isWaiting || id === open?.id) continue;
      row.element.remove();
      rows.delete(id);
    }
  }

  /** @param {Approval} decided */
  function moveOn(decided) {
    state.refreshStatus();
    decidedHere.add(decided.id);
    rows.get(decided.id)?.update(decided);
    if (signal.aborted || open?.id !== decided.id) return;
    const next = [...rows].find(([, row]) => row.isWaiting);
    if (next) show(next[0], true);
    else pane.querySelector("h2")?.focus();
    dropClosedRows();
  }

  /** @param {number} offset */
  function step(offset) {
    const ids = [...rows.keys()];
    const id = ids[ids.indexOf(open?.id ?? "") + offset];
    if (id) show(id, true);
  }

  /** @param {Approval[]} listed */
  function merge(listed) {
    if (signal.aborted) return;
    const approvals = listed.filter(({ id }) => !decidedHere.has(id));
    const latest = new Map(approvals.map((approval) => [approval.id, approval]));
    if (rows.size > 2 * MAX_ROWS && !isPast) dropClosedRows();
    for (const approval of approvals.filter(({ id }) => !rows.has(id))) {
      const row = queueRow(approval, () => show(approval.id, true));
      rows.set(approval.id, row);
      queue.append(row.element);
    }
    for (const [id, row] of rows) {
      if (latest.has(id) || row.isWaiting) row.update(latest.get(id));
    }
    markOpen();

    if (!open && approvals[0]) show(approvals[0].id, false);
    else if (!open) fill(pane, nothingHere(isPast));
    else if (latest.has(open.id)) open.update(latest.get(open.id));
    else if (open.isPending()) open.recheck();
  }

  /** @param {unknown} error */
  function fail(error) {
    if (open) open.update();
    else fill(pane, errorState(error, refresh));
  }

  const load = () => get("approvals", { state: isPast ? PAST_STATES : "pending", limit: MAX_ROWS });
  const refresh = poll(signal, isPast ? 0 : 1000, () => load().then(merge, fail));
  if (item) show(item, false);

  addShortcuts(signal, [
    { keys: "j", does: "Open the next request", run: () => step(1) },
    { keys: "k", does: "Open the previous request", run: () => step(-1) },
    ...can("approver") ? [
      { keys: "A", does: "Approve the open request", run: () => open?.decide("approve") },
      { keys: "D", does: "Deny the open request", run: () => open?.decide("deny") },
    ] : [],
  ]);
  return [
    pageHead("Approvals", "Requests that are held until a person decides.",
      segments("Show", [["", "Pending"], ["past", "Past"]], isPast ? "past" : "",
        (choice) => go("approvals", { show: choice }))),
    h("div", "card inbox fills", queue, pane),
  ];
}
