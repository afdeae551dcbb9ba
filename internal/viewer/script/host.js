// The host at a glance.

const GLANCE_PIXELS = 52;
/** With more JVMs, a service lists them only when asked. */
const MAX_OPEN_JVMS = 3;
const MAX_COMPARE_LINKS = 3;

/** @typedef {{key: string, title: string, colour: string, factor: number, label: (value: number) => string, unit: string, bytes?: boolean}} GlanceChart */
/** Each chart shows an amount for each nanosecond observed, times its factor. @type {GlanceChart[]} */
const GLANCE_CHARTS = [
  { key: 'cpu', title: 'CPU', colour: 'var(--cause-cpu)', factor: 1, label: formatNumber, unit: ' cores' },
  { key: 'paused', title: 'Paused', colour: 'var(--cause-pause)', factor: 100, label: (share) => `${formatNumber(share)}%`, unit: ' of the time' },
  { key: 'lock', title: 'Lock wait', colour: 'var(--cause-lock)', factor: 1, label: formatNumber, unit: ' threads' },
  { key: 'alloc', title: 'Allocation', colour: 'var(--heap)', factor: 1e9, label: (bytes) => formatAmount(bytes, 'bytes'), unit: '/s', bytes: true },
];

/** @typedef {{service: Service, glance: Glance | Error, diagnosis?: Diagnosis | Error}} Overview */

/** @param {Span} span @param {AbortSignal} signal */
function renderHost(span, signal) {
  const shown = page.services.filter((service) => overlap(service, span) > 0);
  /** One service's failure is shown in its own card. @param {Error} error */
  const keep = (error) => {
    if (signal.aborted || error instanceof Unreachable) throw error;
    return error;
  };
  return updatePanel('host', signal, async () => {
    /** @type {Overview[]} */
    const overviews = [];
    for (const service of shown) {
      const glance = /** @type {Promise<Glance>} */ (ask('glance', encodeQuery({ service: service.name, ...span })));
      overviews.push({ service, glance: await glance.catch(keep) });
    }
    signal.throwIfAborted();
    // The checks take longer than the charts, so an empty page does not wait for them.
    if (!byId('host').querySelector('.glance')) {
      drawHost(overviews, span);
      byId('host').classList.remove('loading');
    }
    for (const overview of overviews) overview.diagnosis = await askFindings(overview.service.name, span, '').catch(keep);
    return () => drawHost(overviews.sort(worstFirst), span);
  }, (message) => byId('host').replaceChildren(warning(message)));
}

/** Orders services by the harm of their worst alarm, and then by their numbers of alarms and of findings. @param {Overview} a @param {Overview} b */
function worstFirst(a, b) {
  const [first, second] = [a, b].map(({ diagnosis }) => {
    const known = diagnosis && !(diagnosis instanceof Error) ? diagnosis : null;
    return { harm: known?.harm ?? Number.MAX_SAFE_INTEGER, alarms: known ? alarmCount(known) : 0, findings: known?.findings.length ?? 0 };
  });
  return first.harm - second.harm || second.alarms - first.alarms || second.findings - first.findings;
}

/** @param {Overview[]} overviews @param {Span} span */
function drawHost(overviews, span) {
  /** @type {(() => void)[]} */
  const charts = [];
  byId('host').replaceChildren(
    element('h2', {}, 'Services', element('span', { class: 'dim' }, 'The worst findings come first. Figures are averages of the observed time; the rest is hatched.')),
    ...overviews.map((overview) => serviceCard(overview, span, charts)), ...page.services.filter((service) => !overlap(service, span)).map(absentCard),
    ...warnings([page.truncated && "There are more services than this page can list. View one service's folder instead."]));
  for (const draw of charts) draw();
}

/** @param {Service} service @param {JVM} [jvm] */
function serviceLink(service, jvm) {
  const pid = jvm ? jvmFilter(jvm, service) : '';
  return link(`open-${service.name}${pid && '-' + pid}`, jvm ? jvmName(jvm, service) : service.name, { service: service.name, pid });
}

/** Links that compare one of several files with the others that are nearest in time. @param {Service} service */
function compareLinks(service) {
  const others = page.services.filter((other) => service.separate && other.separate && other !== service && other.types.some((type) => service.types.includes(type)));
  const nearest = others.toSorted((a, b) => Math.abs(a.from - service.from) - Math.abs(b.from - service.from)).slice(0, MAX_COMPARE_LINKS);
  return nearest.map((other, i) => element('div', { class: 'compare-with' },
    link(`compare-${service.name}-${i}`, `Compare with ${other.name}`, { service: service.name, base_service: other.name, from: '', to: '' })));
}

/** @param {Service} service */
function absentCard(service) {
  return element('section', { class: 'panel row' }, link(`open-${service.name}`, service.name, { service: service.name, from: '', to: '' }),
    element('span', { class: 'dim' }, `Last seen ${formatDate(service.to)} ${formatTime(service.to, 1000)}`), ...compareLinks(service));
}

/** It adds to charts what must be drawn once the card is on the page. @param {Overview} overview @param {Span} span @param {(() => void)[]} charts */
function serviceCard({ service, glance, diagnosis }, span, charts) {
  const name = element('b', {}, serviceLink(service));
  if (glance instanceof Error) return element('section', { class: 'panel' }, element('div', { class: 'glance' }, name), warning(glance.message));
  const several = glance.jvms.length > 1;
  const count = several ? `${glance.jvms.length + glance.omitted} JVMs` : glance.jvms.map((jvm) => jvmName(jvm, service) + exitText(jvm)).join();
  const known = diagnosis instanceof Error ? undefined : diagnosis;
  const heading = element('div', { class: 'row' }, name, element('span', { class: 'dim' }, count), ...(known ? countBadges(known) : []), ...alarmsOf(glance.all));
  const findings = known ? headlines(known, service) : [diagnosis instanceof Error ? warning(diagnosis.message) : note('Checking…')];
  return element('section', { class: known && alarmCount(known) ? 'panel serious' : 'panel' },
    glanceRow('glance', [heading, ...findings, ...compareLinks(service)], glance.all, span, charts), ...(several ? jvmRows(service, glance, span, charts) : []),
    ...warnings([damageWarning(glance.damage)]));
}

/** @param {Service} service @param {Glance} glance @param {Span} span @param {(() => void)[]} charts */
function jvmRows(service, { jvms }, span, charts) {
  const few = jvms.length <= MAX_OPEN_JVMS, theirs = few ? charts : [];
  const rows = jvms.map((jvm) =>
    glanceRow('glance jvm', [serviceLink(service, jvm), element('span', { class: 'dim' }, exitText(jvm)), ...alarmsOf(jvm)], jvm, span, theirs));
  if (few) return rows;
  const list = element('details', { id: `jvms-${service.name}` }, element('summary', { class: 'dim' }, 'Each JVM'), ...rows);
  list.addEventListener('toggle', () => theirs.forEach((draw) => draw()), { once: true });
  return [list];
}

/** @param {string} kind @param {Node[]} title @param {Charts} row @param {Span} span @param {(() => void)[]} charts */
function glanceRow(kind, title, row, span, charts) {
  return element('div', { class: kind }, element('div', {}, ...title), ...GLANCE_CHARTS.map((chart) => glanceCell(chart, row.charts[chart.key], span, charts)));
}

/** @param {Charts} row */
function alarmsOf(row) {
  return row.alarms.map((kind) => element('span', { class: 'alarm' }, markKind(kind).name));
}

/** @param {GlanceChart} chart @param {Chart | undefined} grid @param {Span} span @param {(() => void)[]} charts */
function glanceCell(chart, grid, span, charts) {
  const figure = element('div', { 'data-chart': chart.key }, element('span', { class: 'dim' }, chart.title + ' '));
  if (!grid) {
    figure.append(element('span', { class: 'dim' }, 'not observed'));
    return figure;
  }
  // Pauses may be stored with nothing that says when they were looked for.
  const observed = grid.observed.length ? grid.observed : [span], sign = aboutSign(grid.estimated);
  const describe = (/** @type {number} */ rate) => sign + chart.label(rate * chart.factor) + chart.unit;
  figure.append(grid.observed.length ? describe(meanRate(grid, observed)) : `${formatAmount(sum(grid.cells), 'nanoseconds')} in all`);
  if (sign) figure.title = ESTIMATED_WARNING;
  const place = element('div', { class: 'chart' }), axis = element('div', { class: 'plotted' }), rates = ratesOf(grid, observed);
  charts.push(() => {
    timeChart(place, {
      span, times: cellEdges(grid), height: GLANCE_PIXELS, shape: 'areas', bytes: chart.bytes, least: chart.bytes ? 1024 : 0.1, label: chart.label,
      curves: [{ name: chart.title, colour: chart.colour, values: rates.map((rate) => (rate ?? 0) * chart.factor) }],
      bands: bandsOf('unobserved', unobserved(observed, span)), onDrag: (range) => go({ ...encodeRange('', range), last: '' }),
      tip: (time) => {
        const cell = cellOf(grid, time), rate = rates[cell];
        return { title: formatRange(cellSpan(grid, cell), 1000), rows: [{ name: chart.title, colour: chart.colour, value: rate === null ? 'not observed' : describe(rate) }] };
      },
    });
    axis.append(timeAxis(span, place.clientWidth - AXIS_PIXELS));
  });
  return element('div', {}, figure, place, axis);
}

/** @param {Charts} jvm */
function exitText(jvm) {
  return jvm.exited ? `, exited at ${formatTime(jvm.exited, 1000)}` : '';
}

function renderNothing() {
  byId('window').hidden = true;
  byId('host').replaceChildren(element('section', { class: 'panel nothing' }, element('h2', {}, 'No profiles yet'),
    element('p', {}, 'The first ones arrive after one collection interval, and then appear here by themselves.')));
}
