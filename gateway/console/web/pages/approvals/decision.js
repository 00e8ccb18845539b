/* One approval and its two buttons. It is made for one id and never shows another, and its buttons
 * wake only when the request has been in sight for a moment: so a click or key that was meant for
 * the one before cannot decide it. */
import { get, messageOf, pathOf, send } from "../../lib/api.js";
import { fill, h } from "../../lib/dom.js";
import { countdown } from "../../lib/format.js";
import { can, timeUntil } from "../../lib/state.js";
import { icon } from "../../parts/icons.js";
import { errorState } from "../../parts/loaded.js";
import { age, verdictBadge } from "../../parts/values.js";
import { badge, button, loadingState, muted, toast } from "../../parts/widgets.js";
import { requestView } from "./request.js";

/** @import {Approval, ApprovalView} from "../../lib/types.js" */

const WAKE_MS = 700;
const URGENT_MS = 60e3;

/** @param {Approval} approval */
export function timeLeft({ expires }) {
  const left = timeUntil(expires);
  return badge(left < URGENT_MS ? "bad" : "plain", icon("clock"),
    h("time", {}, `${countdown(left)} left`));
}

/** @param {Approval} approval */
function standing(approval) {
  if (approval.state === "pending") {
    return [timeLeft(approval),
      muted(approval.waiting ? "Silence refuses it." : "The agent has left; it may retry once.")];
  }
  return [verdictBadge(approval.state),
    muted(approval.approver && `by ${approval.approver}, `, age(approval.decided))];
}

/**
 * @param {string} id @param {boolean} takesFocus
 * @param {(approval: Approval) => void} onDecided by this user, here
 */
export function decision(id, takesFocus, onDecided) {
  /** @type {Approval | undefined} */
  let approval;
  let isAwake = false, isSending = false;

  const body = h("div", "stack request", loadingState());
  const status = h("div", "actions");
  const deny = button("Deny", () => decide("deny"), { look: "wary" });
  const approve = button("Approve", () => decide("approve"), { look: "primary" });
  const buttons = h("div", "verdicts",
    can("approver") ? [deny, approve] : muted("Your role cannot decide."));
  const element = h("section", { "class": "decision", "aria-label": "Held request" },
    body, h("footer", {}, status, buttons));

  const canDecide = () => can("approver") && isAwake && !isSending && approval?.state === "pending";

  /** Its state may change; what it asks cannot. @param {Approval} [latest] */
  function update(latest) {
    if (latest && approval?.state === "pending") approval = latest;
    fill(status, approval && standing(approval));
    deny.disabled = approve.disabled = !canDecide();
    buttons.hidden = approval?.state !== "pending";
  }

  /** @param {ApprovalView} view @param {boolean} isWhole */
  function show(view, isWhole) {
    approval ??= view;
    element.classList.toggle("exception", view.cause === "exception");
    fill(body, ...requestView(view, isWhole, () => load(true)));
    fill(deny, "Deny", h("kbd", { "aria-hidden": "true" }, "⇧D"));
    fill(approve, view.covers_session ? "Approve for an hour" :
      view.cause === "exception" ? "Approve exception" : "Approve",
    h("kbd", { "aria-hidden": "true" }, "⇧A"));
    if (takesFocus) body.querySelector("h2")?.focus();
    update();
    // No frame is drawn while the tab is hidden.
    requestAnimationFrame(() => setTimeout(wake, WAKE_MS));
  }

  function wake() {
    isAwake = true;
    update();
  }

  /** @param {boolean} whole */
  function load(whole) {
    takesFocus ||= whole;
    get(pathOf("approvals", id), { whole }).then((view) => show(view, whole), (error) => {
      isAwake = false;
      update();
      fill(body, errorState(error, () => load(false)));
    });
  }

  const recheck = () => get(pathOf("approvals", id)).then(update, () => update());

  /** @param {"approve" | "deny"} verb */
  async function decide(verb) {
    if (!canDecide()) return;
    isSending = true;
    update();
    try {
      const decided = await send("POST", pathOf("approvals", id, verb));
      toast(verb === "approve" ? "Approved." : "Denied.");
      update(decided);
      onDecided(decided);
    } catch (error) {
      toast(messageOf(error), "bad");
      await recheck();
    }
    isSending = false;
    update();
  }

  update();
  load(false);
  return { id, element, decide, update, recheck, isPending: () => approval?.state === "pending" };
}
