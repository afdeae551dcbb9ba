/** @type {Record<string, [number, string][]>} */
const UNITS = {
  nanoseconds: [[1e9, ' s'], [1e6, ' ms'], [1e3, ' µs'], [1, ' ns']],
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
  if (unit === 'nanoseconds' && Math.abs(value) >= 59.95e9) return (value < 0 ? '-' : '') + formatLongTime(Math.abs(value) / 1e9);
  const units = Object.hasOwn(UNITS, unit) ? UNITS[unit] : COUNT_UNITS;
  const [size, name] = units.find(([size]) => Math.abs(value) >= 0.9995 * size) ?? units[units.length - 1];
  return value ? formatNumber(value / size) + name : '0';
}

/** A minute or more, in its two largest units, as 1 min 10 s. @param {number} seconds */
function formatLongTime(seconds) {
  const [count, large, small] = Math.round(seconds) < 3600 ? [Math.round(seconds), 'min', 's'] : [Math.round(seconds / 60), 'h', 'min'];
  return `${Math.floor(count / 60)} ${large}` + (count % 60 ? ` ${count % 60} ${small}` : '');
}

/** @param {number} count @param {string} thing */
function formatCount(count, thing) {
  return `${count} ${thing}${count === 1 ? '' : 's'}`;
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

/** @param {number} time */
function formatDate(time) {
  return wallClock(time).slice(0, 10);
}

/** A range with its date, and with milliseconds if it is short. @param {Span} span */
function formatRange(span, step = lengthOf(span) >= 10_000 ? 1000 : 1) {
  const otherDay = formatDate(span.to) === formatDate(span.from) ? '' : formatDate(span.to) + ' ';
  return `${formatDate(span.from)} ${formatTime(span.from, step)} to ${otherDay}${formatTime(span.to, step)}`;
}

/** A Java method without its package. @param {string} name */
function shortName(name) {
  return name.replace(/^(?:[a-z_][\w$]*\.)+(?=[A-Z])/, '');
}
