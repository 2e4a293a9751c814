// All of the page's state is in the URL, so that any view can be reloaded, bookmarked or sent on.

/** @typedef {Record<string, string | null>} Changes */

const viewOwn = ['view', 'domain', 'operation', 'release', 'at', 'incident', 'try', 'sort', 'search', 'all', 'find_user', 'users', 'clients', 'versions'];

/** The filters, each named after its parameter. */
export const filters = /** @type {const} */ (['user', 'client', 'version']);

/** @param {string} name */
export const param = (name) => new URLSearchParams(location.search).get(name);

/**
 * Returns the present address with some parameters set, or removed by null.
 * @param {Changes} changes
 */
export function changed(changes) {
  const params = new URLSearchParams(location.search);
  for (const [name, value] of Object.entries(changes)) {
    if (value === null) params.delete(name);
    else params.set(name, value);
  }
  return `?${params}`;
}

/**
 * Returns the address of another view. The period and the language go along, and the filters do
 * while the domain stays the same.
 * @param {Changes} target
 */
export function toView(target) {
  // A release compares two versions, so it takes no filter by one.
  const dropped = [...viewOwn, ...(target.domain !== param('domain') ? filters : target.view === 'release' ? ['version'] : [])];
  return changed({ ...Object.fromEntries(dropped.map((name) => [name, null])), ...target });
}

export function currentView() {
  const view = param('view');
  if (view === 'pipelines') return view;
  if (!param('domain')) return 'overview';
  if (view === 'release' || view === 'incident') return view;
  return param('operation') ? 'operation' : 'domain';
}

/** What the view is about, whatever its period and filters. */
export const subject = () => JSON.stringify([currentView(), param('domain'), param('operation'), param('incident')]);

/** Returns the request for the present view, without what only changes how the answer is shown. */
export const request = () => `api/${currentView()}${changed({ view: null, lang: null, sort: null, search: null, all: null })}`;

/** Which measurements the view is of, whatever is typed into its boxes. */
export const selection = () => changed({ lang: null, sort: null, search: null, all: null, try: null, find_user: null, users: null, clients: null, versions: null });

/**
 * @param {string} address
 * @param {{typing?: boolean}} options what is being typed makes no step of history
 */
export function go(address, { typing = false } = {}) {
  const same = new URL(address, location.href).href === location.href;
  history[typing || same ? 'replaceState' : 'pushState'](null, '', address);
  dispatchEvent(new PopStateEvent('popstate', { state: typing ? 'typing' : null }));
}
