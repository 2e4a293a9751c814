import { h, percentOf, styled } from '../dom.js';
import * as format from '../format.js';
import { unwatched, wrongNow } from '../incidents.js';
import { pipelinesOf } from '../notices.js';
import { badge, card, empty, headline, operationsTable } from '../parts.js';
import { toView } from '../state.js';
import { words } from '../words.js';

/** @import { Child } from '../dom.js' */

/**
 * @param {OverviewAnswer} answer
 * @param {Status | null} status
 */
export function overviewView(answer, status) {
  const w = words();
  const [title = '', hint] = w.problems.no_tables;
  if (!answer.tiles.length) return empty(title, hint);
  const alarms = wrongNow(answer.incidents, (domain) => answer.tiles.find((t) => t.domain === domain)?.time_zone ?? 'UTC');
  // A pipeline in trouble may hide an incident.
  const calm = !alarms.length && answer.unwatched.length < answer.tiles.length && status?.pipelines.every((p) => p.healthy);
  return [
    alarms,
    calm && h('p.calm', {}, h('span.dot.excellent'), w.noIncidentNow),
    unwatched(answer.unwatched),
    h('div.tiles', {}, answer.tiles.map((t) => tile(t, answer.frame, status))),
    answer.operations.length > 0 && card('operations', w.operations, null, operationsTable(answer.operations, { domains: answer.tiles.length > 1 })),
  ];
}

/**
 * @param {Tile} t
 * @param {Frame} frame
 * @param {Status | null} status
 */
function tile(t, frame, status) {
  const w = words();
  const pipelines = pipelinesOf(status, t.domain);
  const pipeline = pipelines.find((p) => !p.healthy) ?? pipelines[0];
  const line = (/** @type {string} */ label, /** @type {Child} */ value) => h('div', {}, h('dt', {}, label), h('dd', {}, value));
  return h('a.card.tile', { href: toView({ domain: t.domain }), 'data-key': t.domain },
    h('div.card-head', {}, h('h2', {}, t.domain), pipeline && pipelineState(pipeline)),
    h('div.headline', {}, headline(t.total)),
    strip(t.timeline, frame),
    h('dl', {},
      line(w.recent, badge(t.recent)),
      line(w.measurements, format.number(t.total?.count ?? 0)),
      line(w.newest, format.age(status?.domains.find((d) => d.domain === t.domain)?.age_seconds))));
}

/** @param {Pipeline} p */
export function pipelineState(p) {
  const { states } = words();
  const doubted = p.doubts.length > 0 && p.state !== 'in_doubt';
  const tone = p.healthy ? 'excellent' : p.state === 'unknown' ? 'unknown' : 'unacceptable';
  return h('span.state', {}, h(`span.dot.${tone}`), states[p.state], doubted && `, ${states.in_doubt.toLowerCase()}`);
}

const stripBars = 48;

/**
 * A bar for each part of the period, showing its worst step. A part with no data has none.
 * @param {Point[]} timeline
 * @param {Frame} frame
 */
function strip(timeline, frame) {
  const from = Date.parse(frame.from) / 1000;
  const length = Date.parse(frame.to) / 1000 - from;
  const bars = Math.max(1, Math.min(stripBars, Math.floor(length / frame.step_seconds)));
  const barOf = (/** @type {Point} */ point) => Math.max(0, Math.floor(((point.time - from) / length) * bars));
  return h('div.strip', { 'aria-hidden': 'true' }, Array.from({ length: bars }, (_, i) => {
    const worst = timeline.filter((point) => barOf(point) === i).sort((a, b) => a.apdex - b.apdex)[0];
    return worst ? styled(h(`span.${worst.level}`), { height: percentOf(worst.apdex) }) : h('span');
  }));
}
