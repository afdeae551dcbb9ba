// One service over time: its events, heat map, pauses and heap, on one axis.

/** The shortest time shown, which is ten cells. */
const MIN_WINDOW = 200;

/** @type {HeatMap} */
let heatMap;

/** @param {Service} service @param {Query} query @param {HeatMap['chosen']} chosen @param {AbortSignal} signal */
async function renderTimeline(service, query, chosen, signal) {
  // A snapshot has no time of its own to show.
  const type = service.snapshots.includes(query.type) ? 'cpu' : query.type;
  const [heat, events] = await Promise.all([source.heat({ ...query, type }), source.events(query)]).catch((error) => {
    // What is drawn belongs to another state.
    if (!signal.aborted) byId('lanes').hidden = true;
    throw error;
  });
  byId('lanes').hidden = false;
  keepingFocus(() => {
    const drawn = heatMap.show(heat, query, chosen), { step } = heatMap.grid;
    byId('heat-name').textContent = `${aboutSign(heat.estimated)}${type}\n${formatDuration(step)} a cell\n${formatDuration(step * heatMap.rows)} a column`;
    byId('pointer').textContent = get('compare') ? 'Now drag over the baseline: a range in which all was well.' :
      'Time runs down each column, then right; hatched time was not observed. Drag to choose a range; then drag a baseline with Shift to see what differs from that.';
    renderPaused({ ...events.paused, ...regrid(events.paused, drawn, step * heatMap.rows) }, drawn, heat.observed);
    renderHeap(events.heaps, drawn);
    byId('axis').replaceChildren(...axisLabels(drawn, byId('axis').clientWidth));
    renderMarks([...events.marks, ...heat.bursts.map(burstMark)], drawn);
    setWarnings('heat-notes', [
      type === 'cpu' && heat.untimed && 'Some samples have no time of their own, and are spread over their interval. The receiver gives times with profile_layout: timed.',
      !page.saved && !events.marks.length && !events.heaps.length && lengthOf(query) > 60_000 &&
        'No pauses or heap use are stored for this time. They need the pprof exporter in the traces, metrics and logs pipelines too.',
      heat.estimated.length + events.paused.estimated.length > 0 && `≈ marks the lanes that hold estimates, which are scaled up from a probe that was on for only a share of the time.`,
      events.omitted > 0 && `${events.omitted} more events are not shown. Zoom in to see them.`,
      events.moreHeaps && `Only ${events.heaps.length} JVMs' heaps are drawn. Pick one JVM, or zoom in.`,
      damageWarning(heat.damage), damageWarning(events.damage),
    ]);
  });
}

/** @param {Chart} paused @param {Span} span @param {Span[]} profiled */
function renderPaused(paused, span, profiled) {
  const total = sum(paused.cells);
  byId('paused-name').textContent = `Paused\n${total || paused.observed.length ? `${aboutSign(paused.estimated)}${formatAmount(total, 'nanoseconds')} in all` : 'none stored'}`;
  byId('paused').replaceChildren(barChart(paused, span, total ? [...paused.observed, ...profiled] : paused.observed));
}

/** @param {Heap[]} heaps @param {Span} span */
function renderHeap(heaps, span) {
  const readings = heaps.flatMap((heap) => heap.readings).filter(({ at }) => at >= span.from && at < span.to), top = highest(readings.map(({ bytes }) => bytes));
  byId('heap-name').textContent = `Heap readings\n${readings.length ? 'up to ' + formatAmount(top, 'bytes') : 'none'}`;
  byId('heap').replaceChildren(heapChart(readings.length ? heaps : [], span, top || 1));
}

/** Sets the buttons that move the timeline. @param {Span} data @param {Span} shown @param {HeatMap['chosen']} chosen */
function setTimelineButtons(data, shown, { selection, base }) {
  const length = lengthOf(shown), middle = (/** @type {Span} */ span) => (span.from + span.to) / 2;
  /** A window that stays within the data. @param {number} centre @param {number} wanted @returns {Changes} */
  const around = (centre, wanted) => {
    const width = Math.min(Math.max(Math.round(wanted), MIN_WINDOW), lengthOf(data));
    const from = Math.max(data.from, Math.min(Math.round(centre - width / 2), data.to - width));
    return { ...encodeRange('', { from, to: from + width }), last: '' };
  };
  const inner = selection ? around(middle(selection), Math.min(length / 2, Math.max(1.5 * lengthOf(selection), length / 30))) : around(middle(shown), length / 4);
  /** @type {[string, Changes, boolean][]} */
  const buttons = [
    ['zoom-in', inner, length > MIN_WINDOW],
    ['zoom-out', around(middle(shown), 4 * length), shown.from > data.from || shown.to < data.to],
    ['earlier', around(middle(shown) - length / 2, length), shown.from > data.from],
    ['later', around(middle(shown) + length / 2, length), shown.to < data.to],
    ['compare', { compare: get('compare') || base ? '' : '1', base_from: '', base_to: '' }, true],
    ['clear', NO_SELECTION, Boolean(selection || base || get('mark') || get('compare'))],
  ];
  for (const [id, changes, enabled] of buttons) Object.assign(byId(id), { onclick: () => go(changes), disabled: !enabled });
  byId('compare').ariaPressed = String(Boolean(get('compare') || base));
}
