// Charts over time, which stretch to the width of their place.

const SVG = 'http://www.w3.org/2000/svg';
const CHART_SIZE = 1000;
/** Round durations, for cells, columns and the axis. */
const STEPS = [20, 40, 100, 200, 400, 1000, 2000, 4000, 6000, 10_000, 12_000, 20_000, 30_000, 60_000, 120_000, 300_000, 600_000, 1_800_000,
  HOUR, 2 * HOUR, 6 * HOUR, 24 * HOUR, 7 * 24 * HOUR, 28 * 24 * HOUR];

/** The shortest round duration that is at least so long, and a multiple of another. @param {number} least @param {number} of */
function roundStep(least, of = 1) {
  return STEPS.find((step) => step >= least && step % of === 0) ?? Math.ceil(least / of) * of;
}

/** A grid's amounts in cells of another step. @param {Grid} grid @param {Span} span @param {number} step @returns {Grid} */
function regrid(grid, span, step) {
  const start = Math.floor(span.from / step) * step, cells = new Array(Math.ceil((span.to - start) / step)).fill(0);
  grid.cells.forEach((amount, i) => {
    const at = Math.floor((grid.start + i * grid.step - start) / step);
    if (at >= 0 && at < cells.length) cells[at] += amount;
  });
  return { start, step, cells };
}

/** @param {number[]} values */
function sum(values) {
  return values.reduce((a, b) => a + b, 0);
}

/** @param {number[]} values */
function highest(values) {
  return values.reduce((a, b) => Math.max(a, b), 0);
}

/** Where a time is, from 0 to 1. @param {number} time @param {Span} span */
function placeOf(time, span) {
  return (time - span.from) / lengthOf(span);
}

/** @param {string} name @param {string[]} paths */
function chart(name, paths) {
  const svg = document.createElementNS(SVG, 'svg');
  svg.setAttribute('viewBox', `0 0 ${CHART_SIZE} ${CHART_SIZE}`);
  svg.setAttribute('preserveAspectRatio', 'none');
  svg.setAttribute('aria-hidden', 'true');
  for (const outline of paths) {
    const path = svg.appendChild(document.createElementNS(SVG, 'path'));
    path.setAttribute('class', name);
    path.setAttribute('d', outline);
  }
  return svg;
}

/** Bars, and a shade over the time that was not observed. @param {Grid} grid @param {Span} span @param {Span[]} observed */
function barChart(grid, span, observed) {
  const top = highest(grid.cells), width = (CHART_SIZE * grid.step) / lengthOf(span);
  const bars = grid.cells.map((amount, i) =>
    amount > 0 ? `M${CHART_SIZE * placeOf(grid.start + i * grid.step, span)} ${CHART_SIZE}v${(-CHART_SIZE * amount) / top}h${width}V${CHART_SIZE}z` : '');
  const gaps = unobserved(observed, span).map((gap) => `M${CHART_SIZE * placeOf(gap.from, span)} 0H${CHART_SIZE * placeOf(gap.to, span)}V${CHART_SIZE}H${CHART_SIZE * placeOf(gap.from, span)}z`);
  const svg = chart('bars', [bars.join('')]);
  svg.prepend(...chart('unobserved', [gaps.join('')]).children);
  return svg;
}

/** One line for each JVM, broken where readings are missing. @param {Heap[]} heaps @param {Span} span @param {number} top */
function heapChart(heaps, span, top) {
  const point = (/** @type {Heap['readings'][0]} */ { at, bytes }) => `${CHART_SIZE * placeOf(at, span)} ${CHART_SIZE * (1 - (0.9 * bytes) / top)}`;
  return chart('line', heaps.map(({ readings }) => {
    const distances = readings.map(({ at }, i) => at - readings[Math.max(i - 1, 0)].at), usual = [...distances].sort((a, b) => a - b)[distances.length >> 1];
    return readings.map((reading, i) => `${i && distances[i] <= 3 * usual ? 'L' : 'M'}${point(reading)}h0`).join('');
  }));
}

/** @param {Span} span @param {number} width */
function axisLabels(span, width) {
  const step = roundStep((lengthOf(span) * 120) / Math.max(width, 120), lengthOf(span) > 10_000 ? 10_000 : 1), labels = [];
  for (let time = Math.ceil(span.from / step) * step; time < span.to; time += step) {
    const day = lengthOf(span) > 24 * HOUR ? wallClock(time).slice(5, 10) + ' ' : '';
    labels.push(element('span', { style: `left:${100 * placeOf(time, span)}%` }, day + formatTime(time, step)));
  }
  return labels;
}
