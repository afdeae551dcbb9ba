// The view of endpoints: what each costs, and its slowest requests.

/** The relative error from which a cost is marked. */
const ROUGH_SHARE = 0.2;
const MAX_SLOWEST_ROWS = 15;
/** @type {Measure[]} */
const MEASURES = [
  { key: 'cpu_ns', name: 'CPU', unit: 'nanoseconds', type: 'cpu' },
  { key: 'waiting_ns', name: 'Waiting', unit: 'nanoseconds', type: 'off_cpu' },
  { key: 'allocated_bytes', name: 'Allocation', unit: 'bytes', type: 'alloc' },
];
const UNKNOWN = '–';

/** @type {View} */
const endpointsView = {
  key: 'endpoints', title: 'Endpoints', controls: ['endpoint', 'version'],
  async draw(context) {
    const { service, pid, endpoint, version, from, to } = context.query;
    /** @type {string[]} */
    const versions = await ask('versions', encodeQuery({ service, pid, from, to }));
    context.signal.throwIfAborted();
    keepingPlace(() => setChoices('version', 'Any version', versions));
    if (context.base || get('base_version')) return drawComparison(context, versions);
    // The whole table is asked for, since it also fills the filter's list, and a saved file has it.
    const parameters = encodeQuery({ service, pid, from, to });
    const [answer, slowest] = /** @type {[Endpoints, Slowest]} */ (await Promise.all([ask('endpoints', parameters), ask('slowest', parameters)]));
    context.signal.throwIfAborted();
    keepingPlace(() => setChoices('endpoint', 'Any endpoint', answer.endpoints.map(({ name }) => name).sort()));
    const chosen = (/** @type {string} */ name, /** @type {string | undefined} */ release) => (!endpoint || name === endpoint) && (!version || release === version);
    const matching = answer.endpoints.filter((row) => chosen(row.name, row.version)), rows = endpoint ? matching : withoutStrays(matching);
    const requests = slowest.requests.filter((one) => chosen(one.endpoint, one.version));
    const count = new Set(rows.map(({ name }) => name).filter((name) => name !== NO_ENDPOINT)).size;
    const summary = element('p', { id: 'summary' }, element('b', {}, formatCount(count, 'endpoint')), ` from ${formatRange(answer)} (${formatDuration(lengthOf(answer))}).`);
    const head = element('div', { class: 'row summary' }, summary, waitingKey(rows), ...compareButton(versions));
    if (!rows.length) return [head, warning('Nothing of this range matches. ', link('clear-filters', 'Clear the filters', NO_FILTERS), ', or choose another range.')];
    const notes = ['Costs are estimates from samples, and add up all the threads of a request. ≈ marks one from few samples. Click a cost to see its stacks.', ...answer.notes];
    if (rows.length < matching.length) notes.push('Names that have no counted request and under 1% of each cost are left out. The filter lists them.');
    return [head, ...warnings([damageWarning(slowest.damage)]), endpointTable(rows, requests), ...notes.map((text) => note(text)), ...slowestTable(requests, Boolean(endpoint))];
  },
};

/** Beside counted requests, a tiny row without any has samples from before a route was known. @param {Endpoint[]} rows */
function withoutStrays(rows) {
  if (!rows.some(({ requests }) => requests)) return rows;
  const totals = MEASURES.map(({ key }) => sum(rows.map(({ costs }) => costs[key]?.total ?? 0)));
  return rows.filter(({ requests, costs }) => requests || MEASURES.some(({ key }, i) => (costs[key]?.total ?? 0) > totals[i] / 100));
}

/** @param {Endpoint[]} rows */
function waitingKey(rows) {
  const causes = CAUSES.filter((cause) => rows.some((row) => (row.waiting_ns_by_cause?.[cause] ?? 0) > 0.02 * (row.costs.waiting_ns?.total ?? 0)));
  return Object.assign(colourKey(causes.map((cause) => ({ name: causeName(cause), colour: causeColour(cause) }))), { id: 'legend' });
}

/** A cost for each request, marked if it is rough. @param {Cost | undefined} cost @param {string} unit */
function costEach(cost, unit) {
  if (cost?.per_request === undefined) return UNKNOWN;
  return (cost.per_request && isRough(cost) ? '≈ ' : '') + formatAmount(Math.round(cost.per_request), unit);
}

/** @param {Cost | undefined} cost */
function isRough(cost) {
  return (cost?.per_request_error ?? 0) >= ROUGH_SHARE * (cost?.per_request ?? 0);
}

/** A link to the stacks behind one of an endpoint's costs. @param {Endpoint} row @param {string} type @param {string} text */
function stacksLink(row, type, text, id = type) {
  const changes = { view: 'flame', type, endpoint: row.name, version: row.version ?? '', base_version: '', cause: '', zoom: '', sort: '' };
  return link(`${id}-${row.version}-${row.name}`, text, changes);
}

/** @param {Endpoint[]} rows @param {SlowRequest[]} requests */
function endpointTable(rows, requests) {
  const timeOf = (/** @type {Endpoint} */ { costs }) => (costs.cpu_ns?.total ?? 0) + (costs.waiting_ns?.total ?? 0);
  // The versions of one endpoint stay together.
  const times = new Map([...Map.groupBy(rows, ({ name }) => name)].map(([name, same]) => [name, name === NO_ENDPOINT ? 0 : sum(same.map(timeOf))]));
  const slowest = Map.groupBy(requests, ({ endpoint, version }) => `${version} ${endpoint}`), slowestOf = (/** @type {Endpoint} */ row) => slowest.get(`${row.version} ${row.name}`)?.[0];
  const counted = rows.some((row) => row.requests);
  /** @type {Column<Endpoint>[]} */
  const columns = [{
    key: 'endpoint', title: 'Endpoint', hint: 'By CPU time and waiting together', text: true, size: ({ name }) => times.get(name) ?? 0,
    cell: (row) => stacksLink(row, (row.costs.waiting_ns?.total ?? 0) > (row.costs.cpu_ns?.total ?? 0) ? 'off_cpu' : 'cpu', row.name, 'endpoint'),
  }];
  if (rows.some(({ version }) => version)) columns.push({ key: 'version', title: 'Version', text: true, cell: ({ version }) => version ?? UNKNOWN });
  if (counted) columns.push(...requestColumns(rows));
  if (requests.length) {
    const cell = (/** @type {Endpoint} */ row) => {
      const request = slowestOf(row);
      return request ? slowRequestLink('slowest', request) : UNKNOWN;
    };
    columns.push({ key: 'slowest', title: 'Slowest', size: (row) => slowestOf(row)?.duration_ns ?? 0, cell });
  }
  columns.push(...MEASURES.flatMap((measure) => costColumns(measure, counted)));
  const byVersion = rows.toSorted((a, b) => a.name.localeCompare(b.name) || (a.version ?? '').localeCompare(b.version ?? '', 'en', { numeric: true }));
  return dataTable('endpoints', columns, byVersion, 'endpoint');
}

/** @param {Endpoint[]} rows @returns {Column<Endpoint>[]} */
function requestColumns(rows) {
  /** @param {string} key @param {string} title @param {(requests: NonNullable<Endpoint['requests']>) => number} size @param {(value: number, estimated: boolean) => string} format @returns {Column<Endpoint>} */
  const column = (key, title, size, format) => ({
    key, title, size: ({ requests }) => (requests ? size(requests) : 0), cell: ({ requests }) => (requests ? format(size(requests), Boolean(requests.estimated)) : UNKNOWN),
  });
  const failed = column('failed', 'Failed', (requests) => requests.failed / requests.count, (share) => formatShare(share, 1));
  return [
    column('requests', 'Requests', ({ count }) => count, (count, estimated) => (estimated ? '≈ ' : '') + formatAmount(Math.round(count), 'count')),
    ...(rows.some(({ requests }) => requests?.failed) ? [failed] : []),
    column('p50', 'p50', ({ p50_ns }) => p50_ns, formatNanos), column('p99', 'p99', ({ p99_ns }) => p99_ns, formatNanos),
  ];
}

/** @param {Measure} measure @param {boolean} counted @returns {Column<Endpoint>[]} */
function costColumns({ key, name, unit, type }, counted) {
  /** @type {Column<Endpoint>[]} */
  const columns = [{
    key, title: name, bar: true, size: ({ costs }) => costs[key]?.total ?? 0,
    cell: (row) => (row.costs[key]?.total ? stacksLink(row, type, formatAmount(row.costs[key].total, unit)) : row.costs[key] ? '0' : UNKNOWN),
  }];
  if (counted) {
    columns.push({ key: `${key}_each`, title: 'each', hint: `${name} for each request`, size: ({ costs }) => costs[key]?.per_request ?? 0, cell: ({ costs }) => costEach(costs[key], unit) });
  }
  if (type === 'off_cpu') {
    columns.push({ key: 'causes', title: 'by cause', text: true, cell: (row) => (row.costs[key]?.total ? causeBar(`${row.name} waited`, row.waiting_ns_by_cause ?? {}) : '') });
  }
  return columns;
}

/** @param {string} id @param {SlowRequest} request */
function slowRequestLink(id, request) {
  return link(`${id}-${request.trace_id}`, (request.waits_only ? '≥ ' : '') + formatNanos(request.duration_ns), toRequest(request.trace_id));
}

/** @param {SlowRequest[]} requests The slowest first. @param {boolean} ofOne Whether one endpoint is chosen. */
function slowestTable(requests, ofOne) {
  const heading = element('h3', {}, ofOne ? 'The slowest requests' : 'The slowest requests of each endpoint');
  const fewOfEach = new Set([...Map.groupBy(requests, ({ endpoint }) => endpoint).values()].flatMap((same) => same.slice(0, 3)));
  if (!requests.length) return [heading, note('None is stored for this range. A request is stored about 40 s after its end, if its tracer sampled it.')];
  /** @type {Column<SlowRequest>[]} */
  const columns = [
    { key: 'took', title: 'Took', cell: (request) => slowRequestLink('slow', request) },
    { key: 'endpoint', title: 'Endpoint', text: true, cell: ({ endpoint, endpoint_guessed, version }) => withDetail((endpoint_guessed ? '≈ ' : '') + endpoint, version) },
    { key: 'start', title: 'Start', text: true, cell: ({ start }) => `${formatDate(Date.parse(start))} ${formatTime(Date.parse(start))}` },
    { key: 'trace', title: 'Trace', text: true, cell: ({ trace_id }) => element('code', { class: 'dim' }, trace_id) },
    { key: 'open', title: '', text: true, cell: ({ trace_id }) => link(`open-${trace_id}`, 'Open', toRequest(trace_id)) },
  ];
  const bound = requests.some(({ waits_only }) => waits_only) ? [note("≥ marks a request whose own spans did not arrive. It is timed from its first long wait to its last.")] : [];
  const guess = requests.some(({ endpoint_guessed }) => endpoint_guessed) ? [note('≈ marks a guess: the endpoint of the request\'s trace.')] : [];
  return [heading, dataTable('slowest', columns, requests.filter((one) => ofOne || fewOfEach.has(one)).slice(0, MAX_SLOWEST_ROWS), ''), ...bound, ...guess];
}
