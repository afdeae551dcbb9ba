// The view of one request: when it ran, where its time went, and its stacks.

const MAX_REQUEST_WAITS = 12;
/** A wait that is a smaller share of the request is not in the table. */
const LEAST_LISTED_SHARE = 0.002;
const MAX_REQUEST_LANES = 50;
/** How long after a request's end all of it has been stored. */
const REQUEST_SETTLES = 90_000;
/** The request that was read last, with the service that was asked and the time of its newest data. @type {{request: TracedRequest, service: string, newest: number} | null} */
let lastRequest = null;

/** @type {View} */
const requestView = {
  key: 'request', title: 'Request', controls: [], timeless: true,
  offered: ({ query }) => Boolean(query.trace_id) && holdsRequest(query.trace_id),
  preferred: ({ query }) => Boolean(query.trace_id) && holdsRequest(query.trace_id),
  async draw(context) {
    if (!holdsRequest(context.query.trace_id)) return drawStacksOfRequest(context);
    const request = await askRequest(context);
    return [
      requestTitle(request), requestStats(request, context.service), ...requestWarnings(request), ...requestBar(request),
      ...requestTimeline(request, context.width), ...requestWaits(request), ...requestFlame(request.stacks, context.width),
    ];
  },
};

/** Reads a request once. New data matters only while its last waits or its spans can still arrive. @param {Context} context */
async function askRequest({ service, query }) {
  const known = lastRequest?.request.trace === wholeTraceID(query.trace_id) && lastRequest.service === service.name ? lastRequest : null;
  if (known && (known.newest === service.to || known.newest > known.request.threads.to + REQUEST_SETTLES)) return known.request;
  // The range only says where to look first, and a saved file needs no such help.
  const near = known ? { from: known.request.threads.from, to: service.to } : query, asked = { service: service.name, trace_id: query.trace_id };
  /** @type {TracedRequest} */
  const request = await ask('request', page.saved ? new URLSearchParams(asked) : encodeQuery({ ...asked, from: near.from, to: Math.max(near.to, near.from + 1) }));
  lastRequest = { request, service: service.name, newest: service.to };
  return request;
}

/** A saved file has only the stacks of most requests. @param {Context} context */
async function drawStacksOfRequest({ service, query, width }) {
  const asked = { ...query, from: service.from, to: service.to, thread: '', state: '', cause: '', endpoint: '', version: '', count: '' };
  const stacks = await Promise.all(['cpu', 'off_cpu'].filter((type) => service.types.includes(type)).map((type) => source.stacks({ ...asked, type })));
  const title = element('div', { class: 'row request-title' }, element('h2', {}, 'A request'), element('code', { class: 'dim' }, query.trace_id),
    element('span', { class: 'spacer' }), leaveRequest(service.name));
  return [title, ...warnings([
    'This file has only the stacks of this request. For its waits one by one, open it on the live page, and save that.',
    stacks.some(({ thinned }) => thinned) && 'This file keeps a sample of the stacks, so these are rough.',
  ]), ...requestFlame(stacks, width)];
}

/** @param {string} service */
function leaveRequest(service) {
  return buttonLink('request-leave', `Back to ${service}`, { service, trace_id: '', zoom: '', view: '' });
}

/** @param {TracedRequest} request */
function requestTitle(request) {
  const around = encodeRange('', { from: request.threads.from - 5000, to: request.threads.to + 5000 });
  const threads = { ...NO_SELECTION, ...NO_FILTERS, ...around, service: request.service, last: '', zoom: '', view: 'threads' };
  const links = [...(page.saved ? [] : [buttonLink('request-threads', 'All threads at that time', threads)]), leaveRequest(request.service)];
  return element('div', { class: 'row request-title' },
    element('h2', {}, request.endpoint || 'A request'), element('span', { class: 'dim' }, `in ${request.service}`),
    element('code', { class: 'dim' }, request.trace), element('span', { class: 'spacer' }), ...links);
}

/** @param {TracedRequest} request @param {Service} service */
function requestStats({ threads, start, duration_ns: duration, timed }, service) {
  const jvms = [...new Set(threads.lanes.map(({ jvm }) => jvm))].map((jvm) => jvmText(jvm, threads, service));
  const about = threads.activities.some(({ unmounted }) => unmounted) ? '≈ ' : 'at least ';
  return element('div', { id: 'request-stats', class: 'row stats' },
    stat('Took', (timed ? '' : about) + formatNanos(duration)),
    stat(timed ? 'Start' : 'First seen', `${formatDate(start)} ${formatTime(start)}`), stat(timed ? 'End' : 'Last seen', formatTime(start + duration / 1e6)),
    ...(threads.lanes.length ? [stat('Threads', String(threads.lanes.length + threads.omitted)), stat(jvms.length > 1 ? 'JVMs' : 'JVM', jvms.join('; '))] : []));
}

/** @param {TracedRequest} request */
function requestWarnings(request) {
  return [
    ...warnings([
      request.unfinished && 'It was still waiting when its JVM was last observed, so it may not have ended.',
      !request.threads.lanes.length && 'This request has no sample: it was short, or its JVM was not observed. Only its spans are known.',
      request.omitted_spans > 0 && `Its ${request.omitted_spans} shortest spans are left out.`,
      request.stacks.some(({ thinned }) => thinned) && 'There are too many stacks to keep, so the figures of rare ones are estimates.',
    ]),
    ...threadWarnings(request.threads),
  ];
}

/** Whether spans confirm nearly all of the time of a cause. @param {Threads} threads @param {string} cause */
function isConfirmed(threads, cause) {
  const exact = threads.lanes.flatMap((lane) => lane.stretches).filter((one) => one.exact && threads.activities[one.activity].cause === cause);
  return sum(exact.map(({ amount }) => amount)) >= 0.99 * (threads.totals[cause] ?? 0);
}

/** @param {TracedRequest} request */
function requestBar({ threads, duration_ns: duration, timed }) {
  const known = busyTime(threads.totals), whole = timed && threads.lanes.length === 1 ? Math.max(duration, known) : known;
  if (!known) return [];
  const entry = (/** @type {string} */ name, /** @type {string} */ colour, /** @type {string} */ amount, /** @type {number} */ part) =>
    element('span', {}, swatch(colour), name, ' ', element('b', {}, amount), ' ', element('span', { class: 'dim' }, formatShare(part, whole)));
  const entries = causesIn(threads.totals).sort((a, b) => b.amount - a.amount)
    .map(({ cause, amount }) => entry(causeName(cause), causeColour(cause), (isConfirmed(threads, cause) ? '' : '≈ ') + formatNanos(amount), amount));
  if (whole - known >= 0.005 * whole) entries.push(entry('CPU or short waits, not sampled', causeColour('idle'), formatNanos(whole - known), whole - known));
  const title = threads.lanes.length > 1 ? `Where the time went, over ${threads.lanes.length} threads` : 'Where the time went';
  return [element('h3', {}, title), element('div', { id: 'request-bar' }, causeBar(title, threads.totals, whole), element('div', { class: 'key' }, ...entries))];
}

/** @param {TracedRequest} request @param {number} width */
function requestTimeline(request, width) {
  const { threads } = request, layout = laneLayout(threads, width, 22, false);
  const gap = { title: 'Nothing sampled', note: 'The thread ran between two samples, or worked on something else.' };
  const lanes = [...Map.groupBy(threads.lanes.slice(0, MAX_REQUEST_LANES), ({ jvm }) => jvm).values()]
    .map((ofJVM) => laneBlock(ofJVM, threads, layout, { name: (lane) => element('span', {}, threadName(lane)), gap }));
  const notes = [
    threads.lanes.length > MAX_REQUEST_LANES && `Only the first ${MAX_REQUEST_LANES} threads are drawn.`,
    !request.timed && "The application's spans are kept only for the slowest requests, so this one reaches from its first wait or sample to its last.",
    '≈ marks an estimate. CPU time and short waits are sampled, and drawn pale. A wait is known to be exact only if its span was kept.',
  ];
  const chart = laneChart('request-lanes', layout, offsetAxis(request.start, layout), [...lanes, ...request.spans.map((span) => spanRow(span, request, layout))]);
  return [element('h3', {}, request.spans.length ? 'Threads and spans' : 'Threads'), chart, note(notes.filter(Boolean).join(' '))];
}

/** The labels of the time since a start. @param {number} start @param {LaneLayout} layout */
function offsetAxis(start, { span, track }) {
  const least = (lengthOf(span) * 70) / track, step = [1, 2, 5, ...LABEL_STEPS].find((one) => one >= least) ?? least;
  const axis = element('div', { class: 'axis' });
  for (let offset = Math.ceil((span.from - start) / step) * step; start + offset < span.to; offset += step) {
    const place = placeOf(start + offset, span);
    axis.append(element('span', { style: `left:${100 * place}%` }, (1 - place) * track > 50 ? formatDuration(offset) : ''));
  }
  return axis;
}

/** @param {OwnSpan} span @param {TracedRequest} request @param {LaneLayout} layout */
function spanRow(span, request, layout) {
  const left = Math.max(pixelOf(span.start, layout), 0), width = Math.max(Math.min(pixelOf(span.start + span.duration_ns / 1e6, layout), layout.track) - left, 2);
  const text = [formatNanos(span.duration_ns), span.peer, span.failed && 'failed'].filter(Boolean).join('  ');
  const bar = element('span', { class: span.failed ? 'own-span failed' : 'own-span', style: `margin-left:${left}px;width:${width}px` }, width >= MIN_LABEL_PIXELS ? text : '');
  const track = element('div', {}, bar);
  tooltip(track, () => ({
    title: span.name, note: span.failed ? 'It failed.' : '',
    rows: [{ name: 'Starts after', value: formatDuration(span.start - request.start) }, { name: 'Length', value: formatNanos(span.duration_ns) }, ...(span.peer ? [{ name: 'Peer', value: span.peer }] : [])],
  }));
  const label = element('span', { class: 'lane-label span-label', title: span.name, style: `padding-left:${10 * Math.min(span.depth, 6)}px` }, span.name);
  return element('div', { class: 'lane' }, label, track);
}

/** Adds up the waits of one thread in one place. The sum starts with the first, and has the owner of the longest. @param {Wait[]} waits The longest first. */
function sumOfWaits(waits) {
  const stretches = waits.map(({ stretch }) => stretch), from = stretches.reduce((first, stretch) => Math.min(first, stretch.from), Infinity);
  const marks = { exact: stretches.every(({ exact }) => exact), scaled: stretches.some(({ scaled }) => scaled) };
  return { ...waits[0], count: waits.length, stretch: { ...stretches[0], ...marks, from, amount: sum(stretches.map(({ amount }) => amount)) } };
}

/** @param {TracedRequest} request */
function requestWaits({ threads, start }) {
  const places = Map.groupBy(waitsOf(threads), ({ lane, stretch }) => `${lane.jvm} ${lane.id} ${stretch.activity}`);
  const sums = [...places.values()].map(sumOfWaits).sort((a, b) => b.stretch.amount - a.stretch.amount), least = LEAST_LISTED_SHARE * busyTime(threads.totals);
  const waits = sums.slice(0, MAX_REQUEST_WAITS).filter(({ stretch }) => stretch.amount >= least).sort((a, b) => a.stretch.from - b.stretch.from);
  /** @type {Column<Wait>[]} */
  const columns = [{ key: 'start', title: 'After', cell: ({ stretch }) => formatDuration(Math.max(stretch.from - start, 0)) }, ...WAIT_COLUMNS];
  if (threads.lanes.length > 1) columns.push({ key: 'thread', title: 'Thread', text: true, cell: ({ lane }) => threadName(lane) });
  const title = withDetail('Waits', sums.length > waits.length && `without the ${sums.length - waits.length} shortest`);
  return waits.length ? [element('h3', {}, title), dataTable('waits', columns, waits, '')] : [];
}

/** CPU time and waits in one graph. Each stack ends in a frame for its cause. @param {Stacks[]} profiles @param {number} width */
function requestFlame(profiles, width) {
  const samples = profiles.flatMap((stacks) => {
    const byCause = Map.groupBy(stacks.entries, ({ label }) => stacks.labels[label].cause ?? 'cpu');
    return [...byCause].flatMap(([cause, entries]) => {
      const leaf = { name: causeName(cause), kind: `cause-${CAUSE_NAMES.has(cause) ? cause : 'other'}` };
      return samplesOf({ ...stacks, entries }, 1, 0).map((sample) => ({ ...sample, frames: [...sample.frames, leaf] }));
    });
  });
  const scale = { unit: 'nanoseconds', total: totalOf(samples), compares: false };
  if (!scale.total) return [];
  const fold = link('request-fold', isFolded() ? 'Show all frames' : 'Fold frameworks', { fold: isFolded() ? '0' : '' });
  const head = element('div', { class: 'row summary' }, element('h3', {}, 'Stacks of all its time', fold), flameKey(profiles.flatMap(({ frames }) => frames), scale));
  return [head, flameGraph('flame', samples, scale, { width })];
}
