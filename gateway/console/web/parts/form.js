/* Labelled controls, and errors beside the control that they are about. A field's path is the name
 * that the API has for it, such as `args_match.clauses[0].value`. */
import { Problem, messageOf } from "../lib/api.js";
import { fill, h, newId, set } from "../lib/dom.js";
import { words } from "../lib/format.js";
import { notice } from "./widgets.js";

/** @import {Attributes, Child} from "../lib/dom.js" */
/** @typedef {(text: string) => unknown} OnInput */

/** @param {string} label @param {string} path @param {HTMLElement} control @param {Child} [hint] */
export function field(label, path, control, hint) {
  const id = newId();
  set(control, { id, "aria-describedby": `${id}-error ${id}-hint` });
  return h("div", { "class": "field", "data-path": path }, h("label", { for: id }, label), control,
    h("p", { class: "error", id: `${id}-error` }),
    h("p", { class: "hint", id: `${id}-hint` }, hint));
}

/** @param {string} legend @param {string} path @param {Child} hint @param {Child[]} content */
export function group(legend, path, hint, ...content) {
  return h("fieldset", { "data-path": path }, h("legend", {}, legend), h("p", "hint", hint),
    h("p", "error"), ...content);
}

/** @param {Child[]} fields */
export const row = (...fields) => h("div", "fields", ...fields);

const VERBATIM = { autocomplete: "off", autocapitalize: "off", spellcheck: "false" };

/**
 * @template {HTMLInputElement | HTMLTextAreaElement | HTMLSelectElement} T
 * @param {T} control @param {unknown} value @param {OnInput} [onInput]
 */
function bound(control, value, onInput) {
  control.value = String(value ?? "");
  control.addEventListener("input", () => onInput?.(control.value));
  return control;
}

/** @param {unknown} value @param {OnInput} [onInput] @param {Attributes} [more] */
export const input = (value, onInput, more) =>
  bound(h("input", { ...VERBATIM, ...more }), value, onInput);

/** @param {unknown} value @param {OnInput} [onInput] @param {Attributes} [more] */
export const textArea = (value, onInput, more) =>
  bound(h("textarea", { rows: 3, ...VERBATIM, ...more }), value, onInput);

/**
 * A value that is not among the choices becomes one, so that it is never changed unseen.
 * @param {(string | [string, string])[]} choices values, or values and their labels
 * @param {unknown} value @param {OnInput} [onInput] @param {Attributes} [more]
 */
export function select(choices, value, onInput, more) {
  const chosen = String(value ?? "");
  const labels = new Map(choices.map((each) => typeof each === "string" ? [each, each] : each));
  if (!labels.has(chosen)) labels.set(chosen, chosen);
  const options = [...labels].map(([name, label]) => h("option", { value: name }, label));
  return bound(h("select", more, options), chosen, onInput);
}

/** @param {Child} label @param {boolean} checked @param {(checked: boolean) => unknown} onChange */
export function checkbox(label, checked, onChange) {
  const box = h("input", { type: "checkbox", checked });
  box.addEventListener("change", () => onChange(box.checked));
  return h("label", "checkbox", box, label);
}

/** @param {Element} scope */
function clearErrors(scope) {
  for (const error of scope.querySelectorAll(".error")) fill(error);
  for (const control of scope.querySelectorAll("[aria-invalid]"))
    set(control, { "aria-invalid": false });
}

/** The field with this path, or else the nearest that holds it. */
function fieldAt(/** @type {Element} */ scope, path = "") {
  for (; path; path = path.replace(/(^|[.[])[^.[]*$/, "")) {
    const found = scope.querySelector(`[data-path="${CSS.escape(path)}"]`);
    if (found) return found;
  }
  return undefined;
}

/** @param {Element} scope @param {Element} fallback @param {unknown} error */
function showError(scope, fallback, error) {
  const place = error instanceof Problem && fieldAt(scope, error.path);
  const slot = place && place.querySelector(":scope > .error");
  if (!slot) {
    fill(fallback, notice("bad", messageOf(error))).scrollIntoView({ block: "nearest" });
    return;
  }
  fill(slot, error.message.replace(`${error.path}: `, "").replace(/^[a-z]+ /, words));
  const control = place.querySelector("input, select, textarea, button");
  if (control instanceof HTMLElement) {
    set(control, { "aria-invalid": "true" });
    control.focus({ preventScroll: true });
  }
  slot.scrollIntoView({ block: "center" });
}

/**
 * Runs what a form asks for, once at a time, and shows in the form what goes wrong.
 * @param {Element} scope @param {() => Promise<unknown>} action
 */
export async function attempt(scope, action) {
  const fallback = scope.querySelector(".form-error");
  if (!fallback || scope.hasAttribute("aria-busy")) return;
  clearErrors(scope);
  set(scope, { "aria-busy": "true" });
  try {
    await action();
  } catch (error) {
    showError(scope, fallback, error);
  }
  set(scope, { "aria-busy": false });
}

/** Where an error goes that belongs to no field. Each form has one. */
export const formError = () => h("div", { class: "error form-error", role: "alert" });

/** @param {string} label @param {string} [look] */
export const submit = (label, look = "primary") => h("button", `button ${look}`, label);

/** @param {string} look @param {() => Promise<unknown>} onSubmit @param {Child[]} content */
export function form(look, onSubmit, ...content) {
  const element = h("form", { class: look, novalidate: true }, ...content);
  element.addEventListener("submit", (event) => {
    event.preventDefault();
    attempt(element, onSubmit);
  });
  return element;
}
