// The view of threads: a lane for each, grouped by pool.

/** The longest range that the server draws, and the range that its refusal offers. */
const MAX_THREADS_RANGE = 5 * 60_000;
const OFFERED_THREADS_RANGE = 30_000;
/** How many lanes a pool has among others, and when it is chosen alone. */
const LANES_OF_POOL = 32;
const LANES_OF_CHOSEN_POOL = 300;
/** Pools whose threads were all busy for less than this share of the range are folded away. */
const QUIET_SHARE = 0.02;
const MAX_LANE_GROUPS = 20;

/** @type {View} */
const threadsView = {
  key: 'threads', title: 'Threads', controls: ['thread', 'endpoint', 'version'],
  offered: ({ service }) => service.types.includes('off_cpu') || service.types.includes('cpu'),
  async draw(context) {
    const { service, pid, thread, endpoint, version, from, to } = context.query;
    if (to - from > MAX_THREADS_RANGE) return [refuseLongRange(context.query)];
    /** @type {Threads} */
    const threads = await ask('threads', encodeQuery({ service, pid, thread, endpoint, version, from, to }));
    context.signal.throwIfAborted();
    keepingPlace(() => offerThreadFilters(threads));
    if (!Object.keys(threads.jvms).length) return [warning('No JVM was observed in this range. Choose another.')];
    if (!threads.lanes.length) return [warning('No thread matches. ', link('clear-filters', 'Clear the filters', NO_FILTERS), ', or choose another range.')];
    return [threadsSummary(threads), ...threadWarnings(threads), threadLanes(threads, context), threadsNote(), ...longestWaitsTable(threads)];
  },
};

/** @param {Span} span */
function refuseLongRange(span) {
  const end = { from: span.to - OFFERED_THREADS_RANGE, to: span.to };
  return element('div', { class: 'refusal' },
    element('h3', {}, `${formatDuration(lengthOf(span))} is too long to draw each thread`),
    note(`Lanes show single waits, so they cover ${formatDuration(MAX_THREADS_RANGE)} at most. Drag over a shorter range of the timeline.`),
    buttonLink('threads-shorter', `Show the last ${formatDuration(OFFERED_THREADS_RANGE)}`, encodeRange('select_', end)));
}

/** @param {Threads} threads */
function offerThreadFilters(threads) {
  byId('pools').replaceChildren(...threads.pools.map((pool) => new Option(pool)));
  setChoices('endpoint', 'Any endpoint', threads.endpoints.length ? [...threads.endpoints, NO_ENDPOINT] : []);
  setChoices('version', 'Any version', Object.values(threads.jvms).map((jvm) => jvm?.version ?? ''));
}

/** @param {Threads} threads */
function threadsSummary(threads) {
  const busy = threads.lanes.filter((lane) => busyTime(lane.totals) > 0).length;
  const entries = causesIn(threads.totals).map(({ cause }) => ({ name: causeName(cause), colour: causeColour(cause) }));
  const isBlind = Object.values(threads.jvms).some((jvm) => totalLength(jvm?.waits ?? []) < 0.995 * lengthOf(threads));
  entries.push({ name: 'Idle, or between samples', colour: causeColour('idle') }, ...(isBlind ? [{ name: 'Not observed', colour: 'var(--hatching)' }] : []));
  return element('div', { class: 'row summary' },
    element('p', { id: 'summary' }, element('b', {}, formatCount(busy, 'thread')), ` ran or waited from ${formatRange(threads)} (${formatDuration(lengthOf(threads))}).`),
    Object.assign(colourKey(entries), { id: 'legend' }));
}

/**
 * Each pool of each JVM, the busiest first. Threads that are alone in their pool share two groups: the busy and the quiet.
 * @param {ThreadLane[]} lanes @param {(lane: ThreadLane) => boolean} isBusy @returns {LaneGroup[]}
 */
function groupLanes(lanes, isBusy) {
  const keyOf = (/** @type {ThreadLane} */ lane) => `${lane.jvm} ${lane.pool}`, pools = Map.groupBy(lanes, keyOf);
  const isPooled = (/** @type {ThreadLane} */ lane) => lane.virtual || (pools.get(keyOf(lane))?.length ?? 0) > 1;
  const groups = [...Map.groupBy(lanes, (lane) => (isPooled(lane) ? keyOf(lane) : `${isBusy(lane)} ${lane.jvm}`)).values()].map((members) => {
    const [first] = members, busy = members.filter((lane) => busyTime(lane.totals) > 0);
    const title = !isPooled(first) ? 'Other threads' : first.virtual && !first.thread ? 'Virtual threads' : first.pool;
    // The idle threads of a large pool share a lane without an id, so their number is not known.
    const idle = members.some((lane) => !lane.id && !busy.includes(lane)) ? Infinity : members.length - busy.length;
    return { title, jvm: first.jvm, lanes: busy, idle, pool: isPooled(first) && first.thread ? first.pool : undefined };
  });
  const timeOf = (/** @type {LaneGroup} */ group) => sum(group.lanes.map((lane) => busyTime(lane.totals)));
  return groups.filter((group) => group.lanes.length).sort((a, b) => timeOf(b) - timeOf(a));
}

/** @param {Threads} threads @param {Context} context */
function threadLanes(threads, context) {
  const isBusy = (/** @type {ThreadLane} */ lane) => busyTime(lane.totals) >= QUIET_SHARE * lengthOf(threads) * 1e6;
  const layout = laneLayout(threads, context.width, 16, true), groups = groupLanes(threads.lanes, isBusy), busy = groups.filter(({ lanes }) => lanes.some(isBusy));
  const shown = (busy.length ? busy : groups).slice(0, MAX_LANE_GROUPS), folded = groups.filter((group) => !shown.includes(group));
  const draw = (/** @type {LaneGroup} */ group) => laneGroup(group, threads, layout, groups.length === 1 ? LANES_OF_CHOSEN_POOL : LANES_OF_POOL, context.service);
  const parts = groups.length ? shown.map(draw) : [note('All of these threads were idle.')];
  if (folded.length) {
    const count = formatCount(sum(folded.map(({ lanes }) => lanes.length)), 'less busy thread');
    const rest = element('details', { id: 'quiet-threads' }, element('summary', {}, count));
    rest.addEventListener('toggle', () => rest.append(...folded.map(draw)), { once: true });
    parts.push(rest);
  }
  return laneChart('thread-lanes', layout, timeAxis(threads, layout.track), parts);
}

/** @param {LaneGroup} group @param {Threads} threads @param {LaneLayout} layout @param {number} limit @param {Service} service @returns {HTMLElement} */
function laneGroup(group, threads, layout, limit, service) {
  const drawn = group.lanes.slice(0, limit);
  if (group.pool) drawn.sort((a, b) => a.thread.localeCompare(b.thread, 'en', { numeric: true }) || a.id - b.id);
  const idle = group.idle === Infinity ? 'many more idle' : group.idle > 0 && `${group.idle} more idle`;
  const counted = drawn.length < group.lanes.length ? `the busiest ${drawn.length} of ${group.lanes.length} threads` : formatCount(drawn.length, 'thread');
  const facts = [counted, idle, Object.keys(threads.jvms).length > 1 && jvmText(group.jvm, threads, service)].filter(Boolean).join(' · ');
  const title = group.pool ? link(`pool-${group.jvm}-${group.pool}`, group.title, { thread: group.pool, pid: Object.keys(threads.jvms).length > 1 ? group.jvm : get('pid') }) : group.title;
  const block = laneBlock(drawn, threads, layout, {
    name: (lane) => (lane.thread ? link(`thread-${lane.jvm}-${lane.id}`, threadName(lane), { thread: lane.thread }) : element('span', {}, threadName(lane))),
    gap: { title: get('endpoint') ? 'Idle, other work, or between samples' : 'Idle, or between samples' },
    onDrag: (span) => go(encodeRange('select_', span)),
  });
  return element('section', { class: 'lane-group' }, element('h3', {}, withDetail(title, facts)), block);
}

/** A JVM's PID and version. @param {string} key @param {Threads} threads @param {Service} service */
function jvmText(key, threads, service) {
  const [pid, instance] = key.split('.'), version = threads.jvms[key]?.version;
  return jvmName({ pid: Number(pid), instance }, service) + (version ? `, version ${version}` : '');
}

function threadsNote() {
  return note('Drag over the lanes to zoom in, and click a wait to open its request. CPU time is sampled: a line is a sample, and the pale band the time ',
    'that it stands for. A pale wait is a sample too, which may stand for several shorter ones. Idle time is kept without its times, so it cannot be told from work between two samples.');
}

/** @param {Threads} threads */
function longestWaitsTable(threads) {
  const waits = waitsOf(threads).slice(0, 10);
  /** @type {Column<Wait>[]} */
  const columns = [
    { key: 'start', title: 'Start', cell: ({ stretch }) => formatTime(stretch.from) }, ...WAIT_COLUMNS,
    { key: 'thread', title: 'Thread', text: true, cell: ({ lane }) => threadName(lane) },
    { key: 'request', title: 'Request', text: true, cell: requestOfWait },
  ];
  return waits.length ? [element('h3', {}, 'The longest waits in this range'), dataTable('waits', columns, waits, '')] : [];
}

/** @param {Wait} wait */
function requestOfWait({ lane, stretch, activity }) {
  if (!stretch.trace) return activity.endpoint ?? '';
  return link(`wait-${lane.jvm}-${lane.id}-${stretch.to}`, activity.endpoint ?? stretch.trace.slice(0, 8), toRequest(stretch.trace));
}
