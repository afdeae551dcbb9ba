// Draws threads as lanes along an axis of time.

/** A narrower wait has no label. */
const MIN_LABEL_PIXELS = 64;
/** How near the pointer must be to a sample or a short wait. */
const REACH_PIXELS = 3;
/** The opacity of time that is an estimate. */
const PALE = 0.45;

/** @param {Span} span @param {number} width @param {number} row @param {boolean} withTotals @returns {LaneLayout} */
function laneLayout(span, width, row, withTotals) {
  const narrow = width < 640, names = narrow ? 96 : 230, totals = withTotals && !narrow ? 110 : 0;
  return { span, names, totals, row, track: Math.max(width - names - totals, 50) };
}

/** The frame around rows of lanes. @param {string} id @param {LaneLayout} layout @param {Node} axis @param {Node[]} parts */
function laneChart(id, layout, axis, parts) {
  const style = `--names:${layout.names}px;--track:${layout.track}px;--totals:${layout.totals}px;--row:${layout.row}px`;
  const head = element('div', { class: 'lane lane-axis' }, element('span', {}), axis, element('span', { class: 'lane-total' }, layout.totals ? 'Not idle' : ''));
  return element('div', { id, class: 'lane-chart', style }, head, ...parts);
}

/** The colours of the causes as a canvas needs them, each with that of text on it. */
function lanePalette() {
  return new Map(CAUSES.map((cause) => {
    const fill = resolveColour(causeColour(cause)), [red, green, blue] = (fill.match(/[\d.]+/g) ?? []).map(Number);
    return [cause, { fill, text: 0.299 * red + 0.587 * green + 0.114 * blue > 145 ? '#1d2430' : '#fff' }];
  }));
}

/** @param {number} time @param {LaneLayout} layout */
function pixelOf(time, layout) {
  return placeOf(time, layout.span) * layout.track;
}

/** @param {ThreadLane} lane @param {Activity[]} activities @param {LaneLayout} layout @param {ReturnType<typeof lanePalette>} palette */
function paintLane(lane, activities, layout, palette) {
  const height = layout.row - 2, canvas = element('canvas', { class: 'track' });
  Object.assign(canvas, { width: Math.round(layout.track * devicePixelRatio), height: Math.round(height * devicePixelRatio) });
  const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext('2d'));
  pen.scale(devicePixelRatio, devicePixelRatio);
  Object.assign(pen, { font: `${height > 16 ? 11.5 : 10}px Inter, system-ui`, textBaseline: 'middle' });
  const fill = (/** @type {string} */ cause, /** @type {number} */ opacity, /** @type {number} */ left, /** @type {number} */ width) => {
    Object.assign(pen, { fillStyle: palette.get(cause)?.fill ?? 'grey', globalAlpha: opacity });
    pen.fillRect(left, 0, width, height);
  };
  const isSample = (/** @type {Stretch} */ stretch) => activities[stretch.activity].cause === 'cpu';
  const samples = lane.stretches.filter(isSample);
  // The time that a sample stands for is a guess, so waits are drawn over it. Only its moment is known.
  for (const { from, amount } of samples) {
    const width = pixelOf(layout.span.from + amount / 1e6, layout);
    fill('cpu', PALE, pixelOf(from, layout) - width / 2, width);
  }
  const waits = lane.stretches.filter((one) => !isSample(one)).map((stretch) => {
    const activity = activities[stretch.activity], left = pixelOf(stretch.from, layout);
    return { activity, left, width: pixelOf(stretch.to, layout) - left, pale: Boolean(activity.unmounted || stretch.scaled) };
  });
  for (const { activity, left, width, pale } of waits.toSorted((a, b) => Number(b.pale) - Number(a.pale))) {
    fill(activity.cause, pale ? PALE : 1, left, width > 6 ? width - 1 : width);
  }
  waits.forEach(({ activity, left, width, pale }, i) => {
    // A wait that is a sample can overlap others.
    const room = Math.min(width, (waits[i + 1]?.left ?? Infinity) - left);
    if (room < MIN_LABEL_PIXELS) return;
    Object.assign(pen, { fillStyle: palette.get(pale ? 'idle' : activity.cause)?.text ?? '#fff', globalAlpha: 1 });
    pen.fillText(fitText(pen, [activity.method, activity.subject].filter(Boolean).join('  '), room - 9), left + 4, height / 2 + 0.5);
  });
  for (const { from, amount } of samples) {
    const width = Math.min(pixelOf(layout.span.from + amount / 1e6, layout), 2);
    fill('cpu', 1, Math.min(Math.max(pixelOf(from, layout) - width / 2, 0), layout.track - width), width);
  }
  return canvas;
}

/** @param {CanvasRenderingContext2D} pen @param {string} text @param {number} room */
function fitText(pen, text, room) {
  const { width } = pen.measureText(text);
  return width <= room ? text : text.slice(0, Math.max(Math.floor((text.length * room) / width) - 2, 0)) + '…';
}

/** The stretch at a time: a sample within reach, or else the nearest wait. @param {ThreadLane} lane @param {Activity[]} activities @param {number} time @param {LaneLayout} layout */
function stretchAt(lane, activities, time, layout) {
  const reach = (REACH_PIXELS * lengthOf(layout.span)) / layout.track;
  const distance = (/** @type {Stretch} */ { from, to }) => Math.max(from - time, time - to, 0);
  const isSample = (/** @type {Stretch} */ stretch) => activities[stretch.activity].cause === 'cpu';
  const near = lane.stretches.filter((one) => distance(one) <= Math.max(reach, isSample(one) ? one.amount / 2e6 : 0)).sort((a, b) => distance(a) - distance(b));
  return near.find((one) => isSample(one) && distance(one) <= reach / 2) ?? near.at(0);
}

/**
 * Draws the lanes of one JVM. A click on a stretch opens its request.
 * @param {ThreadLane[]} lanes @param {Threads} threads @param {LaneLayout} layout
 * @param {{name(lane: ThreadLane): Node, gap: Tip, onDrag?: (span: Span) => void}} options
 */
function laneBlock(lanes, threads, layout, { name, gap, onDrag }) {
  const { span } = layout, palette = lanePalette(), { cpu = [], waits = [] } = threads.jvms[lanes[0].jvm] ?? {};
  const rows = lanes.map((lane) => element('div', { class: 'lane' },
    element('span', { class: 'lane-label', title: threadName(lane) }, name(lane)), paintLane(lane, threads.activities, layout, palette),
    layout.totals ? laneTotal(lane, totalLength(waits.length ? waits : cpu)) : ''));
  const blind = unobserved(waits.length ? waits : cpu, span);
  const over = element('div', { class: 'lane-over' }, ...blind.map((part) => band('unobserved', part, span)));
  const pointedAt = (/** @type {PointerEvent} */ event) => {
    const lane = lanes[Math.floor((event.clientY - over.getBoundingClientRect().top) / layout.row)] ?? lanes[0], time = timeAt(event, over, span);
    return { lane, time, stretch: stretchAt(lane, threads.activities, time, layout) };
  };
  tooltip(over, (event) => {
    const { lane, time, stretch } = pointedAt(event), rows = [{ name: 'At', value: formatTime(time) }, { name: 'Thread', value: threadName(lane) }];
    over.classList.toggle('opens', Boolean(stretch?.trace) && stretch?.trace !== get('trace_id'));
    if (stretch) return describeStretch({ lane, stretch, activity: threads.activities[stretch.activity] });
    return blind.some(({ from, to }) => from <= time && time <= to) ? { title: 'Not observed', rows, note: 'Nothing is known of this time.' } : { ...gap, rows };
  });
  let pressedAt = NaN;
  over.addEventListener('pointerdown', (event) => (pressedAt = event.button === 0 ? event.clientX : NaN));
  over.addEventListener('pointerup', (event) => {
    const trace = pointedAt(event).stretch?.trace;
    if (trace && trace !== get('trace_id') && Math.abs(event.clientX - pressedAt) < MIN_DRAG_PIXELS) go(toRequest(trace));
  });
  if (onDrag) allowDragging(over, span, onDrag);
  return element('div', { class: 'lane-block' }, ...rows, over);
}

/** @param {ThreadLane} lane @param {number} observed Milliseconds. */
function laneTotal(lane, observed) {
  const whole = observed * 1e6, busy = busyTime(lane.totals), share = Math.min(Math.round((100 * busy) / whole), 100);
  return element('span', { class: 'lane-total' }, causeBar(threadName(lane), lane.totals, whole), `${share || '<1'}%`);
}
