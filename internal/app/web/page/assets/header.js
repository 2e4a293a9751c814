import { h } from './dom.js';
import * as format from './format.js';
import { changed, currentView, filters, param, toView } from './state.js';
import { language, words } from './words.js';

/** @import { Child } from './dom.js' */

/**
 * @param {string} href
 * @param {boolean} current
 * @param {...Child} label
 */
export const choice = (href, current, ...label) => h('a', { href, 'aria-current': current && 'true' }, label);

/** @param {Status | null} status */
export function header(status) {
  const w = words();
  const inPipelines = currentView() === 'pipelines';
  const troubled = status?.pipelines.filter((p) => !p.healthy).length;
  return h('div.bar', {},
    h('a.brand', { href: toView({}) }, h('img', { src: 'assets/icon.svg', alt: '' }), 'apdex-stream'),
    h('nav.tabs', {},
      choice(toView({}), !inPipelines, w.domains),
      choice(toView({ view: 'pipelines' }), inPipelines, w.pipelines, !!troubled && h('span.counter', { title: w.attention }, String(troubled)))),
    h('nav.segments', {}, ['en', 'ru'].map((code) => choice(changed({ lang: code }), language() === code, code.toUpperCase()))));
}

/**
 * The title of a view, and the controls that apply to it.
 * @param {string} title
 * @param {string} [zone]
 * @param {Frame} [frame]
 */
export function heading(title, zone, frame) {
  const w = words();
  const view = currentView();
  const domain = param('domain');
  const timed = view !== 'pipelines' && view !== 'release';
  return [
    h('div.heading', {},
      h('div.title', {}, view === 'operation' && h('a.back', { href: toView({ domain }) }, `${domain} /`), h('h1', {}, title)),
      timed && periods(zone, frame)),
    view !== 'pipelines' && h('div.controls', {},
      (view === 'domain' || view === 'release') && h('nav.segments', {},
        choice(toView({ domain }), view === 'domain', w.summary),
        choice(toView({ domain, view: 'release' }), view === 'release', w.releases)),
      filters.map((name) => {
        const value = param(name);
        return value !== null && chip(`${w.filters[name]}: ${value || w.unnamed}`, changed({ [name]: null }));
      }),
      h('span.spacer'),
      view !== 'operation' && toggle('per_unit', 'off', w.withoutPerUnit, w.withoutPerUnitHint),
      toggle('targets', 'historical', w.historical, w.historicalHint)),
  ];
}

/**
 * @param {string} [zone]
 * @param {Frame} [frame] as the server has read it from the address
 */
function periods(zone, frame) {
  const range = param('from') || param('to') ? null : (param('range') ?? '24h');
  return h('div.periods', {},
    !range && frame && chip(`${format.time(frame.from, 'minute', zone)} – ${format.time(frame.to, 'minute', zone)}`, changed({ from: null, to: null })),
    h('nav.segments', { 'aria-label': words().period },
      Object.entries(words().ranges).map(([name, label]) => choice(changed({ range: name, from: null, to: null }), name === range, label))));
}

/**
 * @param {string} label
 * @param {string} without
 */
const chip = (label, without) => h('a.chip', { href: without, title: words().remove }, h('span', {}, label), '×');

/**
 * @param {string} name
 * @param {string} value
 * @param {string} label
 * @param {string} hint
 */
function toggle(name, value, label, hint) {
  const on = param(name) === value;
  return h('a.toggle', { id: name, href: changed({ [name]: on ? null : value }), role: 'switch', 'aria-checked': String(on), title: hint }, label);
}
