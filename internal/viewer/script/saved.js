// A saved file answers the page's questions from its own data.

/** The server's lookBack. */
const LOOK_BACK = 60_000;

/** @param {Saved} saved @param {Service} service @returns {Source} */
function savedSource(saved, service) {
  /** @param {string} id */
  const wholeID = (id) => id.trim().toLowerCase().padStart(32, '0');
  return {
    heat: async ({ type }) => saved.heat[type] ?? { ...saved.events.paused, cells: [], observed: [], estimated: [], unit: '', untimed: false, bursts: [], damage: saved.events.damage },
    spent: async () => saved.spent,
    events: async () => saved.events,
    stacks: async (query) => {
      const history = saved.stacks[query.type];
      if (!history) throw new Error(service.types.length ? `This file has no ${query.type} profile. Pick one of the tabs.` : 'This file has no samples.');
      const all = history.filter(({ taken }) => taken < query.to).pop() ?? { ...history[0], entries: [], notes: [], observed: [], taken: 0 };
      return filterStacks(all, { ...query, trace_id: query.trace_id && wholeID(query.trace_id) });
    },
    endpoints: async ({ endpoint, version }) =>
      ({ ...saved.endpoints, endpoints: saved.endpoints.endpoints.filter((row) => (!endpoint || row.name === endpoint) && (!version || row.version === version)) }),
    trace: async (id) => {
      const type = service.types.find((type) => saved.stacks[type]?.[0].labels.some((label) => label.trace === wholeID(id)));
      if (!type) throw new Error('No sample in this file has that trace id. A short request may get none, and samples have ids only with span links.');
      return { service: service.name, type, from: service.from, to: service.to };
    },
  };
}

/** @param {Stacks} all @param {Query} query @returns {Stacks} */
function filterStacks(all, query) {
  const thread = new RegExp(`^${query.thread.replace(/[^\w*]/g, '\\$&').replaceAll('*', '.*')}$`, 's');
  const chosen = (/** @type {string} */ jvm) => !query.pid || `${jvm}.`.startsWith(`${query.pid}.`);
  // As on the server, a JVM that had ended before the range has no snapshot in it, unless all had.
  const running = Object.keys(all.lastSeen).filter((jvm) => chosen(jvm) && all.lastSeen[jvm] >= query.from - LOOK_BACK);
  const wanted = all.labels.map(({ jvm = '', ...label }) => (!query.thread || thread.test(label.thread ?? '')) && (!query.state || label.state === query.state) &&
    (query.cause ? ['all', label.cause].includes(query.cause) : !label.idle) &&
    (!query.endpoint || (label.endpoint ?? NO_ENDPOINT) === query.endpoint) && (!query.version || label.version === query.version) &&
    chosen(jvm) && (!running.length || running.includes(jvm)) && (!query.trace_id || label.trace === query.trace_id));
  let prorated = all.prorated;
  const entries = all.entries.flatMap((entry) => {
    const share = !wanted[entry.label] ? 0 : entry.when ? overlap(entry.when, query) / lengthOf(entry.when) : 1;
    prorated ||= !entry.timed && share > 0 && share < 1;
    return share ? [{ ...entry, value: entry.value * share }] : [];
  });
  const observed = query.version ? new Map(Object.entries(all.versions)).get(query.version) ?? [] : all.observed;
  return { ...all, entries, prorated, ...(all.taken ? {} : { observed: clip(observed, query), estimated: clip(all.estimated, query) }) };
}
