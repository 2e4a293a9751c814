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

/**
 * @param {number} elapsed in seconds
 * @returns {[number, Intl.RelativeTimeFormatUnit]}
 */
function inUnits(elapsed) {
  const [size, unit] = elapsed < 60 ? [1, 'second'] : elapsed < 7200 ? [60, 'minute'] : elapsed < 172800 ? [3600, 'hour'] : [86400, 'day'];
  return [Math.floor(Math.max(0, elapsed) / size), /** @type {Intl.RelativeTimeFormatUnit} */ (unit)];
}

/** @param {number} elapsed in seconds */
export function length(elapsed) {
  const [count, unit] = inUnits(elapsed);
  return number(count, { style: 'unit', unit });
}

/** @param {number} elapsed in seconds */
export function ago(elapsed) {
  const [count, unit] = inUnits(elapsed);
  return new Intl.RelativeTimeFormat(locale()).format(-count, unit);
}

/** @param {number | null | undefined} elapsed in seconds: null for a domain with no measurements, undefined when that is not known */
export function age(elapsed) {
  if (elapsed == null) return elapsed === null ? words().noData : '–';
  return elapsed < 60 ? words().underAMinute : ago(elapsed);
}

const date = /** @type {const} */ ({ day: 'numeric', month: 'short', year: 'numeric' });
const clock = /** @type {const} */ ({ hour: '2-digit', minute: '2-digit' });

/** @satisfies {Record<string, Intl.DateTimeFormatOptions>} */
const styles = {
  clock,
  tick: { day: 'numeric', month: 'short' },
  year: { year: 'numeric' },
  day: date,
  minute: { ...date, ...clock },
  second: { ...date, ...clock, second: '2-digit' },
};

/**
 * A time for a place that names the zone.
 * @param {string | number} when RFC 3339, or Unix milliseconds
 * @param {keyof typeof styles} style
 * @param {string} timeZone
 */
export const time = (when, style, timeZone) => new Date(when).toLocaleString(locale(), { ...styles[style], timeZone }).replace(/\sг\./, '');

/** @type {typeof time} a time with its zone */
export const moment = (when, style, timeZone) => `${time(when, style, timeZone)} (${timeZone})`;

/** @param {Frame} frame */
export const period = ({ from, to, time_zone: zone }) => `${time(from, 'minute', zone)} – ${moment(to, 'minute', zone)}`;
