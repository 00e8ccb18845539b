/* Work that repeats until a signal ends it. */

/**
 * Runs `work` now, and `pauseMs` after each run. Two runs never overlap, so an old answer cannot
 * replace a newer one. Returns a function that asks for a run at once.
 * @param {AbortSignal} signal @param {number} pauseMs 0 for no run unasked
 * @param {() => unknown} work
 */
export function poll(signal, pauseMs, work) {
  let timer = 0;
  let runs = Promise.resolve();

  async function run() {
    clearTimeout(timer);
    if (signal.aborted) return;
    await work();
    if (pauseMs) timer = setTimeout(refresh, pauseMs);
  }
  const refresh = () => runs = runs.then(run).catch(reportError);

  refresh();
  return refresh;
}
