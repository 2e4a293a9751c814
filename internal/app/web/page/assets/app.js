// Reads what the URL asks for, shows it, and keeps it fresh.

import { drawCharts } from './chart.js';
import { fill, h } from './dom.js';
import * as format from './format.js';
import { header, heading } from './header.js';
import { doubtNotice, empty } from './parts.js';
import { currentView, go, param, request, toView } from './state.js';
import { domainView } from './views/domain.js';
import { operationView } from './views/operation.js';
import { overviewView } from './views/overview.js';
import { pipelinesView } from './views/pipelines.js';
import { releaseView } from './views/release.js';
import { language, words } from './words.js';

/** @typedef {OverviewAnswer & DomainAnswer & OperationAnswer & ReleaseAnswer} Answer of which a view reads its own part */

const refreshMilliseconds = 5000;
const main = /** @type {HTMLElement} */ (document.getElementById('main'));
const top = /** @type {HTMLElement} */ (document.getElementById('header'));

/** @type {Status | null} */
let status = null;
/** @type {{request: string, subject: string, answer: Answer, readAt: number} | null} */
let shown = null;
/** @type {Problem | null} */
let problem = null;
let asked = '';
let reading = new AbortController();
let timer = 0;
let width = 0;
/** @type {MouseEvent | null} */
let pointer = null;

/** What the view is about. While that stays the same, the old answer is shown until the new one comes. */
const subject = () => JSON.stringify([currentView(), param('domain'), param('operation')]);

/**
 * @template T
 * @param {string} address
 * @param {AbortSignal} signal
 * @returns {Promise<{body: T, problem: null} | {body: null, problem: Problem}>}
 */
async function read(address, signal) {
  try {
    // Resolved by hand: fetch refuses a relative address on a page opened with a password in its own.
    const response = await fetch(new URL(address, location.origin + location.pathname), { signal });
    const isJSON = response.headers.get('Content-Type') === 'application/json';
    if (!isJSON) throw new Error(`HTTP ${response.status}`);
    const body = await response.json();
    return response.ok ? { body, problem: null } : { body: null, problem: body };
  } catch (error) {
    return { body: null, problem: { code: 'unreachable', detail: error instanceof Error ? error.message : '' } };
  }
}

async function refresh() {
  clearTimeout(timer);
  reading.abort();
  reading = new AbortController();
  const { signal } = reading;
  const background = asked === request();
  asked = request();

  /** @type {[Awaited<ReturnType<typeof read<Status>>>, Awaited<ReturnType<typeof read<Answer>>> | null]} */
  const [state, view] = await Promise.all([read('api/status', signal), currentView() === 'pipelines' ? null : read(asked, signal)]);
  if (signal.aborted) return;
  status = state.body ?? status;
  problem = view ? view.problem : (state.problem ?? state.body.problem);
  if (view?.body) shown = { request: asked, subject: subject(), answer: view.body, readAt: Date.now() };
  else if (shown?.request !== asked) shown = null;

  // A refresh must not take a selection or a zoom out of the user's hands.
  const busy = pointer?.buttons || getSelection()?.isCollapsed === false;
  if (!background || !busy || main.ariaBusy === 'true') render();
  timer = setTimeout(() => document.hidden || refresh(), refreshMilliseconds);
}

/** @param {Answer | null} answer */
function content(answer) {
  const w = words();
  const view = currentView();
  const [title = '', hint] = problem ? w.problems[problem.code] : [];
  const detail = problem && problem.code !== 'no_tables' && h('code', {}, problem.detail);
  const banner = problem && h('p.notice', { role: 'alert' },
    h('b', {}, `${title}. `), answer && shown && `${w.staleSince} ${format.time(shown.readAt, 'second')}. `, detail);
  if (view === 'pipelines' && status) return [banner, pipelinesView(status)];
  if (view !== 'pipelines' && answer) {
    const doubts = status?.pipelines.flatMap((p) => p.doubts).filter((d) => view === 'overview' || d.domain === answer.domain.domain) ?? [];
    const notices = [...new Map(doubts.map((d) => [`${d.domain} ${d.kind}`, d])).values()].map(doubtNotice);
    return [banner, notices, { overview: overviewView, domain: domainView, operation: operationView, release: releaseView }[view](answer, status)];
  }
  if (!problem) return h('div.empty.loading', {}, w.loading);
  const lost = problem.code === 'no_domain' || problem.code === 'bad_request';
  const exit = lost ? toView({ range: null, from: null, to: null }) : toView({ view: 'pipelines' });
  return h('div', { role: 'alert' }, empty(title, hint, detail, problem.code !== 'unreachable' && h('a', { href: exit }, lost ? w.domains : w.pipelines)));
}

function render() {
  const w = words();
  const view = currentView();
  const answer = shown?.subject === subject() ? shown.answer : null;
  const domain = answer?.domain?.domain ?? param('domain') ?? '';
  const title = { overview: w.domains, pipelines: w.pipelines, domain, release: domain, operation: answer?.total?.title ?? w.operation }[view];
  document.documentElement.lang = language();
  document.title = `${title} · apdex-stream`;
  main.ariaBusy = String(!problem && (view === 'pipelines' ? !status : shown?.request !== request()));

  width = innerWidth;
  const restore = remember();
  fill(top, header(status));
  fill(main, [heading(title, answer?.domain?.time_zone, answer?.frame), h('div.content', {}, content(answer))]);
  drawCharts();
  restore();
}

/** Notes the focus, the caret, sideways scrolling and the chart's tooltip, and returns what puts them back. */
function remember() {
  const focused = document.activeElement;
  const caret = focused instanceof HTMLInputElement ? focused.selectionStart : null;
  const twin = focused?.id ? `#${CSS.escape(focused.id)}` : `a[href="${CSS.escape(focused?.getAttribute('href') ?? '')}"]`;
  const scrolled = [...main.querySelectorAll('.scroll')].map((box) => box.scrollLeft);
  return () => {
    const element = document.querySelector(twin);
    if (element instanceof HTMLElement) element.focus({ preventScroll: true });
    if (element instanceof HTMLInputElement) element.setSelectionRange(caret, caret);
    main.querySelectorAll('.scroll').forEach((box, i) => box.scrollTo({ left: scrolled[i] ?? 0 }));
    requestAnimationFrame(() => pointer && document.elementFromPoint(pointer.clientX, pointer.clientY)?.dispatchEvent(new MouseEvent('mousemove', pointer)));
  };
}

function navigated() {
  if (asked !== request()) {
    problem = null;
    refresh();
  }
  render();
}

document.addEventListener('click', (event) => {
  const link = event.target instanceof Element && event.target.closest('a');
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  const before = subject();
  go(link.href);
  if (subject() !== before) scrollTo(0, 0);
}, { capture: true });
for (const name of /** @type {const} */ (['mousemove', 'mousedown', 'mouseup'])) {
  document.addEventListener(name, (event) => { pointer = event; }, { capture: true });
}
document.addEventListener('visibilitychange', () => document.hidden || refresh());
addEventListener('popstate', navigated);
// Height alone changes when a phone shows its keyboard, which a new search box would close.
addEventListener('resize', () => width === innerWidth || render());
matchMedia('(prefers-color-scheme: dark)').addEventListener('change', render);
navigated();
