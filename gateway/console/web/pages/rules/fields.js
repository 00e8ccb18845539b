/* The fields of a rule. Each writes into the draft only when it is edited, so that what a field
 * cannot show, such as a line end in a pattern, survives. The gateway alone judges a draft. */
import { fill, h } from "../../lib/dom.js";
import { checkbox, field, group, input, row, select, textArea } from "../../parts/form.js";
import { button, iconButton, segments } from "../../parts/widgets.js";
import { OPERATORS, kindOf, numberOf } from "./values.js";

/** @import {Attributes} from "../../lib/dom.js" */
/** @import {Clause, SequenceStep} from "../../lib/types.js" */
/** @import {Draft} from "./draft.js" */

export const STAGES = ["inbound", "response", "mcp", "result", "egress"];

const VERDICTS = {
  allow: "Passes, and is logged.",
  audit: "Passes, flagged for review.",
  deny: "Is refused.",
  sanitize: "Is sent with what you choose here redacted.",
  pending_approval: "Is held for a person.",
  cap_cost: "Is refused once the session has spent more than the cap.",
};

const SANITIZERS = ["aws_access_key", "aws_secret_key", "openai_key", "anthropic_key",
  "bearer_token", "email", "ssn_us", "credit_card"];

/** @param {Record<string, any>} object @param {string} key @param {Attributes} [more] */
const textInput = (object, key, more) =>
  input(object[key], (text) => object[key] = text || undefined, more);

/** @param {Record<string, any>} object @param {string} key @param {Attributes} [more] */
const numberInput = (object, key, more) =>
  input(JSON.stringify(object[key]), (text) => object[key] = numberOf(text), more);

/**
 * Rows that can be added and removed.
 * @template T @param {T[]} items @param {string} noun @param {() => T} blank
 * @param {(item: T, index: number) => HTMLElement[]} fieldsOf
 */
function rows(items, noun, blank, fieldsOf) {
  const list = h("div", "stack");
  const add = button(`Add ${noun}`, () => {
    items.push(blank());
    draw();
    list.lastElementChild?.querySelector("input")?.focus();
  }, { look: "small edits", icon: "plus" });

  function draw() {
    fill(list, items.map((item, i) => row(fieldsOf(item, i),
      iconButton("close", `Remove ${noun} ${i + 1}`, () => {
        items.splice(i, 1);
        draw();
        add.focus();
      }, { look: "quiet square edits" }))));
  }
  draw();
  return [list, add];
}

/** @param {Clause} clause @param {number} index */
function clauseFields(clause, index) {
  const at = `args_match.clauses[${index}]`;
  const hint = h("span", {}, kindOf(clause.op).hint);
  const value = input(kindOf(clause.op).write(clause.value), read, { class: "mono wide" });
  function read() {
    clause.value = kindOf(clause.op).read(value.value);
    fill(hint, kindOf(clause.op).hint);
  }
  return [
    field("Path", `${at}.path`,
      textInput(clause, "path", { class: "mono", placeholder: "$.command" })),
    field("Operator", `${at}.op`, select(OPERATORS, clause.op, (op) => {
      clause.op = op;
      read();
    })),
    field("Value", `${at}.value`, value, hint),
  ];
}

/** @param {SequenceStep} step @param {number} index */
function stepFields(step, index) {
  const at = `sequence.steps[${index}]`;
  return [
    field(`Step ${index + 1}`, `${at}.match`,
      textInput(step, "match", { class: "mono wide", placeholder: "crm.*" })),
    field("At least", `${at}.min_count`, numberInput(step, "min_count", { placeholder: "1" })),
    checkbox("Egress call", Boolean(step.egress), (isOn) => step.egress = isOn || undefined),
  ];
}

/** @param {Draft} draft */
function identityFields(draft) {
  return group("Rule", "rule", "", row(
    field("Label", "label", textInput(draft, "label", { class: "wide" })),
    field("Priority", "priority", numberInput(draft, "priority", { placeholder: "0" }),
      "The lowest runs first.")),
  field("Notes", "notes", textArea(draft.notes, (text) => draft.notes = text || undefined,
    { rows: 2 })));
}

/** @param {Draft} draft */
function callFields(draft) {
  const glob = { class: "mono", placeholder: "*" };
  const stage = select([["", "all but result"], ...STAGES], draft.stage,
    (name) => draft.stage = name || undefined);
  return group("Calls", "calls",
    "A name is exact, or has the form foo.*, *.exec or *.shell.*. Empty means any.", row(
      field("Stage", "stage", stage),
      field("Tool name", "tool_name_glob", textInput(draft, "tool_name_glob", glob)),
      field("Skill name", "skill_name_glob", textInput(draft, "skill_name_glob", glob))));
}

/** @param {Draft} draft */
function argumentFields({ args_match: { clauses } }) {
  return group("Arguments", "args_match", "Every clause must hold. With none, any arguments do.",
    rows(clauses, "clause", () => ({ path: "", op: "eq", value: "" }), clauseFields));
}

/** @param {Draft} draft */
function egressFields({ egress }) {
  const list = (/** @type {"deny" | "allow"} */ name) => textArea(egress[name].join("\n"),
    (text) => egress[name] = text.split(/[\s,]+/).filter(Boolean), { class: "mono" });
  return group("Destinations", "egress",
    "Host names, addresses and ranges, one to a line. With the verdict allow, the allow list is " +
    "the scope and the deny list its exceptions; with any other, the reverse.", row(
      field("Deny list", "egress.deny", list("deny")),
      field("Allow list", "egress.allow", list("allow"))));
}

/** @param {Draft} draft */
function sequenceFields({ sequence }) {
  return group("Sequence", "sequence",
    "Steps that occur in this order in one session, with any other calls between them.",
    rows(sequence.steps, "step", () => ({ match: "" }), stepFields),
    row(
      field("Window in seconds", "sequence.window_seconds",
        numberInput(sequence, "window_seconds", { placeholder: "0" }), "0 means no limit."),
      field("Then", "sequence.then", select(["notify", "require_approval", "quarantine"],
        sequence.then ?? "notify", (name) => sequence.then = name),
      "For the rest of the session.")));
}

/** @param {Draft} draft */
function sanitizerFields({ sanitize }) {
  const presets = SANITIZERS.map((name) => checkbox(name, sanitize.presets.includes(name), (isOn) =>
    sanitize.presets = sanitize.presets.filter((each) => each !== name).concat(isOn ? name : [])));
  return group("Redact", "sanitize", "Choose at least one preset, or add a pattern.",
    h("div", "choices", presets),
    rows(sanitize.custom, "pattern", () => "", (pattern, i) => [
      field(`Pattern ${i + 1}`, `sanitize.custom[${i}]`,
        input(pattern, (text) => sanitize.custom[i] = text, { class: "mono" }))]));
}

/** @param {Draft} draft */
function verdictFields(draft) {
  const hint = h("span");
  const sanitizer = sanitizerFields(draft);
  const cap = field("Cap in cents", "cap_cost_cents", numberInput(draft, "cap_cost_cents"));
  function choose(/** @type {string} */ verdict) {
    draft.verdict = verdict;
    fill(hint, Object.entries(VERDICTS).find(([name]) => name === verdict)?.[1]);
    sanitizer.hidden = verdict !== "sanitize";
    cap.hidden = verdict !== "cap_cost";
  }
  choose(draft.verdict);
  return group("Outcome", "outcome", "", row(
    field("Verdict", "verdict", select(Object.keys(VERDICTS), draft.verdict, choose), hint), cap),
  sanitizer);
}

/** @param {Draft} draft */
export function ruleFields(draft) {
  const ofCall = [callFields, argumentFields, egressFields, verdictFields]
    .map((fields) => fields(draft));
  const ofSequence = sequenceFields(draft);
  function choose(/** @type {string} */ kind) {
    draft.isSequence = kind === "sequence";
    ofSequence.hidden = !draft.isSequence;
    for (const fields of ofCall) fields.hidden = draft.isSequence;
  }

  const kind = draft.isSequence ? "sequence" : "call";
  const identity = identityFields(draft);
  identity.append(
    segments("Kind", [["call", "One call"], ["sequence", "A sequence of calls"]], kind, choose));
  choose(kind);
  return [identity, ...ofCall, ofSequence];
}
