import { h } from '../dom.js';
import * as format from '../format.js';
import { card, doubtNotice, empty, figure } from '../parts.js';
import { toView } from '../state.js';
import { words } from '../words.js';
import { pipelineState } from './overview.js';

/** @param {Status} status */
export function pipelinesView(status) {
  if (!status.pipelines.length) return empty(words().noPipelines);
  return [...status.pipelines].sort((a, b) => Number(a.healthy) - Number(b.healthy)).map((p) => pipeline(p, status));
}

/**
 * @param {Pipeline} p
 * @param {Status} status
 */
function pipeline(p, status) {
  const w = words();
  const domain = status.domains.find((d) => d.domain === p.domain);
  const verified = p.last_verification;
  const snapshot = p.snapshot && h('p.progress', {},
    h('progress', { max: String(Math.max(p.snapshot.estimate, p.snapshot.rows, 1)), value: String(p.snapshot.rows) }),
    `${format.number(p.snapshot.rows)} / ≈${format.number(p.snapshot.estimate)}`);
  return card(`pipeline-${p.pipeline}`, p.pipeline, pipelineState(p),
    p.doubts.map(doubtNotice),
    p.detail && h(p.healthy ? 'p.muted' : 'p.notice', {}, p.detail),
    p.warnings.map((warning) => h('p.notice', {}, warning.message)),
    p.dead_letters > 0 && h('p.notice', {}, w.deadLettersHint, ' ', h('code', {}, 'apdex-stream dead-letters list')),
    !!verified?.remaining && h('p.notice', {}, verified.summary),
    snapshot,
    h('dl.facts', {},
      p.domain && figure(w.domain, domain ? h('a', { href: toView({ domain: p.domain }) }, p.domain) : p.domain),
      p.lag_seconds !== null && figure(w.lag, format.exactSeconds(Math.round(p.lag_seconds * 10) / 10)),
      domain && figure(w.newest, format.age(domain.age_seconds)),
      !status.problem && figure(w.deadLetters, format.number(p.dead_letters)),
      verified && figure(w.verified, h('abbr', { title: verified.summary }, format.time(verified.finished_at, 'minute', domain?.time_zone))),
      p.input && figure(w.input, p.input),
      figure(w.process, p.process),
      p.standbys > 0 && figure(w.standbys, format.number(p.standbys)),
      p.position && figure(w.position, h('code', {}, p.position))));
}
