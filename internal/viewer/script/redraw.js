// Replaces parts of the page without disturbing whoever uses it.

/** The id of what should have the focus once it has been drawn anew. */
let wantedFocus = '';
/** Settles when no button of the pointer is held. @type {Promise<void>} */
let pointerReleased = Promise.resolve();

function watchPointer() {
  /** @type {(() => void) | null} */
  let settle = null;
  const release = () => {
    settle?.();
    settle = null;
  };
  addEventListener('pointerdown', (event) => {
    // A list or a menu that opens takes the release for itself.
    if (!settle && event.button === 0 && !(event.target instanceof HTMLSelectElement)) pointerReleased = new Promise((resolve) => (settle = resolve));
  }, true);
  // The click comes after the release, and must still find its element.
  for (const name of ['pointerup', 'pointercancel', 'dragend', 'keydown']) addEventListener(name, () => setTimeout(release), true);
  addEventListener('pointermove', (event) => event.isTrusted && !event.buttons && release(), true);
}

/** @param {string} id */
function wantFocus(id) {
  wantedFocus = id;
}

/** Gives the focus, scroll position and open state of elements to those that take their ids. @param {() => void} draw */
function keepingPlace(draw) {
  const focused = document.activeElement;
  const scrolled = [...document.querySelectorAll('[data-scroll][id]')].map(({ id, scrollTop, scrollLeft }) => ({ id, top: scrollTop, left: scrollLeft }));
  const opened = [...document.querySelectorAll('main details[id][open]')].map(({ id }) => id);
  draw();
  for (const id of opened) document.getElementById(id)?.setAttribute('open', '');
  for (const { id, top, left } of scrolled) document.getElementById(id)?.scrollTo({ top, left });
  dropUnusedCharts();
  // uPlot gives a new chart its size in a microtask.
  queueMicrotask(renewTooltip);
  if (focused?.isConnected) return;
  document.getElementById(wantedFocus || (focused?.id ?? ''))?.focus({ preventScroll: !wantedFocus });
  wantedFocus = '';
}

/**
 * Updates one panel. load gets its data, and returns the function that draws it. A failure is shown by fail, in the panel's own place.
 * @param {string} id @param {AbortSignal} signal @param {() => Promise<() => void>} load @param {(message: string) => void} fail
 */
async function updatePanel(id, signal, load, fail) {
  byId(id).classList.add('loading');
  const draw = await load().catch((/** @type {Error} */ error) => {
    // What a failed update of live data leaves is still right for its time.
    const keep = error instanceof Unreachable && document.body.ariaBusy !== 'true';
    return keep ? () => {} : () => fail(error.message);
  });
  await pointerReleased;
  if (signal.aborted) return;
  try {
    keepingPlace(draw);
  } catch (error) {
    reportError(error);
    fail(`This could not be drawn; report it as a bug. ${error}`);
  }
  byId(id).classList.remove('loading');
}
