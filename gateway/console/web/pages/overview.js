/* Traffic, refusals and spend over time, for each agent. */
import { get } from "../lib/api.js";
import { h, refill } from "../lib/dom.js";
import { count, percent, plural, shortCount } from "../lib/format.js";
import { linkTo, noteRoute } from "../lib/route.js";
import { state } from "../lib/state.js";
import { chart, sum } from "../parts/chart.js";
import { loaded } from "../parts/loaded.js";
import { agentSelect, money } from "../parts/values.js";
import { card, emptyState, pageHead, segments, table, tile } from "../parts/widgets.js";

/** @import {Overview, Usage} from "../lib/types.js" */
/** @import {Measure, Series} from "../parts/chart.js" */
/** @typedef {"requests" | "refusals" | "spend_cents"} Key */

const RANGES = ["1h", "6h", "24h", "7d", "30d"];
const COLOURS = 5; // and one more for all other agents

/** @type {(Measure & {key: Key})[]} */
const MEASURES = [
  { key: "requests", title: "Requests", exact: count, short: shortCount, least: 1 },
  { key: "refusals", title: "Refusals", exact: count, short: shortCount, least: 1 },
  { key: "spend_cents", title: "Spend", exact: money, least: 1,
    short: (cents) => cents % 100 ? money(cents) : `$${shortCount(cents / 100)}` },
];

const nameOf = (/** @type {Usage} */ usage) => usage.agent ?? "unknown";
const total = (/** @type {Usage[]} */ agents, /** @type {Key} */ key) =>
  sum(agents.map((usage) => sum(usage[key])));

/** The busiest, by name, so that colours do not swap as they overtake one another. */
function named(/** @type {Usage[]} */ busiestFirst) {
  return busiestFirst.slice(0, COLOURS).sort((a, b) => nameOf(a).localeCompare(nameOf(b)));
}

/** @param {Usage[]} agents the busiest first @param {Key} key @returns {Series[]} */
function seriesOf(agents, key) {
  const series = named(agents)
    .map((usage, colour) => ({ name: nameOf(usage), colour, values: usage[key] }));
  const rest = agents.slice(COLOURS);
  const values = rest[0]?.[key].map((_, i) => sum(rest.map((usage) => usage[key][i] ?? 0)));
  return values ? [...series, { name: plural(rest.length, "other"), colour: COLOURS, values }] :
    series;
}

/** @param {Usage[]} agents @param {string} since @param {string} [agent] */
function tilesOf(agents, since, agent) {
  const pending = state.status?.pending_approvals ?? 0;
  const spenders = agents.filter((usage) => sum(usage.spend_cents) > 0).length;
  return [
    tile("Requests", count(total(agents, "requests")), `From ${plural(agents.length, "agent")}`,
      linkTo("events", { agent, since, kind: "request" })),
    tile("Refusals", count(total(agents, "refusals")), "Requests and calls",
      linkTo("events", { agent, since, refused: true })),
    tile("Spend", money(total(agents, "spend_cents")), `By ${plural(spenders, "agent")}`,
      linkTo("sessions")),
    tile("Approvals", count(pending), pending ? "Waiting for a decision" : "Nothing is waiting",
      linkTo("approvals")),
  ];
}

/** @param {Usage[]} agents @param {string} since */
function agentTable(agents, since) {
  if (!agents.length) {
    return emptyState("overview", "No traffic in this range",
      "Each request that an agent sends through the gateway is counted here.");
  }
  const coloured = named(agents);
  const all = Math.max(1, total(agents, "requests"));
  /** @param {Usage} usage @param {string} text @param {boolean} [refused] */
  const link = (usage, text, refused) => h("a", {
    "href": linkTo("events", { agent: usage.agent, since, refused }),
    "data-key": `${refused} ${usage.agent}`,
  }, text);
  const swatch = (/** @type {Usage} */ usage) =>
    h("i", `swatch series-${coloured.includes(usage) ? coloured.indexOf(usage) : COLOURS}`);

  return table([
    { title: "Agent", look: "name", cell: (usage) => [swatch(usage), link(usage, nameOf(usage))] },
    { title: "Requests", look: "number", cell: (usage) => count(sum(usage.requests)) },
    { title: "Share", look: "number", cell: (usage) => percent(sum(usage.requests) / all) },
    { title: "Refusals", look: "number",
      cell: (usage) => link(usage, count(sum(usage.refusals)), true) },
    { title: "Spend", look: "number", cell: (usage) => money(sum(usage.spend_cents)) },
  ], agents);
}

/** @param {import("../lib/route.js").Visit} visit */
export function overviewPage({ query, signal }) {
  const wanted = { range: query.range ?? "24h", agent: query.agent };
  const charts = MEASURES.map((measure) => ({ key: measure.key, ...chart(measure, signal) }));
  const tiles = h("div", "tiles");
  const byAgent = h("div");
  const whole = h("div", "stack", tiles, h("div", "charts", charts.map((each) => each.element)),
    byAgent);

  /** @param {{overview: Overview}} data */
  function draw({ overview: { start, step_seconds: seconds, steps, agents } }) {
    agents.sort((a, b) => sum(b.requests) - sum(a.requests));
    for (const { key, update } of charts) {
      const series = seriesOf(agents, key);
      update({ start: Date.parse(start), step: seconds * 1000, bars: steps, series });
    }
    refill(tiles, tilesOf(agents, wanted.range, wanted.agent));
    refill(byAgent, card("Agents", null, agentTable(agents, wanted.range)));
    return whole;
  }

  const load = async () =>
    ({ overview: await get("overview", wanted), pending: state.status?.pending_approvals });
  const view = loaded(signal, 5000, load, draw);
  const choose = (/** @type {"range" | "agent"} */ key) => (/** @type {string} */ value) => {
    wanted[key] = value;
    noteRoute("overview", wanted);
    view.refresh();
  };
  return [
    pageHead("Overview", "What agents sent, what was refused, and what it cost.",
      agentSelect(wanted.agent, "All agents", choose("agent"), { "aria-label": "Agent" }),
      segments("Range", RANGES.map((range) => [range, range]), wanted.range, choose("range"))),
    view.element,
  ];
}
