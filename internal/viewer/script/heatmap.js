// Time runs down each column of the heat map, and then on to the next column. That gives a short stall a cell of its own in a long range.

const MAX_ROWS = 30;
const MIN_COLUMN_PIXELS = 2;

/** @param {CanvasRenderingContext2D} pen @param {string} back @param {string} line */
function hatching(pen, back, line) {
  const size = Math.round(7 * devicePixelRatio), tile = new OffscreenCanvas(size, size), tilePen = /** @type {OffscreenCanvasRenderingContext2D} */ (tile.getContext('2d'));
  Object.assign(tilePen, { fillStyle: back, strokeStyle: line });
  tilePen.fillRect(0, 0, size, size);
  tilePen.stroke(new Path2D(`M0 ${size}L${size} 0`));
  return pen.createPattern(tile, 'repeat') ?? line;
}

class HeatMap {
  /** @param {HTMLCanvasElement} canvas */
  constructor(canvas) {
    this.canvas = canvas;
    /** @type {Grid} */
    this.grid = { start: 0, step: 1, cells: [] };
    this.rows = 1;
    /** @type {Pick<Heat, 'unit' | 'period' | 'observed' | 'estimated'>} */
    this.heat = { unit: '', observed: [], estimated: [] };
    /** The part of each cell that matches the search. @type {Grid | null} */
    this.lit = null;
    /** @type {Span} */
    this.shown = { from: 0, to: 0 };
    /** @type {Chosen} */
    this.chosen = { selection: null, base: null };
    /** The cell that the keyboard or the pointer is at, and the one where its range began. */
    this.cursor = 0;
    this.anchor = 0;
    this.dragging = false;
    canvas.addEventListener('pointerdown', (event) => {
      if (event.button !== 0) return;
      canvas.setPointerCapture(event.pointerId);
      this.dragging = true;
      this.move(this.cellAt(event), false);
    });
    canvas.addEventListener('pointermove', (event) => this.move(this.cellAt(event), this.dragging));
    tooltip(canvas, () => this.describe());
    canvas.addEventListener('pointercancel', () => (this.dragging = false));
    canvas.addEventListener('pointerup', (event) => {
      if (!this.dragging) return;
      this.move(this.cellAt(event), true);
      this.dragging = false;
      chooseRange(this.pointed, event.shiftKey);
    });
    canvas.addEventListener('keydown', (event) => this.press(event));
    for (const name of ['focus', 'blur']) canvas.addEventListener(name, () => this.draw());
  }

  /** Returns the time that is drawn, which is whole columns. @param {Heat} heat @param {Heat | null} lit @param {Span} span @param {Chosen} chosen @returns {Span} */
  show(heat, lit, span, chosen) {
    const columns = Math.min(Math.max(this.canvas.clientWidth / MIN_COLUMN_PIXELS, 60), 360);
    const finest = Math.max(heat.step, heat.resolution ?? 0, lengthOf(span) / (columns * MAX_ROWS));
    const step = roundStep(Math.min(finest, Math.max(lengthOf(span), heat.step)), heat.step);
    // Cells are about as wide as high, where there are enough of them.
    // Those that are whole intervals stand in one row if they fit, or a column would reach far beyond the range.
    const rows = heat.resolution && lengthOf(span) / step <= columns ? 1 : Math.min(Math.sqrt(lengthOf(span) / step / 12), MAX_ROWS / 1.5);
    const column = roundStep(Math.max(rows * step, lengthOf(span) / columns), step);
    const drawn = { from: Math.floor(span.from / column) * column, to: Math.ceil(span.to / column) * column };
    const grid = regrid(heat, drawn, step);
    // The keyboard keeps its place in time while that is shown.
    const [cursor, anchor] = [this.cursor, this.anchor].map((cell) => cellSpan(this.grid, cell).from);
    const stays = step === this.grid.step && cursor >= drawn.from && cursor < drawn.to, first = (chosen.selection ?? span).from;
    this.cursor = cellOf(grid, stays ? cursor : first);
    this.anchor = cellOf(grid, stays ? anchor : first);
    Object.assign(this, { grid, rows: column / step, heat, lit: lit && regrid(lit, drawn, step), shown: span, chosen });
    this.draw();
    return drawn;
  }

  get columns() {
    return this.grid.cells.length / this.rows;
  }

  /** The time from the first cell with an amount to the last. @returns {Span | null} */
  get filled() {
    const first = this.grid.cells.findIndex(Boolean), last = this.grid.cells.findLastIndex(Boolean);
    return first < 0 ? null : { from: cellSpan(this.grid, first).from, to: cellSpan(this.grid, last).to };
  }

  /** The range from the anchor to the cursor. @returns {Span} */
  get pointed() {
    const { start, step } = this.grid;
    return { from: start + Math.min(this.anchor, this.cursor) * step, to: start + (Math.max(this.anchor, this.cursor) + 1) * step };
  }

  /** @param {PointerEvent} event */
  cellAt(event) {
    const frame = this.canvas.getBoundingClientRect();
    const part = (/** @type {number} */ share, /** @type {number} */ count) => Math.max(0, Math.min(Math.floor(share * count), count - 1));
    return part((event.clientX - frame.left) / frame.width, this.columns) * this.rows + part((event.clientY - frame.top) / frame.height, this.rows);
  }

  /** @param {number} cell @param {boolean} extend */
  move(cell, extend) {
    this.cursor = Math.max(0, Math.min(cell, this.grid.cells.length - 1));
    if (!extend) this.anchor = this.cursor;
    byId('pointer').textContent = `${formatRange(this.pointed).slice(11)}: ${this.amountText(this.grid)}`;
    if (this.dragging || this.canvas.matches(':focus-visible')) this.draw();
  }

  /** An amount, or its samples where one of those stands for more than a cell. @param {number} amount */
  formatCell(amount, length = this.grid.step) {
    const { period = 0, unit } = this.heat;
    return unit === 'nanoseconds' && period > length * 1e6 ? formatCount(Math.round(amount / period), 'sample') : formatAmount(amount, unit);
  }

  /** What a grid has in the range that is pointed at. @param {Grid} grid */
  pointedAmount(grid) {
    return sum(grid.cells.slice(Math.min(this.anchor, this.cursor), Math.max(this.anchor, this.cursor) + 1));
  }

  /** @param {Grid} grid */
  amountText(grid) {
    const { pointed } = this, amount = this.pointedAmount(grid);
    const observed = totalLength(clip(this.heat.observed, pointed)), partly = observed < lengthOf(pointed) ? ' observed' : '';
    if (!observed) return 'not observed';
    return `${aboutSign(clip(this.heat.estimated, pointed))}${this.formatCell(amount, lengthOf(pointed))} in ${formatDuration(observed)}${partly}`;
  }

  /** @returns {Tip | null} */
  describe() {
    if (!overlap(this.pointed, this.shown)) return null;
    /** @type {Required<Tip>['rows']} */
    const rows = [{ name: 'All', colour: 'var(--heat)', value: this.amountText(this.grid) }];
    if (this.lit) rows.push({ name: 'Search', colour: 'var(--lit)', value: this.amountText(this.lit) });
    const { unit, period = 0, observed } = this.heat, known = totalLength(clip(observed, this.pointed)) * 1e6;
    if (unit === 'nanoseconds' && known > period) rows.push({ name: 'Threads, on average', value: formatNumber(this.pointedAmount(this.grid) / known) });
    return { title: formatRange(this.pointed), rows, note: this.rows > 1 ? 'Time runs down each column, and then to the right.' : '' };
  }

  /** @param {KeyboardEvent} event */
  press(event) {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const all = this.grid.cells.length;
    /** @type {Record<string, number | undefined>} */
    const moves = { ArrowUp: -1, ArrowDown: 1, ArrowLeft: -this.rows, ArrowRight: this.rows, PageUp: -10 * this.rows, PageDown: 10 * this.rows, Home: -all, End: all };
    /** @type {Record<string, string | undefined>} */
    const buttons = { '+': 'zoom-in', '=': 'zoom-in', '-': 'zoom-out', Escape: 'clear' };
    const distance = moves[event.key], button = buttons[event.key];
    if (distance) this.move(this.cursor + distance, event.shiftKey);
    else if (button) byId(button).click();
    else if (['Enter', ' ', 'b', 'B'].includes(event.key)) chooseRange(this.pointed, event.key.toLowerCase() === 'b');
    else return;
    event.preventDefault();
  }

  draw() {
    const { canvas, grid, rows } = this, pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext('2d'));
    canvas.width = canvas.clientWidth * devicePixelRatio;
    canvas.height = canvas.clientHeight * devicePixelRatio;
    const colour = (/** @type {string} */ name) => resolveColour(`var(${name})`);
    const x = (/** @type {number} */ column) => Math.round((column * canvas.width) / this.columns);
    const y = (/** @type {number} */ row) => Math.round((row * canvas.height) / rows);
    pen.fillStyle = colour('--cold');
    pen.fillRect(0, 0, canvas.width, canvas.height);
    const fillCell = (/** @type {number} */ cell) => {
      const column = Math.floor(cell / rows), row = cell % rows;
      pen.fillRect(x(column), y(row), x(column + 1) - x(column), y(row + 1) - y(row));
    };
    pen.fillStyle = hatching(pen, colour('--card'), colour('--unobserved'));
    for (const gap of unobserved(this.heat.observed, this.shown)) {
      for (let cell = Math.ceil((gap.from - grid.start) / grid.step); grid.start + (cell + 1) * grid.step <= gap.to; cell++) fillCell(cell);
    }
    /** @param {number[]} cells @param {string} name @param {number} faintest @param {number} strongest */
    const shade = (cells, name, faintest, strongest) => {
      const top = highest(cells);
      pen.fillStyle = colour(name);
      cells.forEach((amount, cell) => {
        if (amount <= 0) return;
        pen.globalAlpha = faintest + (strongest - faintest) * (amount / top) ** 1.2;
        fillCell(cell);
      });
    };
    if (this.lit) {
      shade(grid.cells, '--dim', 0.05, 0.35);
      shade(this.lit.cells, '--lit', 0.35, 1);
    } else {
      shade(grid.cells, '--heat', 0.08, 1);
    }
    const pointing = this.dragging || canvas.matches(':focus-visible');
    /** @type {[Span | null, string][]} */
    const ranges = [[this.chosen.base, '--base'], [this.chosen.selection, '--link'], [pointing ? this.pointed : null, '--text']];
    for (const [span, name] of ranges) {
      if (!span) continue;
      const first = Math.max(0, Math.floor((span.from - grid.start) / grid.step)), last = Math.min(Math.ceil((span.to - grid.start) / grid.step), grid.cells.length) - 1;
      if (last < first) continue;
      const left = Math.floor(first / rows), right = Math.floor(last / rows), begin = y(first % rows), end = y((last % rows) + 1), outline = new Path2D();
      const corners = left === right ? [[left, begin], [left + 1, begin], [left + 1, end], [left, end]] :
        [[left, begin], [left + 1, begin], [left + 1, 0], [right + 1, 0], [right + 1, end], [right, end], [right, y(rows)], [left, y(rows)]];
      for (const [column, height] of corners) outline.lineTo(x(column), height);
      outline.closePath();
      pen.fillStyle = pen.strokeStyle = colour(name);
      pen.lineWidth = 1.5 * devicePixelRatio;
      pen.globalAlpha = 0.15;
      pen.fill(outline);
      pen.globalAlpha = 1;
      pen.stroke(outline);
      pen.font = `600 ${11 * devicePixelRatio}px Inter, system-ui`;
      if (name === '--base') pen.fillText('baseline', x(left + 1) + 3, 14 * devicePixelRatio);
    }
  }
}
