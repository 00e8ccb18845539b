/* What the gateway would decide about an HTTP request or a tool call. */
import { Problem, send } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { go } from "../lib/route.js";
import { field, form, formError, input, row, submit, textArea } from "../parts/form.js";
import { agentSelect } from "../parts/values.js";
import { card, emptyState, pageHead, segments } from "../parts/widgets.js";
import { callForm, trialResult } from "./rules/trial.js";
import { numberOf } from "./rules/values.js";

/** @import {Trial} from "../lib/types.js" */

/** @param {string} text */
function headersOf(text) {
  const headers = new Map();
  for (const line of text.split("\n").filter((each) => each.trim())) {
    const [, name, value] = /^\s*([^\s:]+)\s*:(.*)$/.exec(line) ?? [];
    if (!name) throw new Problem(`This is not "Name: value": ${line}`, "headers");
    if (headers.has(name)) throw new Problem(`${name} is given twice.`, "headers");
    headers.set(name, value?.trim());
  }
  return Object.fromEntries(headers);
}

/** @param {Record<string, string>} first what a link has filled in */
function requestForm(first) {
  const mono = (/** @type {string} */ placeholder) => ({ class: "mono", placeholder });
  const method = input(first.method ?? "GET", undefined, mono(""));
  const url = input(first.url, undefined,
    { class: "mono wide", placeholder: "https://api.example.test/v2/issues/7" });
  const agent = agentSelect(first.agent, "");
  const credential = input(first.credential, undefined, mono("As the agent's grants imply"));
  const headers = textArea("", undefined, mono("Content-Type: application/json"));
  const body = textArea("", undefined, { class: "mono", rows: 5 });
  const resolve = input("", undefined, { class: "mono wide", placeholder: "Look the host up" });
  const spend = input("", undefined, { placeholder: "0" });

  return {
    fields: [
      row(field("Method", "method", method), field("URL", "url", url)),
      row(field("Agent", "agent", agent), field("Credential", "credential", credential)),
      field("Headers, one to a line", "headers", headers),
      field("Body", "body", body),
      row(field("Addresses of the host", "resolve", resolve),
        field("Spent so far, in cents", "spend_cents", spend)),
    ],
    /** @returns {Promise<Trial>} */
    run: async () => send("POST", "test", {
      method: method.value.trim(), url: url.value.trim(), agent: agent.value || undefined,
      credential: credential.value.trim() || undefined, headers: headersOf(headers.value),
      body: body.value || undefined, resolve: resolve.value.match(/[^\s,]+/g) ?? undefined,
      spend_cents: numberOf(spend.value),
    }),
  };
}

/** @param {import("../lib/route.js").Visit} visit */
export function dryRunPage({ query }) {
  const isCall = query.of === "call";
  const subject = isCall ? callForm({}) : requestForm(query);
  const result = h("div", { class: "padded", role: "status" });
  const clear = () => fill(result,
    emptyState("test", "No verdict yet", "Run it to see what the policy in force decides."));

  async function run() {
    clear();
    fill(result, trialResult(await subject.run())).scrollIntoView({ block: "nearest" });
  }

  const fields = form("card stack padded", run, subject.fields, formError(),
    h("footer", "actions", submit("Run")));
  fields.addEventListener("input", clear);
  clear();
  return [
    pageHead("Dry run", "The decision that live traffic would get. Nothing is sent.",
      segments("Subject", [["", "HTTP request"], ["call", "Tool call"]], isCall ? "call" : "",
        (of) => go("test", { of }))),
    h("div", "beside", fields, card("Result", null, result)),
  ];
}
