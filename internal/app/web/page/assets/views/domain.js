import { apdexChart } from '../chart.js';
import { h } from '../dom.js';
import * as format from '../format.js';
import { incidentsCard, wrongNow } from '../incidents.js';
import { noMeasurements } from '../notices.js';
import { audience, card, cutNote, empty, figure, headline, operationsTable, searchBox, shortened, zoneFigures } from '../parts.js';
import { param } from '../state.js';
import { words } from '../words.js';

const sortable = /** @type {const} */ (['harm', 'apdex', 'count', 'mean_seconds', 'p95_seconds', 'error_rate']);

/**
 * @param {DomainAnswer} answer
 * @param {Status | null} status
 */
export function domainView(answer, status) {
  const w = words();
  const { total } = answer;
  if (!total) return noMeasurements(answer, status);
  const age = status?.domains.find((d) => d.domain === answer.domain.domain)?.age_seconds;
  return [
    wrongNow(answer.incidents, () => answer.domain.time_zone),
    h('dl.card.figures', {},
      figure('APDEX', headline(total)),
      figure(w.measurements, format.number(total.count), `${w.newest}: ${format.age(age)}`),
      zoneFigures(total),
      figure(w.errors, format.percent(total.error_rate), format.number(total.errors))),
    apdexChart(answer),
    incidentsCard(answer),
    operations(answer),
    answer.partial && !answer.counts.clients ? h('div.card.empty.loading', {}, w.loading) : audience(answer),
  ];
}

/** @param {string} name */
const searchable = (name) => name.trim().toLowerCase().replaceAll('ё', 'е');

/** @param {DomainAnswer} answer */
function operations({ operations: scores, counts }) {
  const w = words();
  const search = param('search') ?? '';
  const sortedBy = sortable.find((name) => name === param('sort')) ?? 'harm';
  const worstFirst = sortedBy === 'apdex' ? 1 : -1;
  const [rows, more] = shortened(scores
    .filter((s) => searchable(`${s.title}\n${s.operation}`).includes(searchable(search)))
    .sort((a, b) => worstFirst * ((a[sortedBy] ?? 0) - (b[sortedBy] ?? 0))));
  return card('operations', w.operations, searchBox('search', w.search),
    rows.length ? operationsTable(rows, { sortedBy }) : empty(w.noMatches), cutNote(scores.length, counts.operations), more);
}
