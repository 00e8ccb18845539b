/* Keyboard shortcuts. None acts while the user types, or behind a dialog. */

/**
 * @typedef {object} Shortcut
 * @property {string} keys one `KeyboardEvent.key`, or two with a space between, pressed in turn
 * @property {string} does
 * @property {() => unknown} run
 */

/** @type {Set<Shortcut>} */
export const shortcuts = new Set();

/** @param {AbortSignal} signal which ends them @param {Shortcut[]} added */
export function addShortcuts(signal, added) {
  for (const shortcut of added) {
    shortcuts.add(shortcut);
    signal.addEventListener("abort", () => shortcuts.delete(shortcut));
  }
}

export const areShortcutsOn = () => localStorage.getItem("shortcuts") !== "off";
/** @param {boolean} on */
export const turnShortcuts = (on) => localStorage.setItem("shortcuts", on ? "on" : "off");

let previous = { key: "", time: 0 };

addEventListener("keydown", (event) => {
  const isTyping = event.target instanceof Element &&
    event.target.matches("input:not([type=checkbox], [type=radio]), textarea, select");
  if (isTyping || event.ctrlKey || event.metaKey || event.altKey || event.repeat) return;
  if (document.querySelector("dialog[open]") || !areShortcutsOn()) return;

  // Caps Lock must not turn a harmless key into one that decides.
  const key = event.shiftKey ? event.key.toUpperCase() : event.key.toLowerCase();
  const keys = previous.key === "g" && event.timeStamp - previous.time < 1500 ? `g ${key}` : key;
  previous = { key: keys, time: event.timeStamp };
  const shortcut = [...shortcuts].find((each) => each.keys === keys);
  if (shortcut) {
    event.preventDefault();
    shortcut.run();
  }
});
