// Changes the document in place, so that a refresh leaves the focus, the selection and the scrolling alone.

import { h } from './dom.js';

/** @import { Child } from './dom.js' */

/**
 * Nodes with the same identity stand for each other, in order.
 * @param {Node} node
 */
const identity = (node) => (node instanceof HTMLElement ? `${node.tagName} ${node.id || (node.dataset.key ?? node.classList[0])}` : '');

/**
 * Makes an element's children equal to the given ones. What is inside a `data-own` element is left to its owner.
 * Listeners are not carried over, so views put theirs on the document.
 * @param {HTMLElement} element
 * @param {Child} children
 */
export function patch(element, children) {
  const focused = document.activeElement;
  patchChildren(element, h('div', {}, children));
  // A row that changes its place loses the focus on the way.
  if (focused instanceof HTMLElement && focused !== document.activeElement) focused.focus({ preventScroll: true });
}

/**
 * @param {HTMLElement} element
 * @param {HTMLElement} wanted
 */
function patchChildren(element, wanted) {
  /** @type {Map<string, ChildNode[]>} */
  const spare = new Map();
  for (const node of element.childNodes) spare.set(identity(node), [...(spare.get(identity(node)) ?? []), node]);
  const nodes = [...wanted.childNodes].map((node) => {
    const old = spare.get(identity(node))?.shift();
    if (old instanceof HTMLElement && node instanceof HTMLElement) patchElement(old, node);
    else if (old && old.nodeValue !== node.nodeValue) old.nodeValue = node.nodeValue;
    return old ?? node;
  });
  for (const node of [...spare.values()].flat()) node.remove();
  let next = element.firstChild;
  for (const node of nodes) {
    if (node === next) next = node.nextSibling;
    else element.insertBefore(node, next);
  }
}

/**
 * @param {HTMLElement} element
 * @param {HTMLElement} wanted
 */
function patchElement(element, wanted) {
  if (element.isEqualNode(wanted)) return;
  for (const name of new Set([...element.getAttributeNames(), ...wanted.getAttributeNames()])) {
    const value = wanted.getAttribute(name);
    const usersOwn = name === 'open' || (name === 'value' && element === document.activeElement);
    if (usersOwn || value === element.getAttribute(name)) continue;
    if (value === null) element.removeAttribute(name);
    else if (name === 'style') element.style.cssText = value;
    else element.setAttribute(name, value);
  }
  if (!('own' in element.dataset)) patchChildren(element, wanted);
}
