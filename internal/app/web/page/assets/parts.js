// The pieces that several views are made of.

import { h, percentOf, styled } from './dom.js';
import * as format from './format.js';
import { changed, param, toView } from './state.js';
import { words } from './words.js';

/** @import { Child } from './dom.js' */

/**
 * @param {string} name says which card this is
 * @param {string} title
 * @param {Child} aside
 * @param {...Child} content
 */
export const card = (name, title, aside, ...content) =>
  h('section.card', { id: name }, h('div.card-head', {}, h('h2', {}, title), h('div.aside', {}, aside)), content);

/**
 * @param {string} title
 * @param {...Child} hint
 */
export const empty = (title, ...hint) => h('div.empty', {}, h('h2', {}, title), hint.map((line) => line && h('p', {}, line)));

export const noMeasurements = () => empty(words().noMeasurements, words().noMeasurementsHint);

/** @param {Score} s */
const smallSample = (s) => s.small_sample && h('abbr.small-sample', { title: words().smallSample }, '*');

/** @param {Score | null} s */
export const badge = (s) =>
  s ? h(`span.badge.${s.level}`, { title: words().levels[s.level] }, format.score(s.apdex), smallSample(s)) : h('span.muted', {}, words().noData);

/** @param {Score | null} s */
export const headline = (s) =>
  s ? [h('span.big', {}, format.score(s.apdex), smallSample(s)), h(`span.badge.level.${s.level}`, {}, words().levels[s.level])]
    : h('span.big.muted', {}, words().noData);

/**
 * @param {string} label
 * @param {Child} value
 * @param {Child} [note]
 */
export const figure = (label, value, note) => h('div.figure', {}, h('dt', {}, label), h('dd', {}, value), note && h('dd.note', {}, note));

const zones = /** @type {const} */ (['satisfied', 'tolerating', 'frustrated']);

/** @param {Score} s */
export const split = (s) =>
  h('span.split', { title: zones.map((zone) => `${words()[zone]}: ${format.number(s[zone])}`).join('\n') },
    zones.map((zone) => styled(h(`span.${zone}`), { width: percentOf(s[zone] / s.count) })));

/** @param {Score} s */
export const zoneFigures = (s) =>
  zones.map((zone, i) => figure(words()[zone], format.percent(s[zone] / s.count), [h(`span.dot.${zone}`), ['≤ T', 'T … 4T', '> 4T'][i]]));

/** @param {Score} s */
export const automaticTag = (s) => s.automatic_target && h('abbr.tag', { title: words().automaticHint }, words().automatic);

/** @param {Group & {per_unit?: boolean}} g */
export const operationLink = (g) => [
  h('a', { href: toView({ domain: g.domain, operation: g.operation_id }), title: g.operation }, g.title),
  g.per_unit && h('span.tag', {}, words().perUnit),
];

/**
 * @template Row
 * @typedef {object} Column
 * @property {string} label
 * @property {(row: Row) => Child} cell
 * @property {'name' | 'text' | 'picture' | 'number'} [kind] a name takes the width that is left, and a phone drops a picture; number is the default
 * @property {string} [hint]
 * @property {string} [sort] its value of the sort parameter
 */

/**
 * @template Row
 * @param {Row[]} rows
 * @param {(Column<Row> | false)[]} columns
 * @param {string} [sortedBy] makes the headings links
 */
export function table(rows, columns, sortedBy) {
  const shown = columns.filter((column) => column !== false);
  const heading = (/** @type {Column<Row>} */ c) =>
    h(`th.${c.kind ?? 'number'}`, { scope: 'col', title: c.hint, 'aria-sort': !!sortedBy && c.sort === sortedBy && 'other' },
      sortedBy && c.sort ? h('a', { href: changed({ sort: c.sort }) }, c.label) : c.label);
  return h('div.scroll', {}, h('table', {},
    h('thead', {}, h('tr', {}, shown.map(heading))),
    h('tbody', {}, rows.map((row) => h('tr', {}, shown.map((c) => h(`td.${c.kind ?? 'number'}`, {}, c.cell(row))))))));
}

/**
 * The columns that every list of scores has.
 * @returns {Column<Score>[]}
 */
export const scoreColumns = () => [
  { label: 'APDEX', cell: badge, sort: 'apdex' },
  { label: words().count, cell: (s) => format.number(s.count), sort: 'count' },
  { label: words().harm, cell: (s) => format.number(s.harm, { maximumFractionDigits: s.harm < 10 ? 1 : 0 }), sort: 'harm', hint: words().harmHint },
];

/**
 * @param {Score[]} scores
 * @param {{domains?: boolean, sortedBy?: string}} options
 */
export function operationsTable(scores, { domains = false, sortedBy }) {
  const w = words();
  return table(scores, [
    { label: w.operation, kind: 'name', cell: operationLink },
    domains && { label: w.domain, kind: 'text', cell: (s) => s.domain },
    { label: w.split, kind: 'picture', cell: split },
    ...scoreColumns(),
    { label: 'T', hint: w.target, cell: (s) => [automaticTag(s), h('span', { title: w.origins[s.target_origin] }, format.exactSeconds(s.target_seconds ?? 0))] },
    { label: w.mean, cell: (s) => format.seconds(s.mean_seconds), sort: 'mean_seconds' },
    scores.some((s) => s.p95_seconds !== null) && { label: 'p95', cell: (s) => format.seconds(s.p95_seconds), sort: 'p95_seconds' },
    { label: w.errors, cell: (s) => (s.errors ? format.percent(s.error_rate) : h('span.muted', {}, '–')), sort: 'error_rate' },
  ], sortedBy);
}

/**
 * Users, clients and versions. A click on one filters the view by it.
 * @param {Breakdown} answer
 */
export function audience(answer) {
  const w = words();
  const list = (/** @type {'user' | 'client' | 'version'} */ key, /** @type {Score[]} */ scores) => table(scores, [
    {
      label: w.filters[key],
      kind: 'name',
      cell(s) {
        const value = key === 'version' ? s.config_version : s[key];
        return h('a', { href: changed({ [key]: value }), title: value }, value || (key === 'client' ? w.noClient : w.unnamed));
      },
    },
    ...scoreColumns(),
  ]);
  return h('div.pair', {},
    card('users', w.users, null, list('user', answer.users)),
    h('div.stack', {}, card('clients', w.clients, null, list('client', answer.clients)), card('versions', w.versions, null, list('version', answer.versions))));
}

const shortList = 15;

/**
 * Cuts a long list short, and gives the link that shows the rest.
 * @template Row
 * @param {Row[]} rows
 * @returns {[Row[], Child]}
 */
export function shortened(rows) {
  if (rows.length <= shortList) return [rows, null];
  if (param('all')) return [rows, h('a.more', { href: changed({ all: null }) }, words().showFewer)];
  return [rows.slice(0, shortList), h('a.more', { href: changed({ all: '1' }) }, `${words().showAll} (${format.number(rows.length)})`)];
}

/** @param {Doubt} d */
export const doubtNotice = (d) => h('p.notice', { role: 'alert' }, h('b', {}, `${d.domain}: ${words().inDoubt}. `), `${d.cause}; ${d.fix}`);
