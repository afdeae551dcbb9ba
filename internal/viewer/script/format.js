/** @type {Record<string, [number, string][]>} */
const UNITS = {
  nanoseconds: [[3600e9, ' h'], [60e9, ' min'], [1e9, ' s'], [1e6, ' ms'], [1e3, ' µs'], [1, ' ns']],
  bytes: [[2 ** 40, ' TiB'], [2 ** 30, ' GiB'], [2 ** 20, ' MiB'], [2 ** 10, ' KiB'], [1, ' B']],
};
/** @type {[number, string][]} */
const COUNT_UNITS = [[1e9, ' G'], [1e6, ' M'], [1, '']];

/** @param {number} value */
function formatNumber(value) {
  if (value > 0 && value < 0.001) return '<0.001';
  return String(Math.abs(value) >= 100 ? Math.round(value) : Number(value.toPrecision(3)));
}

/** @param {number} value @param {string} unit */
function formatAmount(value, unit) {
  const units = Object.hasOwn(UNITS, unit) ? UNITS[unit] : COUNT_UNITS;
  const [size, name] = units.find(([size]) => Math.abs(value) >= size) ?? units[units.length - 1];
  return value ? formatNumber(value / size) + name : '0';
}

/** @param {number} value @param {string} unit */
function formatChange(value, unit) {
  return (value > 0 ? '+' : '') + formatAmount(Math.round(value), unit);
}

/** @param {number} millis */
function formatDuration(millis) {
  return formatAmount(millis * 1e6, 'nanoseconds');
}

/** @param {number} part @param {number} whole */
function formatShare(part, whole) {
  return (whole ? (100 * part) / whole : 0).toFixed(1) + '%';
}

/** A time as the user's clock or UTC shows it, as 2026-01-31T14:05:00.000. @param {number} time */
function wallClock(time) {
  return new Date(time - (get('local') ? new Date(time).getTimezoneOffset() * 60_000 : 0)).toISOString().slice(0, -1);
}

/** The time of day, as finely as a step calls for. @param {number} time */
function formatTime(time, step = 1) {
  return wallClock(time).slice(11, step >= 60_000 ? 16 : step >= 1000 ? 19 : 23);
}

/** @param {Span} span */
function formatRange(span) {
  const step = lengthOf(span) > 60_000 ? 1000 : 1;
  return `${formatTime(span.from, step)} to ${formatTime(span.to, step)}`;
}

/** A Java method without its package. @param {string} name */
function shortName(name) {
  return name.replace(/^(?:[a-z_][\w$]*\.)+(?=[A-Z])/, '');
}
