// The table of methods.

/** A framework's method that is mostly folded in the flame graph is listed only if its own code has this share. */
const MIN_SELF_SHARE = 0.002;

/** @typedef {{value: number, base: number, guessed: number}} Figure */
/** @typedef {{frame: Frame, self: Figure, total: Figure, last: Sample | null}} Method */

/** Adds up each frame, markers too. @param {Sample[]} samples */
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
      if (!method) methods.set(frame.name, (method = { frame, self: { value: 0, base: 0, guessed: 0 }, total: { value: 0, base: 0, guessed: 0 }, last: null }));
      if (depth === sample.frames.length - 1) add(method.self, sample, frame);
      // A method that recurs counts once.
      if (method.last !== sample) add(method.total, sample, frame);
      method.last = sample;
    });
  }
  return [...methods.values()];
}

/** The amount, and its share or its change. @param {'self' | 'total'} key @param {string} title @param {string} hint @param {Scale} scale @returns {Column<Method>[]} */
function figureColumns(key, title, hint, scale) {
  const change = (/** @type {Method} */ method) => method[key].value - method[key].base;
  const amount = (/** @type {Method} */ { [key]: { value, guessed } }) => element('span',
    guessed ? { title: `${formatShare(guessed, value)} of this is a guess at which method was inlined` } : {}, (guessed ? '≈ ' : '') + formatAmount(value, scale.unit));
  if (!scale.compares) {
    return [
      { key, title, hint, cell: amount, size: (method) => method[key].value, bar: true },
      { key: `${key}-share`, title: 'Share', cell: (method) => formatShare(method[key].value, scale.total) },
    ];
  }
  return [{ key: `${key}-amount`, title, hint, cell: amount }, {
    key, title: 'Change', size: (method) => Math.abs(change(method)), bar: true,
    cell: (method) => element('span', { class: change(method) > 0 ? 'grew' : change(method) < 0 ? 'shrank' : '' }, formatChange(change(method), scale.unit)),
  }];
}

/** @param {Method} method */
function methodLink({ frame }) {
  const short = shortName(frame.name), made = link(`method-${frame.name}`, swatch(`var(--${factsOf(frame).owner})`), { view: 'method', method: frame.name });
  made.append(element('span', { class: 'package' }, frame.name.slice(0, -short.length)), short);
  return made;
}

/** @param {Sample[]} samples @param {Scale} scale */
function methodTable(samples, scale) {
  const all = methodsOf(samples).sort((a, b) => b.total.value - a.total.value), matches = searchTest() ?? (() => true);
  const unfolded = new Map(methodsOf(foldSamples(samples)).map(({ frame, total }) => [frame.name, total.value + total.base]));
  const passesOn = (/** @type {Method} */ { frame, self, total }) =>
    (unfolded.get(frame.name) ?? 0) < (total.value + total.base) / 2 && self.value + self.base < MIN_SELF_SHARE * scale.total;
  const found = all.filter(({ frame }) => frame.kind !== 'marker' && frame.kind !== 'pool' && matches(frame.name)), methods = found.filter((method) => !passesOn(method));
  const markers = all.filter(({ frame, total }) => frame.kind === 'marker' && frame.name !== GUESS_MARKER && total.value)
    .map(({ frame, total }) => `${frame.name} in ${formatShare(total.value, scale.total)}`);
  /** @type {Column<Method>[]} */
  const columns = [
    { key: 'method', title: 'Method', cell: methodLink, text: true },
    ...figureColumns('self', 'Self', 'In the method itself', scale), ...figureColumns('total', 'Total', 'In the method and all that it calls', scale),
  ];
  // A change is seldom in a method's own code, and mostly in who calls it.
  const table = dataTable('methods', columns, methods, scale.compares ? 'total' : 'self');
  return [
    ...(markers.length ? [note(`Some frames are not known: ${markers.slice(0, 5).join(', ')}.`)] : []), table,
    ...(methods.length < found.length ? [note(`Folding leaves out ${formatCount(found.length - methods.length, 'method')} of frameworks.`)] : []),
  ];
}
