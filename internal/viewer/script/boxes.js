// Lays out the boxes of a flame graph.

const MIN_BOX_PIXELS = 2;
const MAX_BOXES = 4000;

/** A box's id comes from its path, so the same box has it after new data has arrived. @param {string} name @param {Box | null} parent @returns {Box} */
function emptyBox(name, parent) {
  let hash = parent ? parseInt(parent.id, 36) : 0;
  for (let i = 0; i < name.length; i++) hash = (Math.imul(hash, 31) + name.charCodeAt(i)) >>> 0;
  return { id: hash.toString(36), name, parent, depth: parent ? parent.depth + 1 : 0, left: 0, value: 0, base: 0, folds: false, kinds: new Map(), samples: [] };
}

/** The boxes that a box calls, by name. @param {Box} box */
function callees(box) {
  /** @type {Map<string, Box>} */
  const found = new Map();
  const { samples, depth } = box;
  for (let next = 0; next < samples.length;) {
    const frame = samples[next].frames[depth];
    if (!frame) {
      next++;
      continue;
    }
    const child = found.get(frame.name) ?? emptyBox(frame.name, box);
    found.set(frame.name, child);
    // Samples with the same frame come together.
    const first = next;
    let value = 0, base = 0;
    for (; next < samples.length && samples[next].frames[depth] === frame; next++) {
      value += samples[next].value;
      base += samples[next].base;
    }
    // Nothing changes a list that is whole, so an only callee shares its caller's.
    if (next - first === samples.length) child.samples = samples;
    else for (let i = first; i < next; i++) child.samples.push(samples[i]);
    child.value += value;
    child.base += base;
    child.folds ||= Boolean(frame.folds);
    child.kinds.set(frame.kind, (child.kinds.get(frame.kind) ?? 0) + value);
  }
  let left = box.left;
  return [...found.values()].sort((a, b) => (a.name < b.name ? -1 : 1)).map((child) => {
    child.left = left;
    left += child.value;
    return child;
  });
}

/** The names that lead from a box to the nearest frame that passes a test, by the heaviest stack. @param {Box} box @param {(name: string) => boolean} wanted */
function wayTo(box, wanted) {
  let best = { value: 0, names: /** @type {string[]} */ ([]) };
  for (const { frames, value } of box.samples) {
    const at = value > 0 ? frames.findIndex(({ name }, depth) => depth >= box.depth && wanted(name)) : -1;
    if (at === box.depth) return [frames[at].name];
    if (at >= 0 && value > best.value) best = { value, names: frames.slice(box.depth, at + 1).map(({ name }) => name) };
  }
  return best.names;
}

/** @param {Sample[]} samples @returns {Box} */
function rootBox(samples) {
  return { ...emptyBox('all', null), samples, value: totalOf(samples), base: sum(samples.map(({ base }) => base)) };
}

/**
 * The boxes that are wide enough to see: the path to the zoomed one, and what is below it. The path may skip frames or name some that are gone,
 * so a zoom outlasts folding and filters.
 * @param {Sample[]} samples @param {string[]} path @param {number} width
 */
function layOut(samples, path, width) {
  let zoomed = rootBox(samples);
  const boxes = [zoomed];
  for (const step of path) {
    for (const name of wayTo(zoomed, (name) => name === step)) boxes.push((zoomed = callees(zoomed).find((box) => box.name === name) ?? zoomed));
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
