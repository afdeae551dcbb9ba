// The views of a range's stacks, and what they share: reading the stacks, their total and their warnings.

/** @type {Control[]} */
const STACK_CONTROLS = ['type', 'search', 'thread', 'state', 'cause', 'endpoint', 'version', 'count'];
const MEASURE_NAMES = new Map([['nanoseconds', 'Time'], ['bytes', 'Bytes']]);
/** What the count of each profile counts. */
const COUNT_NAMES = new Map([
  ['cpu', 'samples'], ['wall', 'samples'], ['off_cpu', 'waits'], ['lock', 'waits'], ['alloc', 'objects'], ['heap', 'objects'], ['holders', 'objects'], ['native', 'blocks'],
]);

/** @type {View} */
const flameView = {
  key: 'flame', title: 'Flame graph', controls: [...STACK_CONTROLS, 'shape'],
  draw: (context) => drawStacks(context, true, ({ samples, scale }) => [flameGraph('flame', samples, scale, context)]),
};

/** @type {View} */
const tableView = {
  key: 'table', title: 'Table', controls: [...STACK_CONTROLS, 'fold'],
  draw: (context) => drawStacks(context, false, ({ samples, scale }) => methodTable(samples, scale)),
};

/** @type {View} */
const methodView = {
  key: 'method', title: 'Callers and callees', controls: [...STACK_CONTROLS, 'shape'],
  draw: (context) => drawStacks(context, true, ({ samples, scale }) => {
    const method = get('method'), { callers, callees } = aroundMethod(samples, method), options = { width: context.width, ofMethod: true };
    if (!totalOf(callers)) return [warning(`${method ? method + ' has no sample here. ' : ''}Click a frame in the flame graph, or a method in the table.`)];
    return [
      element('h3', {}, `Who calls ${method}`), flameGraph('callers', callers, scale, options),
      element('h3', {}, 'What it calls'), flameGraph('callees', callees, scale, options),
    ];
  }),
};

/** Draws the summary, and under it the stacks or why there are none. @param {Context} context @param {boolean} graph @param {(read: ReadStacks) => Node[]} draw */
async function drawStacks(context, graph, draw) {
  const read = await readStacks(context), { stacks, scale } = read;
  if (!read.known) return [...stackSummary(context, read), whyUnknown(context)];
  // A table of changes also has what is gone.
  if (!(graph ? scale.total : read.samples.length)) return [...stackSummary(context, read), whyEmpty(context.query)];
  const attributes = element('details', { id: 'attributes', class: 'dim' }, element('summary', {}, "The profile's attributes"), stacks.notes.join(', '));
  return [...stackSummary(context, read, graph ? [flameKey(stacks.frames, scale)] : []), ...draw(read), ...(stacks.notes.length ? [attributes] : [])];
}

/** Gets the stacks of the range and of the baseline, and fills the filters' lists from them. @param {Context} context @returns {Promise<ReadStacks>} */
async function readStacks({ service, query, base: baseRange, signal }) {
  const [stacks, asked] = await Promise.all([source.stacks(query), baseRange && source.stacks({ ...query, ...baseRange })]);
  signal.throwIfAborted();
  const known = stacks.observed.length > 0, base = known && asked?.observed.length && !lacksAJVM(asked, stacks) ? asked : null;
  // Ranges compare by their amounts for each second that was observed.
  const factor = base && !service.snapshots.includes(query.type) ? totalLength(stacks.observed) / totalLength(base.observed) : 1;
  const samples = samplesOf(stacks, 1, 0).concat(base ? samplesOf(base, 0, factor) : []);
  keepingPlace(() => offerFilters(stacks, query));
  return { stacks, base, factor, known, samples, scale: { unit: stacks.unit || (base?.unit ?? ''), total: totalOf(samples), compares: Boolean(base) } };
}

/** Whether a JVM with a snapshot ran in the baseline too, but had none yet. All of it would seem new. @param {Stacks} base @param {Stacks} stacks */
function lacksAJVM(base, stacks) {
  return base.unscanned.some((jvm) => stacks.snapshots.some((snapshot) => choosesJVM(jvmKey(jvm), jvmKey(snapshot))));
}

/** @param {Stacks} stacks @param {Query} query */
function offerFilters(stacks, query) {
  byId('pools').replaceChildren(...stacks.pools.map((pool) => new Option(pool)));
  setChoices('state', 'Any state', stacks.states.toSorted());
  setChoices('cause', 'Any cause but idle', stacks.causes.length ? ['all', ...stacks.causes.toSorted()] : []);
  setChoices('endpoint', 'Any endpoint', stacks.endpoints.length ? [...stacks.endpoints.toSorted(), NO_ENDPOINT] : []);
  setChoices('version', 'Any version', Object.keys(stacks.versions));
  const amount = MEASURE_NAMES.get(stacks.unit) ?? (['cpu', 'wall', 'off_cpu', 'lock'].includes(query.type) ? 'Time' : 'Bytes');
  byId('measures').replaceChildren(link('measure-amount', amount, { count: '' }, !query.count), link('measure-count', 'Count', { count: '1' }, Boolean(query.count)));
  byId('measures').hidden = !stacks.countable && !query.count;
}

/** The total, with whatever should stand beside it, and the warnings. @param {Context} context @param {ReadStacks} read @param {Node[]} beside */
function stackSummary(context, read, beside = []) {
  const { query } = context, { stacks, scale } = read;
  // Thinning keeps only the total of all threads, and in a saved file only that of its whole range.
  const estimated = stacks.prorated || stacks.estimated.length > 0 || (stacks.thinned && Boolean(page.saved || query.thread || query.state || query.endpoint.startsWith('[')));
  const total = read.known ? (estimated ? '≈ ' : '') + formatAmount(scale.total, scale.unit) : 'Unknown amount';
  const summary = element('p', { id: 'summary' }, element('b', {}, total), summaryText(query, stacks) + comparisonText(read, context.base) + searchText(read));
  return [element('div', { class: 'row summary' }, summary, ...beside), element('div', { id: 'stack-notes' }, ...warnings(stackWarnings(context, read)))];
}

/** @param {Context} context @param {ReadStacks} read */
function stackWarnings({ service, query, base: baseRange }, { stacks, base, known }) {
  const sides = base ? [stacks, base] : [stacks], snapshot = service.snapshots.includes(query.type);
  const noted = (/** @type {string} */ attribute) => sides.some(({ notes }) => notes.includes(attribute));
  return [
    sides.some(({ thinned }) => thinned) && (page.saved ? 'This file keeps a sample of the stacks, so figures are estimates, and rough ones in a short range.' :
      'There are too many stacks to keep, so the figures of rare ones are estimates. A shorter range is exact.'),
    Boolean(known && baseRange && !base) && `Nothing is compared: ${snapshot ? 'a JVM had no snapshot yet in' : `${query.type} was not observed in`} the baseline. Choose another.`,
    stacks.snapshots.some(({ ended }) => ended) && `This is of ${jvmNames(stacks.snapshots, service)}, which no longer ran at the end of the range.`,
    known && stacks.unscanned.length > 0 && `There is no snapshot yet of ${jvmNames(stacks.unscanned, service)}.`,
    sides.some(({ estimated }) => estimated.length) && ESTIMATED_WARNING,
    sides.some(({ prorated }) => prorated) && 'An estimate: these samples have only their interval, so one that lies partly in the range counts in proportion.',
    noted('jvm.lock.sampled=true') && 'An estimate: some waits were sampled, not timed. They add to the time, but not to the number of contentions.',
    noted('jvm.endpoint.guessed=true') && Boolean(query.endpoint) && GUESSED_ENDPOINTS,
    noted('jvm.alloc.unverified=true') && "An estimate: a loop allocated so fast that its sites' shares could not be checked.",
    ['idle', 'all'].includes(query.cause) && "A guess: whether a thread in the application's own code is idle is told from its stack.",
    noted('jvm.thread.virtual.sampled=true') && 'An estimate: the waits of virtual threads are scaled up from samples. Figures for a short range or one request are rough.',
    noted('jvm.thread.virtual.missing=true') && 'Waits of virtual threads are missing. Either libjvm is stripped, and needs its debug package, or the JVM was in constant GC, and they are counted later.',
    ...sides.map(({ damage }) => damageWarning(damage)),
  ];
}

/** @param {JVM[]} jvms @param {Service} service */
function jvmNames(jvms, service) {
  return jvms.length > 3 ? formatCount(jvms.length, 'JVM') : jvms.map((jvm) => jvmName(jvm, service)).join(' and ');
}

/** @param {Stacks} stacks */
function snapshotsText({ snapshots, taken }) {
  const time = formatTime(taken, 1000);
  return snapshots.length > 1 ? `in the newest snapshots of ${snapshots.length} JVMs, up to ${time}` : `in the snapshot of ${time}`;
}

/** @param {Query} query @param {Stacks} stacks */
function summaryText(query, stacks) {
  const observed = totalLength(stacks.observed), partly = observed > 0 && observed < 0.995 * lengthOf(query) ? `, of which ${formatDuration(observed)} was observed` : '';
  const when = stacks.taken ? snapshotsText(stacks) : `from ${formatRange(query)} (${formatDuration(lengthOf(query))})${partly}`;
  const counted = query.count && stacks.countable ? ` ${COUNT_NAMES.get(query.type) ?? 'events'}` : '';
  const filters = [
    !query.cause && stacks.causes.includes('idle') && 'without idle waits', query.endpoint && `in ${query.endpoint}`,
    query.version && `of version ${query.version}`, query.trace_id && 'in one request',
  ];
  return `${counted} of ${query.type} ${[when, ...filters.filter(Boolean)].join(', ')}.`;
}

/** @param {ReadStacks} read @param {Baseline | null} range */
function comparisonText({ samples, scale, base, factor }, range) {
  if (!range || !base) return '';
  const change = formatChange(scale.total - sum(samples.map((sample) => sample.base)), scale.unit);
  const name = range.service ?? (base.taken ? `that of ${formatTime(base.taken, 1000)}` : formatRange(range));
  const what = name + (factor === 1 ? '' : ', scaled to the same observed time');
  return ` ${change} against ${what}${base.entries.length ? '' : ', which has no samples'}.`;
}

/** @param {ReadStacks} read */
function searchText({ samples, scale }) {
  const matches = searchTest();
  return matches ? ` The search matches ${formatShare(totalOf(samples.filter(({ frames }) => frames.some(({ name }) => matches(name)))), scale.total)}.` : '';
}

/** @param {Query} query */
function whyEmpty(query) {
  if (query.thread || query.state || query.cause || query.endpoint || query.version || query.trace_id || query.pid) {
    return warning('No sample of this range matches. ', link('clear-filters', 'Clear the filters', NO_FILTERS), ', or choose another range.');
  }
  return warning(`This range was observed, and has no ${query.type} samples. Choose a longer range, or another tab.`);
}

/** @param {Context} context */
function whyUnknown({ service, query }) {
  const why = service.snapshots.includes(query.type) ? `No ${query.type} snapshot was taken in this range or the hour before it` :
    `No ${query.type} profile covers this range: it was not observed`;
  return warning(`${why}. Choose another range${query.pid ? ', JVM' : ''}${query.version ? ', version' : ''} or tab.`);
}
