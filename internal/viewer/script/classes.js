// The heap by class, as a table, and what it shares with the tree of holders.

/** @type {View} */
const classesView = {
  key: 'classes', title: 'Classes', controls: ['type', 'search', 'version'],
  offered: ({ query }) => query.type === 'heap',
  preferred: ({ query }) => query.type === 'heap',
  draw: (context) => drawHeap(context, classTable),
};

/** Draws a snapshot under its total and what is known of its scan. @param {Context} asked @param {(heap: ReadHeap) => Node} draw */
async function drawHeap(asked, draw) {
  const context = { ...asked, query: { ...asked.query, count: '' } }, read = await readStacks(context);
  const summary = stackSummary(context, read, read.known ? [growthButton(context, read.stacks)] : []);
  if (!read.known) return [...summary, whyUnknown(context)];
  if (!read.samples.length) return [...summary, whyEmpty(context.query)];
  const counted = Boolean(read.stacks.countable), counts = { ...context.query, count: '1' };
  const [objects, baseObjects] = counted ? await Promise.all([source.stacks(counts), read.base && source.stacks({ ...counts, ...context.base })]) : [];
  const root = heapTree(read.samples, [...(objects ? samplesOf(objects, 1, 0) : []), ...(baseObjects ? samplesOf(baseObjects, 0, 1) : [])]);
  const notes = [...read.stacks.notes, ...(read.base?.notes ?? [])], heap = { root, counted, compares: read.scale.compares, total: read.scale.total };
  return [...summary, ...scanWarnings(notes), note(scanText(read.stacks.notes)), root.children.size ? draw(heap) : warning('No name matches the search.')];
}

/** The one step that compares with a scan from the first half of the range. @param {Context} context @param {Stacks} stacks */
function growthButton({ query, base }, stacks) {
  if (base) return buttonLink('heap-growth', 'Stop comparing', { base_from: '', base_to: '', sort: '' });
  const earlier = { from: query.from, to: Math.max(Math.min(query.from + lengthOf(query) / 2, stacks.taken), query.from + 1) };
  return buttonLink('heap-growth', 'What grew?', { ...encodeRange('base_', earlier), sort: '' });
}

/** @param {string} name @param {HeapNode} [parent] @returns {HeapNode} */
function heapNode(name, parent) {
  return { name, path: parent ? `${parent.path}\n${name}` : '', depth: parent ? parent.depth + 1 : -1, bytes: 0, objects: 0, base: 0, baseObjects: 0, children: new Map() };
}

/** Adds up the stacks that the search matches, by their frames. @param {Sample[]} sizes @param {Sample[]} counts */
function heapTree(sizes, counts) {
  const root = heapNode(''), matches = searchTest();
  /** @param {Sample[]} samples @param {'bytes' | 'objects'} now @param {'base' | 'baseObjects'} before */
  const add = (samples, now, before) => {
    for (const sample of samples) {
      const frames = sample.frames.filter(({ kind }) => kind !== 'pool');
      if (matches && !frames.some(({ name }) => matches(name))) continue;
      let node = root;
      for (const { name } of frames) {
        const child = node.children.get(name) ?? heapNode(name, node);
        node.children.set(name, child);
        child[now] += sample.value;
        child[before] += sample.base;
        node = child;
      }
    }
  };
  add(sizes, 'bytes', 'base');
  add(counts, 'objects', 'baseObjects');
  return root;
}

/** The values that some profiles have for an attribute. @param {string[]} notes @param {string} key */
function attributeValues(notes, key) {
  return notes.filter((one) => one.startsWith(`${key}=`)).map((one) => one.slice(key.length + 1));
}

/** Says in words what a scan's attributes mean. @param {string[]} notes */
function scanText(notes) {
  const content = attributeValues(notes, 'jvm.heap.content'), numbers = (/** @type {string} */ key) => attributeValues(notes, `jvm.heap.${key}`).map(Number);
  const coverage = numbers('coverage_percent'), [least, most] = [Math.min(...coverage), Math.max(...coverage)];
  const [error, eden, skipped] = ['error_percent', 'eden_bytes', 'skipped_bytes'].map((key) => highest(numbers(key)));
  return [
    content.includes('live') && 'Counted after a full GC, so these objects are live.',
    content.includes('occupied') && 'Counted as the last GC left the heap, so garbage is included.',
    content.includes('estimate') && `An estimate, since the program ran during the scan${error ? `: up to ${error}% may be counted twice or not at all` : ''}.`,
    coverage.length > 0 && `The scan reached ${least < most ? `${least} to ` : ''}${most}% of the heap in use${least < 100 ? '; the rest is garbage, is unusable or was missed' : ''}.`,
    eden > 0 && `Up to ${formatAmount(eden, 'bytes')} of objects that are newer than that GC are not counted.`,
    skipped > 0 && `Up to ${formatAmount(skipped, 'bytes')} could not be read.`,
  ].filter(Boolean).join(' ');
}

/** @param {string[]} notes */
function scanWarnings(notes) {
  const contents = new Set(attributeValues(notes, 'jvm.heap.content'));
  return warnings([
    ...attributeValues(notes, 'jvm.heap.warning').map((text) => text.charAt(0).toUpperCase() + text.slice(1)),
    contents.has('occupied') && contents.size > 1 && 'Some of these scans include garbage and others do not, so a difference between them may be garbage alone.',
  ]);
}

/** A class or a field, with its package dimmed. @param {string} name */
function heapName(name) {
  const short = shortName(name);
  return element('span', {}, element('span', { class: 'package' }, name.slice(0, -short.length)), short);
}

/** A change, coloured only if it is a notable part of the heap. @param {HeapNode} node @param {number} total @param {string} text */
function heapChange({ bytes, base }, total, text) {
  const trend = bytes > base ? 'grew' : 'shrank';
  return element('span', { class: Math.abs(bytes - base) > total / 200 ? trend : 'dim' }, text);
}

/** @param {number} count */
function formatObjects(count, signed = false) {
  return Math.round(count).toLocaleString('en', { signDisplay: signed ? 'exceptZero' : 'auto' });
}

/** The figures of a class or a holder. @param {ReadHeap} heap @returns {Column<HeapNode>[]} */
function heapColumns({ compares, counted, total }) {
  /** @type {(Column<HeapNode> | false)[]} */
  const columns = [
    compares && { key: 'change', title: 'Change', size: (node) => node.bytes - node.base, cell: (node) => heapChange(node, total, formatChange(node.bytes - node.base, 'bytes')) },
    { key: 'bytes', title: 'Size', bar: true, size: (node) => node.bytes, cell: (node) => formatAmount(node.bytes, 'bytes') },
    { key: 'share', title: 'Share', cell: (node) => formatShare(node.bytes, total) },
    counted && { key: 'objects', title: 'Objects', size: (node) => node.objects, cell: (node) => formatObjects(node.objects) },
    counted && compares && {
      key: 'more', title: 'Change in objects', size: (node) => node.objects - node.baseObjects,
      cell: (node) => heapChange(node, total, formatObjects(node.objects - node.baseObjects, true)),
    },
  ];
  return columns.filter((column) => column !== false);
}

/** @param {ReadHeap} heap */
function classTable(heap) {
  const sizeOfOne = (/** @type {HeapNode} */ { bytes, objects }) => (objects ? Math.round(bytes / objects) : 0);
  /** @type {Column<HeapNode>[]} */
  const columns = [{ key: 'class', title: 'Class', text: true, cell: ({ name }) => heapName(name) }, ...heapColumns(heap)];
  if (heap.counted) columns.push({ key: 'mean', title: 'Mean size', size: sizeOfOne, cell: (node) => (node.objects ? formatAmount(sizeOfOne(node), 'bytes') : UNKNOWN) });
  return dataTable('classes', columns, [...heap.root.children.values()], heap.compares ? 'change' : 'bytes');
}
