// The events on the timeline, and the list of those that stand out.

const MAX_STANDOUTS = 6;
/** A pause stands out from this many nanoseconds. */
const LONG_PAUSE = 50e6;

/** @type {Record<string, {name: string, sign: string, alarm?: boolean} | undefined>} */
const MARK_KINDS = {
  pause: { name: 'Pause', sign: '' },
  freeze: { name: 'Freeze', sign: '' },
  burst: { name: 'Burst', sign: '◆' },
  start: { name: 'Start', sign: '▶' },
  exit: { name: 'Exit', sign: '■' },
  deadlock: { name: 'Deadlock', sign: '✖', alarm: true },
  out_of_memory: { name: 'OutOfMemoryError', sign: '▲', alarm: true },
  oom_kill: { name: 'Killed for memory', sign: '▲', alarm: true },
};

/** The kind of event that a check is about, where their names differ. */
const MARKS_OF_CHECKS = new Map([['crash', 'exit'], ['stopped', 'freeze']]);

/** @param {string} kind */
function markKind(kind) {
  return MARK_KINDS[kind] ?? { name: kind, sign: '•' };
}

/** @param {Burst} burst @returns {Mark} */
function burstMark(burst) {
  const text = `${burst.method}\nThread ${burst.thread} was in this method for ${burst.ticks} samples in a row, and seldom otherwise. The length is an estimate.`;
  return { kind: 'burst', at: burst.from, duration: lengthOf(burst) * 1e6, pid: burst.pid, instance: burst.instance, text };
}

/** @param {Mark} mark @returns {Span} */
function spanOf(mark) {
  return { from: mark.at, to: mark.at + Math.max(mark.duration / 1e6, 1) };
}

/** @param {Mark} mark */
function markID(mark) {
  return `${mark.kind}-${mark.pid}-${mark.at}`;
}

/** @param {Mark} mark */
function markTitle(mark, method = (/** @type {string} */ name) => name) {
  const cause = mark.text.split('\n')[0], length = formatAmount(mark.duration, 'nanoseconds');
  if (mark.kind === 'freeze') return `${length} freeze`;
  if (mark.kind === 'burst') return `≈${length} in ${method(cause)}`;
  return mark.kind === 'pause' ? (cause.startsWith('G1 ') && cause.endsWith(' pause') ? `${length} ${cause}` : `${length} pause: ${cause}`) : markKind(mark.kind).name;
}

/** Choosing an event that lasts also chooses its time. @param {Mark} mark @returns {Changes} */
function chooseMark(mark) {
  const lasts = mark.kind === 'burst' || mark.duration >= LONG_PAUSE;
  return { mark: markID(mark), ...(lasts ? { ...encodeRange('select_', spanOf(mark)), zoom: '' } : {}) };
}

/** The last event that is evidence for the chosen finding. @param {Mark[]} marks */
function markOfFinding(marks) {
  const [check] = get('finding').split('-');
  return marks.findLast(({ kind }) => kind === (MARKS_OF_CHECKS.get(check) ?? check) && kind !== 'burst');
}

/** @param {Mark[]} all @param {Span} span */
function renderMarks(all, span) {
  const marks = all.filter((mark) => overlap(spanOf(mark), span) > 0).sort((a, b) => a.at - b.at);
  const chosen = all.find((mark) => markID(mark) === get('mark')) ?? markOfFinding(marks);
  const longest = highest(marks.map((mark) => (mark.kind === 'pause' ? mark.duration : 0)));
  const links = marks.map((mark) => {
    const { sign, alarm } = markKind(mark.kind), made = link(markID(mark), sign, chooseMark(mark), mark === chosen);
    made.className = mark.kind + (sign ? ' point' : '') + (alarm ? ' serious' : '');
    made.ariaLabel = `${formatTime(mark.at)} ${markTitle(mark)}`;
    tooltip(made, () => ({ title: markTitle(mark), note: `${formatDate(mark.at)} ${formatTime(mark.at)}, pid ${mark.pid}. Click for more.` }));
    made.tabIndex = mark === (chosen && marks.includes(chosen) ? chosen : marks[0]) ? 0 : -1;
    made.style.left = `${100 * Math.max(placeOf(mark.at, span), 0)}%`;
    if (!sign) made.style.width = `${(100 * overlap(spanOf(mark), span)) / lengthOf(span)}%`;
    if (mark.kind === 'pause') made.style.height = `${4 + (10 * mark.duration) / Math.max(longest, LONG_PAUSE)}px`;
    return made;
  });
  byId('marks').replaceChildren(...links);
  byId('marks').onkeydown = (event) => {
    const from = /** @type {HTMLAnchorElement} */ (event.target), step = Number(event.key === 'ArrowRight') - Number(event.key === 'ArrowLeft');
    if (step) moveFocus(from, links[links.indexOf(from) + step]);
  };
  byId('mark').hidden = !chosen;
  if (chosen) {
    const details = chosen.duration && chosen.kind !== 'freeze' ? chosen.text.split('\n').slice(1).join('\n') : chosen.text;
    byId('mark').replaceChildren(element('b', {}, markTitle(chosen)), ` at ${formatTime(chosen.at)}, pid ${chosen.pid}\n${details}`);
  }
  renderStandouts(marks);
}

/** Lists alarms first, and then the longest of each cause. @param {Mark[]} marks */
function renderStandouts(marks) {
  const rank = (/** @type {Mark} */ mark) => (markKind(mark.kind).alarm ? Number.MAX_SAFE_INTEGER : mark.duration);
  /** @type {Map<string, Mark[]>} */
  const causes = new Map();
  for (const mark of marks.filter((mark) => rank(mark) >= LONG_PAUSE).sort((a, b) => rank(b) - rank(a))) {
    const cause = mark.kind + (mark.duration ? mark.text.split('\n')[0] : '');
    causes.set(cause, [...(causes.get(cause) ?? []), mark]);
  }
  const links = [...causes.values()].slice(0, MAX_STANDOUTS).map(([mark, ...others]) => link(`standout-${markID(mark)}`,
    `${formatTime(mark.at, 1000)} ${markTitle(mark, shortName)}${others.length ? ', and others like it' : ''}`, chooseMark(mark), markID(mark) === get('mark')));
  byId('standouts').replaceChildren(...(links.length ? [element('h3', {}, 'Stands out on the timeline'), ...links] : []));
}
