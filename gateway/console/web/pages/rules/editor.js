/* One rule: its form, and beside it a dry run with the rule as it stands. */
import { Problem, get, pathOf, send } from "../../lib/api.js";
import { fill, h } from "../../lib/dom.js";
import { go, linkTo } from "../../lib/route.js";
import { can } from "../../lib/state.js";
import { ask } from "../../parts/dialog.js";
import { attempt, form, formError, submit } from "../../parts/form.js";
import { loaded } from "../../parts/loaded.js";
import { verdictBadge } from "../../parts/values.js";
import { button, card, muted, notice, pageHead, toast } from "../../parts/widgets.js";
import { draftOf, ruleOf } from "./draft.js";
import { ruleFields } from "./fields.js";
import { callForm, trialResult } from "./trial.js";

/** @import {Visit} from "../../lib/route.js" */
/** @import {Preset, Rule} from "../../lib/types.js" */
/** @import {Draft} from "./draft.js" */

/** By their URLs, so that a look at another page loses nothing. @type {Map<string, Draft>} */
const unsaved = new Map();

addEventListener("beforeunload", (event) => {
  if (unsaved.size) event.preventDefault();
});

/** @param {Visit} visit @returns {Promise<{rule: Rule, rules: Rule[]}>} */
async function load({ item, query }) {
  /** @type {[Rule[], Preset[]]} */
  const [rules, presets] = await Promise.all([get("firewall/rules"), get("firewall/presets")]);
  const id = item === "new" ? query.copy : item;
  const rule = id ? [...rules, ...presets.flatMap((preset) => preset.rules)]
    .find((each) => String(each.id) === id) : {};
  if (!rule) throw new Problem(`There is no rule ${id}. It may have been deleted.`);
  const asNew = { id: undefined, source: undefined, preset: undefined };
  return { rule: item === "new" ? { ...rule, ...asNew } : rule, rules };
}

/** @param {Draft} draft @param {Rule[]} rules those in force @param {HTMLElement} ruleForm */
function trialCard(draft, rules, ruleForm) {
  const call = callForm(draft);
  const result = h("div", { class: "stack result", role: "status" });
  const isEditable = !draft.source || draft.source === "store";

  /** @param {unknown} error */
  function blameRule(error) {
    if (!(error instanceof Problem) || !error.path.startsWith("rules")) throw error;
    const path = error.path.replace(/^rules(\[0\])?\.?/, "");
    const problem = new Problem(error.message.replace(`${error.path}: `, ""), path);
    return attempt(ruleForm, () => Promise.reject(problem));
  }

  async function compare() {
    const before = await call.run();
    const after = isEditable ? await call.run([ruleOf(draft)]) : before;
    const isThis = after.rule !== null &&
      (after.rule === draft.id || !rules.some(({ id }) => id === after.rule));
    await attempt(ruleForm, async () => {}); // its errors are mended
    fill(result, trialResult(after, isThis ? "This rule" : undefined),
      isEditable && h("p", "actions", muted("With the rules as saved:"),
        verdictBadge(before.verdict)),
      !isThis && notice("warn", draft.isSequence ?
        "A dry run judges one call, and cannot complete a sequence." :
        "This rule does not decide this call."));
  }

  function run() {
    fill(result);
    return compare().catch(blameRule);
  }

  const trial = form("stack padded", run, call.fields, formError(), submit("Run", ""), result);
  for (const each of [trial, ruleForm]) each.addEventListener("input", () => fill(result));
  return card("Dry run", muted("With the rule as it stands here"), trial);
}

/** @param {Rule} rule @param {() => void} leave */
function askToDelete(rule, leave) {
  const run = () => send("DELETE", pathOf("firewall", "rules", rule.id ?? "")).then(() => {
    toast(`Rule ${rule.id} is deleted.`);
    leave();
  });
  ask({ title: `Delete rule ${rule.id}?`, verb: "Delete", isGrave: true, run },
    h("p", {}, rule.label && h("b", {}, rule.label, ". "), "It stops applying at once."));
}

/** @param {Rule} rule */
function whyReadOnly({ id, source, preset }) {
  const why = source === "file" ? "This rule is in policy.yaml, and is changed there." :
    source === "preset" ? `This rule belongs to the preset ${preset}.` : "Your role only reads.";
  return notice("plain", h("div", "spread", why, can("developer") &&
    h("a", { class: "button small", href: linkTo("rules/new", { copy: id }) }, "Edit a copy")));
}

/** @param {Rule} rule @param {Rule[]} rules */
function editor(rule, rules) {
  const key = location.hash;
  const draft = unsaved.get(key) ?? draftOf(rule);
  const isEditable = can("developer") && (rule.source ?? "store") === "store";
  const asLoaded = JSON.stringify(draftOf(rule));

  function leave() {
    unsaved.delete(key);
    go("rules");
  }

  async function save() {
    const saved = await send(rule.id ? "PUT" : "POST", "firewall/rules", ruleOf(draft));
    toast(`Rule ${saved.id} is in force.`);
    leave();
  }

  const fields = h("fieldset", { class: "rule-fields", disabled: !isEditable }, ruleFields(draft));
  const ruleForm = form("card rule-form", save, fields, formError(),
    isEditable && h("footer", "spread",
      h("div", {}, rule.id && button("Delete", () => askToDelete(rule, leave), { look: "wary" })),
      h("div", "actions", button("Cancel", leave), submit("Save rule"))));
  for (const type of ["input", "change", "click"]) {
    fields.addEventListener(type, () =>
      JSON.stringify(draft) === asLoaded ? unsaved.delete(key) : unsaved.set(key, draft));
  }

  return [
    !isEditable && whyReadOnly(rule),
    unsaved.has(key) && notice("accent", "Your unsaved changes are still here. Cancel drops them."),
    h("div", "beside", ruleForm, can("developer") && trialCard(draft, rules, ruleForm)),
  ];
}

/** @param {Visit} visit */
export function rulePage(visit) {
  return [
    pageHead(visit.item === "new" ? "New rule" : `Rule ${visit.item}`,
      "It matches when all that it states holds. A rule only narrows what grants allow.",
      h("a", { class: "button", href: linkTo("rules") }, "All rules")),
    loaded(visit.signal, 0, () => load(visit), ({ rule, rules }) => editor(rule, rules)).element,
  ];
}
