/** @typedef {Node | string | null | undefined | false | Child[]} Child */
/** @typedef {Record<string, string | boolean | undefined>} Attributes */

/**
 * Builds an element. A string child always becomes a text node, so no name from 1C is ever markup.
 * @param {string} selector a tag and its classes, such as `td.number`
 * @param {Attributes} attributes
 * @param {...Child} children
 */
export function h(selector, attributes = {}, ...children) {
  const [tag = 'div', ...classes] = selector.split('.');
  const element = document.createElement(tag);
  element.classList.add(...classes.filter(Boolean));
  for (const [name, value] of Object.entries(attributes)) {
    if (value !== undefined && value !== false) element.setAttribute(name, String(value));
  }
  return fill(element, children);
}

/**
 * @param {HTMLElement} element
 * @param {Child} children
 */
export function fill(element, children) {
  element.replaceChildren(...flatten(children));
  return element;
}

/**
 * @param {Child} child
 * @returns {(Node | string)[]}
 */
function flatten(child) {
  if (Array.isArray(child)) return child.flatMap(flatten);
  return child ? [child] : [];
}

/**
 * Sets styles through the object model: the page's security policy forbids the attribute.
 * @param {HTMLElement} element
 * @param {Partial<CSSStyleDeclaration>} style
 */
export function styled(element, style) {
  Object.assign(element.style, style);
  return element;
}

/** @param {number} share */
export const percentOf = (share) => `${(share * 100).toFixed(3)}%`;
