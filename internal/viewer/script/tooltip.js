// The page's one tooltip.

const TOOLTIP_GAP = 14;

/** The element that the tooltip is about. @type {Element | null} */
let tooltipOwner = null;
let tooltipPlace = { clientX: 0, clientY: 0 };

/** Gives an element a tooltip. describe returns null where there is nothing to say. @param {HTMLElement} target @param {(event: PointerEvent) => Tip | null} describe */
function tooltip(target, describe) {
  target.addEventListener('pointermove', (event) => showTooltip(target, describe(event), event.clientX, event.clientY));
  target.addEventListener('pointerleave', hideTooltip);
}

/** Shows a tip beside a place in the window. @param {Element} owner @param {Tip | null} tip @param {number} x @param {number} y */
function showTooltip(owner, tip, x, y) {
  if (!tip) return hideTooltip();
  const box = byId('tooltip');
  const rows = (tip.rows ?? []).map(({ name, value, colour }) =>
    element('div', {}, ...(colour ? [swatch(colour)] : []), element('span', {}, name), element('span', {}, value)));
  box.replaceChildren(element('b', {}, tip.title), ...rows, ...(tip.note ? [note(tip.note)] : []));
  box.hidden = false;
  tooltipOwner = owner;
  tooltipPlace = { clientX: x, clientY: y };
  const { clientWidth, clientHeight } = document.documentElement;
  box.style.left = `${beside(x, box.offsetWidth, clientWidth)}px`;
  box.style.top = `${beside(y, box.offsetHeight, clientHeight)}px`;
}

/** Where a box starts: after a point if there is room, and else before it. @param {number} point @param {number} size @param {number} room */
function beside(point, size, room) {
  return point + TOOLTIP_GAP + size < room ? point + TOOLTIP_GAP : Math.max(point - TOOLTIP_GAP - size, 4);
}

function hideTooltip() {
  byId('tooltip').hidden = true;
}

/** If the tooltip's element has been replaced, asks whatever is under the pointer now. */
function renewTooltip() {
  if (byId('tooltip').hidden || tooltipOwner?.isConnected) return;
  hideTooltip();
  if (tooltipOwner instanceof HTMLButtonElement) return; // That one follows the keyboard's focus.
  document.elementFromPoint(tooltipPlace.clientX, tooltipPlace.clientY)?.dispatchEvent(new PointerEvent('pointermove', { ...tooltipPlace, bubbles: true }));
}
