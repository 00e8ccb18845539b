/* JSON that keeps 64-bit integers exact, since a rule may compare with one. */

/**
 * What browsers have beyond the standard library's types.
 * @typedef {(key: string, value: unknown, context: {source: string}) => unknown} Reviver
 * @type {{rawJSON(source: string): object, parse(text: string, reviver: Reviver): unknown}}
 */
const ExactJson = /** @type {any} */ (JSON);

/**
 * An integer too large for a number becomes an object that JSON.stringify writes as it was read.
 * @param {string} text @returns {any}
 */
export function parseExactly(text) {
  return ExactJson.parse(text, (_, value, context) => {
    const isRounded = Number.isInteger(value) && !Number.isSafeInteger(value);
    return isRounded ? ExactJson.rawJSON(context.source) : value;
  });
}

/** @param {string} text @returns {any} undefined if it is not JSON */
export function parseIfJson(text) {
  try {
    return parseExactly(text);
  } catch {
    return undefined;
  }
}

/** @template T @param {T} value @returns {T} */
export const copyOf = (value) => parseExactly(JSON.stringify(value));
