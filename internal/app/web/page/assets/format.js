import { language, words } from './words.js';

const locale = () => (language() === 'ru' ? 'ru-RU' : 'en-GB');

/** @type {Map<string, Intl.NumberFormat>} */
const formats = new Map();

/**
 * @param {number} value
 * @param {Intl.NumberFormatOptions} options
 */
export function number(value, options = { maximumFractionDigits: 0 }) {
  const key = locale() + JSON.stringify(options);
  const format = formats.get(key) ?? new Intl.NumberFormat(locale(), options);
  formats.set(key, format);
  return format.format(value);
}

/** @param {number} value */
export const score = (value) => number(value, { minimumFractionDigits: 3 });

/** @param {number} value */
export const scoreChange = (value) => number(value, { minimumFractionDigits: 3, signDisplay: 'exceptZero' }).replace('-', '−');

/** @param {number} value */
export const plain = (value) => number(value, { maximumFractionDigits: 3 });

/** @param {number} share */
export function percent(share) {
  const options = /** @type {const} */ ({ style: 'percent', minimumFractionDigits: 1 });
  return share > 0 && share < 0.001 ? `<${number(0.001, options)}` : number(share, options);
}

/**
 * A measured duration.
 * @param {number | null | undefined} value
 */
export function seconds(value) {
  if (value == null) return '–';
  const digits = value < 0.1 ? 3 : value < 100 ? 2 : 0;
  return `${number(value, { minimumFractionDigits: digits, maximumFractionDigits: digits })}\u00a0${words().seconds}`;
}

/**
 * A duration that somebody chose, such as a target.
 * @param {number} value
 */
export const exactSeconds = (value) => `${plain(value)}\u00a0${words().seconds}`;

/** @param {number | null | undefined} elapsed in seconds */
export function age(elapsed) {
  if (elapsed == null) return words().noData;
  if (elapsed < 60) return words().justNow;
  const [length, unit] = elapsed < 7200 ? [60, 'minute'] : elapsed < 172800 ? [3600, 'hour'] : [86400, 'day'];
  return new Intl.RelativeTimeFormat(locale()).format(-Math.floor(elapsed / length), /** @type {Intl.RelativeTimeFormatUnit} */ (unit));
}

/** @satisfies {Record<string, Intl.DateTimeFormatOptions>} */
const styles = {
  clock: { hour: '2-digit', minute: '2-digit' },
  day: { day: 'numeric', month: 'short' },
  minute: { day: 'numeric', month: 'short', hour: '2-digit', minute: '2-digit' },
  second: { day: 'numeric', month: 'short', hour: '2-digit', minute: '2-digit', second: '2-digit' },
};

/**
 * @param {string | number} when RFC 3339, or Unix milliseconds
 * @param {keyof typeof styles} style
 * @param {string} [timeZone] the browser's own if left out
 */
export const time = (when, style, timeZone) => new Date(when).toLocaleString(locale(), { ...styles[style], timeZone });
