// Amounts in equal cells of time.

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

/** @param {Grid} grid @param {number} cell @returns {Span} */
function cellSpan({ start, step }, cell) {
  return { from: start + cell * step, to: start + (cell + 1) * step };
}

/** The cell that has a time. @param {Grid} grid @param {number} time */
function cellOf(grid, time) {
  return Math.max(0, Math.min(Math.floor((time - grid.start) / grid.step), grid.cells.length - 1));
}

/** The start of each cell, and the end of the last. @param {Grid} grid */
function cellEdges(grid) {
  return Array.from({ length: grid.cells.length + 1 }, (_, i) => grid.start + i * grid.step);
}

/** For each cell, its amount for each nanosecond that was observed, or null if none was. @param {Grid} grid @param {Span[]} observed */
function ratesOf(grid, observed) {
  return grid.cells.map((amount, cell) => {
    const known = totalLength(clip(observed, cellSpan(grid, cell)));
    return known ? amount / (known * 1e6) : null;
  });
}

/** A whole grid's amount for each nanosecond that was observed. @param {Grid} grid @param {Span[]} observed */
function meanRate(grid, observed) {
  const known = totalLength(clip(observed, { from: grid.start, to: grid.start + grid.cells.length * grid.step }));
  return known ? sum(grid.cells) / (known * 1e6) : 0;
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
