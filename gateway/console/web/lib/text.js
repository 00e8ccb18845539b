/* Whatever the console shows may have been written by a hostile agent. `shown` is the one way from
 * a string to the page: it makes only text, and puts a visible mark for all that hides or pads. */

/** @typedef {{text: string, isMark: boolean}} Piece */
/**
 * @typedef {object} TextOptions
 * @property {number} [limit] characters, past which the middle is left out, and marked
 * @property {boolean} [lines] keeps line ends and indentation; the box around it must scroll
 */

const LIMIT = 400;
const MAX_ELEMENTS = 2000;

/** @type {Record<string, string>} */
const NAMES = {
  "\0": "NUL", "\x07": "BEL", "\b": "BS", "\t": "TAB", "\n": "LF", "\r": "CR", "\x1b": "ESC",
  " ": "space", "\x7f": "DEL", "\xa0": "NBSP", "\u200b": "ZWSP", "\u200c": "ZWNJ", "\u200d": "ZWJ",
  "\u200e": "LRM", "\u200f": "RLM", "\u202a": "LRE", "\u202b": "RLE", "\u202c": "PDF",
  "\u202d": "LRO", "\u202e": "RLO", "\u2066": "LRI", "\u2067": "RLI", "\u2068": "FSI",
  "\u2069": "PDI", "\ufeff": "BOM",
};

const INVISIBLE = String.raw`(?![ \n])([\p{C}\p{Z}\p{DI}\u2800\ufffc])\1{0,9999}`;
const STACKED = String.raw`(?<stack>(?<=\p{M}{2})\p{M}{1,9999})`;
const BLANK_LINES = String.raw`(?<blank>(?:\n {0,40}){3,9999}(?=\n))`;
// The gateway has already marked much of what it sends.
const MARKED = String.raw`⟨(?<marked>[ -~×]{1,32})⟩`;

const anyOf = (/** @type {string[]} */ ...patterns) => new RegExp(patterns.join("|"), "gu");
const HIDDEN_IN_LINE = anyOf(INVISIBLE, STACKED, MARKED, "\n+", " {3,}");
const HIDDEN_IN_LINES = anyOf(INVISIBLE, STACKED, MARKED, BLANK_LINES, " {41,}");

const count = new Intl.NumberFormat("en").format;

/** @param {RegExpExecArray} match */
function markOf(match) {
  if (match.groups?.marked) return match.groups.marked;
  const characters = [...match[0]];
  if (match.groups?.stack) return `${count(characters.length)} combining`;
  if (match.groups?.blank) return `${count(match[0].split("\n").length - 1)} blank lines`;
  const [first = ""] = characters;
  const code = (first.codePointAt(0) ?? 0).toString(16).toUpperCase().padStart(4, "0");
  const name = NAMES[first] ?? `U+${code}`;
  return characters.length > 1 ? `${name} ×${count(characters.length)}` : name;
}

/** @param {string} value @param {RegExp} hidden @returns {Piece[]} */
function reveal(value, hidden) {
  const pieces = [];
  let done = 0;
  for (const match of value.matchAll(hidden)) {
    pieces.push({ text: value.slice(done, match.index), isMark: false });
    pieces.push({ text: markOf(match), isMark: true });
    done = match.index + match[0].length;
  }
  pieces.push({ text: value.slice(done), isMark: false });
  return pieces.filter((piece) => piece.text);
}

/**
 * As many pieces from the start as fit. Marks are kept whole.
 * @param {Piece[]} pieces @param {number} room @param {(text: string, room: number) => string} cut
 */
function fitting(pieces, room, cut) {
  const kept = [];
  for (const { text, isMark } of pieces) {
    if (room <= 0) break;
    kept.push({ text: isMark ? text : cut(text, room), isMark });
    room -= text.length;
  }
  return kept;
}

/** What the gateway has left out counts too. @param {Piece[]} pieces */
function sizeAsSent(pieces) {
  const omitted = (/** @type {string} */ mark) => Number(/^\+(\d+) bytes$/.exec(mark)?.[1]);
  return pieces.reduce((n, { text, isMark }) => n + (isMark && omitted(text) || text.length), 0);
}

/** The end is kept too, since padding is there to hide what follows it. */
function piecesOf(/** @type {string} */ value, /** @type {TextOptions} */ options) {
  const { lines = false, limit = lines ? Infinity : LIMIT } = options;
  const pieces = reveal(value, lines ? HIDDEN_IN_LINES : HIDDEN_IN_LINE);
  if (pieces.reduce((n, { text }) => n + text.length, 0) <= limit + 40) return pieces;

  const head = fitting(pieces, Math.ceil(limit * 0.6), (text, room) => text.slice(0, room));
  const tail = fitting(pieces.toReversed(), Math.ceil(limit * 0.4), (text, n) => text.slice(-n));
  const gap = sizeAsSent(pieces) - sizeAsSent(head) - sizeAsSent(tail);
  return [...head, { text: `… ${count(gap)} more …`, isMark: true }, ...tail.reverse()];
}

/** @param {Piece[]} pieces */
const joined = (pieces) => pieces.map(({ text, isMark }) => isMark ? `⟨${text}⟩` : text).join("");

/** @param {string} value @param {TextOptions} [options] @returns {Node} */
export function shown(value, options = {}) {
  const pieces = piecesOf(value, options);
  if (!pieces.some((piece) => piece.isMark) && /^[ -~\n]*$/.test(value))
    return document.createTextNode(value);

  const isolated = document.createElement("bdi");
  isolated.dir = "ltr";
  for (const { text, isMark } of pieces.slice(0, MAX_ELEMENTS)) {
    const parent = isMark ? isolated.appendChild(document.createElement("mark")) : isolated;
    parent.append(text);
  }
  isolated.append(joined(pieces.slice(MAX_ELEMENTS)));
  return isolated;
}

/** The same where no element can go: an attribute, an option, a label in a chart. */
export function shownPlain(/** @type {string} */ value, limit = LIMIT) {
  return joined(piecesOf(value, { limit }));
}
