import { apdexChart } from '../chart.js';
import { h } from '../dom.js';
import * as format from '../format.js';
import { audience, card, empty, figure, headline, noMeasurements, operationsTable, shortened, zoneFigures } from '../parts.js';
import { changed, go, param } from '../state.js';
import { words } from '../words.js';

const sortable = /** @type {const} */ (['harm', 'apdex', 'count', 'mean_seconds', 'p95_seconds', 'error_rate']);

/**
 * @param {DomainAnswer} answer
 * @param {Status | null} status
 */
export function domainView(answer, status) {
  const w = words();
  const { total } = answer;
  if (!total) return noMeasurements();
  const age = status?.domains.find((d) => d.domain === answer.domain.domain)?.age_seconds;
  return [
    h('dl.card.figures', {},
      figure('APDEX', headline(total)),
      figure(w.measurements, format.number(total.count), `${w.newest}: ${format.age(age)}`),
      zoneFigures(total),
      figure(w.errors, format.percent(total.error_rate), format.number(total.errors))),
    apdexChart(answer),
    operations(answer.operations),
    audience(answer),
  ];
}

/** @param {Score[]} scores */
function operations(scores) {
  const w = words();
  const search = param('search') ?? '';
  const sortedBy = sortable.find((name) => name === param('sort')) ?? 'harm';
  const worstFirst = sortedBy === 'apdex' ? 1 : -1;
  const [rows, more] = shortened(scores
    .filter((s) => `${s.title}\n${s.operation}`.toLowerCase().includes(search.trim().toLowerCase()))
    .sort((a, b) => worstFirst * ((a[sortedBy] ?? 0) - (b[sortedBy] ?? 0))));
  const input = /** @type {HTMLInputElement} */ (h('input', { id: 'search', type: 'search', value: search, placeholder: w.search, 'aria-label': w.search }));
  input.addEventListener('input', () => go(changed({ search: input.value || null }), { replace: true }));
  return card('operations', w.operations, input, rows.length ? operationsTable(rows, { sortedBy }) : empty(w.noMatches), more);
}
