// The stacks of the chosen range, in one of three views, or its endpoints.

const VIEWS = [['', 'Flame graph'], ['table', 'Table'], ['method', 'Callers and callees'], ['endpoints', 'Endpoints']];
const LEGEND = [['compiled', 'compiled'], ['inlined', 'inlined'], ['approximate', '≈ inlined, a guess'], ['interpreted', 'interpreted'],
  ['native', 'native'], ['kernel', 'kernel'], ['marker', 'marker'], ['other', 'class, or kind not stored']];
const CHANGE_LEGEND = [['more', 'more than in the baseline'], ['less', 'less'], ['approximate', '≈ a guess']];

/** @param {Service} service @param {Query} query @param {Span | null} baseRange */
async function renderStacks(service, query, baseRange) {
  const snapshot = service.snapshots.includes(query.type);
  const [stacks, asked] = await Promise.all([source.stacks(query), baseRange && source.stacks({ ...query, ...baseRange })]);
  const endpoints = get('view') === 'endpoints' && await source.endpoints(query);
  const known = stacks.observed.length > 0, base = known && asked?.observed.length ? asked : null;
  // Ranges compare by their amounts for each second that was observed.
  const baseFactor = base && !snapshot ? totalLength(stacks.observed) / totalLength(base.observed) : 1;
  const samples = samplesOf(stacks, 1, 0).concat(base ? samplesOf(base, 0, baseFactor) : []);
  const scale = { unit: stacks.unit || (base?.unit ?? ''), total: totalOf(samples), compares: Boolean(base) };
  const view = get('view'), kinds = new Set(stacks.frames.map(({ kind }) => kind)), sides = base ? [stacks, base] : [stacks];
  // Thinning keeps only the total of all threads, and in a saved file only that of its whole range.
  const estimated = stacks.prorated || stacks.estimated.length > 0 || (stacks.thinned && Boolean(page.saved || query.thread || query.state || query.endpoint.startsWith('[')));
  keepingFocus(() => {
    byId('views').replaceChildren(...VIEWS.map(([key, name]) => link(`view-${key || 'flame'}`, name, { view: key }, key === view)));
    byId('pools').replaceChildren(...stacks.pools.map((pool) => new Option(pool)));
    setChoices('state', 'Any state', stacks.states);
    setChoices('cause', 'Any cause but idle', stacks.causes.length ? ['all', ...stacks.causes] : []);
    setChoices('endpoint', 'Any endpoint', stacks.endpoints.length ? [...stacks.endpoints, NO_ENDPOINT] : []);
    setChoices('version', 'Any version', Object.keys(stacks.versions));
    byId('summary').replaceChildren(element('b', {}, known ? (estimated ? '≈ ' : '') + formatAmount(scale.total, scale.unit) : 'Unknown amount'),
      summaryText(query, stacks) + comparisonText(samples, scale, baseRange, base, baseFactor) + searchText(samples, scale),
      element('span', { class: 'dim' }, stacks.notes.map((note) => ` ${note}`).join(',')));
    setWarnings('stack-notes', [
      sides.some(({ thinned }) => thinned) && (page.saved ? 'This file keeps a sample of the stacks, so figures are estimates, and rough ones in a short range.' :
        'There are too many stacks to keep, so the figures of rare ones are estimates. A shorter range is exact.'),
      Boolean(known && asked && !base) && `Nothing is compared: ${snapshot ? 'there was no snapshot yet in' : `${query.type} was not observed in`} the baseline. Choose another.`,
      sides.some(({ estimated }) => estimated.length) && ESTIMATED_WARNING,
      sides.some(({ prorated }) => prorated) && 'An estimate: these samples have only their interval, so one that lies partly in the range counts in proportion.',
      sides.some(({ notes }) => notes.includes('jvm.lock.sampled=true')) &&
        'An estimate: some waits were sampled, not timed. They add to the time, but not to the number of contentions.',
      sides.some(({ notes }) => notes.includes('jvm.thread.virtual.sampled=true')) &&
        'An estimate: the waits of virtual threads are scaled up from samples. Figures for a short range or one request are rough.',
      sides.some(({ notes }) => notes.includes('jvm.thread.virtual.missing=true')) &&
        'For a part of this time virtual threads could not be read, as in constant GC. Their waits are missing there, or counted later.',
      ...sides.map(({ damage }) => damageWarning(damage)),
    ]);
    const legend = base ? CHANGE_LEGEND : LEGEND.filter(([kind]) => kinds.has(kind));
    byId('legend').replaceChildren(...legend.map(([kind, text]) => element('span', { class: kind }, text)));
    byId('frame').textContent = view ? 'Click a method for its own callers and callees.' : 'Click a frame to zoom in on it, and to choose it for Callers and callees.';
    byId('legend').hidden = byId('frame').hidden = view === 'table' || view === 'endpoints' || !scale.total;
    byId('stacks').replaceChildren(...(endpoints ? endpointTable(endpoints) : known ? drawView(view, samples, scale, query) : [whyUnknown(query, snapshot)]));
  });
}

/** @param {string} view @param {Sample[]} samples @param {Scale} scale @param {Query} query @returns {HTMLElement[]} */
function drawView(view, samples, scale, query) {
  if (view === 'table' && samples.length) return methodTable(samples, scale);
  if (!scale.total) return [whyEmpty(query)];
  if (view !== 'method') return [flameGraph('flame', samples, scale, false)];
  const method = get('method'), { callers, callees } = aroundMethod(samples, method);
  if (!totalOf(callers)) {
    return [element('p', { class: 'warning' }, `${method ? method + ' has no sample here. ' : ''}Click a frame in the flame graph, or a method in the table.`)];
  }
  return [element('h3', {}, `Who calls ${method}`), flameGraph('callers', callers, scale, true), element('h3', {}, 'What it calls'), flameGraph('callees', callees, scale, true)];
}

/** @param {Query} query @param {Stacks} stacks */
function summaryText(query, stacks) {
  const observed = totalLength(stacks.observed), partly = observed > 0 && observed < 0.995 * lengthOf(query) ? `, of which ${formatDuration(observed)} was observed` : '';
  const when = stacks.taken ? `in the snapshot of ${formatTime(stacks.taken, 1000)}` : `from ${formatRange(query)} (${formatDuration(lengthOf(query))})${partly}`;
  const idle = !query.cause && stacks.causes.includes('idle') ? ', without idle waits' : '';
  return ` of ${query.type} ${when}${idle}${query.endpoint && `, in ${query.endpoint}`}${query.version && `, of version ${query.version}`}${query.trace_id ? ', in one request' : ''}.`;
}

/** @param {Sample[]} samples @param {Scale} scale @param {Span | null} range @param {Stacks | null} base @param {number} factor */
function comparisonText(samples, scale, range, base, factor) {
  if (!range || !base) return '';
  const change = formatChange(scale.total - sum(samples.map((sample) => sample.base)), scale.unit);
  const what = base.taken ? `that of ${formatTime(base.taken, 1000)}` : formatRange(range) + (factor === 1 ? '' : ', scaled to the same observed time');
  return ` ${change} against ${what}${base.entries.length ? '' : ', which has no samples'}. The table also has what is gone.`;
}

/** @param {Sample[]} samples @param {Scale} scale */
function searchText(samples, scale) {
  const matches = searchTest();
  return matches ? ` The search matches ${formatShare(totalOf(samples.filter(({ frames }) => frames.some(({ name }) => matches(name)))), scale.total)}.` : '';
}

/** @param {Query} query */
function whyEmpty(query) {
  if (query.thread || query.state || query.cause || query.endpoint || query.version || query.trace_id || query.pid) {
    return element('p', { class: 'warning' }, 'No sample of this range matches. ',
      link('clear-filters', 'Clear the filters', { pid: '', thread: '', state: '', cause: '', endpoint: '', version: '', trace_id: '' }), ', or choose another range.');
  }
  return element('p', { class: 'warning' }, `This range was observed, and has no ${query.type} samples. Choose a longer range, or another tab.`);
}

/** @param {Query} query @param {boolean} snapshot */
function whyUnknown(query, snapshot) {
  const why = snapshot ? `No ${query.type} snapshot was taken in this range or the hour before it` : `No ${query.type} profile covers this range: it was not observed`;
  return element('p', { class: 'warning' }, `${why}. Choose another range${query.pid ? ', JVM' : ''}${query.version ? ', version' : ''} or tab.`);
}
