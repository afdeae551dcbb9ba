// The flame graph. Its boxes are buttons, which a keyboard and a screen reader can reach; the drawing libraries offer neither that
// nor several kinds of frame in one box.

const ROW_PIXELS = 19;
/** A narrower box has only a label, since a letter or two say nothing, and the text of thousands is slow to lay out. */
const MIN_TEXT_PIXELS = 26;
/** What each colour means, in the order of the key. */
const FILL_NAMES = new Map([
  ['application', 'Application'], ['library', 'Library'], ['jdk', 'JDK'], ['compiled', 'Compiled'], ['inlined', 'Inlined'], ['interpreted', 'Interpreted'],
  ['native', 'Native'], ['kernel', 'Kernel'], ['other', 'Class'], ['pool', 'Pool'], ['marker', 'Marker'],
]);

/** Goes to the next match of the search, if the view has a flame graph. @type {(() => void) | null} */
let jumpToMatch = null;

/** @param {Box} box */
function kindsOf(box) {
  return [...box.kinds].filter(([, value]) => value > 0).sort((a, b) => b[1] - a[1]);
}

/** The name of a frame's colour. @param {Frame} frame */
function fillOf(frame) {
  if (!get('jit') || frame.kind === 'other') return factsOf(frame).owner;
  return frame.kind === 'approximate' ? 'inlined' : frame.kind;
}

/** The key to the colours of some stacks. @param {Frame[]} frames @param {Scale} scale */
function flameKey(frames, scale) {
  const used = new Set(frames.filter(({ name }) => name !== GUESS_MARKER || !isFolded()).map(fillOf));
  const entries = scale.compares ? [{ name: 'More than the baseline', colour: 'var(--more)' }, { name: 'Less; the table has what is gone', colour: 'var(--less)' }] :
    [...FILL_NAMES].filter(([fill]) => used.has(fill)).map(([fill, name]) => ({ name, colour: `var(--${fill})` }));
  if (frames.some(({ kind }) => kind === 'approximate')) entries.push({ name: '≈ A guess', colour: 'var(--hatching)' });
  return Object.assign(colourKey(entries), { id: 'legend' });
}

/** @param {Box} box @param {Scale} scale @returns {Required<Tip>} */
function describeBox(box, scale) {
  const rows = [{ name: 'Total', value: `${formatAmount(box.value, scale.unit)}, ${formatShare(box.value, scale.total)}` }];
  if (scale.compares) rows.push({ name: 'Against the baseline', value: formatChange(box.value - box.base, scale.unit) });
  const kinds = kindsOf(box).filter(([kind]) => !['other', 'pool', 'marker'].includes(kind) && !kind.startsWith('cause-'));
  const how = kinds.map(([kind, value]) => (kinds.length > 1 ? `${formatShare(value, box.value)} ` : '') + (kind === 'approximate' ? 'inlined, a guess' : kind));
  if (how.length) rows.push({ name: 'Ran as', value: how.join(', ') });
  return { title: box.name, rows, note: box.folds ? 'Frames that it calls are folded.' : '' };
}

/** @param {Box} box @param {Box} zoomed @param {Scale} scale @param {number} pixels @param {boolean} matches */
function boxButton(box, zoomed, scale, pixels, matches) {
  const above = box.depth < zoomed.depth, guessed = Boolean(box.kinds.get('approximate'));
  const [left, width] = above ? [0, 1] : [(box.left - zoomed.left) / zoomed.value, box.value / zoomed.value];
  const fill = box.parent ? fillOf({ name: box.name, kind: kindsOf(box)[0]?.[0] ?? 'other' }) : 'folded';
  const change = (box.value - box.base) / Math.max(box.value, box.base), trend = change > 0 ? 'more' : 'less';
  const colour = matches ? 'var(--match)' : scale.compares ? `color-mix(in srgb, var(--${trend}) ${100 * Math.abs(change)}%, var(--folded))` : `var(--${fill})`;
  const name = (guessed ? '≈ ' : '') + shortName(box.name) + (box.folds ? ' …' : '');
  const button = width * pixels < MIN_TEXT_PIXELS ? element('button', { tabindex: '-1', 'aria-label': name }) : element('button', { tabindex: '-1' }, name);
  button.className = [fill, guessed && 'approximate', scale.compares && trend, matches && 'match', above && 'ancestor'].filter(Boolean).join(' ');
  button.style.cssText = `top:${box.depth * ROW_PIXELS}px;left:${100 * left}%;width:${100 * width}%;--fill:${colour}`;
  return button;
}

/**
 * Draws samples with their root on top. In the graph of one method's callers or callees, a click goes to another method and does not zoom.
 * @param {string} id @param {Sample[]} unfolded @param {Scale} scale @param {{width: number, ofMethod?: boolean}} options
 */
function flameGraph(id, unfolded, scale, { width, ofMethod = false }) {
  const samples = foldSamples(unfolded), path = ofMethod || !get('zoom') ? [] : get('zoom').split('\n');
  const { zoomed, boxes } = layOut(samples, path, width), matches = searchTest();
  const buttons = boxes.map((box) => Object.assign(boxButton(box, zoomed, scale, width, Boolean(box.parent && matches?.(box.name))), { id: `${id}-${box.id}` }));
  Object.assign(buttons[boxes.indexOf(zoomed)], { id: `${id}-top`, tabIndex: 0 });
  const graph = element('div', { id, class: 'flame', role: 'group', 'aria-label': 'Flame graph. Arrows move, Enter zooms, M shows callers and callees.' }, ...buttons);
  graph.style.height = `${(highest(boxes.map((box) => box.depth)) + 1) * ROW_PIXELS}px`;
  graph.classList.toggle('searched', Boolean(graph.querySelector('.match')));
  /** @param {Event} event @returns {Box | undefined} */
  const boxOf = (event) => boxes[buttons.indexOf(/** @type {HTMLButtonElement} */ (event.target))];
  tooltip(graph, (event) => {
    const box = boxOf(event);
    return box ? describeBox(box, scale) : null;
  });
  graph.addEventListener('focusin', (event) => {
    const box = boxOf(event);
    if (box) announceBox(buttons[boxes.indexOf(box)], describeBox(box, scale));
  });
  graph.addEventListener('focusout', hideTooltip);
  graph.addEventListener('click', (event) => {
    const box = boxOf(event);
    if (!box || (ofMethod && !box.parent)) return;
    wantFocus(`${id}-top`);
    go(ofMethod ? { method: box.name } : { zoom: pathTo(box).join('\n'), method: box.parent ? box.name : '' });
  });
  graph.addEventListener('keydown', (event) => {
    const box = boxOf(event);
    if (box && !event.ctrlKey && !event.metaKey && !event.altKey) pressInGraph(event, box, boxes, buttons);
  });
  if (!ofMethod && matches) jumpToMatch = () => nextMatch(graph, samples, matches);
  return graph;
}

/** Describes the box that has the focus, to a screen reader and to whoever uses the keyboard. @param {HTMLElement} button @param {Required<Tip>} tip */
function announceBox(button, tip) {
  byId('frame').textContent = `${tip.title}: ${tip.rows.map(({ value }) => value).join(', ')}`;
  const { left, bottom } = button.getBoundingClientRect();
  if (button.matches(':focus-visible')) showTooltip(button, tip, left, bottom);
}

/** @param {KeyboardEvent} event @param {Box} box @param {Box[]} boxes @param {HTMLElement[]} buttons */
function pressInGraph(event, box, boxes, buttons) {
  const row = boxes.filter(({ depth }) => depth === box.depth);
  /** @type {Record<string, Box | null | undefined>} */
  const targets = {
    ArrowUp: box.parent, ArrowDown: boxes.filter(({ parent }) => parent === box).sort((a, b) => b.value - a.value)[0],
    ArrowLeft: row[row.indexOf(box) - 1], ArrowRight: row[row.indexOf(box) + 1],
  };
  if (event.key in targets) {
    event.preventDefault();
    moveFocus(buttons[boxes.indexOf(box)], buttons[boxes.indexOf(targets[event.key] ?? box)]);
  } else if (event.key.toLowerCase() === 'm' && box.parent) {
    wantFocus('callees-top');
    go({ view: 'method', method: box.name });
  }
}

/** Shows the matches in turn, the widest first. If none is wide enough to read, it zooms in on one. @param {HTMLElement} graph @param {Sample[]} samples @param {(name: string) => boolean} matches */
function nextMatch(graph, samples, matches) {
  const found = [...graph.querySelectorAll('.match')].filter((box) => box.clientWidth >= MIN_TEXT_PIXELS).sort((a, b) => b.clientWidth - a.clientWidth);
  if (!found.length) {
    const way = wayTo(rootBox(samples), matches);
    if (way.length) go({ zoom: way.join('\n') });
    return;
  }
  const last = found.findIndex((box) => box.classList.contains('found')), next = found[(last + 1) % found.length];
  found[last]?.classList.remove('found');
  next.classList.add('found');
  next.scrollIntoView({ block: 'nearest' });
}
