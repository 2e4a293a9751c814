import { apdexChart } from '../chart.js';
import { h } from '../dom.js';
import * as format from '../format.js';
import { releaseName, toRelease } from '../marks.js';
import { badge, card, choice, cutNote, empty, figure, headline, operationLink, shortened, table } from '../parts.js';
import { words } from '../words.js';

// A change gets a colour if it is large enough to matter, and too large for chance.
const notable = 0.01;
const standardErrors = 3;

/** @param {ReleaseAnswer} answer */
export function releaseView(answer) {
  const w = words();
  const { release, total } = answer;
  if (!release) return empty(w.noReleases, w.noReleasesHint);
  const zone = answer.domain.time_zone;
  const entry = (/** @type {Release} */ r) => {
    const link = choice(toRelease(answer.domain.domain, r), r.time === release.time, h('b', {}, releaseName(r)), format.time(r.time, 'minute', zone));
    link.dataset.key = r.time;
    return link;
  };
  const picker = h('nav.releases', { 'aria-label': w.releases }, [...answer.releases].reverse().map(entry));
  if (!total) return [picker, empty(w.noMeasurements, w.removeFilter)];

  // An operation opens on the very measurements that its row counts.
  const scope = (/** @type {Period} */ { from, to }, /** @type {string} */ version) =>
    ({ range: null, from, to: Date.parse(to) < Date.parse(answer.frame.to) ? to : answer.frame.to, version });
  const name = (/** @type {Comparison} */ c) => operationLink(c, c.current ? scope(release.after, release.version) : scope(release.before, release.previous));
  const [rows, more] = shortened(answer.operations);
  const side = (/** @type {string} */ label, /** @type {Score | null} */ s) =>
    figure(label, headline(s), `${w.measurements}: ${format.number(s?.count ?? 0)}`);
  const both = (/** @type {Comparison} */ c, /** @type {(s: Score) => string} */ show) =>
    [h('span.muted', {}, c.baseline ? show(c.baseline) : '–', ' → '), c.current ? show(c.current) : '–'];
  return [
    answer.releases.length > 1 && picker,
    h('dl.card.figures', {},
      side(`${w.before}: ${release.previous}`, total.baseline),
      side(`${w.after}: ${release.version}`, total.current),
      figure(w.change, change(total)),
      figure(release.rollback ? w.rolledBack : w.released, format.time(release.time, 'day', zone), format.moment(release.time, 'clock', zone))),
    apdexChart(answer),
    card('operations', w.whatChanged, w.releaseHint, table(rows, [
      { label: w.operation, kind: 'name', cell: name },
      { label: w.before, cell: (c) => badge(c.baseline) },
      { label: w.after, cell: (c) => badge(c.current) },
      { label: w.change, cell: change },
      { label: 'p95', cell: (c) => both(c, (s) => format.seconds(s.p95_seconds)) },
      { label: w.count, cell: (c) => both(c, (s) => format.number(s.count)) },
    ]), cutNote(answer.operations.length, answer.counts.operations), more),
  ];
}

/**
 * The variance of a score, which is a mean of 1, 1/2 and 0. One made-up measurement at each end
 * keeps a few equal ones from looking certain.
 * @param {Score} s
 */
function variance(s) {
  const n = s.count + 2;
  const mean = (s.satisfied + 1 + s.tolerating / 2) / n;
  return ((s.satisfied + 1 + s.tolerating / 4) / n - mean ** 2) / n;
}

/** @param {Comparison} c */
function change(c) {
  if (c.apdex_change === null || !c.baseline || !c.current) return h('span.muted', {}, '–');
  const noise = Math.abs(c.apdex_change) < Math.max(notable, standardErrors * Math.sqrt(variance(c.baseline) + variance(c.current)));
  return h(`span.${noise ? 'muted' : c.apdex_change < 0 ? 'worse' : 'better'}`, {}, format.scoreChange(c.apdex_change));
}
