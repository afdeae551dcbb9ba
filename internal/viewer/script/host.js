// The host at a glance.

/** Each chart's figure is made from its amount for each nanosecond observed. @type {[string, string, (rate: number) => string][]} */
const GLANCE_CHARTS = [
  ['cpu', 'CPU', (rate) => `${formatNumber(rate)} cores`],
  ['paused', 'Paused', (rate) => `${formatNumber(100 * rate)}% of the time`],
  ['lock', 'Lock wait', (rate) => `${formatNumber(rate)} threads`],
  ['alloc', 'Allocation', (rate) => `${formatAmount(rate * 1e9, 'bytes')}/s`],
];

/** @param {Span} span @param {AbortSignal} signal */
async function renderHost(span, signal) {
  const shown = page.services.filter((service) => overlap(service, span) > 0);
  const rows = shown.map((service) => element('div', {}, element('div', { class: 'glance' }, serviceLink(service))));
  byId('host').replaceChildren(element('h2', {}, `This host, ${formatRange(span)}`, element('span', { class: 'dim' }, ' Figures are averages over the time that was observed; the rest is shaded.')), ...rows,
    ...page.services.filter((service) => !shown.includes(service)).map((service) => element('div', { class: 'glance' },
      link(`open-${service.name}`, service.name, { service: service.name, from: '', to: '' }),
      element('span', { class: 'dim' }, `Last seen ${wallClock(service.to).slice(0, 19).replace('T', ' ')}`))));
  if (page.truncated) byId('host').append(element('p', { class: 'warning' }, "There are more services than this page can list. View one service's folder instead."));
  for (const [i, service] of shown.entries()) {
    try {
      /** @type {Glance} */
      const glance = await ask('glance', encodeQuery({ service: service.name, ...span }));
      keepingFocus(() => rows[i].replaceChildren(...glanceRows(service, glance, span)));
    } catch (error) {
      signal.throwIfAborted();
      rows[i].append(element('p', { class: 'warning' }, /** @type {Error} */ (error).message));
    }
  }
}

/** @param {Service} service @param {JVM} [jvm] */
function serviceLink(service, jvm) {
  const pid = jvm ? jvmFilter(jvm, service) : '';
  return link(`open-${service.name}${pid && '-' + pid}`, jvm ? jvmName(jvm, service) : service.name, { service: service.name, pid });
}

/** @param {Service} service @param {Glance} glance @param {Span} span */
function glanceRows(service, glance, span) {
  const several = glance.jvms.length > 1;
  const count = several ? `${glance.jvms.length + glance.omitted} JVMs` : glance.jvms.map((jvm) => jvmName(jvm, service) + exitText(jvm)).join();
  const warning = damageWarning(glance.damage);
  return [
    glanceRow('glance', [element('b', {}, serviceLink(service)), element('div', { class: 'dim' }, count)], glance.all, span),
    ...(several ? glance.jvms : []).map((jvm) => glanceRow('glance jvm', [serviceLink(service, jvm), element('span', { class: 'dim' }, exitText(jvm))], jvm, span)),
    ...(warning ? [element('p', { class: 'warning' }, warning)] : []),
  ];
}

/** @param {string} name @param {Node[]} title @param {Charts} charts @param {Span} span */
function glanceRow(name, title, charts, span) {
  const alarms = charts.alarms.map((kind) => element('span', { class: 'alarm' }, markKind(kind).name));
  return element('div', { class: name }, element('div', {}, ...title, ...alarms), ...GLANCE_CHARTS.map(([key, heading, figure]) => {
    const grid = charts.charts[key], cell = element('div', { 'data-chart': key }, element('span', { class: 'dim' }, heading + ' '));
    if (!grid) cell.append(element('span', { class: 'dim' }, 'not observed'));
    else if (!grid.observed.length) cell.append(`${formatAmount(sum(grid.cells), 'nanoseconds')} in all`, barChart(grid, span, [span]));
    else cell.append(aboutSign(grid.estimated) + figure(sum(grid.cells) / (totalLength(grid.observed) * 1e6)), barChart(grid, span, grid.observed));
    if (grid?.estimated.length) cell.title = ESTIMATED_WARNING;
    return cell;
  }));
}

/** @param {Charts} jvm */
function exitText(jvm) {
  return jvm.exited ? `, exited at ${formatTime(jvm.exited, 1000)}` : '';
}

function renderNothing() {
  byId('host').replaceChildren(element('h2', {}, 'No profiles yet'), element('p', {},
    'The first ones arrive after one collection interval, and this page reloads until they do. ' +
    'In a folder, only files named as the pprof exporter names them are listed.'));
  setTimeout(() => location.reload(), 3000);
}
