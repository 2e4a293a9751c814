import { apdexChart } from '../chart.js';
import { h } from '../dom.js';
import * as format from '../format.js';
import { choice } from '../header.js';
import { badge, card, empty, figure, headline, noMeasurements, operationLink, shortened, table } from '../parts.js';
import { changed } from '../state.js';
import { words } from '../words.js';

// A smaller change, or one in a small sample, is as likely to be noise, and gets no colour.
const notable = 0.02;

/** @param {ReleaseAnswer} answer */
export function releaseView(answer) {
  const w = words();
  const { release, total } = answer;
  if (!release) return empty(w.noReleases, w.noReleasesHint);
  const zone = answer.domain.time_zone;
  const picker = h('nav.releases', { 'aria-label': w.releases }, [...answer.releases].reverse().map((r) =>
    choice(changed({ release: r.version }), r.version === release.version, h('b', {}, r.version), format.time(r.time, 'day', zone))));
  if (!total) return [picker, noMeasurements()];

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
      figure(w.released, format.time(release.time, 'minute', zone))),
    apdexChart(answer),
    card('operations', w.whatChanged, w.releaseHint, table(rows, [
      { label: w.operation, kind: 'name', cell: operationLink },
      { label: w.before, cell: (c) => badge(c.baseline) },
      { label: w.after, cell: (c) => badge(c.current) },
      { label: w.change, cell: change },
      { label: 'p95', cell: (c) => both(c, (s) => format.seconds(s.p95_seconds)) },
      { label: w.count, cell: (c) => both(c, (s) => format.number(s.count)) },
    ]), more),
  ];
}

/** @param {Comparison} c */
function change(c) {
  if (c.apdex_change === null) return h('span.muted', {}, '–');
  const noise = Math.abs(c.apdex_change) < notable || c.baseline?.small_sample || c.current?.small_sample;
  return h(`span.${noise ? 'muted' : c.apdex_change < 0 ? 'worse' : 'better'}`, {}, format.scoreChange(c.apdex_change));
}
