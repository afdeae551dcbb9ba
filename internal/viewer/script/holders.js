// Who holds the heap, as a tree: each root, and the references that lead from it.

/** How many of a node's children are listed, and how many more each click adds. */
const HOLDERS_AT_A_TIME = 15;
/** The nodes that the user has opened or closed, by path. @type {Map<string, boolean>} */
const toggledHolders = new Map();
/** How many children of a node the user has asked for, by path. @type {Map<string, number>} */
const listedHolders = new Map();

/** @type {View} */
const holdersView = {
  key: 'holders', title: 'Holders', controls: ['type', 'search', 'version'],
  offered: ({ query }) => query.type === 'holders',
  preferred: ({ query }) => query.type === 'holders',
  draw: (context) => drawHeap(context, holderTree),
};

/** @param {ReadHeap} heap */
function holderTree(heap) {
  const columns = heapColumns(heap), body = element('tbody', {});
  const weightOf = (/** @type {HeapNode} */ node) => (heap.compares ? node.bytes - node.base : node.bytes);
  const largest = highest([...heap.root.children.values()].map(({ bytes }) => bytes));
  const redraw = () => keepingPlace(() => body.replaceChildren(...rowsUnder(heap.root, true)));

  /** At first the heaviest chain is open, as far as it has most of the weight. @param {HeapNode} parent @param {boolean} heaviest @returns {HTMLElement[]} */
  function rowsUnder(parent, heaviest) {
    const children = [...parent.children.values()].sort((a, b) => weightOf(b) - weightOf(a)), listed = listedHolders.get(parent.path) ?? HOLDERS_AT_A_TIME;
    const rows = children.slice(0, listed).flatMap((node, place) => {
      const leads = heaviest && place === 0 && weightOf(node) > 0 && (parent === heap.root || weightOf(node) > weightOf(parent) / 2);
      const open = node.children.size > 0 && (toggledHolders.get(node.path) ?? leads);
      return [rowOf(node, open), ...(open ? rowsUnder(node, leads) : [])];
    });
    return children.length > listed ? [...rows, restRow(parent, children.slice(listed), listed)] : rows;
  }

  /** @param {HeapNode} node @param {boolean} open */
  function rowOf(node, open) {
    const name = node.children.size ? element('button', { id: `holder-${encodeURIComponent(node.path)}`, 'aria-expanded': String(open) }, heapName(node.name)) : heapName(node.name);
    if (node.children.size) {
      name.addEventListener('click', () => {
        toggledHolders.set(node.path, !open);
        redraw();
      });
    }
    return element('tr', {}, holderCell(name, node.depth), ...columns.map((column) => {
      const cell = element('td', { class: column.bar ? 'bar' : '', 'data-column': column.key }, column.cell(node));
      if (column.bar) cell.style.setProperty('--share', formatShare(node.bytes, largest));
      return cell;
    }));
  }

  /** @param {HeapNode} parent @param {HeapNode[]} rest @param {number} listed */
  function restRow(parent, rest, listed) {
    const text = `${rest.length} more, with ${formatAmount(sum(rest.map(({ bytes }) => bytes)), 'bytes')}`;
    const more = element('button', { id: `holders-after-${encodeURIComponent(parent.path)}`, class: 'rest' }, text);
    more.addEventListener('click', () => {
      listedHolders.set(parent.path, listed + HOLDERS_AT_A_TIME);
      redraw();
    });
    return element('tr', {}, holderCell(more, parent.depth + 1), element('td', { colspan: String(columns.length) }));
  }

  body.append(...rowsUnder(heap.root, true));
  const headings = [element('th', { scope: 'col', class: 'text' }, 'Root, and the references from it'), ...columns.map(({ title }) => element('th', { scope: 'col' }, title))];
  return element('div', { id: 'holders', class: 'table', 'data-scroll': '' }, element('table', {}, element('thead', {}, element('tr', {}, ...headings)), body),
    note('Each object counts once, under the first chain that reaches it. Of two roots that share objects, one shows more than clearing it would free.'));
}

/** @param {Node} content @param {number} depth */
function holderCell(content, depth) {
  return element('td', { class: 'text', 'data-column': 'holder', style: `--depth:${Math.min(depth, 16)}` }, content);
}
