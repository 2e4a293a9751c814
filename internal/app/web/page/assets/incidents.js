// Incidents as the views list them.

import { h } from './dom.js';
import * as format from './format.js';
import { card, table } from './parts.js';
import { toView } from './state.js';
import { words } from './words.js';

/** @param {ListedIncident} i */
const address = (i) => toView({ domain: i.domain, view: 'incident', incident: i.key });

/** @param {ListedIncident} i */
export const slowed = (i) => (i.operations > 1 ? words().andMore(i.title, format.number(i.operations - 1)) : i.title);

/** @param {number} ratio */
export const times = (ratio) => `×${format.number(ratio, { minimumFractionDigits: 1, maximumFractionDigits: 1 })}`;

/** @param {Cause | null} cause */
export const causeOf = (cause) => (cause ? `${words().causes[cause.by]} ${cause.value}` : words().noCause);

/** @param {ListedIncident} i */
export const lasted = (i) => format.length(Math.max(60, (Date.parse(i.to) - Date.parse(i.from)) / 1000));

/**
 * The incidents that go on, each as a link.
 * @param {ListedIncident[]} incidents
 * @param {(domain: string) => string} zoneOf
 */
export const wrongNow = (incidents, zoneOf) => incidents.filter((i) => i.ongoing).map((i) =>
  h('a.alarm', { href: address(i), 'data-key': i.key },
    h('b', {}, times(i.slowdown)),
    h('span', {},
      h('strong', {}, `${i.domain}: ${slowed(i)}`),
      `${words().slowSince(format.moment(i.from, 'minute', zoneOf(i.domain)))} · ${causeOf(i.cause)}`)));

/** @param {string[]} domains */
export const unwatched = (domains) => domains.length > 0 && h('p.calm', {}, h('span.dot.unknown'), words().unwatched(domains.join(', ')));

/** @param {Breakdown} answer */
export function incidentsCard({ incidents, domain, unwatched: young }) {
  const w = words();
  if (!incidents.length) return unwatched(young);
  return card('incidents', w.incidents, domain.time_zone, table(incidents, [
    { label: w.operation, kind: 'name', cell: (i) => h('a', { href: address(i) }, slowed(i)) },
    { label: w.started, kind: 'text', cell: (i) => format.time(i.from, 'minute', domain.time_zone) },
    { label: w.duration, kind: 'text', cell: (i) => [lasted(i), i.ongoing && h('span.tag.unacceptable', {}, w.goesOn)] },
    { label: w.cause, kind: 'text', cell: (i) => causeOf(i.cause) },
    { label: w.slower, cell: (i) => times(i.slowdown) },
    { label: w.count, cell: (i) => format.number(i.count) },
  ]));
}
