// All of the page's state is in the part of its address after the #, which also works in a saved file.

const HOUR = 3_600_000;
/** @type {Record<string, number>} */
const DURATION_UNITS = { s: 1000, m: 60_000, h: HOUR, d: 24 * HOUR };

/** @type {Changes} */
const NO_SELECTION = { select_from: '', select_to: '', base_from: '', base_to: '', base_service: '', compare: '', mark: '', finding: '' };
/** @type {Changes} */
const NO_FILTERS = { pid: '', thread: '', state: '', cause: '', endpoint: '', version: '', trace_id: '' };

/** The address as it was last parsed. Drawing asks for it thousands of times. */
let parsedAddress = { hash: '', state: new URLSearchParams() };

/** @param {Key} key */
function get(key) {
  const { hash } = location;
  if (hash !== parsedAddress.hash) parsedAddress = { hash, state: new URLSearchParams(hash.slice(1)) };
  return parsedAddress.state.get(key) ?? '';
}

/** The address of this state with some changes. An empty value removes its key. @param {Changes} changes */
function address(changes) {
  const state = new URLSearchParams(location.hash.slice(1));
  for (const [key, value] of Object.entries(changes)) {
    if (value) state.set(key, value);
    else state.delete(key);
  }
  return '#' + state.toString().replaceAll('%3A', ':');
}

/** An address that keeps only some keys of this one. @param {Key[]} keys */
function addressWithOnly(keys) {
  return '#' + new URLSearchParams(keys.filter(get).map((key) => [key, get(key)])).toString().replaceAll('%3A', ':');
}

/** Whether the time shown follows the newest data. */
function isLive() {
  return !page.saved && !get('from') && !get('to');
}

/** @param {Changes} changes */
function go(changes, replace = false) {
  history[replace ? 'replaceState' : 'pushState'](null, '', address(changes));
  render();
}

/** @param {number} time */
function encodeTime(time) {
  return new Date(time).toISOString().replace(/(\.000)?Z$/, '');
}

/** @typedef {'' | 'select_' | 'base_'} RangeName */

/** @param {RangeName} name @param {Span} span @returns {Changes} */
function encodeRange(name, span) {
  return { [name + 'from']: encodeTime(Math.floor(span.from)), [name + 'to']: encodeTime(Math.ceil(span.to)) };
}

/** @param {Key} key */
function getTime(key) {
  const text = get(key), time = Date.parse(text.replace(/Z?$/, 'Z'));
  if (text && !(/^\d{4}-\d\d-\d\dT/.test(text) && time >= 0)) throw new Error(`${key}=${text} is not a time; write it in UTC as 2026-01-31T14:05:00`);
  return text ? time : null;
}

/** A range of the address. An end that is left out is that of whole. @param {RangeName} name @param {Span} whole */
function getRange(name, whole) {
  const from = getTime(`${name}from`), to = getTime(`${name}to`);
  if (from === null && to === null) return null;
  const span = { from: from ?? whole.from, to: to ?? whole.to };
  if (span.to <= span.from) throw new Error('This range does not end after it starts. Choose another.');
  return span;
}

/** The time that the charts show: by default the last hour of the data, or all of a saved file. @param {Span} data */
function getWindow(data) {
  const last = /^([\d.]+)([smhd])$/.exec(get('last') || (page.saved ? '366d' : '1h'));
  if (!last || !(Number(last[1]) > 0)) throw new Error(`last=${get('last')} is not a duration; write it as 5m, 2h or 1d`);
  const typed = getRange('', data), length = Number(last[1]) * DURATION_UNITS[last[2]];
  if (typed) return page.saved ? clip([typed], data)[0] ?? { from: data.from, to: data.to } : typed;
  // The window stops short of leaving a chosen event behind, so that a link to one lasts.
  const marked = Number(get('mark').split('-').pop()), to = marked >= data.from ? Math.min(data.to, Math.floor(marked + 0.9 * length)) : data.to;
  return { from: Math.max(data.from, Math.floor(to - length)), to };
}

/** @param {Span} span */
function lengthOf(span) {
  return span.to - span.from;
}

/** @param {Span} a @param {Span} b */
function overlap(a, b) {
  return Math.max(0, Math.min(a.to, b.to) - Math.max(a.from, b.from));
}
