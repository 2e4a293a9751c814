// Says what keeps measurements from arriving, or puts them in doubt.

import { causeInRussian, doubtInRussian, warningInRussian } from './causes.js';
import { h } from './dom.js';
import * as format from './format.js';
import { empty } from './parts.js';
import { changed, filters, param, toView } from './state.js';
import { language, words } from './words.js';

/** @import { Child } from './dom.js' */

/** A pipeline that is this many seconds behind counts as holding its domain up. */
const longLag = 300;

/**
 * The server writes in English. The Russian page explains, lists the commands, and keeps the original for a search of the logs.
 * @param {string} english
 * @param {string} russian
 * @returns {Child}
 */
export function explained(english, russian) {
  if (language() === 'en') return english.split('`').map((part, i) => (i % 2 ? h('code', {}, part) : part));
  const commands = [...english.matchAll(/`(apdex-stream [^`]+)`/g)].map(([, command], i) => [i ? ', ' : ' Команды: ', h('code', {}, command)]);
  return [russian, commands, h('details.original', {}, h('summary', {}, 'Исходное сообщение'), h('code', { lang: 'en' }, english))];
}

/** @param {Problem} p */
export const problemDetail = (p) => p.code !== 'no_tables' && p.detail && explained(p.detail, p.code === 'clickhouse' ? causeInRussian(p.detail, '') : '');

/** @param {Pipeline} p */
export const pipelineDetail = (p) => p.detail && explained(p.detail, causeInRussian(p.detail, 'Причина — в исходном сообщении. Что исправить, подскажет команда apdex-stream doctor.'));

/** @param {Pipeline['warnings'][number]} warning */
export const warningText = ({ code, message }) => explained(message, warningInRussian(code));

/** @param {Doubt} d */
export const doubtNotice = (d) => h('div.notice', { role: 'alert', 'data-key': `doubt ${d.domain} ${d.kind}` },
  h('b', {}, `${d.domain}: ${words().inDoubt}. `), explained(`${d.cause}; ${d.fix}`, doubtInRussian(d.kind)));

/**
 * A pipeline whose file cannot be read has no domain, but is usually named after it.
 * @param {Status | null} status
 * @param {string} domain
 */
export const pipelinesOf = (status, domain) => status?.pipelines.filter((p) => (p.domain || p.pipeline) === domain) ?? [];

/** @param {Pipeline} p */
const captureStopped = (p) => p.warnings.find((warning) => warning.code === 'capture_stopped');

/**
 * Says how a pipeline keeps its domain's figures from being whole, if it does.
 * @param {Pipeline} p
 * @returns {'stalled' | 'filling' | 'behind' | null}
 */
function hindrance(p) {
  if (['waiting', 'connecting', 'standby', 'stopped', 'failed', 'silent'].includes(p.state) || captureStopped(p)) return 'stalled';
  if (p.state === 'snapshot') return 'filling';
  return (p.lag_seconds ?? 0) > longLag ? 'behind' : null;
}

/**
 * @param {Pipeline} p
 * @param {Status} status
 */
function pipelineNotice(p, status) {
  const w = words();
  const kind = hindrance(p);
  // In an outage the banner says it for all.
  if (!kind || (status.problem && p.state !== 'failed')) return null;
  const domain = status.domains.find((d) => pipelinesOf(status, d.domain).includes(p));
  const moment = (/** @type {string} */ when) => format.moment(when, 'minute', domain?.time_zone ?? 'UTC');
  const capture = captureStopped(p);
  const since = p.since && p.state !== 'streaming' ? ` ${w.since} ${moment(p.since)}` : '';
  return h(`div.notice.${kind === 'stalled' ? '' : 'mild'}`, { role: 'status', 'data-key': `pipeline ${p.pipeline}` },
    h('b', {}, `${p.domain || p.pipeline}: ${w.hindrances[kind]}. `),
    h('a', { href: toView({ view: 'pipelines' }) }, `${w.pipeline} ${p.pipeline}`), `: ${w.states[p.state].toLowerCase()}${since}. `,
    kind === 'behind' && `${w.lag}: ${format.length(p.lag_seconds ?? 0)}. `,
    domain?.newest && `${w.newest}: ${moment(domain.newest)}. `,
    (p.detail || capture) && h('div', {}, pipelineDetail(p) || (capture && warningText(capture))));
}

/**
 * The notices that stand above the figures of one domain, or with null of all.
 * @param {Status} status
 * @param {string | null} domain
 */
export function domainNotices(status, domain) {
  const pipelines = domain ? pipelinesOf(status, domain) : status.pipelines;
  const doubts = new Map(pipelines.flatMap((p) => p.doubts).map((d) => [`${d.domain} ${d.kind}`, d]));
  return [pipelines.map((p) => pipelineNotice(p, status)), [...doubts.values()].map(doubtNotice)];
}

/**
 * Stands in for the figures of an empty period, and says why it is empty.
 * @param {Timeline} answer
 * @param {Status | null} status
 */
export function noMeasurements({ domain, frame }, status) {
  const w = words();
  const newest = status?.domains.find((d) => d.domain === domain.domain)?.newest;
  const pipelines = pipelinesOf(status, domain.domain);
  if (!status) return empty(w.noMeasurements);
  if (newest && Date.parse(newest) >= Date.parse(frame.from)) {
    return empty(w.noMeasurements, filters.some((name) => param(name) !== null) ? w.removeFilter : w.otherPeriod);
  }
  const working = pipelines.length && pipelines.every((p) => ['streaming', 'running'].includes(p.state));
  const cause = pipelines.some(hindrance) ? w.seeAbove : working ? w.sourceIsQuiet : !status.problem && w.nobodyReads;
  const lastDay = newest && changed({ range: '24h', from: null, to: new Date(Date.parse(newest) + 60_000).toISOString() });
  return empty(w.noMeasurements, newest && `${w.newest}: ${format.moment(newest, 'minute', frame.time_zone)}.`, cause,
    lastDay && h('a', { href: lastDay }, w.showLastDay));
}
