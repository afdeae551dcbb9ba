// The colours that charts share, and their keys. colours.css has the values.

/** CPU, and each cause of waiting, in the order in which they are shown. @type {Map<string, string>} */
const CAUSE_NAMES = new Map([
  ['cpu', 'CPU'], ['lock', 'Lock'], ['wait', 'Wait'], ['socket', 'Socket'], ['file', 'File'], ['run_queue', 'Run queue'], ['throttled', 'Throttled'],
  ['carrier', 'No carrier'], ['stopped', 'Stopped'], ['pause', 'Pause'], ['allocation_stall', 'Allocation stall'], ['sleep', 'Sleep'],
  ['other', 'Other'], ['idle', 'Idle'],
]);
const CAUSES = [...CAUSE_NAMES.keys()];

/** @param {string} cause */
function causeName(cause) {
  return CAUSE_NAMES.get(cause) ?? cause;
}

/** The CSS colour of a cause of waiting, or of cpu. @param {string} cause */
function causeColour(cause) {
  return `var(--cause-${CAUSE_NAMES.has(cause) ? cause : 'other'})`;
}

/** A CSS colour as a canvas needs it. @param {string} colour */
function resolveColour(colour) {
  const probe = document.body.appendChild(element('span', { style: `color:${colour}`, hidden: '' })), resolved = getComputedStyle(probe).color;
  probe.remove();
  return resolved;
}

/** @param {string} colour */
function swatch(colour) {
  return element('i', { class: 'swatch', style: `background:${colour}` });
}

/** @param {KeyEntry[]} entries */
function colourKey(entries) {
  return element('div', { class: 'key' }, ...entries.map(({ name, colour }) => element('span', {}, swatch(colour), name)));
}
