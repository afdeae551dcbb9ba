// Time runs down each column of the heat map, and then on to the next column. That gives a short stall a cell of its own in a long range.

const MAX_ROWS = 30;
const MIN_COLUMN_PIXELS = 3;

/** @param {CanvasRenderingContext2D} pen @param {string} back @param {string} line */
function hatching(pen, back, line) {
  const size = Math.round(6 * devicePixelRatio), tile = new OffscreenCanvas(size, size), tilePen = /** @type {OffscreenCanvasRenderingContext2D} */ (tile.getContext('2d'));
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
    this.unit = '';
    /** @type {Coverage} */
    this.coverage = { observed: [], estimated: [] };
    /** The ranges of the address. @type {{selection: Span | null, base: Span | null}} */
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
    canvas.addEventListener('pointercancel', () => (this.dragging = false));
    canvas.addEventListener('pointerup', (event) => {
      if (!this.dragging) return;
      this.move(this.cellAt(event), true);
      this.dragging = false;
      this.choose(event.shiftKey);
    });
    canvas.addEventListener('keydown', (event) => this.press(event));
    for (const name of ['focus', 'blur']) canvas.addEventListener(name, () => this.draw());
  }

  /** Returns the time that is drawn, which is whole columns. @param {Heat} heat @param {Span} span @param {HeatMap['chosen']} chosen @returns {Span} */
  show(heat, span, chosen) {
    const columns = Math.min(Math.max(this.canvas.clientWidth / MIN_COLUMN_PIXELS, 60), 360);
    const step = roundStep(Math.max(heat.step, lengthOf(span) / (columns * MAX_ROWS)), heat.step);
    // Cells are about as wide as high, where there are enough of them.
    const rows = Math.min(Math.sqrt(lengthOf(span) / step / 12), MAX_ROWS / 1.5);
    const column = roundStep(Math.max(rows * step, lengthOf(span) / columns), step);
    const drawn = { from: Math.floor(span.from / column) * column, to: Math.ceil(span.to / column) * column };
    const grid = regrid(heat, drawn, step);
    if (grid.start !== this.grid.start || grid.step !== this.grid.step || grid.cells.length !== this.grid.cells.length) {
      this.cursor = this.anchor = Math.max(0, Math.min(Math.floor(((chosen.selection ?? span).from - grid.start) / step), grid.cells.length - 1));
    }
    Object.assign(this, { grid, rows: column / step, unit: heat.unit, coverage: heat, chosen });
    this.draw();
    return drawn;
  }

  get columns() {
    return this.grid.cells.length / this.rows;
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
    const amount = sum(this.grid.cells.slice(Math.min(this.anchor, this.cursor), Math.max(this.anchor, this.cursor) + 1));
    const observed = totalLength(clip(this.coverage.observed, this.pointed)), sign = aboutSign(clip(this.coverage.estimated, this.pointed));
    const partly = observed < lengthOf(this.pointed) ? ' observed' : '';
    byId('pointer').textContent = `${formatRange(this.pointed)}: ${observed ? `${sign}${formatAmount(amount, this.unit)} in ${formatDuration(observed)}${partly}` : 'not observed'}`;
    if (this.dragging || this.canvas.matches(':focus-visible')) this.draw();
  }

  /** @param {boolean} asBase */
  choose(asBase) {
    if (asBase || get('compare')) go({ ...encodeRange('base_', this.pointed), compare: '' });
    else go({ ...encodeRange('select_', this.pointed), mark: '', zoom: '' });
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
    else if (['Enter', ' ', 'b', 'B'].includes(event.key)) this.choose(event.key.toLowerCase() === 'b');
    else return;
    event.preventDefault();
  }

  draw() {
    const { canvas, grid, rows } = this, pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext('2d'));
    canvas.width = canvas.clientWidth * devicePixelRatio;
    canvas.height = canvas.clientHeight * devicePixelRatio;
    const colour = (/** @type {string} */ name) => getComputedStyle(canvas).getPropertyValue(name);
    const x = (/** @type {number} */ column) => Math.round((column * canvas.width) / this.columns);
    const y = (/** @type {number} */ row) => Math.round((row * canvas.height) / rows);
    pen.fillStyle = colour('--cold');
    pen.fillRect(0, 0, canvas.width, canvas.height);
    const fillCell = (/** @type {number} */ cell) => {
      const column = Math.floor(cell / rows), row = cell % rows;
      pen.fillRect(x(column), y(row), x(column + 1) - x(column), y(row + 1) - y(row));
    };
    pen.fillStyle = hatching(pen, colour('--card'), colour('--unobserved'));
    for (const gap of unobserved(this.coverage.observed, { from: grid.start, to: grid.start + grid.cells.length * grid.step })) {
      for (let cell = Math.ceil((gap.from - grid.start) / grid.step); grid.start + (cell + 1) * grid.step <= gap.to; cell++) fillCell(cell);
    }
    pen.fillStyle = colour('--heat');
    const top = highest(grid.cells);
    grid.cells.forEach((amount, cell) => {
      if (amount <= 0) return;
      pen.globalAlpha = 0.08 + 0.92 * (amount / top) ** 1.5;
      fillCell(cell);
    });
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
      pen.lineWidth = 2 * devicePixelRatio;
      pen.globalAlpha = 0.15;
      pen.fill(outline);
      pen.globalAlpha = 1;
      pen.stroke(outline);
      pen.font = `bold ${12 * devicePixelRatio}px system-ui`;
      if (name === '--base') pen.fillText('baseline', x(left + 1) + 3, 14 * devicePixelRatio);
    }
  }
}
