import { fill, h, styled } from './dom.js';
import * as format from './format.js';
import { card } from './parts.js';
import { changed, currentView, go, toView } from './state.js';
import { words } from './words.js';

/** @import { Child } from './dom.js' */

/** @type {[Level, number, number][]} */
const bands = [['excellent', 0.94, 1], ['good', 0.85, 0.94], ['poor', 0.7, 0.85], ['very_poor', 0.5, 0.7], ['unacceptable', 0, 0.5]];

/** @param {string} name */
const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);

/** @param {string} when */
const unix = (when) => Date.parse(when) / 1000;

/** @type {((() => uPlot))[]} */
let waiting = [];
/** @type {uPlot[]} */
let drawn = [];

/** Draws the charts made since the last call, which must be in the document by now, in place of the old ones. */
export function drawCharts() {
  for (const plot of drawn) plot.destroy();
  drawn = waiting.map((draw) => draw());
  waiting = [];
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
 * @param {Timeline} answer
 * @param {Spec} spec
 * @param {string} description
 */
function chart(answer, spec, description) {
  const box = h('div.chart', { role: 'group', 'aria-label': description });
  const tooltip = h('div.tooltip', { hidden: true });
  const steps = withGaps(answer);
  const zone = answer.domain.time_zone;
  const axis = { stroke: colour('muted'), font: `12px ${getComputedStyle(document.body).fontFamily}`, ticks: { show: false } };
  const start = Math.min(unix(answer.frame.from), steps[0]?.time ?? Infinity);
  const lone = steps.flatMap((step, i) => (step.point && !steps[i - 1]?.point && !steps[i + 1]?.point ? [i] : []));

  /** @param {uPlot} plot */
  function showTooltip(plot) {
    const point = steps[plot.cursor.idx ?? -1]?.point;
    tooltip.hidden = !point;
    if (!point) return;
    const left = plot.valToPos(point.time, 'x');
    const when = format.time(point.time * 1000, answer.frame.step === 'day' ? 'day' : 'minute', zone);
    fill(tooltip, [h('b', {}, when), spec.tooltip(point), row(words().measurements, format.number(point.count))]);
    styled(tooltip, { left: `${left}px`, translate: left > plot.over.clientWidth / 2 ? 'calc(-100% - 12px)' : '12px' });
  }

  /** @param {uPlot} plot */
  function zoom(plot) {
    if (plot.select.width < 8) return;
    const at = (/** @type {number} */ x) => new Date(Math.round(plot.posToVal(x, 'x') / 60) * 60000).toISOString();
    const period = { range: null, from: at(plot.select.left), to: at(plot.select.left + plot.select.width) };
    if (period.from !== period.to) go(currentView() === 'release' ? toView({ domain: answer.domain.domain, ...period }) : changed(period));
  }

  waiting.push(() => new uPlot({
    width: box.clientWidth,
    height: box.clientHeight,
    padding: [answer.releases.length ? 26 : 10, 16, 0, 0],
    legend: { show: false },
    tzDate: (second) => uPlot.tzDate(new Date(second * 1000), zone),
    cursor: { y: false, drag: { x: true, y: false, setScale: false } },
    scales: { x: { range: [start, unix(answer.frame.to)] }, y: { range: spec.range, distr: spec.logarithmic ? 3 : 1 } },
    axes: [
      { ...axis, size: 30, space: 72, grid: { show: false }, values: (_, ticks, _axis, _space, step) => ticks.map((t) => tickLabel(t, step, zone)) },
      {
        ...axis, size: 52, grid: { stroke: colour('line'), width: 1, show: !!spec.logarithmic },
        splits: spec.ticks, filter: (_, ticks) => ticks, values: (_, ticks) => ticks.map(spec.label),
      },
    ],
    series: [{}, ...spec.lines.map((line) => ({
      stroke: colour(line.colour), width: steps.length * 3 > box.clientWidth ? 1.1 : 1.6, points: { show: false, filter: lone, size: 6, fill: colour(line.colour) },
    }))],
    hooks: {
      drawClear: [spec.background],
      ready: [(plot) => plot.over.append(...releaseMarks(plot, answer), tooltip)],
      setCursor: [showTooltip],
      setSelect: [zoom],
    },
  }, [steps.map((step) => step.time), ...spec.lines.map((line) => steps.map(({ point }) => (point && line.value(point)) ?? null))], box));
  return box;
}

/**
 * @param {number} second
 * @param {number} step
 * @param {string} zone
 */
function tickLabel(second, step, zone) {
  const clock = format.time(second * 1000, 'clock', zone);
  return step >= 86400 || clock === '00:00' ? format.time(second * 1000, 'day', zone) : clock;
}

/**
 * @param {uPlot} plot
 * @param {Timeline} answer
 */
function releaseMarks(plot, answer) {
  const labelWidth = 84;
  const places = answer.releases.map((release) => plot.valToPos(unix(release.time), 'x'));
  return answer.releases.flatMap((release, i) => {
    const left = places[i] ?? -1;
    if (left < 0 || left > plot.over.clientWidth) return [];
    const crowded = (places[i + 1] ?? Infinity) - left < labelWidth;
    const href = toView({ domain: answer.domain.domain, view: 'release', release: release.version });
    const link = h('a', { href, title: `${release.previous} → ${release.version}` }, crowded ? '•' : release.version);
    return styled(h('div.release-mark', {}, link), { left: `${left}px` });
  });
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
    chart(answer, spec, w.overTime),
    h('div.legend', {}, bands.map(([level]) => h('span', {}, h(`span.dot.${level}`), w.levels[level]))));
}

/**
 * @param {Timeline} answer
 * @param {number} target in seconds
 */
export function percentilesChart(answer, target) {
  const names = /** @type {const} */ (['p50', 'p95', 'p99']);
  // The scale is logarithmic, or one slow measurement would flatten everything else.
  const shortest = 0.001;
  const all = [target, ...answer.timeline.flatMap((point) => [point.p50_seconds ?? 0, point.p99_seconds ?? 0])];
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
      ctx.save();
      ctx.fillStyle = colour('excellent-soft');
      const y = valToPos(Math.max(shortest, target), 'y', true);
      ctx.fillRect(bbox.left, y, bbox.width, bbox.top + bbox.height - y);
      ctx.restore();
    },
    tooltip: (point) => names.map((name) => row(name, format.seconds(point[`${name}_seconds`]))),
  });
  return card('percentiles', words().percentiles, words().steps[answer.frame.step],
    chart(answer, spec, words().percentiles),
    h('div.legend', {}, names.map((name) => h('span', {}, h(`span.dot.${name}`), name)), h('span', {}, h('span.dot.within'), '≤ T')));
}
