// A saved file answers the page's questions from its own data. It filters stacks by itself. For all else it has the
// server's answers, and refuses a question that none of them is for.

/** What a saved file says that it holds, by question. */
const SAVED_NAMES = new Map([
  ['spent', 'the timeline'], ['events', 'the timeline'], ['findings', 'the findings'], ['threads', 'the threads'], ['compare', 'a comparison of endpoints'],
]);

/** @param {Saved} saved @param {Service} service @returns {Source} */
function savedSource(saved, service) {
  /** @param {Query} query */
  const stacks = async (query) => filterStacks(savedStacks(saved, query), query);
  return {
    ...server,
    stacks,
    heat: async (query) => {
      const heat = saved.heat[query.type], { thread, state, cause, endpoint, version, trace_id: trace, count, search } = query;
      if (!heat) return { start: query.from, step: 20, cells: [], observed: [], estimated: [], unit: '', untimed: false, bursts: [], damage: { files: 0, reason: '' } };
      const filtered = thread || state || cause || endpoint || version || trace || count || search || query.pid !== saved.pid;
      return filtered ? heatOfStacks(heat, await stacks(query), query) : heat;
    },
    trace: async (id) => {
      const whole = saved.parts[saved.parts.length - 1];
      const type = service.types.find((type) => whole.stacks[type]?.[0].labels.some((label) => label.trace === wholeTraceID(id)));
      if (!type && !holdsRequest(id)) throw new Error('No sample in this file has that trace id. A short request may get none, and samples have ids only with span links.');
      return { service: service.name, type: type ?? 'cpu', from: service.from, to: service.to };
    },
  };
}

/** @param {string} id */
function wholeTraceID(id) {
  return id.trim().toLowerCase().padStart(32, '0');
}

/** Whether the view of a request can be drawn. A saved file has only the stacks of most. @param {string} id */
function holdsRequest(id) {
  return page.saved?.answers.some(({ filters }) => filters.trace_id === wholeTraceID(id)) ?? true;
}

/** Returns the server's answer to exactly this question. @param {Saved} saved @param {string} question @param {URLSearchParams} parameters */
function savedAnswer(saved, question, parameters) {
  const text = (/** @type {string} */ key) => parameters.get(key) ?? '', time = (/** @type {string} */ key) => Date.parse(text(key) + 'Z');
  const held = saved.answers.filter((answer) => answer.question === question);
  const found = held.find(({ range, filters }) => {
    if (question === 'request') return filters.trace_id === wholeTraceID(text('trace_id'));
    const keys = [...parameters.keys(), ...Object.keys(filters)].filter((key) => !['service', 'pid', 'from', 'to', 'mark'].includes(key));
    return text('pid') === saved.pid && keys.every((key) => text(key) === (filters[key] ?? '')) && (!range || (range.from === time('from') && range.to === time('to')));
  });
  if (found?.answer) return found.answer;
  if (found) throw new Error(found.refusal);
  const ranges = new Set(held.map(({ range }) => formatRange(range ?? page.services[0])));
  throw new Error(`This file holds ${SAVED_NAMES.get(question) ?? 'the endpoints'} only for ${[...ranges].join(' and for ')}, ` +
    'without filters or with those that it was saved with. Click All, and clear the filters.');
}

/** @param {Span} outer @param {Span} inner */
function contains(outer, inner) {
  return outer.from <= inner.from && inner.to <= outer.to;
}

/** Whether a filter of JVMs matches a JVM's key, or all that another filter does. @param {string} filter @param {string} jvm */
function choosesJVM(filter, jvm) {
  return !filter || `${jvm}.`.startsWith(`${filter}.`);
}

/** The stacks that a query's answer is a part of. @param {Saved} saved @param {Query} query */
function savedStacks(saved, query) {
  const parts = saved.parts.filter((part) => part.service === query.service && contains(part, query)), own = query.service === page.services[0].name;
  if (!parts.length) throw new Error(`This file holds only ${formatRange(page.services[0])}. Choose a range within that.`);
  if (own && !choosesJVM(saved.pid, query.pid)) throw new Error(`This file holds only pid ${saved.pid}. Choose that JVM.`);
  const history = parts.reduce((a, b) => (lengthOf(b) < lengthOf(a) ? b : a)).stacks[query.type];
  if (!history) throw new Error(page.services[0].types.length ? `This file has no ${query.type} profile. Pick one of the tabs.` : 'This file has no samples.');
  const before = history.filter(({ since }) => since < query.to), newest = before[before.length - 1];
  // A JVM that has ended is only in the earlier states.
  const state = before.findLast((state) => chosenSnapshots(state, query).length) ?? newest;
  return state === newest ? state : { ...state, unscanned: newest.unscanned, snapshots: state.snapshots.map((snapshot) => ({ ...snapshot, ended: true })) };
}

/** @param {JVM} jvm */
function jvmKey({ pid, instance }) {
  return instance ? `${pid}.${instance}` : String(pid);
}

/** @param {Stacks} stacks @param {Query} query */
function chosenSnapshots({ snapshots }, { pid, version }) {
  return snapshots.filter((snapshot) => choosesJVM(pid, jvmKey(snapshot)) && (!version || snapshot.version === version));
}

/** The rule of threadPattern in package query. @param {string} filter */
function threadPattern(filter) {
  const literal = (/** @type {string} */ text) => text.replace(/\W/g, '\\$&');
  if (/^".+"$/s.test(filter)) return new RegExp(`^${literal(filter.slice(1, -1))}$`);
  if (filter.includes('*')) return new RegExp(`^${filter.split('*').map(literal).join('.*')}$`, 's');
  return new RegExp(`^${literal(filter)}${/[A-Za-z0-9]$/.test(filter) ? '(?![A-Za-z0-9])' : ''}`);
}

/** @param {Stacks} all @param {Query} query @returns {Stacks} */
function filterStacks(all, query) {
  const thread = threadPattern(query.thread), counts = Boolean(query.count && all.countable);
  const wanted = all.labels.map((label) => thread.test(label.thread ?? '') && (!query.state || label.state === query.state) &&
    (query.cause ? ['all', label.cause].includes(query.cause) : !label.idle) &&
    (!query.endpoint || (label.endpoint ?? NO_ENDPOINT) === query.endpoint) && (!query.version || label.version === query.version) &&
    choosesJVM(query.pid, label.jvm ?? '') && (!query.trace_id || label.trace === wholeTraceID(query.trace_id)));
  let prorated = all.prorated;
  const entries = all.entries.flatMap((entry) => {
    const share = !wanted[entry.label] ? 0 : entry.when ? overlap(entry.when, query) / lengthOf(entry.when) : 1;
    prorated ||= !entry.timed && share > 0 && share < 1;
    return share ? [{ ...entry, value: share * (counts ? entry.count ?? 0 : entry.value) }] : [];
  });
  return { ...all, entries, prorated, unit: counts ? 'count' : all.unit, ...(all.taken ? snapshotCoverage(all, query) : intervalCoverage(all, query)) };
}

/** @param {Stacks} all @param {Query} query */
function snapshotCoverage(all, query) {
  const snapshots = chosenSnapshots(all, query), unscanned = all.unscanned.filter((jvm) => !query.version && choosesJVM(query.pid, jvmKey(jvm)));
  return { snapshots, unscanned, taken: highest(snapshots.map(({ taken }) => taken)), observed: snapshots.length ? all.observed : [] };
}

/** @param {Stacks} all @param {Query} query @returns {Coverage} */
function intervalCoverage(all, query) {
  const ofVersion = query.version ? new Map(Object.entries(all.versions)).get(query.version) ?? [] : all.observed;
  const ofJVMs = Object.entries(all.jvms).flatMap(([jvm, spans]) => (choosesJVM(query.pid, jvm) ? spans : []));
  const observed = unobserved([...unobserved(ofVersion, query), ...unobserved(ofJVMs, query)], query);
  return { observed, estimated: observed.flatMap((span) => clip(all.estimated, span)) };
}

/** A heat map in the cells of another, of some stacks that match the search. @param {Heat} like @param {Stacks} stacks @param {Query} query @returns {Heat} */
function heatOfStacks(like, stacks, query) {
  const matches = query.search && searchTest(), found = unpack(stacks).map((frames) => !matches || frames.some(({ name }) => matches(name)));
  const heat = { ...like, cells: like.cells.map(() => 0), observed: stacks.observed, estimated: stacks.estimated, unit: stacks.unit, resolution: 0 };
  for (const { stack, value, when, timed } of stacks.entries) {
    if (!when || !found[stack]) continue;
    const [part] = clip([when], query);
    for (let cell = cellOf(heat, part.from); cell <= cellOf(heat, part.to - 1); cell++) heat.cells[cell] += (value * overlap(part, cellSpan(heat, cell))) / lengthOf(part);
    if (!timed) heat.resolution = Math.max(heat.resolution, lengthOf(when));
  }
  return heat;
}

/** The part of a dragged range that the page has data for, which is all of it unless the page is a saved one. @param {Span | null} span */
function heldPart(span) {
  const [service] = page.services;
  if (!span || !page.saved || page.saved.parts.some((part) => part.service === service.name && contains(part, span))) return span;
  return clip([span], service)[0] ?? null;
}

/** Says what the address asks for that a saved file does not hold. @param {Span} shown */
function savedWarnings(shown) {
  if (!page.saved) return [];
  const [service] = page.services, typed = getRange('', service), dragged = [getRange('select_', shown), getRange('base_', shown)];
  const beyond = (typed && !contains(service, typed)) || dragged.some((span) => heldPart(span) !== span);
  return [
    beyond && `This file holds only ${formatRange(service)}. The time outside that is left out.`,
    Boolean(page.saved.pid && !get('pid')) && `This file holds only pid ${page.saved.pid}, so every figure is of that JVM alone.`,
    Boolean(get('trace_id')) && !holdsRequest(get('trace_id')) && 'This file holds only the stacks of this request. Only the slowest have a view of their own.',
  ];
}
