import { apdexChart, percentilesChart } from '../chart.js';
import { h } from '../dom.js';
import * as format from '../format.js';
import { causeOf, lasted, times } from '../incidents.js';
import { card, figure, shortened, table } from '../parts.js';
import { toView } from '../state.js';
import { words } from '../words.js';

/** @import { Child } from '../dom.js' */

/** @param {IncidentAnswer} answer */
export function incidentView(answer) {
  const w = words();
  const { incident: i, incidents: [shown], frame } = answer;
  const when = (/** @type {string} */ at) => format.time(at, 'minute', frame.time_zone);
  const link = (/** @type {Record<string, string>} */ target, /** @type {string} */ label) =>
    h('a', { href: toView({ domain: i.domain, from: frame.from, to: frame.to, range: null, ...target }) }, label);
  const filter = (/** @type {'user' | 'client' | 'version'} */ key) => (/** @type {Share} */ s) =>
    link({ [key]: s.value }, s.value || (key === 'client' ? w.noClient : w.unnamed));
  const [operations, more] = shortened(i.evidence.operations);
  return [
    h('dl.card.figures', {},
      figure(w.slower, h('span.big.worse', {}, times(i.slowdown)), shown?.ongoing ? w.goesOn : w.outcomes[i.outcome || 'silent']),
      figure(w.cause, causeOf(i.cause)),
      figure(w.started, when(i.started_at), `${w.detected} ${when(i.detected_at)}`),
      figure(w.duration, shown && lasted(shown), i.ended_at && `${w.until} ${when(i.ended_at)}`),
      figure('APDEX', format.score(i.apdex), `${w.usually} ${format.score(i.apdex_usual)}`),
      figure('p95', format.seconds(i.p95_seconds), `${w.usually} ${format.seconds(i.p95_seconds_usual)}`),
      figure(w.measurements, format.number(i.count), `${w.usersAffected}: ${format.number(i.evidence.user_count)}`)),
    answer.timeline.length > 0 && h('div.pair', {}, percentilesChart(answer), apdexChart(answer)),
    card('slowed', w.slowedOperations, w.evidenceHint, shares(operations, w.operation, (o) => link({ operation: o.operation_id }, o.title)), more),
    h('div.pair.top', {},
      h('div.stack', {},
        card('versions', w.versions, null, shares(i.evidence.versions, w.filters.version, filter('version'))),
        card('clients', w.clients, null, shares(i.evidence.clients, w.filters.client, filter('client'))),
        card('sessions', w.sessions, null, shares(i.evidence.sessions.slice(0, 5), w.session, (s) => s.value))),
      card('users', w.users, null, shares(i.evidence.users, w.filters.user, filter('user')))),
  ];
}

/**
 * @template {Share} Row
 * @param {Row[]} rows
 * @param {string} label
 * @param {(row: Row) => Child} name
 */
function shares(rows, label, name) {
  const w = words();
  const clearly = 1.35;
  return table(rows, [
    { label, kind: 'name', cell: name },
    { label: w.count, cell: (s) => format.number(s.count) },
    { label: w.usualMedian, cell: (s) => format.seconds(s.p50_seconds_usual) },
    { label: 'p50', cell: (s) => format.seconds(s.p50_seconds) },
    { label: w.slower, cell: (s) => h(`span.${s.slowdown >= clearly ? 'worse' : 'muted'}`, {}, times(s.slowdown)) },
  ]);
}
