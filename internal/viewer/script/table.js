// The table of methods.

const MAX_TABLE_ROWS = 200;

/** @typedef {{value: number, base: number, guessed: number}} Figure */
/** @typedef {{name: string, self: Figure, total: Figure, last: Sample | null}} Method */

/** @param {Sample[]} samples */
function methodsOf(samples) {
  /** @type {Map<string, Method>} */
  const methods = new Map();
  /** @param {Figure} figure @param {Sample} sample @param {Frame} frame */
  const add = (figure, sample, frame) => {
    figure.value += sample.value;
    figure.base += sample.base;
    if (frame.kind === 'approximate') figure.guessed += sample.value;
  };
  for (const sample of samples) {
    sample.frames.forEach((frame, depth) => {
      let method = methods.get(frame.name);
      if (!method) methods.set(frame.name, (method = { name: frame.name, self: { value: 0, base: 0, guessed: 0 }, total: { value: 0, base: 0, guessed: 0 }, last: null }));
      if (depth === sample.frames.length - 1) add(method.self, sample, frame);
      // A method that recurs counts once.
      if (method.last !== sample) add(method.total, sample, frame);
      method.last = sample;
    });
  }
  return [...methods.values()];
}

/** @param {Figure} figure @param {Scale} scale */
function figureCells(figure, scale) {
  const amount = element('td', {}, (figure.guessed ? '≈ ' : '') + formatAmount(figure.value, scale.unit));
  if (figure.guessed) amount.title = `${formatShare(figure.guessed, figure.value)} of this is a guess at which method was inlined`;
  return [amount, element('td', {}, scale.compares ? formatChange(figure.value - figure.base, scale.unit) : formatShare(figure.value, scale.total))];
}

/** @param {Sample[]} samples @param {Scale} scale */
function methodTable(samples, scale) {
  // A change is seldom in a method's own code, and mostly in who calls it.
  const column = (get('sort') || (scale.compares ? 'total' : 'self')) === 'total' ? 'total' : 'self', matches = searchTest();
  const size = (/** @type {Figure} */ figure) => Math.abs(figure.value - figure.base);
  const methods = methodsOf(samples).filter(({ name }) => matches?.(name) ?? true)
    .sort((a, b) => size(b[column]) - size(a[column]) || size(b.total) - size(a.total));
  const second = () => element('th', {}, scale.compares ? 'Change' : 'Share');
  const table = element('table', {},
    element('thead', {}, element('tr', {}, element('th', {}, link('sort-self', 'Self', { sort: 'self' }, column === 'self')), second(),
      element('th', {}, link('sort-total', 'Total', { sort: 'total' }, column === 'total')), second(), element('th', {}, 'Method'))),
    element('tbody', {}, ...methods.slice(0, MAX_TABLE_ROWS).map((method, i) => element('tr', {}, ...figureCells(method.self, scale), ...figureCells(method.total, scale),
      element('td', {}, link(`method-${i}`, method.name, { view: 'method', method: method.name }))))));
  const rest = methods.length - MAX_TABLE_ROWS;
  return rest > 0 ? [table, element('p', { class: 'dim' }, `${rest} smaller methods are not listed. Search finds them.`)] : [table];
}
