/* Makes elements. Every string that becomes content passes through `shown`. */
import { shown, shownPlain } from "./text.js";

/** @typedef {Node | string | number | false | null | undefined} Leaf */
/** @typedef {Leaf | Leaf[] | (Leaf | Leaf[])[]} Child */
/** @typedef {string | number | boolean | undefined | ((event: any) => unknown)} Attribute */
/** @typedef {Record<string, Attribute>} Attributes `onclick` and the like add listeners */

/** @param {Element} element @param {Attributes} attributes */
export function set(element, attributes) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name.slice(2), value);
    else if (value === undefined || value === false) element.removeAttribute(name);
    else if (value === true) element.setAttribute(name, "");
    else element.setAttribute(name, isRead(name) ? shownPlain(String(value)) : String(value));
  }
}

const isRead = (/** @type {string} */ name) => name === "title" || name === "aria-label";

/**
 * Replaces what an element holds.
 * @template {Element} T @param {T} element @param {Child[]} children
 */
export function fill(element, ...children) {
  const isTextOnly = element instanceof SVGElement || element instanceof HTMLOptionElement;
  const nodes = document.createDocumentFragment();
  for (const child of children.flat(2)) {
    if (child instanceof Node) nodes.append(child);
    else if (child || child === 0) nodes.append((isTextOnly ? shownPlain : shown)(String(child)));
  }
  element.replaceChildren(nodes);
  return element;
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag @param {Attributes | string} [attributes] or just the class
 * @param {Child[]} children
 */
export function h(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  set(element, typeof attributes === "string" ? { class: attributes || undefined } : attributes);
  return fill(element, ...children);
}

/**
 * @template {keyof SVGElementTagNameMap} Tag
 * @param {Tag} tag @param {Attributes} attributes @param {Child[]} children
 */
export function svg(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  set(element, attributes);
  return fill(element, ...children);
}

/**
 * As `fill`, and the control with the same `data-key` gets the focus back.
 * @param {Element} element @param {Child[]} children
 */
export function refill(element, ...children) {
  const focused = element.contains(document.activeElement) ? document.activeElement : null;
  const key = focused?.getAttribute("data-key");
  fill(element, ...children);
  const successor = key && element.querySelector(`[data-key="${CSS.escape(key)}"]`);
  if (successor instanceof HTMLElement) successor.focus({ preventScroll: true });
}

let lastId = 0;
export const newId = () => `id-${++lastId}`;
