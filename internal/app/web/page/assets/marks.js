// The marks of releases on a chart. Their labels stand side by side above it, each tied to its line.

import { h, styled } from './dom.js';
import * as format from './format.js';
import { changed, currentView, toView } from './state.js';
import { words } from './words.js';

/** @typedef {{release: Release, x: number}} Mark */

// In pixels. A label's font has digits of one width.
const characterWidth = 7;
const padding = 20;
const tieHeight = 10;
const longestLabel = 18;

/** @param {Release} r */
export const releaseName = (r) => (r.rollback ? `↩ ${r.version}` : r.version);

/**
 * @param {string} domain
 * @param {Release} r
 */
export const toRelease = (domain, r) => toView({ domain, view: 'release', release: r.version, at: r.time });

/**
 * @param {Timeline} answer
 * @param {(second: number) => number} place
 * @param {number} width
 */
export function releaseMarks(answer, place, width) {
  const marks = answer.releases.map((release) => ({ release, x: place(Date.parse(release.time) / 1000) })).filter(({ x }) => x >= 0 && x <= width);
  const fit = (/** @type {{width: number}[]} */ labels) => labels.reduce((sum, l) => sum + l.width, 0) <= width;
  const named = marks.map((mark) => label(answer, [mark], releaseName(mark.release)));
  const labels = fit(named) ? named : crowds(marks, width).map((crowd) => label(answer, crowd, crowd.length > 1 ? `×${crowd.length}` : '•'));

  // Each label is pushed right by those before it, and then left by the edge and those after it.
  let edge = 0;
  for (const l of labels) {
    l.left = Math.max(l.left, edge);
    edge = l.left + l.width;
  }
  edge = width;
  for (const l of [...labels].reverse()) {
    l.left = Math.min(l.left, edge - l.width);
    edge = l.left;
  }
  return labels.map((l) => h('div.release-mark', { 'data-key': l.marks[0]?.release.time },
    styled(l.link, { left: `${l.left + 1}px`, width: `${l.width - 2}px` }),
    l.marks.map(({ x }) => [tie(x, l.left + l.width / 2), styled(h('span.line'), { left: `${x}px` })])));
}

/**
 * @param {number} from the top of a line
 * @param {number} to the middle of its label
 */
const tie = (from, to) =>
  styled(h('span.tie'), { left: `${from}px`, height: `${Math.hypot(to - from, tieHeight)}px`, rotate: `${Math.atan2(to - from, tieHeight)}rad` });

/**
 * Groups marks so that a short label for each group has room.
 * @param {Mark[]} marks
 * @param {number} width
 */
function crowds(marks, width) {
  const slots = Math.max(1, Math.floor(width / (padding + 4 * characterWidth)));
  const slotOf = (/** @type {Mark} */ mark) => Math.min(slots - 1, Math.floor((mark.x / width) * slots));
  return Array.from({ length: slots }, (_, slot) => marks.filter((mark) => slotOf(mark) === slot)).filter((crowd) => crowd.length);
}

/**
 * The label of one release opens it, and that of several zooms in on them.
 * @param {Timeline} answer
 * @param {Mark[]} marks
 * @param {string} text
 */
function label({ domain, frame }, marks, text) {
  const [first, last] = /** @type {[Mark, Mark]} */ ([marks[0], marks.at(-1)]);
  const [from, to] = [Date.parse(first.release.time), Date.parse(last.release.time)];
  const margin = Math.max(60_000, (to - from) / 4);
  const href = marks.length === 1 ? toRelease(domain.domain, first.release) : toPeriod(domain.domain, from - margin, to + margin);
  const title = marks.map(({ release: r }) =>
    `${r.rollback ? words().rollback : words().release} ${r.previous} → ${r.version}, ${format.time(r.time, 'minute', frame.time_zone)}`).join('\n');
  const width = Math.min(text.length, longestLabel) * characterWidth + padding;
  return { marks, width, left: (first.x + last.x - width) / 2, link: h('a', { href, title }, text) };
}

/**
 * Returns the address of a part of a chart, in whole minutes. A release has a period of its own, so its chart leads to the domain.
 * @param {string} domain
 * @param {number} from in Unix milliseconds
 * @param {number} to
 */
export function toPeriod(domain, from, to) {
  const minute = (/** @type {number} */ count) => new Date(count * 60_000).toISOString();
  const period = { range: null, from: minute(Math.floor(from / 60_000)), to: minute(Math.ceil(to / 60_000)) };
  return ['release', 'incident'].includes(currentView()) ? toView({ domain, ...period }) : changed(period);
}
