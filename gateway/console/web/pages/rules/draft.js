/* A rule while it is edited: every part is there, though it may be empty. */
import { copyOf } from "../../lib/json.js";

/** @import {Rule} from "../../lib/types.js" */
/** @typedef {ReturnType<typeof draftOf>} Draft */

/** @param {Rule} original */
export function draftOf(original) {
  const rule = copyOf(original);
  return {
    ...rule,
    isSequence: Boolean(rule.sequence),
    verdict: rule.verdict ?? "deny",
    args_match: { clauses: rule.args_match?.clauses ?? [] },
    egress: { allow: rule.egress?.allow ?? [], deny: rule.egress?.deny ?? [] },
    sanitize: { presets: rule.sanitize?.presets ?? [], custom: rule.sanitize?.custom ?? [] },
    sequence: rule.sequence ?? { steps: [{}] },
  };
}

/** Those that have an entry. @param {Record<string, string[]>} lists */
const filled = (lists) =>
  Object.fromEntries(Object.entries(lists).filter(([, list]) => list.length));

/**
 * Without the parts that are empty, or that its kind or its verdict has no use for.
 * @param {Draft} draft @returns {Rule}
 */
export function ruleOf({ id, priority, label, notes, ...draft }) {
  if (draft.isSequence) return { id, priority, label, notes, sequence: draft.sequence };

  const { stage, args_match: match, egress, verdict } = draft;
  return {
    id, priority, label, notes, stage, verdict,
    tool_name_glob: draft.tool_name_glob,
    skill_name_glob: draft.skill_name_glob,
    args_match: match.clauses.length ? match : undefined,
    egress: egress.allow.length || egress.deny.length ? filled(egress) : undefined,
    sanitize: verdict === "sanitize" ? filled(draft.sanitize) : undefined,
    cap_cost_cents: verdict === "cap_cost" ? draft.cap_cost_cents : undefined,
  };
}
