// All of the page's state is in the URL, so that any view can be reloaded, bookmarked or sent on.

/** @typedef {Record<string, string | null>} Changes */

const viewOwn = ['view', 'domain', 'operation', 'release', 'sort', 'search', 'all'];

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
  const dropped = target.domain === param('domain') ? viewOwn : [...viewOwn, ...filters];
  return changed({ ...Object.fromEntries(dropped.map((name) => [name, null])), ...target });
}

export function currentView() {
  const view = param('view');
  if (view === 'pipelines') return view;
  if (!param('domain')) return 'overview';
  if (view === 'release') return view;
  return param('operation') ? 'operation' : 'domain';
}

/** Returns the request for the present view, without what only changes how the answer is shown. */
export const request = () => `api/${currentView()}${changed({ view: null, lang: null, sort: null, search: null, all: null })}`;

/**
 * @param {string} address
 * @param {{replace?: boolean}} options
 */
export function go(address, { replace = false } = {}) {
  history[replace ? 'replaceState' : 'pushState'](null, '', address);
  dispatchEvent(new PopStateEvent('popstate'));
}
