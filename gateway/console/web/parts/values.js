/* Values that look the same on every page. */
import { h } from "../lib/dom.js";
import * as format from "../lib/format.js";
import { hostOf, suspicionOf } from "../lib/lookalike.js";
import { linkTo } from "../lib/route.js";
import { state, timeUntil } from "../lib/state.js";
import { select } from "./form.js";
import { icon } from "./icons.js";
import { badge, code } from "./widgets.js";

/** @import {Attributes} from "../lib/dom.js" */
/** @import {Tone} from "./widgets.js" */

/** Verdicts, and the states of approvals. @type {Record<string, [Tone, string]>} */
const VERDICTS = {
  allow: ["good", "Allow"], audit: ["accent", "Audit"], deny: ["bad", "Deny"],
  sanitize: ["accent", "Sanitize"], pending_approval: ["warn", "Needs approval"],
  cap_cost: ["warn", "Cap cost"], pending: ["warn", "Pending"], approved: ["good", "Approved"],
  spent: ["good", "Approved, used"], denied: ["bad", "Denied"],
  quarantine: ["bad", "Quarantine"], require_approval: ["warn", "Needs approval"],
};

/** @param {string} verdict */
export function verdictBadge(verdict) {
  const [tone, label] = VERDICTS[verdict] ?? ["plain", format.words(verdict)];
  return badge(tone, label);
}

/** "3 hours ago", with the exact time as its title. @param {string | null} time */
export function age(time) {
  return time && h("time", { datetime: time, title: format.moment(Date.parse(time)) },
    format.relative(timeUntil(time)));
}

/** @param {number} cents */
export const money = (cents) => format.dollars(cents / 100);

/** @param {string | null} origin */
export const suspicion = (origin) => origin && suspicionOf(hostOf(origin), state.hosts);

/** An origin, and beneath it why it might mislead. @param {string | null} origin */
export function destination(origin) {
  const why = suspicion(origin);
  return origin && h("div", {}, code(origin.replace(/^(https:.*):443$/, "$1")),
    why && h("p", "caution", icon("warning"), why));
}

/** @param {number | null} id */
export const ruleLink = (id) => id ? h("a", { href: linkTo(`rules/${id}`) }, `Rule ${id}`) : null;

/**
 * @param {string | undefined} chosen @param {string} none the label of no agent; "" for no such one
 * @param {(agent: string) => unknown} [onChoose] @param {Attributes} [more]
 */
export function agentSelect(chosen, none, onChoose, more) {
  const agents = state.status?.agents ?? [];
  return none ? select([["", none], ...agents], chosen, onChoose, more) :
    select(agents, chosen ?? agents[0], onChoose, more);
}
