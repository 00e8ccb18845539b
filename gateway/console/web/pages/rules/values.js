/* A clause's value, between its field and JSON. What is typed is read as its operator needs it. */
import { parseIfJson } from "../../lib/json.js";

/**
 * @typedef {object} Kind
 * @property {(text: string) => unknown} read
 * @property {(value: unknown) => string} write
 */

/** @type {Kind} */
const TEXT = { read: (text) => text, write: (value) => String(value) };

/** JSON if it is, and text otherwise: 5 is a number, and "5" and five are text. @type {Kind} */
const SCALAR = {
  read(text) {
    const value = parseIfJson(text);
    return value === undefined ? text : value;
  },
  write(value) {
    const isBare = typeof value === "string" && /^[\w./@:-]+$/.test(value);
    return isBare && SCALAR.read(value) === value ? value : JSON.stringify(value);
  },
};

/** @type {Kind} */
const LIST = {
  read(text) {
    if (text.trim().startsWith("[")) return parseIfJson(text) ?? text;
    const items = text.match(/(?:"(?:[^"\\]|\\.)*"|[^,])+/g) ?? [];
    return items.map((item) => item.trim()).filter(Boolean).map(SCALAR.read);
  },
  write: (value) => Array.isArray(value) ? value.map(SCALAR.write).join(", ") : String(value),
};

/** @type {Record<string, Kind & {hint: string}>} */
const KINDS = {
  eq: { ...SCALAR, hint: 'Text, a number, true, false or null. "5" in quotes is text.' },
  contains: { ...TEXT, hint: "Text that the string holds." },
  regex: { ...TEXT, hint: "A pattern in RE2's syntax." },
  any_regex: { ...TEXT, hint: "A pattern for every string at or below the path." },
  in: { ...LIST, hint: 'Values with commas between: read, list, 7, "a, b".' },
  detects: { ...LIST, hint: "Sanitizer presets with commas between: email, openai_key." },
  cidr_match: { ...TEXT, hint: "A range, such as 10.0.0.0/8." },
  gt: { ...SCALAR, hint: "A number." },
  lt: { ...SCALAR, hint: "A number." },
};

export const OPERATORS = Object.keys(KINDS);

/** @param {string} operator */
export const kindOf = (operator) => KINDS[operator] ?? { ...SCALAR, hint: "" };

/** What is no number stays text, for the gateway to object to. @param {string} text */
export const numberOf = (text) => text.trim() ? SCALAR.read(text.trim()) : undefined;
