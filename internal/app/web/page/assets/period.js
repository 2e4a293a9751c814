// The choice of a period: a length that ends now, or any two times.

import { h } from './dom.js';
import * as format from './format.js';
import { chip, choice } from './parts.js';
import { changed, go, param } from './state.js';
import { words } from './words.js';

/** @param {Frame} [frame] as the server has read it from the address */
export function periods(frame) {
  const w = words();
  const range = param('from') || param('to') ? null : (param('range') ?? '24h');
  const custom = !range || !(range in w.ranges);
  return h('div.periods', {},
    custom && frame && chip(format.period(frame), changed({ range: null, from: null, to: null })),
    h('nav.segments', { 'aria-label': w.period },
      Object.entries(w.ranges).map(([name, label]) => choice(changed({ range: name, from: null, to: null }), name === range, label))),
    frame && h('details.dates', {}, h('summary', {}, w.dates),
      h('form.card', { id: 'dates', 'data-zone': frame.time_zone },
        /** @type {const} */ (['from', 'to']).map((name) => h('label', {}, w[name],
          h('input', { type: 'datetime-local', name, required: true, max: '9999-12-31T23:59', value: wallClock(Date.parse(frame[name]), frame.time_zone) }))),
        h('span.muted', {}, frame.time_zone),
        h('button', {}, w.apply))));
}

/**
 * Returns what a zone's clocks show at an instant, as a field of date and time takes it.
 * @param {number} instant
 * @param {string} timeZone
 */
const wallClock = (instant, timeZone) => new Date(instant).toLocaleString('sv-SE', { timeZone }).slice(0, -3).replace(' ', 'T').padStart(16, '0');

/**
 * The inverse of wallClock. The second round is for a change of the clocks between the guess and the instant.
 * @param {string} clock
 * @param {string} timeZone
 */
function instantOf(clock, timeZone) {
  const wanted = Date.parse(`${clock}Z`);
  let instant = wanted;
  for (let round = 0; round < 2; round++) instant += wanted - Date.parse(`${wallClock(instant, timeZone)}Z`);
  return new Date(instant).toISOString();
}

/** @param {HTMLFormElement} form */
const fieldsOf = (form) => /** @type {[HTMLInputElement, HTMLInputElement]} */ ([...form.querySelectorAll('input')]);

document.addEventListener('input', ({ target }) => {
  if (!(target instanceof HTMLInputElement) || target.form?.id !== 'dates') return;
  const [from, to] = fieldsOf(target.form);
  to.setCustomValidity(from.value < to.value ? '' : words().backwards);
});

document.addEventListener('reset', ({ target }) => {
  if (target instanceof HTMLFormElement && target.id === 'dates') fieldsOf(target)[1].setCustomValidity('');
});

document.addEventListener('submit', ({ target }) => {
  if (!(target instanceof HTMLFormElement) || target.id !== 'dates') return;
  const [from = '', to = ''] = fieldsOf(target).map((field) => instantOf(field.value, target.dataset.zone ?? 'UTC'));
  target.closest('details')?.removeAttribute('open');
  go(changed({ range: null, from, to }));
});
