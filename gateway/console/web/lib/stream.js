/* Follows the feed. It is read with fetch, since EventSource cannot send a token. */
import { queryText, request } from "./api.js";
import { poll } from "./poll.js";

/** @import {Query} from "./api.js" */

const RETRY_MS = 2000;
const SILENCE_MS = 40000; // the gateway says something every 15 seconds

/**
 * @typedef {object} Follower
 * @property {(json: string) => void} onEvent which is left unparsed, as most of a flood is dropped
 * @property {(isConnected: boolean) => void} onState
 */

/** @param {Response} response @param {(lines: string[]) => void} onLines */
async function readLines(response, onLines) {
  const reader = response.body?.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (let piece; (piece = await reader?.read()) && !piece.done;) {
    const lines = (rest + piece.value).split("\n");
    rest = lines.pop() ?? "";
    onLines(lines);
  }
}

/**
 * After a break it goes on from the last event that it has passed on.
 * @param {AbortSignal} signal @param {Query} filters @param {number} after a cursor
 * @param {Follower} follower
 */
export function follow(signal, filters, after, { onEvent, onState }) {
  let cursor = after;

  /** @param {string} line */
  function take(line) {
    if (line.startsWith("id:")) cursor = Number(line.slice(3));
    if (!line.startsWith("data:")) return;
    after = cursor;
    onEvent(line.slice(5));
  }

  async function listen() {
    const silence = new AbortController();
    const watch = () => setTimeout(() => silence.abort(), SILENCE_MS);
    let timer = watch();
    const response = await request("GET", `events/stream${queryText({ ...filters, after })}`,
      { signal: AbortSignal.any([signal, silence.signal]) });
    onState(true);
    await readLines(response, (lines) => {
      clearTimeout(timer);
      timer = watch();
      lines.forEach(take);
    });
  }

  const lose = () => onState(false);
  poll(signal, RETRY_MS, () => listen().then(lose, lose));
}
