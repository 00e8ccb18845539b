/* The rules in the order in which they run, and the presets. */
import { get } from "../../lib/api.js";
import { h } from "../../lib/dom.js";
import { plural } from "../../lib/format.js";
import { addShortcuts } from "../../lib/keys.js";
import { go, linkTo } from "../../lib/route.js";
import { can, state } from "../../lib/state.js";
import { shown } from "../../lib/text.js";
import { icon } from "../../parts/icons.js";
import { loaded } from "../../parts/loaded.js";
import { money, verdictBadge } from "../../parts/values.js";
import {
  badge, button, card, code, emptyState, muted, pageHead, table, twoLines,
} from "../../parts/widgets.js";
import { rulePage } from "./editor.js";
import { kindOf } from "./values.js";

/** @import {Preset, Rule} from "../../lib/types.js" */

const newRule = () => go("rules/new");

/** @param {Rule} rule */
function conditions({ skill_name_glob: skill, args_match: match, egress, ...rule }) {
  const steps = rule.sequence?.steps.map(({ match: glob = "*", min_count: least = 1 }) =>
    least > 1 ? `${glob} ×${least}` : glob);
  const clauses = (match?.clauses ?? [])
    .map(({ path, op, value }) => `${path} ${op} ${kindOf(op).write(value)}`);
  const lines = [
    rule.tool_name_glob,
    steps?.join(" → "),
    skill && `skill ${skill}`,
    ...clauses,
    ...Object.entries(egress ?? {}).map(([name, list]) => `${name} ${list.join(", ")}`),
    rule.cap_cost_cents !== undefined && `spend over ${money(rule.cap_cost_cents)}`,
  ].flatMap((line) => line || []);
  return lines.length ? lines.map((line) => h("div", {}, code(shown(line, { limit: 48 })))) :
    muted("Every call");
}

/** @param {Rule} rule */
function source({ source: from, id }) {
  if (from === "store") return [muted(`Rule ${id}`)];
  return muted(icon("lock"), from === "file" ? ` Rule ${id}, policy.yaml` : " Preset");
}

/** @param {Rule[]} rules @param {string} place which table it is, for the focus */
function ruleTable(rules, place) {
  const link = (/** @type {Rule} */ { id, label }) =>
    h("a", { "href": linkTo(`rules/${id}`), "data-key": `${place} ${id}` }, label || `Rule ${id}`);
  const copy = (/** @type {Rule} */ { id }) => can("developer") && h("a", {
    "class": "button small quiet", "href": linkTo("rules/new", { copy: id }),
    "data-key": `${place} copy ${id}`,
  }, icon("copy"), "Copy");

  return h("div", "rule-table", table([
    { title: "Priority", look: "number",
      cell: (rule) => rule.source !== "preset" && String(rule.priority ?? 0) },
    { title: "Rule", look: "name", cell: (rule) => twoLines(link(rule), source(rule)) },
    { title: "Stage", look: "tight", cell: (rule) => rule.stage ?? muted("all") },
    { title: "Matches", cell: conditions },
    { title: "Verdict", look: "tight", cell: ({ sequence, verdict = "" }) =>
      verdictBadge(sequence ? sequence.then ?? "notify" : verdict) },
    { title: "", look: "controls", cell: copy },
  ], rules));
}

/** @param {Preset} preset @param {Set<string>} unfolded */
function presetView({ name, description, enabled, rules }, unfolded) {
  const details = h("details", { class: "preset", open: unfolded.has(name) },
    h("summary", { "data-key": name },
      h("div", {}, twoLines(code(name), description)),
      muted(plural(rules.length, "rule")), enabled ? badge("good", "On") : badge("plain", "Off")),
    ruleTable(rules, name));
  details.addEventListener("toggle", () => unfolded[details.open ? "add" : "delete"](name));
  return details;
}

/** @param {[Rule[], Preset[]]} data @param {Set<string>} unfolded */
function draw([rules, presets], unfolded) {
  const fallback = state.status?.firewall.default_verdict;
  const authored = rules.filter((rule) => rule.source !== "preset");
  return [
    card("Your rules",
      fallback && h("span", "actions", muted("If no rule matches:"), verdictBadge(fallback)),
      authored.length ? ruleTable(authored, "rules") : emptyState("rules", "No rules yet",
        "A rule can deny, redact or hold a tool call. Write one, or copy one from a preset.")),
    card("Presets", muted("They run after your rules, and are turned on in policy.yaml"),
      presets.map((preset) => presetView(preset, unfolded))),
  ];
}

/** @param {import("../../lib/route.js").Visit} visit */
export function rulesPage(visit) {
  if (visit.item) return rulePage(visit);

  const unfolded = new Set();
  const load = () => Promise.all([get("firewall/rules"), get("firewall/presets")]);
  if (can("developer")) addShortcuts(visit.signal, [{ keys: "n", does: "New rule", run: newRule }]);
  return [
    pageHead("Rules", "They judge tool calls, from the top. The first that matches decides.",
      can("developer") && button("New rule", newRule, { look: "primary", icon: "plus" })),
    loaded(visit.signal, 10000, load, (data) => draw(data, unfolded)).element,
  ];
}
