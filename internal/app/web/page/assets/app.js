// Shows what the URL asks for, and says how fresh it is.

import { drawCharts } from './chart.js';
import { h } from './dom.js';
import * as format from './format.js';
import { header, heading } from './header.js';
import { slowed } from './incidents.js';
import { follow, live, pause, status, watch } from './live.js';
import { domainNotices, problemDetail } from './notices.js';
import { empty } from './parts.js';
import { patch } from './patch.js';
import { currentView, go, param, request, subject, toView } from './state.js';
import { domainView } from './views/domain.js';
import { incidentView } from './views/incident.js';
import { operationView } from './views/operation.js';
import { overviewView } from './views/overview.js';
import { pipelinesView } from './views/pipelines.js';
import { releaseView } from './views/release.js';
import { language, words } from './words.js';

/** @import { Answer } from './live.js' */

/** Figures are called old when their refresh is this many milliseconds late. */
const grace = 5000;
const main = /** @type {HTMLElement} */ (document.getElementById('main'));
const top = /** @type {HTMLElement} */ (document.getElementById('header'));
const views = { overview: overviewView, domain: domainView, operation: operationView, release: releaseView, incident: incidentView };

const problem = () => live.outage ?? (currentView() === 'pipelines' ? null : live.refusal);

/** While a view is about the same thing, its old answer is shown until the new one comes, but not in place of an error. */
function shownView() {
  const view = live.view?.subject === subject() ? live.view : null;
  return view?.request === request() || !problem() ? view : null;
}

const latest = () => (currentView() === 'pipelines' ? live.status : shownView());
const readAt = () => latest()?.readAt;
const late = () => Date.now() - (latest()?.receivedAt ?? Infinity) > pause() + grace;

/** @param {string} zone */
function banner(zone) {
  const w = words();
  const [trouble, at] = [problem(), readAt()];
  const title = trouble ? w.problems[trouble.code][0] : late() && w.late;
  return title && h(`div.notice.${trouble ? '' : 'mild'}`, { id: 'banner', role: trouble ? 'alert' : 'status' },
    h('b', {}, `${title}. `), !!at && `${w.staleSince} ${format.moment(at, 'second', zone)}. `, trouble && problemDetail(trouble));
}

/** @param {Problem} trouble */
function failure(trouble) {
  const w = words();
  const [title = '', hint] = w.problems[trouble.code];
  const exits = /** @type {Partial<Record<Problem['code'], [string, string]>>} */ ({
    no_domain: [toView({}), w.domains],
    bad_request: [`?lang=${language()}`, w.domains],
    no_release: [toView({ domain: param('domain'), view: 'release' }), w.releases],
    no_incident: [toView({ domain: param('domain') }), w.summary],
    clickhouse: [toView({ view: 'pipelines' }), w.pipelines],
    no_tables: [toView({ view: 'pipelines' }), w.pipelines],
  });
  const exit = exits[trouble.code];
  return h('div', { role: 'alert' }, empty(title, hint, problemDetail(trouble), exit && h('a', { href: exit[0] }, exit[1])));
}

/** @param {Answer | undefined} answer */
function content(answer) {
  const view = currentView();
  const [state, trouble] = [status(), problem()];
  if (view === 'pipelines' && state) return [banner(state.domains[0]?.time_zone ?? 'UTC'), pipelinesView(state)];
  const notices = state && domainNotices(state, answer?.domain?.domain ?? param('domain'));
  if (view !== 'pipelines' && answer) return [banner(answer.frame.time_zone), notices, views[view](answer, state)];
  return trouble ? [notices, failure(trouble)] : h('div.empty.loading', {}, words().loading);
}

function showAge() {
  const at = readAt();
  const label = /** @type {HTMLElement} */ (document.getElementById('freshness'));
  const stale = late() || !!problem();
  patch(label, !!at && [h(`span.dot.${stale ? 'unacceptable' : 'excellent'}`), `${words().updated} ${format.ago((Date.now() - at) / 1000)}`,
    currentView() !== 'pipelines' && shownView()?.body.partial && ` · ${words().loading}`]);
}

function render() {
  const w = words();
  const view = currentView();
  const shown = shownView();
  const answer = shown?.body;
  const domain = answer?.domain?.domain ?? param('domain') ?? '';
  const incident = `${w.incident}${answer?.incidents?.[0] ? `: ${slowed(answer.incidents[0])}` : ''}`;
  const title = { overview: w.domains, pipelines: w.pipelines, domain, release: domain, operation: answer?.title ?? w.operation, incident }[view];
  document.documentElement.lang = language();
  document.title = `${title} · apdex-stream`;
  main.ariaBusy = String(!problem() && (view === 'pipelines' ? !live.status : shown?.request !== request()));

  const chosen = () => main.querySelector('.releases [aria-current]');
  const chosenBefore = chosen();
  patch(top, header(status()));
  patch(main, [heading(title, answer?.frame), h('div.content', { 'data-key': subject() }, content(answer))]);
  if (chosen() !== chosenBefore) chosen()?.scrollIntoView({ block: 'nearest', inline: 'nearest' });
  drawCharts();
  showAge();
}

/** @param {Event} event */
function navigated(event) {
  follow();
  const typing = event instanceof PopStateEvent && event.state === 'typing';
  if (!typing && document.activeElement instanceof HTMLInputElement) document.activeElement.blur();
  render();
  if (!typing) for (const form of document.forms) form.reset();
}

document.addEventListener('click', (event) => {
  const link = event.target instanceof Element && event.target.closest('a');
  if (!link || link.hasAttribute('download') || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  const before = subject();
  go(link.href);
  if (subject() !== before) scrollTo(0, 0);
}, { capture: true });
document.addEventListener('submit', (event) => event.preventDefault());
document.addEventListener('visibilitychange', render);
addEventListener('popstate', navigated);
addEventListener('live', render);
addEventListener('resize', render);
matchMedia('(prefers-color-scheme: dark)').addEventListener('change', render);
follow();
render();
watch();
setInterval(() => (late() && !document.getElementById('banner') ? render() : showAge()), 1000);
