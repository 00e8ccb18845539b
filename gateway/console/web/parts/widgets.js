/* The small things that pages are made of. */
import { fill, h } from "../lib/dom.js";
import { shown } from "../lib/text.js";
import { icon } from "./icons.js";

/** @import {Attributes, Child} from "../lib/dom.js" */
/** @import {IconName} from "./icons.js" */
/** @typedef {"good" | "warn" | "bad" | "accent" | "plain"} Tone */

/**
 * @param {string} label @param {(event: MouseEvent) => unknown} onclick
 * @param {{look?: string, icon?: IconName} & Attributes} [options]
 */
export function button(label, onclick, { look = "", icon: name, ...attributes } = {}) {
  return h("button", { type: "button", class: `button ${look}`, onclick, ...attributes },
    name && icon(name), label);
}

/**
 * @param {IconName} name @param {string} label @param {(event: MouseEvent) => unknown} onclick
 * @param {Attributes} [attributes]
 */
export function iconButton(name, label, onclick, attributes = {}) {
  return button("", onclick,
    { "look": "quiet square", "icon": name, "aria-label": label, "title": label, ...attributes });
}

/** @param {Tone} tone @param {Child[]} content */
export const badge = (tone, ...content) => h("span", `badge ${tone}`, ...content);

/** @param {Tone} tone @param {Child[]} content */
export function notice(tone, ...content) {
  const name = tone === "good" ? "check" : tone === "warn" || tone === "bad" ? "warning" : "info";
  return h("div", `notice ${tone}`, icon(name), h("div", {}, ...content));
}

/** Text in which each character counts. It is drawn in the order of its bytes. */
export const code = (/** @type {Child} */ text) => text ? h("code", {}, text) : undefined;

/** @param {Child[]} content */
export const muted = (...content) => h("span", "muted", ...content);

/** @param {string} text @param {string} label */
export function codeBlock(text, label) {
  return h("pre", { "tabindex": 0, "role": "group", "aria-label": label },
    shown(text, { lines: true }));
}

/** @param {string} text @param {string} label */
export function copyable(text, label) {
  const block = codeBlock(text, label);
  const copy = button("Copy", async () => {
    try {
      await navigator.clipboard.writeText(text);
      fill(copy, icon("check"), "Copied");
    } catch {
      getSelection()?.selectAllChildren(block);
      fill(copy, icon("warning"), "Selected: copy it yourself");
    }
  }, { "look": "small", "icon": "copy", "aria-live": "polite" });
  return h("div", "copyable", h("header", {}, muted(label), copy), block);
}

/** Names and values. One without a value is left out. @param {[string, Child][]} pairs */
export function facts(pairs) {
  return h("dl", "facts", pairs.filter(([, value]) => value || value === 0)
    .map(([name, value]) => [h("dt", {}, name), h("dd", {}, value)]));
}

/** @param {string} title @param {Child[]} content */
export const section = (title, ...content) => h("section", "part", h("h3", {}, title), ...content);

/** @param {string} title @param {Child} aside @param {Child[]} content */
export function card(title, aside, ...content) {
  return h("section", "card", h("header", {}, h("h2", {}, title), aside), ...content);
}

/** @param {string} label @param {Child} value @param {Child} note @param {string} [href] */
export function tile(label, value, note, href) {
  return h(href ? "a" : "div", { "class": "card tile", href, "data-key": label },
    muted(label), h("b", {}, value), muted(note));
}

/** @param {string} title @param {string} about @param {Child[]} actions */
export function pageHead(title, about, ...actions) {
  return h("header", "page-head", h("div", {}, h("h1", { tabindex: -1 }, title), muted(about)),
    h("div", "actions", ...actions));
}

/** @param {IconName} name @param {string} title @param {Child} text @param {Child} [action] */
export function emptyState(name, title, text, action) {
  return h("div", "empty", icon(name), h("b", {}, title), h("p", "muted", text), action);
}

export function loadingState() {
  return h("div", { "class": "loading", "role": "status", "aria-label": "Loading" },
    h("i"), h("i"), h("i"));
}

/**
 * One choice of a few, all in sight.
 * @param {string} label @param {[string, Child][]} choices
 * @param {string} chosen @param {(value: string) => unknown} onChoose
 */
export function segments(label, choices, chosen, onChoose) {
  return h("div", { "class": "segments", "role": "radiogroup", "aria-label": label },
    choices.map(([value, content]) => h("label", {}, h("input", {
      type: "radio", name: label, checked: value === chosen, onchange: () => onChoose(value),
    }), content)));
}

/**
 * @template T
 * @typedef {{title: string, cell: (row: T) => Child, look?: string}} Column
 */

/**
 * On a phone each row becomes a block.
 * @template T @param {Column<T>[]} columns @param {T[]} rows
 */
export function table(columns, rows) {
  const head = columns.map(({ title, look }) =>
    h("th", { scope: "col", class: look }, title || h("span", "unseen", "Actions")));
  const body = rows.map((row) => h("tr", {}, columns.map(({ title, cell, look }) =>
    h("td", { "class": look, "data-title": title || undefined },
      h("div", {}, cell(row) || (title && muted("–")))))));
  return h("table", "table", h("thead", {}, h("tr", {}, head)), h("tbody", {}, body));
}

/** A name above a quieter line. @param {Child} first @param {Child} second */
export function twoLines(first, second) {
  return [h("div", "strong", first), second ? h("div", "muted", second) : undefined];
}

const toasts = document.body.appendChild(h("div", { class: "toasts", role: "status" }));

/** @param {string} text @param {Tone} [tone] */
export function toast(text, tone = "good") {
  const note = notice(tone, text);
  fill(toasts, note);
  setTimeout(() => note.remove(), tone === "good" ? 4000 : 10000);
}
