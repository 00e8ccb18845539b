/* Modal dialogs. The browser traps the focus, closes on Escape and gives the focus back. */
import { h, newId } from "../lib/dom.js";
import { form, formError, submit } from "./form.js";
import { button, iconButton } from "./widgets.js";

/** @import {Child} from "../lib/dom.js" */

/** @param {string} title @param {Child} content @param {"" | "drawer"} [look] */
export function openDialog(title, content, look = "") {
  const id = newId();
  /** @type {HTMLDialogElement} */
  const dialog = h("dialog", { "class": look, "aria-labelledby": id },
    h("header", {}, h("h2", { id }, title), iconButton("close", "Close", () => dialog.close())),
    h("div", "dialog-body", content));
  dialog.addEventListener("close", () => dialog.remove());
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

/**
 * Asks before doing something, and stays open to show an error. The focus begins in the first field
 * or else on Cancel, so that a stray Enter does nothing.
 * @param {{title: string, verb: string, isGrave?: boolean, run: () => Promise<unknown>}} deed
 * @param {Child[]} content
 */
export function ask({ title, verb, isGrave, run }, ...content) {
  const cancel = button("Cancel", () => dialog.close());
  const dialog = openDialog(title, form("stack", () => run().then(() => dialog.close()),
    ...content, formError(),
    h("footer", "actions", cancel, submit(verb, isGrave ? "grave" : "primary"))));
  const first = dialog.querySelector("input, select, textarea");
  (first instanceof HTMLElement ? first : cancel).focus();
}

export function closeDialogs() {
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
}
