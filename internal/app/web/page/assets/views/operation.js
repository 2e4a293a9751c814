import { apdexChart, percentilesChart } from '../chart.js';
import { h, percentOf, styled } from '../dom.js';
import * as format from '../format.js';
import { incidentsCard } from '../incidents.js';
import { noMeasurements } from '../notices.js';
import { audience, automaticTag, card, figure, headline, searchBox, table } from '../parts.js';
import { changed, param } from '../state.js';
import { words } from '../words.js';

/**
 * @param {OperationAnswer} answer
 * @param {Status | null} status
 */
export function operationView(answer, status) {
  const w = words();
  const { total } = answer;
  if (!total) return noMeasurements(answer, status);
  const target = total.target_seconds ?? 0;
  return [
    h('dl.card.figures', {},
      figure('APDEX', headline(total)),
      figure(w.target, format.exactSeconds(target), [w.origins[total.target_origin], automaticTag(total)]),
      figure(w.measurements, format.number(total.count)),
      figure('p50', format.seconds(total.p50_seconds)),
      figure('p95', format.seconds(total.p95_seconds)),
      figure('p99', format.seconds(total.p99_seconds)),
      figure(w.errors, format.percent(total.error_rate), format.number(total.errors))),
    apdexChart(answer),
    incidentsCard(answer),
    ...(answer.partial ? [h('div.card.empty.loading', {}, w.loading)] : [
      h('div.pair', {}, percentilesChart(answer, target), histogram(answer.histogram, Math.round(target * 1000))),
      whatIf(answer),
      audience(answer),
      slowest(answer),
    ]),
  ];
}

/** @param {OperationAnswer} answer */
function whatIf({ trial, total, suggested_target_seconds: suggested }) {
  const w = words();
  const suggestion = suggested !== null && h('a', { href: changed({ try: String(suggested) }) }, format.exactSeconds(suggested));
  return card('what-if', w.whatIf, searchBox('try', w.trialTarget),
    h('dl.facts', {},
      trial ? figure(w.apdexAt(format.exactSeconds(trial.target_seconds ?? 0)), h('div.headline', {}, headline(trial)))
        : figure(w.trialTarget, param('try') ? w.notATarget : w.whatIfHint),
      suggestion && figure(w.leastTarget, suggestion, total?.small_sample && w.smallSample)));
}

/**
 * @param {Bin[]} bins
 * @param {number} target in milliseconds
 */
function histogram(bins, target) {
  const w = words();
  const tallest = Math.max(1, ...bins.map((bin) => bin.count));
  const all = bins.reduce((sum, bin) => sum + bin.count, 0);
  const share = (/** @type {number} */ part) => (part < 0.01 ? '<' : '') + format.number(Math.max(part, 0.01), { style: 'percent' });
  const edge = (/** @type {number} */ ms) => format.plain(Math.max(0, ms) / 1000);
  const column = (/** @type {Bin} */ bin) => {
    const top = bin.to_ms ?? Infinity;
    const zone = top <= target ? 'satisfied' : top <= 4 * target ? 'tolerating' : 'frustrated';
    const range = bin.to_ms === null ? `> ${edge(bin.from_ms)}` : `${edge(bin.from_ms)} – ${edge(bin.to_ms)}`;
    const count = bin.count > 0 && h('span.count', {}, share(bin.count / all));
    return h('div.bin', { title: `${range} ${w.seconds}: ${format.number(bin.count)}` },
      styled(h(`div.column.${bin.count ? zone : ''}`, {}, count), { height: percentOf(bin.count / tallest) }),
      bin.to_ms !== null && h(`span.edge.${top === target || top === 4 * target ? 'strong' : ''}`, {}, edge(bin.to_ms)));
  };
  const legend = (/** @type {'satisfied' | 'tolerating' | 'frustrated'} */ zone) => h('span', {}, h(`span.dot.${zone}`), w[zone]);
  return card('histogram', w.histogram, null,
    h('div.bins', {}, bins.map(column)),
    h('div.legend', {}, legend('satisfied'), legend('tolerating'), legend('frustrated')));
}

/** @param {OperationAnswer} answer */
function slowest(answer) {
  const w = words();
  const filter = (/** @type {string} */ name, /** @type {string} */ value) => value && h('a', { href: changed({ [name]: value }), title: value }, value);
  return card('slowest', w.slowest, answer.domain.time_zone, table(answer.slowest, [
    { label: w.started, kind: 'text', cell: (m) => format.time(m.started_at, 'second', answer.domain.time_zone) },
    { label: w.duration, kind: 'text', cell: (m) => [h('b', {}, format.seconds(m.seconds)), m.failed && h('span.tag.unacceptable', {}, w.failed)] },
    { label: w.filters.user, kind: 'text', cell: (m) => filter('user', m.user) },
    { label: w.session, kind: 'text', cell: (m) => String(m.session) },
    { label: w.filters.client, kind: 'text', cell: (m) => filter('client', m.client) },
    { label: w.filters.version, kind: 'text', cell: (m) => filter('version', m.config_version) },
    answer.slowest.some((m) => note(m.comment)) && { label: w.comment, kind: 'name', cell: (m) => h('span.muted', { title: m.comment }, note(m.comment)) },
  ]));
}

/**
 * Returns the caller's own note out of 1C's comment, or all of a comment that is not 1C's JSON.
 * @param {string} comment
 */
function note(comment) {
  try {
    const fields = JSON.parse(comment);
    if (!('КонфВер' in fields || 'ConfVer' in fields)) return comment;
    const own = fields['ДопИнф'] ?? fields.AddlInf ?? '';
    return typeof own === 'string' ? own : JSON.stringify(own);
  } catch {
    return comment;
  }
}
