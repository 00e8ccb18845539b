/* Stacked bars over time. The legend gives the totals, or the values of the bar that the pointer or
 * the arrow keys are on. */
import { fill, h, set, svg } from "../lib/dom.js";
import * as format from "../lib/format.js";

/** @typedef {{name: string, colour: number, values: number[]}} Series */
/**
 * @typedef {object} ChartData
 * @property {number} start the time of the first bar
 * @property {number} step milliseconds to a bar
 * @property {number} bars
 * @property {Series[]} series
 */
/**
 * @typedef {object} Measure
 * @property {string} title
 * @property {(value: number) => string} exact
 * @property {(value: number) => string} short for the axis
 * @property {number} least the smallest step of the axis
 */

const MARGIN = { left: 48, right: 4, top: 8, bottom: 22 };
const MINUTE = 60e3, DAY = 1440 * MINUTE;
const TICK_MINUTES = [1, 2, 5, 10, 15, 30, 60, 120, 180, 360, 720, 1440, 2880, 10080];

export const sum = (/** @type {number[]} */ values) => values.reduce((a, b) => a + b, 0);

/** Round values from zero to at least `highest`. @param {number} highest @param {number} least */
function valueTicks(highest, least) {
  const rough = Math.max(highest / 4, least);
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * ([1, 2, 5].find((factor) => factor * power >= rough) ?? 10);
  return Array.from({ length: Math.max(2, Math.ceil(highest / step)) + 1 }, (_, i) => i * step);
}

/** Round times on the user's clock. @param {ChartData} data @param {number} most */
function timeTicks({ start, step, bars }, most) {
  const every = MINUTE * (TICK_MINUTES.find((n) => step * bars / (n * MINUTE) <= most) ?? 43200);
  const zone = new Date(start).getTimezoneOffset() * MINUTE;
  const ticks = [];
  for (let local = Math.ceil((start - zone) / every) * every; ; local += every) {
    const time = local + zone;
    if (time > start + step * bars) return ticks;
    ticks.push({ time, label: local % DAY ? format.minute(time) : format.day(time) });
  }
}

/** @param {ChartData} data @param {Measure} measure @param {number} width @param {number} height */
function drawing(data, measure, width, height) {
  const stacks = Array.from({ length: data.bars },
    (_, bar) => data.series.map(({ values }) => values[bar] ?? 0));
  const ticks = valueTicks(Math.max(...stacks.map(sum)), measure.least);
  const floor = height - MARGIN.bottom;
  const pitch = (width - MARGIN.left - MARGIN.right) / data.bars;
  const x = (/** @type {number} */ bar) => MARGIN.left + bar * pitch;
  const y = (/** @type {number} */ n) => floor - n / Math.max(...ticks) * (floor - MARGIN.top);
  const gap = Math.min(3, pitch / 4);

  const grid = ticks.map((value) => [
    svg("line", { x1: MARGIN.left, x2: x(data.bars), y1: y(value), y2: y(value) }),
    svg("text", { "x": MARGIN.left - 8, "y": y(value) + 4, "text-anchor": "end" },
      measure.short(value)),
  ]);
  const clock = timeTicks(data, width / 80).map(({ time, label }) => {
    const at = x((time - data.start) / data.step);
    return at < width - 18 && [
      svg("line", { x1: at, x2: at, y1: floor, y2: floor + 4 }),
      svg("text", { "x": at, "y": height - 4, "text-anchor": "middle" }, label),
    ];
  });
  const bars = stacks.map((stack, bar) => stack.map((value, i) => {
    const size = Math.max(1, floor - y(value));
    return value > 0 && svg("rect", {
      class: `series-${data.series[i]?.colour}`, x: x(bar) + gap / 2, width: pitch - gap,
      y: y(sum(stack.slice(0, i))) - size, height: size,
    });
  }));
  const cursor = svg("rect", { class: "cursor", y: 0, width: pitch, height: floor });
  const picture = svg("svg", { width, height, "aria-hidden": "true" }, cursor, grid, clock, bars);
  return { picture, cursor, x, pitch };
}

/** @param {Measure} measure @param {AbortSignal} signal */
export function chart(measure, signal) {
  /** @type {ChartData} */
  let data = { start: 0, step: MINUTE, bars: 0, series: [] };
  /** @type {ReturnType<typeof drawing> | undefined} */
  let drawn;
  /** @type {number | undefined} */
  let chosen;

  const when = h("span", "muted");
  const legend = h("ul", "legend");
  const plot = h("div", {
    "class": "plot", "tabindex": 0, "role": "slider", "aria-valuemin": 0,
    "aria-label": `${measure.title} over time`,
    "onkeydown": move, "onpointermove": point, "onpointerdown": point,
    "onfocus": () => choose(chosen ?? data.bars - 1),
    "onblur": () => choose(undefined), "onpointerleave": () => choose(undefined),
  });

  /** @param {number | undefined} wanted */
  function choose(wanted) {
    const bar = wanted === undefined ? wanted : Math.max(0, Math.min(data.bars - 1, wanted));
    const from = data.start + (bar ?? 0) * data.step;
    const span = bar === undefined ? "Total" :
      `${format.day(from)}, ${format.minute(from)}–${format.minute(from + data.step)}`;
    const rows = data.series.map(({ name, colour, values }) =>
      ({ name, colour, value: measure.exact(bar === undefined ? sum(values) : values[bar] ?? 0) }));

    chosen = bar;
    fill(when, span);
    fill(legend, rows.map(({ name, colour, value }) =>
      h("li", {}, h("i", `swatch series-${colour}`), h("span", "cut", name), h("b", {}, value))));
    set(plot, {
      "aria-valuemax": data.bars - 1, "aria-valuenow": bar ?? data.bars - 1,
      "aria-valuetext": [span, ...rows.map(({ name, value }) => `${name} ${value}`)].join(", "),
    });
    if (drawn)
      set(drawn.cursor, { x: drawn.x(bar ?? 0), visibility: bar === undefined && "hidden" });
  }

  /** @param {PointerEvent} event */
  function point(event) {
    const offset = event.clientX - plot.getBoundingClientRect().left - MARGIN.left;
    if (drawn) choose(Math.floor(offset / drawn.pitch));
  }

  /** @param {KeyboardEvent} event */
  function move(event) {
    const step = { ArrowLeft: -1, ArrowRight: 1, Home: -Infinity, End: Infinity }[event.key];
    if (!step) return;
    event.preventDefault();
    choose((chosen ?? data.bars) + step);
  }

  function draw() {
    if (!plot.clientWidth || !data.bars) return;
    drawn = drawing(data, measure, plot.clientWidth, plot.clientHeight);
    const isEmpty = data.series.every(({ values }) => sum(values) === 0);
    fill(plot, drawn.picture, isEmpty && h("span", "muted", "None in this range"));
    choose(chosen);
  }

  const observer = new ResizeObserver(draw);
  observer.observe(plot);
  signal.addEventListener("abort", () => observer.disconnect());
  return {
    element: h("section", "card chart", h("header", {}, h("h2", {}, measure.title), when),
      plot, legend),
    update(/** @type {ChartData} */ latest) {
      data = latest;
      draw();
    },
  };
}
