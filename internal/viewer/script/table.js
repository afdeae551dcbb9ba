// Tables that sort by a column.

const MAX_TABLE_ROWS = 200;

/**
 * Draws the largest rows by the column that the address names, or else by firstSort.
 * @template Row @param {string} id @param {Column<Row>[]} columns @param {Row[]} rows @param {string} firstSort
 */
function dataTable(id, columns, rows, firstSort) {
  const sortable = columns.filter(({ size }) => size), sorter = sortable.find(({ key }) => key === get('sort')) ?? sortable.find(({ key }) => key === firstSort);
  const sizeOf = (/** @type {Column<Row> | undefined} */ column, /** @type {Row} */ row) => column?.size?.(row) ?? 0;
  const listed = rows.toSorted((a, b) => sizeOf(sorter, b) - sizeOf(sorter, a)).slice(0, MAX_TABLE_ROWS);
  const tops = columns.map((column) => highest(listed.map((row) => sizeOf(column, row))));
  const headings = columns.map((column) => element('th', {
    scope: 'col', class: column.text ? 'text' : '', title: column.hint ?? '', ...(column === sorter ? { 'aria-sort': 'descending' } : {}),
  }, column.size ? link(`sort-${column.key}`, column.title, { sort: column.key }, column === sorter) : column.title));
  const lines = listed.map((row) => element('tr', {}, ...columns.map((column, i) => {
    const cell = element('td', { class: column.text ? 'text' : column.bar ? 'bar' : '', 'data-column': column.key }, column.cell(row));
    if (column.bar) cell.style.setProperty('--share', formatShare(sizeOf(column, row), tops[i]));
    return cell;
  })));
  const table = element('table', {}, element('thead', {}, element('tr', {}, ...headings)), element('tbody', {}, ...lines));
  const rest = rows.length > listed.length ? [note(`${rows.length - listed.length} smaller rows are not listed.`)] : [];
  return element('div', { id, class: 'table', 'data-scroll': '' }, table, ...rest);
}
