// Compares what each endpoint costs for each request, in two versions or in two ranges.

/** The part of waiting that a request asks for itself, and so the part that can be said to have changed. @type {Measure} */
const IO_MEASURE = { key: 'io_ns', name: 'I/O', unit: 'nanoseconds', type: 'off_cpu' };

/** The one step that compares the two newest versions. @param {string[]} versions */
function compareButton(versions) {
  if (versions.length < 2) return [];
  const [before, after] = versions.slice(-2);
  return [buttonLink('compare-versions', `Compare ${after} with ${before}`, { base_version: before, version: after, sort: '' })];
}

/** @param {Context} context @param {string[]} versions */
async function drawComparison(context, versions) {
  const { service, pid, endpoint, from, to } = context.query, parameters = encodeQuery({ service, pid, from, to });
  const before = get('base_version'), after = context.query.version || (versions.findLast((one) => one !== before) ?? '');
  if (context.base) {
    for (const [key, value] of Object.entries({ ...encodeRange('base_', context.base), version: context.query.version })) parameters.set(key, value);
  } else if (before !== versions.at(-2) || after !== versions.at(-1)) {
    // The server's default is left to it, since that is the comparison that a saved file has.
    parameters.set('base_version', before);
    parameters.set('version', after);
  }
  const head = comparisonHead(context, versions, before, after);
  if (!context.base && before === after) return [head, warning('These are the same version. Choose another.')];
  /** @type {Comparison | Error} */
  const answer = await ask('compare', parameters).catch((error) => error);
  context.signal.throwIfAborted();
  if (answer instanceof Error) return [head, warning(answer.message)];
  keepingPlace(() => setChoices('endpoint', 'Any endpoint', answer.endpoints.map(({ name }) => name).sort()));
  const changes = answer.endpoints.filter(({ name }) => !endpoint || name === endpoint);
  const notes = ['Costs are for each request, so more traffic is no change. One has changed if it differs by more than a fifth, beyond chance. ≈ marks one from few samples.', ...answer.notes];
  return [head, comparisonVerdict(changes), comparisonTable(changes), ...notes.map((text) => note(text)), ...await changedStacks(context, changes, answer)];
}

/** @param {Context} context @param {string[]} versions @param {string} before @param {string} after */
function comparisonHead({ query, base }, versions, before, after) {
  const stop = buttonLink('compare-stop', 'Stop comparing', base ? { base_from: '', base_to: '' } : { base_version: '', version: '' });
  const choice = element('select', { id: 'base-version', 'aria-label': 'The version to compare with' }, ...[...new Set([...versions, before])].map((one) => new Option(one, one)));
  choice.value = before;
  choice.addEventListener('change', () => go({ base_version: choice.value }));
  const sides = base ? [element('b', {}, formatRange(query)), ` against ${formatRange(base)}.`] : [element('b', {}, `Version ${after}`), ' against ', choice, ` from ${formatRange(query)}.`];
  return element('div', { class: 'row summary' }, element('p', { id: 'summary' }, ...sides), stop);
}

/** @param {string} key */
function measureOf(key) {
  return MEASURES.find((measure) => measure.key === key) ?? IO_MEASURE;
}

/** @param {number} ratio */
function formatRatio(ratio) {
  return `${ratio.toFixed(ratio < 10 ? 2 : 0)}×`;
}

/** One line for each cost that has changed. @param {EndpointChange[]} changes */
function comparisonVerdict(changes) {
  const lines = changes.flatMap((change) => (change.changed.length || !change.waits_longer ? change.changed : ['waiting_ns']).map((key) => {
    const { name, unit } = measureOf(key), [before, after] = [change.before?.costs[key], change.after?.costs[key]], ratio = change.ratios[key];
    const better = (after?.per_request ?? 0) < (before?.per_request ?? 0), load = key === 'waiting_ns' ? ' A slower peer does that, but so can more load.' : '';
    return element('p', { class: better ? 'outcome better' : 'outcome worse' }, element('b', {}, change.name),
      `: ${name} for each request went from ${costEach(before, unit)} to ${costEach(after, unit)}${ratio === undefined ? '' : ` (${formatRatio(ratio)})`}.${load}`);
  }));
  const none = changes.some(({ judged }) => judged) ? 'No change was seen in what a request costs. With few samples, one can go unseen.' :
    'Nothing can be judged: that takes 20 counted requests to one endpoint on each side.';
  return element('div', { id: 'outcomes' }, ...(lines.length ? lines : [element('p', { class: 'outcome' }, none)]));
}

/** @param {EndpointChange} change */
function changeText({ before, after, changed, waits_longer, judged }) {
  if (!before || !after) return after ? 'New' : 'Gone';
  if (changed.length) return 'Changed';
  if (waits_longer) return 'Waits longer';
  return judged ? 'No change seen' : 'Unknown';
}

/** @param {EndpointChange[]} changes */
function comparisonTable(changes) {
  /** @param {string} key @param {string} title @param {(side: Endpoint | undefined) => string} format @param {(change: EndpointChange) => number | undefined} ratioOf @returns {Column<EndpointChange>} */
  const column = (key, title, format, ratioOf) => ({
    key, title,
    cell(change) {
      const ratio = ratioOf(change), [before, after] = [format(change.before), format(change.after)];
      const trend = change.changed.includes(key) ? ((ratio ?? Infinity) > 1 ? 'grew' : 'shrank') : '';
      const sides = `${before} → ${after}`, rough = sides.includes('≈'), times = ratio === undefined ? UNKNOWN : (rough ? '≈ ' : '') + formatRatio(ratio);
      const detail = element('span', { class: 'detail' }, ratio === undefined ? sides : sides.replaceAll('≈ ', ''));
      return element('span', {}, element('b', { class: trend || (rough ? 'rough' : '') }, times), detail);
    },
  });
  /** @type {Column<EndpointChange>[]} */
  const columns = [
    { key: 'endpoint', title: 'Endpoint', text: true, cell: ({ name }) => link(`cost-change-${name}`, name, { endpoint: name }) },
    { key: 'verdict', title: 'Cost', text: true, cell: (change) => element('span', { class: change.changed.length || change.waits_longer ? 'alarm' : 'dim' }, changeText(change)) },
    column('traffic', 'Requests a second', (side) => (side?.requests ? formatNumber(side.requests.per_second) : UNKNOWN), (change) => change.traffic_ratio),
    column('p50', 'p50', (side) => (side?.requests ? formatNanos(side.requests.p50_ns) : UNKNOWN),
      ({ before, after }) => (before?.requests && after?.requests ? after.requests.p50_ns / before.requests.p50_ns : undefined)),
    ...[...MEASURES, IO_MEASURE].map(({ key, name, unit }) => column(key, `${name} each`, (side) => costEach(side?.costs[key], unit), ({ ratios }) => ratios[key])),
  ];
  return dataTable('cost-changes', columns, changes, '');
}

/** The stacks of one request to the first endpoint that changed, or to the only one. @param {Context} context @param {EndpointChange[]} changes @param {Comparison} versions */
async function changedStacks({ query, base, width }, changes, versions) {
  const change = changes.length === 1 ? changes[0] : changes.find(({ changed, waits_longer }) => changed.length || waits_longer);
  if (!change) return [];
  const measure = measureOf(change.changed[0] ?? (change.waits_longer ? 'waiting_ns' : 'cpu_ns'));
  // The stacks of I/O are shown with all the other waits.
  const { key, name, unit, type } = measure === IO_MEASURE ? measureOf('waiting_ns') : measure;
  const [before, after] = [change.before?.costs[key]?.per_request, change.after?.costs[key]?.per_request];
  if (before === undefined || !after) return [];
  const asked = { ...query, type, endpoint: change.name, thread: '', state: '', cause: '', trace_id: '', count: '' };
  const [old, now] = await Promise.all([source.stacks({ ...asked, ...base, version: versions.before }), source.stacks({ ...asked, version: versions.after })]);
  const factor = (/** @type {Stacks} */ { entries }, /** @type {number} */ each) => each / (sum(entries.map(({ value }) => value)) || 1);
  const samples = [...samplesOf(now, factor(now, after), 0), ...samplesOf(old, 0, factor(old, before))], scale = { unit, total: totalOf(samples), compares: true };
  const title = element('h3', {}, withDetail(`Where ${change.name} differs`, `${name}, for each request`));
  return scale.total ? [element('div', { class: 'row summary' }, title, flameKey(now.frames, scale)), flameGraph('flame', samples, scale, { width })] : [];
}
