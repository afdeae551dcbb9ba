// One service over time: its events, where its time went, a heat map, pauses and heap, on one axis.

/** The shortest time shown, which is ten cells. */
const MIN_WINDOW = 200;
const LANE_PIXELS = 36;
const HEAP_COLOURS = ['var(--heap)', 'var(--cause-socket)', 'var(--cause-wait)', 'var(--cause-allocation_stall)', 'var(--cause-carrier)'];

/** @type {HeatMap} */
let heatMap;

/** query has the time shown. @param {Service} service @param {Query} query @param {Chosen} chosen @param {AbortSignal} signal */
function renderTimeline(service, query, chosen, signal) {
  // A snapshot has no time of its own to show.
  const heatQuery = service.snapshots.includes(query.type) ? { ...query, type: 'cpu', count: '' } : query, search = get('search').trim();
  return updatePanel('timeline', signal, async () => {
    // The heat map may read stacks, which can be refused where the other lanes are not.
    const heats = Promise.all([source.heat(heatQuery), search ? source.heat({ ...heatQuery, search }) : null]).catch((/** @type {Error} */ error) => error);
    const [spent, events, answer] = await Promise.all([source.spent(query), source.events(query, get('mark')), heats]);
    if (answer instanceof Unreachable) throw answer;
    const [heat, lit] = answer instanceof Error ? [null, null] : answer;
    return () => {
      byId('lanes').hidden = false;
      byId('heat-name').hidden = byId('heat-lane').hidden = !heat;
      const shown = { from: query.from, to: query.to }, drawn = heat ? heatMap.show(heat, lit, shown, chosen) : shown;
      const freezes = events.marks.filter(({ kind }) => kind === 'freeze').map(spanOf);
      const lanes = { shown, drawn, bands: [...bandsOf('frozen', freezes), ...bandsOf('baseline', [chosen.base]), ...bandsOf('selection', [chosen.selection])] };
      if (heat) nameHeatLane(heatQuery, heat, Boolean(lit));
      renderSpent(spent, lanes);
      renderPaused(events.paused, [...spent.cpu.observed, ...spent.waiting.observed, ...(heat?.observed ?? [])], lanes);
      renderHeap(events.heaps, service, lanes);
      renderMarks([...events.marks, ...(heat?.bursts ?? []).map(burstMark)], drawn);
      byId('axis').replaceChildren(timeAxis(drawn, byId('axis').clientWidth));
      byId('pointer').textContent = get('compare') ? 'Now drag over the baseline: a time when all was well.' : 'Drag for a range, and with Shift for a baseline';
      byId('heat-notes').replaceChildren(...warnings([answer instanceof Error && answer.message, ...timelineWarnings(heatQuery, heat, events, spent)]));
    };
  }, (message) => {
    byId('lanes').hidden = byId('mark').hidden = true;
    byId('standouts').replaceChildren();
    byId('heat-notes').replaceChildren(warning(message));
  });
}

/** @param {Query} query @param {Heat | null} heat @param {Events} events @param {Spent} spent */
function timelineWarnings(query, heat, events, spent) {
  return [
    query.type === 'cpu' && heat?.untimed && 'Some samples have no time of their own, and are spread over their interval. The receiver gives times with profile_layout: timed.',
    !page.saved && !events.marks.length && !events.heaps.length && !events.paused.observed.length && lengthOf(query) > 60_000 &&
      'No pauses or heap use are stored for this time. They need the pprof exporter in the traces, metrics and logs pipelines too.',
    (heat?.estimated.length ?? 0) + events.paused.estimated.length > 0 && '≈ marks the lanes that hold estimates, which are scaled up from a probe that was on for only a share of the time.',
    events.omitted > 0 && `${events.omitted} more events are not shown. Zoom in to see them.`,
    events.moreHeaps && `Only ${events.heaps.length} JVMs' heaps are drawn. Pick one JVM, or zoom in.`,
    damageWarning((heat ?? spent).damage) || damageWarning(spent.damage), damageWarning(events.damage),
  ];
}

/** @param {string} id @param {string} name @param {(Node | string)[]} lines */
function nameLane(id, name, ...lines) {
  byId(id).replaceChildren(element('b', {}, name), ...lines.map((line) => element('span', {}, line)));
}

/** @param {Query} query @param {Heat} heat @param {boolean} lit */
function nameHeatLane(query, heat, lit) {
  const { step, cells } = heatMap.grid, filtered = query.thread || query.state || query.cause || query.endpoint || query.version || query.trace_id;
  const ramp = element('span', {}, '0', element('i', { class: 'swatch ramp' }), heatMap.formatCell(highest(cells)));
  nameLane('heat-name', `${aboutSign(heat.estimated)}${query.type}${filtered ? ', filtered' : ''}`, `${formatDuration(step)} a cell`,
    lit ? colourKey([{ name: 'search', colour: 'var(--lit)' }]) : ramp);
  byId('heat-axis').replaceChildren(element('span', {}, '+0'), element('span', {}, `+${formatDuration(step * heatMap.rows)}`));
}

/** Takes a range that was dragged as the selection, or as the baseline. @param {Span} span @param {boolean} asBase */
function chooseRange(span, asBase) {
  if (asBase || get('compare')) go({ ...encodeRange('base_', span), base_service: '', compare: '' });
  else go({ ...encodeRange('select_', span), mark: '' });
}

/** Pauses are reported whenever a JVM is profiled, so once there are any, that time counts as observed. @param {Chart} paused @param {Span[]} profiled @param {Lanes} lanes */
function renderPaused(paused, profiled, { shown, drawn, bands }) {
  const total = sum(regrid(paused, shown, paused.step).cells), gaps = unobserved(total ? [...paused.observed, ...profiled] : paused.observed, shown);
  const grid = regrid(paused, shown, roundStep(lengthOf(drawn) / 180, paused.step)), sign = aboutSign(paused.estimated);
  const curve = { name: 'Paused', colour: causeColour('pause'), values: grid.cells.map((amount) => amount / (grid.step * 1e6)) };
  nameLane('paused-name', 'Paused', total || paused.observed.length ? `${sign}${formatAmount(total, 'nanoseconds')} in all` : 'none stored');
  timeChart(byId('paused'), {
    span: drawn, times: cellEdges(grid), curves: [curve], height: LANE_PIXELS, shape: 'areas', least: 0.01, onDrag: chooseRange,
    label: (share) => `${formatNumber(100 * share)}%`, bands: [...bandsOf('unobserved', gaps), ...bands],
    tip: (time) => {
      const cell = cellOf(grid, time), title = formatRange(cellSpan(grid, cell));
      if (gaps.some(({ from, to }) => from <= time && time < to)) return { title, note: 'Not observed.' };
      return { title, rows: [{ ...curve, value: `${sign}${formatAmount(grid.cells[cell], 'nanoseconds')}, ${formatShare(curve.values[cell], 1)}` }] };
    },
  });
}

/** One line for each JVM. @param {Heap[]} heaps @param {Service} service @param {Lanes} lanes */
function renderHeap(heaps, service, { drawn, bands }) {
  const readings = heaps.flatMap((heap) => heap.readings).filter(({ at }) => at >= drawn.from && at < drawn.to);
  const [times, ...values] = readings.length ? uPlot.join(heaps.map(brokenLine)) : [[]];
  const curves = values.map((line, i) => ({ name: jvmName(heaps[i], service), colour: HEAP_COLOURS[i % HEAP_COLOURS.length], values: [...line] }));
  nameLane('heap-name', 'Heap used', readings.length ? `up to ${formatAmount(highest(readings.map(({ bytes }) => bytes)), 'bytes')}` : 'none');
  const pids = curves.map(({ colour }, i) => ({ colour, name: String(heaps[i].pid) }));
  byId('heap-key').replaceChildren(...(pids.length > 1 ? [colourKey(pids)] : []));
  timeChart(byId('heap'), {
    span: drawn, times: [...times], curves, height: LANE_PIXELS, shape: 'lines', bytes: true, onDrag: chooseRange, bands,
    label: (bytes) => (readings.length ? formatAmount(bytes, 'bytes') : ''),
    tip: (time) => {
      const rows = curves.flatMap(({ name, colour }, i) => {
        const nearest = heaps[i].readings.reduce((a, b) => (Math.abs(b.at - time) < Math.abs(a.at - time) ? b : a));
        const near = Math.abs(nearest.at - time) <= Math.max(usualDistance(heaps[i]), lengthOf(drawn) / 50);
        return near ? [{ name: `${name} at ${formatTime(nearest.at, 1000)}`, colour, value: formatAmount(nearest.bytes, 'bytes') }] : [];
      });
      return { title: 'Heap used', rows, note: rows.length ? 'It is read once an interval, which misses the peaks.' : 'There is no reading near this time.' };
    },
  });
}

/** The median time between a heap's readings. @param {Heap} heap */
function usualDistance({ readings }) {
  const distances = readings.slice(1).map(({ at }, i) => at - readings[i].at).sort((a, b) => a - b);
  return distances[distances.length >> 1] ?? 0;
}

/** A heap's times and bytes, with a break where readings are missing. @param {Heap} heap @returns {uPlot.AlignedData} */
function brokenLine(heap) {
  const longest = 3 * usualDistance(heap);
  const points = heap.readings.flatMap((reading, i) => (i && reading.at - heap.readings[i - 1].at > longest ? [{ at: reading.at - 1, bytes: null }, reading] : [reading]));
  return [points.map(({ at }) => at), points.map(({ bytes }) => bytes)];
}

/** Sets the buttons that move the timeline. @param {Span} data @param {Span} shown @param {Chosen} chosen */
function setTimelineButtons(data, shown, { selection, base }) {
  const length = lengthOf(shown), middle = (/** @type {Span} */ span) => (span.from + span.to) / 2;
  /** A window that stays within the data. @param {number} centre @param {number} wanted @returns {Changes} */
  const around = (centre, wanted) => {
    const width = Math.min(Math.max(Math.round(wanted), MIN_WINDOW), lengthOf(data));
    const from = Math.max(data.from, Math.min(Math.round(centre - width / 2), data.to - width));
    return { ...encodeRange('', { from, to: from + width }), last: '' };
  };
  /** @param {Span | null} span */
  const inner = (span) => (span ? around(middle(span), Math.max(Math.min(length / 2, 1.5 * lengthOf(span)), lengthOf(span), length / 30)) : around(middle(shown), length / 4));
  /** @type {[string, Changes, boolean][]} */
  const buttons = [
    ['zoom-in', inner(selection), length > MIN_WINDOW],
    ['zoom-out', around(middle(shown), 4 * length), shown.from > data.from || shown.to < data.to],
    ['earlier', around(middle(shown) - length / 2, length), shown.from > data.from],
    ['later', around(middle(shown) + length / 2, length), shown.to < data.to],
    ['compare', { compare: get('compare') || base ? '' : '1', base_from: '', base_to: '', base_service: '' }, true],
    ['clear', get('finding') ? { ...NO_SELECTION, ...NO_FILTERS, pid: get('findings') ? '' : get('pid'), findings: '', search: '' } : NO_SELECTION, Boolean(selection || base || get('base_service') || get('mark') || get('compare') || get('finding'))],
  ];
  // A button that is really disabled would drop the focus.
  for (const [id, changes, enabled] of buttons) Object.assign(byId(id), { onclick: () => enabled && go(changes), ariaDisabled: String(!enabled) });
  // A request is a small part of the intervals that are shown for it.
  if (get('trace_id') && !selection && length > MIN_WINDOW) byId('zoom-in').onclick = () => go(inner(heatMap.filled));
  byId('compare').ariaPressed = String(Boolean(get('compare') || base));
}
