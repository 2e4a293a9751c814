import { h } from '../dom.js';
import * as format from '../format.js';
import { doubtNotice, explained, pipelineDetail, warningText } from '../notices.js';
import { card, empty, figure } from '../parts.js';
import { toView } from '../state.js';
import { words } from '../words.js';
import { pipelineState } from './overview.js';

/** @param {Status} status */
export function pipelinesView(status) {
  if (!status.pipelines.length) return !status.problem && empty(words().noPipelines);
  return [...status.pipelines].sort((a, b) => Number(a.healthy) - Number(b.healthy)).map((p) => pipeline(p, status));
}

/**
 * @param {Pipeline} p
 * @param {Status} status
 */
function pipeline(p, status) {
  const w = words();
  const domain = status.domains.find((d) => d.domain === p.domain);
  const zone = domain?.time_zone ?? 'UTC';
  const verified = p.last_verification;
  const snapshot = p.snapshot && h('p.progress', {},
    h('progress', { max: String(Math.max(p.snapshot.estimate, p.snapshot.rows, 1)), value: String(p.snapshot.rows) }),
    `${format.number(p.snapshot.rows)} / ≈${format.number(p.snapshot.estimate)}`);
  return card(`pipeline-${p.pipeline}`, p.pipeline, pipelineState(p),
    p.doubts.map(doubtNotice),
    p.detail && h(p.healthy ? 'div.muted' : 'div.notice', {}, pipelineDetail(p)),
    p.warnings.map((warning) => h('div.notice', {}, warningText(warning))),
    p.dead_letters > 0 && h('div.notice', {}, w.deadLettersHint, ' ', h('code', {}, 'apdex-stream dead-letters list')),
    !!verified?.remaining && h('div.notice', {}, explained(verified.summary, `Последняя сверка оставила расхождений: ${format.number(verified.remaining)}.`)),
    p.jobs?.map((job) => job.failures > 0 && h('div.notice', {}, explained(`${job.name}: ${job.summary}`, `Фоновое задание ${job.name} завершилось с ошибкой.`))),
    snapshot,
    h('dl.facts', {},
      p.domain && figure(w.domain, domain ? h('a', { href: toView({ domain: p.domain }) }, p.domain) : p.domain),
      p.since && figure(w.stateSince, format.moment(p.since, 'minute', zone)),
      p.lag_seconds !== null && figure(w.lag, format.exactSeconds(Math.round(p.lag_seconds * 10) / 10)),
      domain && figure(w.newest, format.age(domain.age_seconds)),
      !status.problem && figure(w.deadLetters, format.number(p.dead_letters)),
      verified && figure(w.verified, h('abbr', { title: verified.summary }, format.moment(verified.finished_at, 'minute', zone))),
      p.input && figure(w.input, p.input),
      p.process && figure(w.process, p.process),
      p.standbys > 0 && figure(w.standbys, format.number(p.standbys)),
      p.position && figure(w.position, h('code', {}, p.position))));
}
