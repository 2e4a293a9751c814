import { h } from './dom.js';
import { chip, choice } from './parts.js';
import { periods } from './period.js';
import { changed, currentView, filters, param, toView } from './state.js';
import { language, words } from './words.js';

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
 * @param {Frame} [frame]
 */
export function heading(title, frame) {
  const w = words();
  const view = currentView();
  const domain = param('domain');
  const timed = view !== 'pipelines' && view !== 'release' && view !== 'incident';
  return [
    h('div.heading', {},
      h('div.title', {},
        (view === 'operation' || view === 'incident') && h('a.back', { href: toView({ domain }) }, `← ${domain}`),
        h('h1', { title }, title),
        h('p.aside', { id: 'freshness', 'data-own': true })),
      timed && periods(frame)),
    view !== 'pipelines' && view !== 'incident' && h('div.controls', {},
      (view === 'domain' || view === 'release') && h('nav.segments', {},
        choice(toView({ domain }), view === 'domain', w.summary),
        choice(toView({ domain, view: 'release' }), view === 'release', w.releases)),
      filters.map((name) => {
        const value = param(name);
        return value !== null && !(view === 'release' && name === 'version') && chip(`${w.filters[name]}: ${value || w.unnamed}`, changed({ [name]: null }));
      }),
      h('span.spacer'),
      view !== 'operation' && toggle('per_unit', 'off', w.withoutPerUnit, w.withoutPerUnitHint),
      toggle('targets', 'historical', w.historical, w.historicalHint),
      domain && timed && h('a.download', { href: `api/workbook${changed({ lang: language() })}`, download: '', title: w.excelHint }, '↓ Excel')),
  ];
}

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
