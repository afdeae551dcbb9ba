// The table of endpoints.

/** The relative error from which a cost is marked. */
const ROUGH_SHARE = 0.2;
/** @type {[string, string, string][]} */
const MEASURES = [['cpu_ns', 'CPU', 'nanoseconds'], ['allocated_bytes', 'Allocation', 'bytes'], ['waiting_ns', 'Waiting', 'nanoseconds']];

/** @type {View} */
const endpointsView = {
  key: 'endpoints', title: 'Endpoints', controls: ['endpoint', 'version'],
  draw: async ({ query }) => endpointTable(await source.endpoints(query)),
};

/** @param {Endpoint} row */
function endpointCells({ costs, requests }) {
  const totals = MEASURES.map(([key, , unit]) => (costs[key] ? formatAmount(costs[key].total, unit) : ''));
  const each = MEASURES.map(([key, , unit]) => {
    const { per_request: cost, per_request_error: error = 0 } = costs[key] ?? {};
    return cost === undefined ? '' : (error >= ROUGH_SHARE * cost ? '≈ ' : '') + formatAmount(cost, unit);
  });
  const counted = requests ? [(requests.estimated ? '≈ ' : '') + Math.round(requests.count), ...[requests.p50_ns, requests.p99_ns].map((time) => formatAmount(time, 'nanoseconds'))] : ['', '', ''];
  return [...totals, ...counted, ...each];
}

/** @param {Endpoints} answer */
function endpointTable(answer) {
  const names = MEASURES.map(([, name]) => name), rows = answer.endpoints;
  const headings = [...names, ...(rows.some(({ requests }) => requests) ? ['Requests', 'p50', 'p99', ...names.map((name) => `${name} each`)] : [])];
  const table = element('table', { class: 'endpoints' },
    element('thead', {}, element('tr', {}, ...[...headings, 'Version', 'Endpoint'].map((text) => element('th', {}, text)))),
    element('tbody', {}, ...rows.slice(0, MAX_TABLE_ROWS).map((row, i) => element('tr', {},
      ...[...endpointCells(row).slice(0, headings.length), row.version].map((text) => element('td', {}, text || '–')),
      element('td', {}, link(`endpoint-${i}`, row.name, { view: '', endpoint: row.name, version: row.version ?? '', zoom: '' }))))));
  const notes = [`Estimates from samples, from ${formatRange(answer)}, of all threads and causes.`, ...answer.notes];
  if (rows.length > MAX_TABLE_ROWS) notes.push(`${rows.length - MAX_TABLE_ROWS} smaller endpoints are not listed.`);
  return [table, ...notes.map((note) => element('p', { class: 'dim' }, note))];
}
