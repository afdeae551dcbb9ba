// Charts over time, drawn by uPlot, and their axis of time.

/** The width of the axis of values. The style's --gutter is the same. */
const AXIS_PIXELS = 54;
/** A shorter drag is a click. */
const MIN_DRAG_PIXELS = 3;
/** Round distances between the labels of time. */
const LABEL_STEPS = [10, 20, 50, 100, 200, 500, 1000, 2000, 5000, 10_000, 15_000, 30_000, 60_000, 120_000, 300_000, 600_000, 900_000, 1_800_000,
  HOUR, 2 * HOUR, 3 * HOUR, 6 * HOUR, 12 * HOUR, 24 * HOUR, 7 * 24 * HOUR, 28 * 24 * HOUR, 91 * 24 * HOUR];

/** @type {Set<uPlot>} */
const drawnCharts = new Set();

function dropUnusedCharts() {
  for (const chart of drawnCharts) {
    if (chart.root.isConnected) continue;
    chart.destroy();
    drawnCharts.delete(chart);
  }
}

/** Draws a chart in place of an element's children. The element must be on the page, which gives it its width. @param {HTMLElement} place @param {Plot} plot */
function timeChart(place, plot) {
  const { span } = plot, curves = plot.shape === 'areas' ? stacked(plot.curves) : plot.curves;
  const top = roundAbove(Math.max(plot.least ?? 0, ...curves.map(({ values }) => highest(values.map((value) => value ?? 0)))), plot.bytes);
  place.replaceChildren();
  const chart = new uPlot({
    width: place.clientWidth, height: plot.height, padding: [6, 0, 5, 0], legend: { show: false },
    cursor: { y: false, points: { show: false }, drag: { x: false, y: false }, sync: { key: 'time' }, bind: { dblclick: () => null } },
    scales: { x: { time: false, range: [span.from, span.to] }, y: { range: [0, top] } },
    axes: [{ show: false }, {
      size: AXIS_PIXELS, gap: 5, font: '10px Inter, system-ui', stroke: resolveColour('var(--dim)'), ticks: { show: false },
      grid: { stroke: resolveColour('var(--grid)'), width: 1 },
      splits: () => (plot.height > 80 ? [0, top / 2, top] : [0, top]), values: (_, splits) => splits.map(plot.label),
    }],
    series: [{}, ...curves.map((curve) => seriesOf(curve, plot.shape))],
  }, [plot.times, ...curves.map(({ values }) => values)], place);
  drawnCharts.add(chart);
  chart.over.prepend(...plot.bands.filter((one) => overlap(one.span, span) > 0).map((one) => band(one.name, one.span, span)));
  tooltip(chart.over, (event) => plot.tip(timeAt(event, chart.over, span)));
  if (plot.onDrag) allowDragging(chart.over, span, plot.onDrag);
}

/** Adds each curve to those before it. The highest comes first, so that the others are drawn over it. @param {Curve[]} curves */
function stacked(curves) {
  /** @type {number[]} */
  let below = [];
  return curves.map((curve) => {
    below = curve.values.map((value, i) => (value ?? 0) + (below[i] ?? 0));
    return { ...curve, values: [...below, below.at(-1) ?? 0] };
  }).reverse();
}

/** @param {Curve} curve @param {Plot['shape']} shape @returns {uPlot.Series} */
function seriesOf(curve, shape) {
  const colour = resolveColour(curve.colour);
  if (shape === 'areas') return { fill: colour, width: 0, points: { show: false }, paths: uPlot.paths.stepped?.({ align: 1 }) };
  const few = curve.values.filter((value) => typeof value === 'number').length < 3;
  return { stroke: colour, width: 1.5, fill: colour.replace(')', ', 0.1)'), points: { show: few, size: 5, fill: colour } };
}

/** The round figure at which an axis ends. @param {number} value */
function roundAbove(value, bytes = false) {
  if (value <= 0) return 1;
  const unit = bytes ? 1024 ** Math.max(0, Math.floor(Math.log2(value) / 10)) : 1, power = unit * 10 ** Math.floor(Math.log10(value / unit));
  return power * ([1, 1.2, 1.6, 2, 3, 4, 5, 6, 8].find((factor) => factor * power >= value) ?? 10);
}

/** A stripe over a part of a chart. @param {string} name @param {Span} part @param {Span} span */
function band(name, part, span) {
  const style = `left:${100 * Math.max(placeOf(part.from, span), 0)}%;width:${(100 * overlap(part, span)) / lengthOf(span)}%`;
  return element('div', { class: `band ${name}`, style });
}

/** @param {string} name @param {(Span | null)[]} spans */
function bandsOf(name, spans) {
  return spans.flatMap((span) => (span ? [{ name, span }] : []));
}

/** @param {PointerEvent} event @param {HTMLElement} area @param {Span} span */
function timeAt(event, area, span) {
  const frame = area.getBoundingClientRect(), share = Math.max(0, Math.min((event.clientX - frame.left) / frame.width, 1));
  return span.from + share * lengthOf(span);
}

/** uPlot's own selection knows no touch. @param {HTMLElement} area @param {Span} span @param {NonNullable<Plot['onDrag']>} onDrag */
function allowDragging(area, span, onDrag) {
  /** @type {PointerEvent | null} */
  let began = null;
  const dragged = (/** @type {PointerEvent[]} */ ...ends) => {
    const times = ends.map((event) => timeAt(event, area, span));
    return { from: Math.min(...times), to: Math.max(...times) };
  };
  const erase = () => area.querySelector('.dragged')?.remove();
  area.addEventListener('pointerdown', (event) => {
    if (event.button !== 0) return;
    area.setPointerCapture(event.pointerId);
    began = event;
  });
  area.addEventListener('pointermove', (event) => {
    erase();
    if (began) area.append(band('dragged', dragged(began, event), span));
  });
  area.addEventListener('pointerup', (event) => {
    if (began && Math.abs(event.clientX - began.clientX) >= MIN_DRAG_PIXELS) onDrag(dragged(began, event), event.shiftKey);
  });
  area.addEventListener('lostpointercapture', () => {
    began = null;
    erase();
  });
}

/** The labels of time for something that is so many pixels wide. @param {Span} span @param {number} width */
function timeAxis(span, width) {
  const room = lengthOf(span) < 10_000 ? 100 : width < 300 ? 55 : 70, least = (lengthOf(span) * room) / Math.max(width, room);
  const step = LABEL_STEPS.find((step) => step >= least) ?? roundStep(least), axis = element('div', { class: 'axis' });
  const offset = Date.parse(wallClock(span.from) + 'Z') - Math.trunc(span.from);
  for (let time = Math.ceil((span.from + offset) / step) * step - offset; time < span.to; time += step) {
    const text = wallClock(time).endsWith('T00:00:00.000') ? formatDate(time).slice(5) : formatTime(time, step);
    const fits = (1 - placeOf(time, span)) * width > 7 * text.length;
    if (fits) axis.append(element('span', { style: `left:${100 * placeOf(time, span)}%` }, text));
  }
  return axis;
}
