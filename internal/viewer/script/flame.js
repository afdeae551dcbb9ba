// The flame graph. Its boxes are buttons, which a keyboard and a screen reader can reach; the drawing libraries offer neither that
// nor several kinds of frame in one box.

const ROW_PIXELS = 19;
const MIN_BOX_PIXELS = 2;
const MAX_BOXES = 4000;

/** @param {string} name @param {Box | null} parent @returns {Box} */
function emptyBox(name, parent) {
  return { name, parent, depth: parent ? parent.depth + 1 : 0, left: 0, value: 0, base: 0, kinds: new Map(), samples: [] };
}

/** The boxes that a box calls, by name. @param {Box} box */
function callees(box) {
  /** @type {Map<string, Box>} */
  const found = new Map();
  for (const sample of box.samples) {
    const frame = sample.frames[box.depth];
    if (!frame) continue;
    let child = found.get(frame.name);
    if (!child) found.set(frame.name, (child = emptyBox(frame.name, box)));
    child.samples.push(sample);
    child.value += sample.value;
    child.base += sample.base;
    child.kinds.set(frame.kind, (child.kinds.get(frame.kind) ?? 0) + sample.value);
  }
  let left = box.left;
  return [...found.values()].sort((a, b) => (a.name < b.name ? -1 : 1)).map((child) => {
    child.left = left;
    left += child.value;
    return child;
  });
}

/** The boxes that are wide enough to see: the path to the zoomed one, and what is below it. @param {Sample[]} samples @param {string[]} path @param {number} width */
function layOut(samples, path, width) {
  let zoomed = { ...emptyBox('all', null), samples, value: totalOf(samples), base: sum(samples.map(({ base }) => base)) };
  const boxes = [zoomed];
  for (const name of path) {
    const next = callees(zoomed).find((box) => box.name === name && box.value > 0);
    if (!next) break;
    boxes.push((zoomed = next));
  }
  for (let i = boxes.length - 1; i < boxes.length; i++) {
    boxes.push(...callees(boxes[i]).filter((box) => box.value * width >= zoomed.value * MIN_BOX_PIXELS));
    boxes[i].samples = [];
  }
  // Where there are too many, the widest stay. The sort is stable, so a box never outlasts its caller.
  const kept = new Set([...boxes].sort((a, b) => b.value - a.value).slice(0, MAX_BOXES));
  return { zoomed, boxes: boxes.filter((box) => kept.has(box)) };
}

/** @param {Box} box @returns {string[]} */
function pathTo(box) {
  const path = [];
  for (let at = box; at.parent; at = at.parent) path.unshift(at.name);
  return path;
}

/** @param {Box} box */
function kindsOf(box) {
  return [...box.kinds].filter(([, value]) => value > 0).sort((a, b) => b[1] - a[1]);
}

/** @param {Box} box @param {Scale} scale */
function describeBox(box, scale) {
  const kinds = kindsOf(box).filter(([kind]) => kind !== 'other');
  const how = kinds.map(([kind, value]) => (kinds.length > 1 ? `${formatShare(value, box.value)} ${kind}` : kind));
  const change = scale.compares ? [`${formatChange(box.value - box.base, scale.unit)} against the baseline`] : [];
  return `${box.name}: ${[formatAmount(box.value, scale.unit), formatShare(box.value, scale.total), ...change, ...how].join(', ')}`;
}

/** @param {Box} box @param {Box} zoomed @param {Scale} scale @param {boolean} matches */
function boxButton(box, zoomed, scale, matches) {
  const above = box.depth < zoomed.depth, guessed = Boolean(box.kinds.get('approximate'));
  const button = element('button', { tabindex: '-1', 'aria-label': describeBox(box, scale) }, (guessed ? '≈ ' : '') + shortName(box.name));
  const change = (box.value - box.base) / Math.max(box.value, box.base);
  button.className = [guessed ? 'approximate' : (kindsOf(box)[0]?.[0] ?? 'folded'), scale.compares && (change > 0 ? 'more' : 'less'), matches && 'match', above && 'ancestor']
    .filter(Boolean).join(' ');
  const [left, width] = above ? [0, 1] : [(box.left - zoomed.left) / zoomed.value, box.value / zoomed.value];
  button.style.cssText = `top:${box.depth * ROW_PIXELS}px;left:${100 * left}%;width:${100 * width}%;--change:${100 * Math.abs(change)}%`;
  return button;
}

/**
 * Draws samples with their root on top. The graph of one method's callers or callees has no root above that method, and a click in it
 * goes to another method.
 * @param {string} id @param {Sample[]} samples @param {Scale} scale @param {boolean} ofMethod
 */
function flameGraph(id, samples, scale, ofMethod) {
  const path = ofMethod || !get('zoom') ? [] : get('zoom').split('\n');
  const { zoomed, boxes } = layOut(samples, path, byId('stacks').clientWidth), matches = searchTest();
  const buttons = boxes.map((box) => boxButton(box, zoomed, scale, Boolean(box.parent && matches?.(box.name))));
  Object.assign(buttons[boxes.indexOf(zoomed)], { id: `${id}-top`, tabIndex: 0 });
  const graph = element('div', { id, class: 'flame', role: 'group', 'aria-label': 'Flame graph. Arrows move, Enter zooms, M shows callers and callees.' }, ...buttons);
  graph.style.height = `${(highest(boxes.map((box) => box.depth)) + 1) * ROW_PIXELS}px`;
  /** @param {Event} event */
  const boxOf = (event) => boxes[buttons.indexOf(/** @type {HTMLButtonElement} */ (event.target))];
  const tell = (/** @type {Event} */ event) => boxOf(event) && (byId('frame').textContent = describeBox(boxOf(event), scale));
  graph.addEventListener('pointerover', tell);
  graph.addEventListener('focusin', tell);
  graph.addEventListener('click', (event) => {
    const box = boxOf(event);
    if (!box || (ofMethod && !box.parent)) return;
    wantFocus(`${id}-top`);
    go(ofMethod ? { method: box.name } : { zoom: pathTo(box).join('\n'), method: box.parent ? box.name : '' });
  });
  graph.addEventListener('keydown', (event) => {
    const box = boxOf(event), row = boxes.filter(({ depth }) => depth === box.depth);
    /** @type {Record<string, Box | null | undefined>} */
    const targets = {
      ArrowUp: box.parent, ArrowDown: boxes.filter(({ parent }) => parent === box).sort((a, b) => b.value - a.value)[0],
      ArrowLeft: row[row.indexOf(box) - 1], ArrowRight: row[row.indexOf(box) + 1],
    };
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (event.key in targets) {
      event.preventDefault();
      moveFocus(buttons[boxes.indexOf(box)], buttons[boxes.indexOf(targets[event.key] ?? box)]);
    } else if (event.key.toLowerCase() === 'm' && box.parent) {
      wantFocus('callees-top');
      go({ view: 'method', method: box.name });
    }
  });
  return graph;
}
