/* Sessions and their spend, with quarantine as the kill switch. Rows can move as sessions come and
 * go, so each act is confirmed in a dialog that names its session. */
import { get, pathOf, send } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { count, shortCount } from "../lib/format.js";
import { go, linkTo } from "../lib/route.js";
import { can } from "../lib/state.js";
import { ask } from "../parts/dialog.js";
import { field, input } from "../parts/form.js";
import { loaded } from "../parts/loaded.js";
import { age, agentSelect, money, verdictBadge } from "../parts/values.js";
import {
  badge, button, code, emptyState, facts, muted, pageHead, segments, table, toast, twoLines,
} from "../parts/widgets.js";

/** @import {Role, Session} from "../lib/types.js" */

/**
 * @typedef {object} Act
 * @property {string} verb
 * @property {Role} role
 * @property {(session: Session) => boolean} fits
 * @property {string} effect
 * @property {string} done
 */

/** @type {Act[]} */
const ACTS = [
  { verb: "Release", role: "developer", fits: ({ restraint }) => restraint !== null,
    effect: "Its requests are judged by the policy alone again.", done: "is released" },
  { verb: "Quarantine", role: "approver", fits: ({ restraint }) => restraint !== "quarantine",
    effect: "All that it asks is refused from now on, and its approvals are void.",
    done: "is quarantined" },
  { verb: "End", role: "developer", fits: ({ kind }) => kind !== "run", done: "has ended",
    effect: "Its approvals are void, and any quarantine ends with it. The agent goes on in its " +
      "standing session; a standing one starts afresh, with no spend." },
];

/** @param {Act} act @param {Session} session @param {() => unknown} refresh */
function askToAct({ verb, effect, done }, session, refresh) {
  const reason = verb === "Quarantine" ? input("") : undefined;
  async function run() {
    await send("POST", pathOf("sessions", session.id, verb.toLowerCase()),
      reason?.value ? { reason: reason.value } : undefined);
    toast(`The session of ${session.agent} ${done}.`);
    refresh();
  }
  ask({ title: `${verb} the session of ${session.agent}?`, verb, isGrave: verb !== "Release", run },
    h("p", {}, effect),
    facts([["Session", code(session.id)], ["Label", session.label]]),
    reason && field("Reason (optional)", "reason", reason));
}

/** @param {() => unknown} refresh */
function askToOpen(refresh) {
  const agent = agentSelect(undefined, "");
  const label = input("");
  async function run() {
    await send("POST", "sessions", { agent: agent.value, label: label.value || undefined });
    toast(`A session is open for ${agent.value}.`);
    refresh();
  }
  ask({ title: "Open a session", verb: "Open", run },
    field("Agent", "agent", agent, "A session that was opened for it before ends."),
    field("Label (optional)", "label", label, "Such as the task that it is for."));
}

/** @param {Session} session @param {Session[]} all */
function standing({ agent, kind, ended, restraint, restraint_reason: reason }, all) {
  if (ended) return [badge("plain", "Ended"), h("div", "muted", age(ended))];
  // To quarantine this one would not stop the agent.
  const isOpened = (/** @type {Session} */ each) => each.kind === "opened" && !each.ended;
  if (kind === "standing" && all.some((each) => each.agent === agent && isOpened(each))) {
    return [h("div", "actions", badge("plain", "Not in use"), restraint && verdictBadge(restraint)),
      h("div", "muted", "The agent is in an opened one")];
  }
  if (!restraint) return badge("good", "Active");
  return [restraint === "quarantine" ? badge("bad", "Quarantined") : verdictBadge(restraint),
    h("div", "muted bounded", reason)];
}

/** @param {Session} session */
function title({ id, kind, label, opened_by: opener }) {
  const about = kind === "standing" ? "Standing" :
    `${kind === "run" ? "Run" : "Opened"}${opener ? ` by ${opener}` : ""}`;
  const href = linkTo("events", { session: id });
  return twoLines(h("a", { href, "data-key": id }, label ?? id), about);
}

/** @param {Session[]} sessions @param {() => unknown} refresh */
function draw(sessions, refresh) {
  if (!sessions.length)
    return emptyState("sessions", "No sessions", "Each agent of the policy has a standing one.");

  const acts = (/** @type {Session} */ session) => h("div", "actions",
    ACTS.filter((act) => !session.ended && can(act.role) && act.fits(session)).map((act) =>
      button(act.verb, () => askToAct(act, session, refresh), {
        "look": act.verb === "Quarantine" ? "small wary" : "small",
        "data-key": `${act.verb} ${session.id}`,
      })));
  return table([
    { title: "Session", look: "name", cell: title },
    { title: "Agent", look: "tight", cell: ({ agent }) => agent },
    { title: "State", cell: (session) => standing(session, sessions) },
    { title: "Requests", look: "number", cell: ({ requests }) => count(requests) },
    { title: "Refusals", look: "number", cell: ({ refusals }) => count(refusals) },
    { title: "Tokens", look: "number",
      cell: (session) => shortCount(session.input_tokens + session.output_tokens) },
    { title: "Spend", look: "number", cell: (session) => money(session.spend_cents) },
    { title: "Last active", look: "tight",
      cell: ({ last_active: time }) => age(time) ?? muted("Never") },
    { title: "", look: "controls", cell: acts },
  ], sessions);
}

/** @param {import("../lib/route.js").Visit} visit */
export function sessionsPage({ query, signal }) {
  const ended = query.show === "all";
  const view = loaded(signal, 4000, () => get("sessions", { ended }),
    /** @returns {HTMLElement} */ (sessions) => h("div", "card", draw(sessions, view.refresh)));
  return [
    pageHead("Sessions", "Each has its own spend and approvals. Quarantine stops one at once.",
      segments("Show", [["", "Current"], ["all", "With ended"]], ended ? "all" : "",
        (show) => go("sessions", { show })),
      can("developer") &&
        button("Open a session", () => askToOpen(view.refresh), { icon: "plus" })),
    view.element,
  ];
}
