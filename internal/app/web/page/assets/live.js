// Keeps two things fresh: the view's figures, and the state of the servers. They are read apart, so
// that a view that hangs cannot hide the reason.

import { currentView, request, selection, subject } from './state.js';

/** @typedef {OverviewAnswer & DomainAnswer & OperationAnswer & ReleaseAnswer & IncidentAnswer} Answer of which a view reads its own part */

// In milliseconds. Trouble shows within statusEvery + statusTimeout.
const statusEvery = 2000;
const statusTimeout = 6000;
const viewEvery = 5000;
const longViewEvery = 30_000;
const longPeriod = 15 * 86_400_000;

/** What is known now. Each `readAt` is when ClickHouse was asked, by the browser's clock. */
export const live = {
  /** @type {{body: Status, readAt: number, receivedAt: number} | null} */
  status: null,
  /** @type {{body: Answer, readAt: number, receivedAt: number, request: string, subject: string} | null} */
  view: null,
  /** @type {Problem | null} why the servers tell nothing */
  outage: null,
  /** @type {Problem | null} why this view could not be read */
  refusal: null,
};

let asked = '';
/** The selection whose details are on the screen. Its next answer replaces that one only when it is whole too. */
let detailed = '';
let reading = new AbortController();
let timer = 0;

const changed = () => dispatchEvent(new Event('live'));

/**
 * @template T
 * @param {string} address
 * @param {AbortSignal} signal
 * @returns {Promise<{body: T, readAt: number, problem: null} | {body: null, problem: Problem}>}
 */
async function read(address, signal) {
  try {
    // Resolved by hand: fetch refuses a relative address on a page opened with a password in its own.
    const response = await fetch(new URL(address, location.origin + location.pathname), { signal });
    const readAt = Date.now() - Number(response.headers.get('Age-Ms'));
    if (response.headers.get('Content-Type') !== 'application/json') return { body: null, problem: { code: 'unreachable', detail: `HTTP ${response.status}` } };
    const body = await response.json();
    return response.ok ? { body, readAt, problem: null } : { body: null, problem: body };
  } catch {
    return { body: null, problem: { code: 'unreachable', detail: '' } };
  }
}

/** How long the view rests between two reads. */
export function pause() {
  const frame = live.view?.body.frame;
  return frame && !live.refusal && Date.parse(frame.to) - Date.parse(frame.from) > longPeriod ? longViewEvery : viewEvery;
}

async function readView() {
  clearTimeout(timer);
  reading.abort();
  reading = new AbortController();
  const { signal } = reading;
  asked = request();
  if (currentView() === 'pipelines') return;
  for (let whole = detailed === selection(); ; whole = true) {
    /** @type {Awaited<ReturnType<typeof read<Answer>>>} */
    const answer = await read(whole ? `${asked}&details=on` : asked, signal);
    if (signal.aborted) return;
    live.refusal = answer.problem;
    detailed = whole && answer.body ? selection() : '';
    if (answer.body) live.view = { body: answer.body, readAt: answer.readAt, receivedAt: Date.now(), request: asked, subject: subject() };
    changed();
    if (!answer.body?.partial) break;
  }
  timer = setTimeout(() => document.hidden || readView(), pause());
}

async function readStatus() {
  /** @type {Awaited<ReturnType<typeof read<Status>>>} */
  const answer = await read('api/status', AbortSignal.timeout(statusTimeout));
  const outage = answer.problem ?? answer.body.problem;
  if (live.outage && !outage) {
    live.refusal = null;
    readView();
  }
  live.outage = outage;
  if (answer.body) live.status = { body: answer.body, readAt: answer.readAt, receivedAt: Date.now() };
  changed();
}

/** Reads what the address asks for, unless that is being shown already. */
export function follow() {
  if (asked === request()) return;
  live.refusal = null;
  readView();
}

/** Reads the state for as long as the page is open and in sight. */
export async function watch() {
  document.addEventListener('visibilitychange', () => document.hidden || readView());
  for (;;) {
    if (!document.hidden) await readStatus();
    await new Promise((resume) => setTimeout(resume, document.hidden ? 250 : statusEvery));
  }
}

/**
 * The last state that is known, as it stands now: measurements age, and a server that is away vouches for no pipeline.
 * @returns {Status | null}
 */
export function status() {
  if (!live.status) return null;
  const { body, receivedAt } = live.status;
  const elapsed = (Date.now() - receivedAt) / 1000;
  const lost = live.outage?.code === 'unreachable';
  return {
    problem: live.outage,
    domains: body.domains.map((d) => ({ ...d, age_seconds: d.age_seconds === null ? null : d.age_seconds + elapsed })),
    pipelines: body.pipelines.map((p) => (lost ? { ...p, state: 'unknown', healthy: false, detail: '', lag_seconds: null, since: new Date(receivedAt).toISOString() } : p)),
  };
}
