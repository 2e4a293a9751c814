// The pieces that several views are made of.

import { h, percentOf, styled } from './dom.js';
import * as format from './format.js';
import { changed, go, param, toView } from './state.js';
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
export const empty = (title, ...hint) => h('div.empty', {}, h('h2', {}, title), hint.map((line) => line && h('div.hint', {}, line)));

/**
 * @param {string} href
 * @param {boolean} current
 * @param {...Child} label
 */
export const choice = (href, current, ...label) => h('a', { href, 'aria-current': current && 'true' }, label);

/**
 * @param {string} label
 * @param {string} without
 */
export const chip = (label, without) => h('a.chip', { href: without, title: words().remove }, h('span', {}, label), '×');

/**
 * @param {string} name the parameter that it sets
 * @param {string} label
 */
export const searchBox = (name, label) =>
  h('form', {}, h('input', { id: name, type: 'search', value: param(name) ?? '', placeholder: label, 'aria-label': label, autocomplete: 'off' }));

document.addEventListener('input', ({ target }) => {
  if (target instanceof HTMLInputElement && target.type === 'search') go(changed({ [target.id]: target.value || null }), { typing: true });
});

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

/**
 * @param {Group & {per_unit?: boolean}} g
 * @param {Record<string, string | null>} [scope] a period and filters in place of the present ones
 */
export const operationLink = (g, scope) => [
  h('a', { href: toView({ domain: g.domain, operation: g.operation_id, ...scope }), title: g.operation }, g.title),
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
  const line = (/** @type {Row} */ row) => {
    const cells = shown.map((c) => h(`td.${c.kind ?? 'number'}`, { 'data-label': c.label }, c.cell(row)));
    return h('tr', { 'data-key': cells[0]?.textContent ?? '' }, cells);
  };
  // A phone shows each row of a wide table as a block.
  return h('div.scroll', {}, h(`table.${shown.length > 4 ? 'wide' : ''}`, {},
    h('thead', {}, h('tr', {}, shown.map(heading))),
    h('tbody', {}, rows.map(line))));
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
    { label: w.operation, kind: 'name', cell: (s) => operationLink(s) },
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
  const section = (/** @type {'users' | 'clients' | 'versions'} */ name, /** @type {Parameters<typeof list>[0]} */ key, /** @type {Child} */ aside) => {
    const [rows, count, all] = [answer[name], answer.counts[name], param(name) === 'all'];
    return card(name, w[name], aside, rows.length ? list(key, rows) : empty(w.noUsers),
      all && cutNote(rows.length, count), (all || count > rows.length) && more(name, 'all', count));
  };
  return h('div.pair.top', {},
    section('users', 'user', searchBox('find_user', w.findUser)),
    h('div.stack', {}, section('clients', 'client', null), section('versions', 'version', null)));
}

/**
 * The link that makes a list long or short.
 * @param {string} name its parameter
 * @param {string} value
 * @param {number} count
 */
const more = (name, value, count) => (param(name)
  ? h('a.more', { href: changed({ [name]: null }) }, words().showFewer)
  : h('a.more', { href: changed({ [name]: value }) }, `${words().showAll} (${format.number(count)})`));

/**
 * Says that the server has cut a list, if it has.
 * @param {number} listed
 * @param {number} count
 */
export const cutNote = (listed, count) => listed < count && h('p.cut', {}, words().listed(format.number(listed), format.number(count)));

const shortList = 15;

/**
 * Cuts a long list short, and gives the link that shows the rest.
 * @template Row
 * @param {Row[]} rows
 * @returns {[Row[], Child]}
 */
export const shortened = (rows) => [param('all') ? rows : rows.slice(0, shortList), rows.length > shortList && more('all', '1', rows.length)];
