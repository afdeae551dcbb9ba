// Says what threads did, in words, bars and tables. The views of threads, requests and endpoints share it.

const GUESSED_ENDPOINTS = "A guess: samples in a request's inner spans were given the endpoint of their trace.";

/** The causes that have time, without idle. @param {ByCause} totals */
function causesIn(totals) {
  return CAUSES.filter((cause) => cause !== 'idle' && totals[cause]).map((cause) => ({ cause, amount: totals[cause] ?? 0 }));
}

/** @param {ByCause} totals */
function busyTime(totals) {
  return sum(causesIn(totals).map(({ amount }) => amount));
}

/** @param {number} nanoseconds */
function formatNanos(nanoseconds) {
  return formatAmount(nanoseconds, 'nanoseconds');
}

/** One bar, divided by cause. What the causes leave of the whole stays empty. @param {string} title @param {ByCause} totals @param {number} whole */
function causeBar(title, totals, whole = busyTime(totals)) {
  const parts = causesIn(totals), full = Math.max(whole, busyTime(totals));
  const rows = parts.map(({ cause, amount }) => ({ name: causeName(cause), colour: causeColour(cause), value: `${formatNanos(amount)}, ${formatShare(amount, full)}` }));
  const label = [title, ...rows.map(({ name, value }) => `${name} ${value}`)].join('. ');
  const bar = element('span', { class: 'cause-bar', role: 'img', 'aria-label': label },
    ...parts.map(({ cause, amount }) => element('i', { style: `width:${(100 * amount) / full}%;background:${causeColour(cause)}` })));
  tooltip(bar, () => ({ title, rows }));
  return bar;
}

/** @param {Activity} activity */
function placeText({ method, own }) {
  return own ? `${method}, from ${own}` : method;
}

/** The peer, the folder, the call or the class that a thread waited for. @param {Activity} activity */
function subjectText(activity) {
  return activity.subject ?? activity.call ?? shortName(activity.class ?? '');
}

/** @param {LockOwner} owner */
function ownerText(owner) {
  const waited = owner.cause && owner.cause !== 'cpu' ? `, waiting: ${[causeName(owner.cause).toLowerCase(), owner.subject].filter(Boolean).join(' ')}` : '';
  return `${owner.estimated ? '≈ ' : ''}${owner.thread ?? 'usually'} in ${placeText(owner) || 'an unknown method'}${waited}`;
}

/** @param {Stretch} stretch */
function stretchLength(stretch) {
  return (stretch.exact ? '' : stretch.cut ? '≥ ' : '≈ ') + formatNanos(stretch.amount);
}

/** @param {Wait} wait @returns {Tip} */
function describeStretch({ lane, stretch, activity }) {
  const sampled = activity.cause === 'cpu';
  const rows = [
    sampled ? { name: 'A sample at', value: formatTime(stretch.from) } : { name: 'From', value: `${formatTime(stretch.from)} to ${formatTime(stretch.to)}` },
    { name: sampled ? 'It stands for' : 'Length', value: stretchLength(stretch), colour: causeColour(activity.cause) },
    { name: 'In', value: placeText(activity) }, { name: 'For', value: subjectText(activity) }, { name: 'Owner', value: stretch.owner ? ownerText(stretch.owner) : '' },
    { name: 'Endpoint', value: activity.endpoint ?? '' }, { name: 'Thread', value: threadName(lane) },
  ];
  const opens = stretch.trace && stretch.trace !== get('trace_id');
  const notes = [
    activity.unmounted && 'Estimated from samples. It may stand for other virtual threads too.', stretch.scaled && 'A sample, which may stand for several shorter waits.',
    stretch.cut && 'It may go on outside this range.', opens && 'Click to open its request.',
  ];
  return { title: causeName(activity.cause), rows: rows.filter(({ value }) => value), note: notes.filter(Boolean).join('\n') };
}

/** @param {ThreadLane} lane */
function threadName(lane) {
  if (lane.virtual) return `${lane.thread || 'virtual'} #${lane.id}`;
  return lane.thread || (lane.id ? `thread ${lane.id}` : lane.pool);
}

/** All the waits of some lanes, the longest first. @param {Threads} threads @returns {Wait[]} */
function waitsOf(threads) {
  const waits = threads.lanes.flatMap((lane) => lane.stretches.map((stretch) => ({ lane, stretch, activity: threads.activities[stretch.activity] })));
  return waits.filter(({ activity }) => activity.cause !== 'cpu').sort((a, b) => b.stretch.amount - a.stretch.amount);
}

/** @param {Wait} wait */
function waitCount({ stretch, count = 1 }) {
  if (stretch.scaled) return 'in several';
  return count > 1 && `in ${count}`;
}

/** The columns that say what a wait was for. @type {Column<Wait>[]} */
const WAIT_COLUMNS = [
  { key: 'length', title: 'Length', cell: (wait) => withDetail(stretchLength(wait.stretch), waitCount(wait)) },
  { key: 'cause', title: 'Cause', text: true, cell: ({ activity }) => element('span', {}, swatch(causeColour(activity.cause)), causeName(activity.cause)) },
  { key: 'place', title: 'In', text: true, cell: ({ activity }) => withDetail(activity.method, activity.own && `from ${activity.own}`) },
  { key: 'subject', title: 'For', text: true, cell: ({ stretch, activity }) => withDetail(subjectText(activity), stretch.owner && `Owner: ${ownerText(stretch.owner)}`) },
];

/** @param {Node | string} text @param {string | false | undefined} detail */
function withDetail(text, detail) {
  return element('span', {}, text, ...(detail ? [' ', element('span', { class: 'detail' }, detail)] : []));
}

/** @param {string} traceID @returns {Changes} */
function toRequest(traceID) {
  return { trace_id: traceID, view: '', type: '', zoom: '', sort: '' };
}

/** What the lanes lack. @param {Threads} threads */
function threadWarnings(threads) {
  const jvms = Object.values(threads.jvms);
  return warnings([
    jvms.some((jvm) => !jvm?.waits.length) && 'Waits were not observed: the off_cpu profile is off, or this folder is older than it.',
    jvms.some((jvm) => !jvm?.cpu.length) && 'CPU time was not observed: the cpu profile is off.',
    threads.untimed > 0.01 * busyTime(threads.totals) && `${formatNanos(threads.untimed)} is in the totals but not drawn, since those samples have no times.`,
    threads.activities.some(({ unmounted }) => unmounted) &&
      'An estimate: the waits of virtual threads are found by sampling, and drawn pale. Where there are many, one stands for others too.',
    threads.endpoints_guessed && GUESSED_ENDPOINTS,
    threads.omitted > 0 && `The ${threads.omitted} least busy threads are in the totals, but not drawn. Choose one JVM or one pool.`,
    damageWarning(threads.damage),
  ]);
}
