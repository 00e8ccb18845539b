import { h } from "../lib/dom.js";
import { areShortcutsOn, shortcuts, turnShortcuts } from "../lib/keys.js";
import { openDialog } from "../parts/dialog.js";
import { checkbox } from "../parts/form.js";
import { facts } from "../parts/widgets.js";

/** @param {string} keys */
export function keyCaps(keys) {
  return keys.split(" ").map((key) => h("kbd", {}, /^[A-Z]$/.test(key) ? `Shift ${key}` : key));
}

/** Lists the shortcuts that work on this page, its own first. */
export function showShortcuts() {
  const all = [...shortcuts].toSorted((a, b) => a.keys.length - b.keys.length);
  openDialog("Keyboard shortcuts", h("div", "stack shortcuts",
    facts(all.map(({ keys, does }) => [does, keyCaps(keys)])),
    h("p", "hint", "In a chart, the arrow keys, Home and End go from bar to bar."),
    checkbox("Use these shortcuts", areShortcutsOn(), turnShortcuts)));
}
