// The chart of where the time went: how many threads were on a CPU, and how many waited for each cause.

const SPENT_PIXELS = 112;
/** With fewer pixels for a cell, the chart would show only which moments had a sample. */
const SPENT_CELL_PIXELS = 5;
/** A cause with less of the time is left out of the key. */
const MIN_KEY_SHARE = 0.005;

/** @param {Spent} spent @param {Lanes} frame */
function renderSpent(spent, { shown, drawn, bands }) {
  const place = byId('spent'), step = roundStep((lengthOf(drawn) * SPENT_CELL_PIXELS) / Math.max(place.clientWidth, 300), spent.cpu.step);
  const parts = CAUSES.flatMap((cause) => {
    const grid = cause === 'cpu' ? spent.cpu : spent.causes[cause], { observed } = cause === 'cpu' ? spent.cpu : spent.waiting;
    if (!grid || !clip(observed, shown).length) return [];
    const values = ratesOf(regrid(grid, shown, step), observed), mean = meanRate(regrid(grid, shown, grid.step), observed);
    return [{ cause, name: causeName(cause), colour: causeColour(cause), values, mean }];
  });
  const cells = regrid(spent.cpu, shown, step), sign = aboutSign(clip([...spent.cpu.estimated, ...spent.waiting.estimated], shown));
  const gaps = unobserved([...spent.cpu.observed, ...spent.waiting.observed], shown);
  // A profile that was never on is named beside the chart. One that was off for a while is hatched there.
  const sides = [spent.cpu, spent.waiting].filter(({ observed }) => clip(observed, shown).length);
  const halfKnown = sides.flatMap(({ observed }) => unobserved(observed, shown));
  timeChart(place, {
    span: drawn, times: cellEdges(cells), curves: parts, height: SPENT_PIXELS, shape: 'areas', least: 0.1, label: formatNumber, onDrag: chooseRange,
    bands: [...bandsOf('partly', halfKnown), ...bandsOf('unobserved', gaps), ...bands],
    tip: (time) => spentTip(spent, parts, cellOf(cells, time), cells, time),
  });
  const missing = sides.length === 1 ? [sides[0] === spent.cpu ? 'waits not observed' : 'CPU not observed'] : ['idle left out'];
  nameLane('spent-name', `${sign}Threads`, 'on average', ...missing);
  const total = sum(parts.map(({ mean }) => mean)), key = colourKey(gaps.length + halfKnown.length ? [{ name: 'Not observed', colour: 'var(--hatching)' }] : []);
  key.prepend(...parts.filter(({ cause, mean }) => cause === 'cpu' || mean > MIN_KEY_SHARE * total).map(({ cause, mean }) => causeLink(cause, mean, total)));
  byId('spent-key').replaceChildren(key);
}

/** An entry of the key, which leads to the stacks of its cause. @param {string} cause @param {number} mean @param {number} total */
function causeLink(cause, mean, total) {
  const changes = cause === 'cpu' ? { type: 'cpu', cause: '' } : { type: 'off_cpu', cause };
  const made = link(`spent-${cause}`, swatch(causeColour(cause)), { ...changes, state: '', zoom: '', finding: '' }, get('cause') === cause);
  made.append(causeName(cause), element('span', { class: 'dim' }, formatNumber(mean)));
  tooltip(made, () => ({
    title: causeName(cause), note: 'Click for its stacks.',
    rows: [{ name: 'Threads, on average', value: formatNumber(mean) }, { name: 'Share of the time', value: formatShare(mean, total) }],
  }));
  return made;
}

/** @param {Spent} spent @param {Curve[]} curves @param {number} cell @param {Grid} cells @param {number} time @returns {Tip} */
function spentTip(spent, curves, cell, cells, time) {
  const title = formatRange(cellSpan(cells, cell), cells.step % 1000 ? 1 : 1000);
  const [cpu, waits] = [spent.cpu, spent.waiting].map(({ observed }) => observed.some(({ from, to }) => from <= time && time <= to));
  if (!cpu && !waits) return { title, note: 'Not observed.' };
  const rows = curves.filter(({ values }) => (values[cell] ?? 0) >= 0.005).reverse()
    .map(({ name, colour, values }) => ({ name, colour, value: `${(values[cell] ?? 0).toFixed(2)} threads` }));
  const remark = !cpu ? 'CPU time was not observed.' : !waits ? 'Waits were not observed.' : rows.length ? '' : 'The threads were idle.';
  return { title, rows, note: remark };
}
