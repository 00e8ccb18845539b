/* The dry run of a tool call. Nothing is sent, and nothing is stored. */
import { Problem, send } from "../../lib/api.js";
import { h } from "../../lib/dom.js";
import { parseIfJson } from "../../lib/json.js";
import { field, input, row, select, textArea } from "../../parts/form.js";
import { ruleLink, verdictBadge } from "../../parts/values.js";
import { code, codeBlock, facts, section } from "../../parts/widgets.js";
import { STAGES } from "./fields.js";
import { numberOf } from "./values.js";

/** @import {Rule, Trial} from "../../lib/types.js" */

/** The fields of a call, first filled with one that the rule is about. @param {Rule} rule */
export function callForm(rule) {
  const stage = select(STAGES, rule.stage ?? "response");
  const tool = input(rule.tool_name_glob?.replaceAll("*", "example"), undefined,
    { class: "mono", placeholder: "shell.exec" });
  const skill = input("", undefined, { class: "mono", placeholder: "From the policy" });
  const spend = input("", undefined, { placeholder: "0" });
  const args = textArea("", undefined,
    { class: "mono", rows: 4, placeholder: '{"command": "ls"}' });

  function read() {
    const value = args.value.trim() ? parseIfJson(args.value) : {};
    if (value === undefined) throw new Problem("This is not JSON.", "args");
    return {
      stage: stage.value, tool: tool.value.trim(), skill: skill.value.trim() || undefined,
      args: value, spend_cents: numberOf(spend.value),
    };
  }

  return {
    fields: [
      row(field("Call's stage", "stage", stage), field("Tool", "tool", tool)),
      field("Arguments, as JSON", "args", args),
      row(field("Skill", "skill", skill), field("Spent so far, in cents", "spend_cents", spend)),
    ],
    /** @param {Rule[]} [rules] unsaved ones @returns {Promise<Trial>} */
    run: async (rules) => send("POST", "firewall/test", { ...read(), rules }),
  };
}

/** @param {Trial} trial @param {string} [decider] in place of a link to the rule */
export function trialResult(trial, decider) {
  return h("div", "stack",
    facts([
      ["Verdict", verdictBadge(trial.verdict)],
      ["Decided by", decider ?? ruleLink(trial.rule)],
      ["Code", code(trial.code)],
      ["Reason", trial.reason],
      ["Grant", trial.grant],
      ["Credential", code(trial.credential)],
      ["Addresses", code(trial.addresses?.join(", "))],
      ["Action hash", code(trial.action_hash)],
    ]),
    trial.verdict === "sanitize" && trial.args !== undefined && section("Arguments as sent on",
      codeBlock(JSON.stringify(trial.args, null, 2), "Arguments as sent on")));
}
