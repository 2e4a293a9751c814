import { fill, h, styled } from './dom.js';
import * as format from './format.js';
import { releaseMarks, toPeriod } from './marks.js';
import { card } from './parts.js';
import { patch } from './patch.js';
import { go } from './state.js';
import { language, words } from './words.js';

/** @import { Child } from './dom.js' */

/** @type {[Level, number, number][]} */
const bands = [['excellent', 0.94, 1], ['good', 0.85, 0.94], ['poor', 0.7, 0.85], ['very_poor', 0.5, 0.7], ['unacceptable', 0, 0.5]];

/** @param {string} name */
const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);

/** @param {string} when */
const unix = (when) => Date.parse(when) / 1000;

/** @type {Map<string, {answer: Timeline, spec: Spec}>} the charts that the view has asked for, by their ids */
const wanted = new Map();
/** @type {Map<HTMLElement, Chart>} */
const drawn = new Map();

/** Draws the charts that the view has asked for since the last call, which must be in the document by now. */
export function drawCharts() {
  for (const [box, old] of drawn) {
    if (box.isConnected) continue;
    old.plot?.destroy();
    drawn.delete(box);
  }
  for (const [id, { answer, spec }] of wanted) {
    const box = /** @type {HTMLElement} */ (document.getElementById(id));
    const shown = drawn.get(box) ?? new Chart(box);
    drawn.set(box, shown);
    shown.show(answer, spec);
  }
  wanted.clear();
}

/**
 * @typedef {object} Line
 * @property {string} colour
 * @property {(point: Point) => number | undefined} value
 *
 * @typedef {object} Spec
 * @property {Line[]} lines
 * @property {[number, number]} range
 * @property {(value: number) => string} label
 * @property {number[]} ticks
 * @property {boolean} [logarithmic]
 * @property {(plot: uPlot) => void} background
 * @property {(point: Point) => Child} tooltip
 */

/**
 * Puts a null after each point that the next one does not follow, so that no data breaks the line.
 * @param {Timeline} answer
 */
function withGaps({ timeline, frame }) {
  return timeline.flatMap((point, i) => {
    const gap = (timeline[i + 1]?.time ?? 0) - point.time > frame.step_seconds * 1.5;
    return [{ time: point.time, point }, ...(gap ? [{ time: point.time + frame.step_seconds, point: null }] : [])];
  });
}

/**
 * @param {string} id
 * @param {Timeline} answer
 * @param {Spec} spec
 * @param {string} description
 */
function chart(id, answer, spec, description) {
  wanted.set(id, { answer, spec });
  return h('div.chart', { id, role: 'group', 'aria-label': description, 'data-own': true });
}

/**
 * A shade over each incident, wide enough to be seen on any period.
 * @param {Timeline} answer
 * @param {(second: number) => number} place
 * @param {number} width
 */
const shades = ({ incidents = [] }, place, width) => incidents.map((i) => {
  const [left, right] = [Math.max(0, place(unix(i.from))), Math.min(width, place(unix(i.to)))];
  return styled(h('div.shade'), { left: `${left}px`, width: `${Math.max(3, right - left)}px` });
});

/** The least width of a drag that zooms, in pixels. */
const leastDrag = 8;

/**
 * A chart outlives its plots, which are made anew for new data. So the drag is the chart's own, with
 * pointer events that serve a mouse and a finger alike, and a plot has no handler outside itself.
 */
class Chart {
  /** @type {uPlot | undefined} */
  plot;
  #box;
  #marks = h('div.marks');
  #domain = '';
  /** All that the plot was drawn from. */
  #source = '';
  /** @type {number | null} where the drag began */
  #anchor = null;

  /** @param {HTMLElement} box */
  constructor(box) {
    this.#box = box;
    box.append(this.#marks);
    box.addEventListener('pointerdown', (event) => {
      if (event.button === 0 && event.target === this.plot?.over) this.#anchor = this.#x(event);
    });
    box.addEventListener('pointermove', (event) => this.#drag(event));
    box.addEventListener('pointerup', (event) => this.#release(event));
    box.addEventListener('pointercancel', () => this.#release());
  }

  /** @param {PointerEvent} event */
  #x(event) {
    const area = this.plot?.over.getBoundingClientRect() ?? new DOMRect();
    return Math.min(Math.max(event.clientX - area.left, 0), area.width);
  }

  /** @param {PointerEvent} event */
  #drag(event) {
    if (this.#anchor === null || !this.plot) return;
    if (!event.buttons) return this.#release();
    const [left, width] = [Math.min(this.#anchor, this.#x(event)), Math.abs(this.#anchor - this.#x(event))];
    if (width >= leastDrag) this.#box.setPointerCapture(event.pointerId);
    this.plot.setSelect({ left, width, top: 0, height: this.plot.over.clientHeight }, false);
  }

  /** @param {PointerEvent} [event] absent when the drag is given up */
  #release(event) {
    const [anchor, plot] = [this.#anchor, this.plot];
    this.#anchor = null;
    plot?.setSelect({ left: 0, width: 0, top: 0, height: 0 }, false);
    if (!event || !plot || anchor === null || Math.abs(anchor - this.#x(event)) < leastDrag) return;
    const times = [anchor, this.#x(event)].map((x) => plot.posToVal(x, 'x') * 1000);
    go(toPeriod(this.#domain, Math.min(...times), Math.max(...times)));
  }

  /**
   * @param {Timeline} answer
   * @param {Spec} spec
   */
  show(answer, spec) {
    const source = JSON.stringify([answer.frame, answer.timeline, answer.releases, answer.incidents, spec, this.#box.clientWidth, colour('ink'), language(), location.search]);
    if (source === this.#source || this.#anchor !== null) return;
    const { left = -1, top = -1 } = this.plot?.cursor ?? {};
    this.#source = source;
    this.#domain = answer.domain.domain;
    this.plot?.destroy();
    this.plot = draw(this.#box, answer, spec, (plot) => {
      styled(this.#marks, { left: plot.over.style.left, top: plot.over.style.top, height: plot.over.style.height });
      const place = (/** @type {number} */ second) => plot.valToPos(second, 'x');
      patch(this.#marks, [shades(answer, place, plot.over.clientWidth), releaseMarks(answer, place, plot.over.clientWidth)]);
      if (left >= 0) plot.setCursor({ left, top });
    });
  }
}

/**
 * @param {HTMLElement} box
 * @param {Timeline} answer
 * @param {Spec} spec
 * @param {(plot: uPlot) => void} ready
 */
function draw(box, answer, spec, ready) {
  const tooltip = h('div.tooltip', { hidden: true });
  const steps = withGaps(answer);
  const zone = answer.frame.time_zone;
  const axis = { stroke: colour('muted'), font: `12px ${getComputedStyle(document.body).fontFamily}`, ticks: { show: false } };
  const start = Math.min(unix(answer.frame.from), steps[0]?.time ?? Infinity);
  const lone = steps.flatMap((step, i) => (step.point && !steps[i - 1]?.point && !steps[i + 1]?.point ? [i] : []));

  /** @param {uPlot} plot */
  function showTooltip(plot) {
    const point = steps[plot.cursor.idx ?? -1]?.point;
    tooltip.hidden = !point;
    if (!point) return;
    const x = plot.valToPos(point.time, 'x');
    const when = format.time(point.time * 1000, answer.frame.step === 'day' ? 'day' : 'minute', zone);
    fill(tooltip, [h('b', {}, when), spec.tooltip(point), row(words().measurements, format.number(point.count))]);
    const left = x > plot.over.clientWidth / 2 ? x - tooltip.offsetWidth - 12 : x + 12;
    styled(tooltip, { left: `${Math.max(-plot.over.offsetLeft, Math.min(left, plot.over.clientWidth - tooltip.offsetWidth))}px` });
  }

  return new uPlot({
    width: box.clientWidth,
    height: box.clientHeight,
    padding: [answer.releases.length ? 36 : 10, 16, 0, 0],
    legend: { show: false },
    tzDate: (second) => uPlot.tzDate(new Date(second * 1000), zone),
    cursor: { y: false, bind: { mousedown: () => null, dblclick: () => null } },
    scales: { x: { range: [start, unix(answer.frame.to)] }, y: { range: spec.range, distr: spec.logarithmic ? 3 : 1 } },
    axes: [
      { ...axis, size: 44, space: 72, grid: { show: false }, values: (_, ticks, _axis, _space, step) => tickLabels(ticks, step, zone) },
      {
        ...axis, size: 52, grid: { stroke: colour('line'), width: 1, show: !!spec.logarithmic },
        splits: spec.ticks, filter: (_, ticks) => ticks, values: (_, ticks) => ticks.map(spec.label),
      },
    ],
    series: [{}, ...spec.lines.map((line) => ({
      stroke: colour(line.colour), width: steps.length * 3 > box.clientWidth ? 1.1 : 1.6, points: { show: false, filter: lone, size: 6, fill: colour(line.colour) },
    }))],
    hooks: { drawClear: [spec.background], ready: [(plot) => plot.over.append(tooltip), ready], setCursor: [showTooltip] },
  }, [steps.map((step) => step.time), ...spec.lines.map((line) => steps.map(({ point }) => (point && line.value(point)) ?? null))], box);
}

/**
 * Under a tick stands its day or its year, where that differs from the tick's before.
 * @param {number[]} ticks
 * @param {number} step
 * @param {string} zone
 */
function tickLabels(ticks, step, zone) {
  const [own, wider] = step >= 86400 ? /** @type {const} */ (['tick', 'year']) : /** @type {const} */ (['clock', 'day']);
  const under = ticks.map((second) => format.time(second * 1000, wider, zone));
  return ticks.map((second, i) => `${format.time(second * 1000, own, zone)}\n${under[i] === under[i - 1] ? '' : under[i]}`);
}

/**
 * @param {Child} label
 * @param {Child} value
 */
const row = (label, value) => h('div', {}, h('span.muted', {}, label), h('span', {}, value));

/** @param {Timeline} answer */
export function apdexChart(answer) {
  const w = words();
  const lowest = Math.min(...answer.timeline.map((point) => point.apdex));
  const floor = [0.7, 0.5, 0.25].find((limit) => lowest > limit + 0.02) ?? 0;
  const visible = bands.filter(([, , top]) => top > floor);
  const spec = /** @satisfies {Spec} */ ({
    lines: [{ colour: 'ink', value: (point) => point.apdex }],
    range: [floor, 1],
    ticks: [1, ...visible.map(([, bottom]) => Math.max(bottom, floor))],
    label: (value) => format.number(value, { minimumFractionDigits: 2 }),
    background(plot) {
      for (const [level, bottom, top] of visible) {
        const y = plot.valToPos(top, 'y', true);
        plot.ctx.save();
        plot.ctx.fillStyle = colour(`${level}-soft`);
        plot.ctx.fillRect(plot.bbox.left, y, plot.bbox.width, plot.valToPos(Math.max(bottom, floor), 'y', true) - y - 1);
        plot.ctx.restore();
      }
    },
    tooltip: (point) => row(w.levels[point.level], format.score(point.apdex) + (point.small_sample ? '*' : '')),
  });
  return card('timeline', w.overTime, `${w.steps[answer.frame.step]} · ${answer.domain.time_zone} · ${w.zoomHint}`,
    chart('apdex-chart', answer, spec, w.overTime),
    h('div.legend', {}, bands.map(([level]) => h('span', {}, h(`span.dot.${level}`), w.levels[level])),
      !!answer.incidents?.length && h('span', {}, h('span.dot.incident'), w.incident)),
    answer.releases.length < answer.counts.releases && h('p.cut', {}, w.newestReleases(format.number(answer.releases.length))));
}

/**
 * @param {Timeline} answer
 * @param {number} [target] in seconds
 */
export function percentilesChart(answer, target) {
  const names = /** @type {const} */ (['p50', 'p95', 'p99']);
  // The scale is logarithmic, or one slow measurement would flatten everything else.
  const shortest = 0.001;
  const all = [...(target === undefined ? [] : [target]), ...answer.timeline.flatMap((point) => [point.p50_seconds ?? 0, point.p99_seconds ?? 0])];
  const range = /** @type {[number, number]} */ ([Math.max(shortest, Math.min(...all)) / 1.2, Math.max(shortest, ...all) * 1.2]);
  const multiples = range[1] / range[0] > 3000 ? [1] : range[1] / range[0] > 30 ? [1, 3] : [1, 2, 5];
  const ticks = Array.from({ length: 10 }, (_, power) => multiples.map((multiple) => multiple * 10 ** (power - 3))).flat();
  const spec = /** @satisfies {Spec} */ ({
    lines: [...names].reverse().map((name) => ({ colour: name, value: (point) => Math.max(shortest, point[`${name}_seconds`] ?? 0) })),
    logarithmic: true,
    range,
    ticks: ticks.filter((tick) => tick >= range[0] && tick <= range[1]),
    label: format.exactSeconds,
    background({ ctx, bbox, valToPos }) {
      if (target === undefined) return;
      ctx.save();
      ctx.fillStyle = colour('excellent-soft');
      const y = valToPos(Math.max(shortest, target), 'y', true);
      ctx.fillRect(bbox.left, y, bbox.width, bbox.top + bbox.height - y);
      ctx.restore();
    },
    tooltip: (point) => names.map((name) => row(name, format.seconds(point[`${name}_seconds`]))),
  });
  return card('percentiles', words().percentiles, words().steps[answer.frame.step],
    chart('percentiles-chart', answer, spec, words().percentiles),
    h('div.legend', {}, names.map((name) => h('span', {}, h(`span.dot.${name}`), name)), target !== undefined && h('span', {}, h('span.dot.within'), '≤ T')));
}
