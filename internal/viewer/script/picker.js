// The controls of the time shown, and the link that fixes it.

const PRESETS = ['5m', '15m', '1h', '6h', '24h'];

/** The time shown, once there is one. @type {Span | null} */
let shownNow = null;

function picker() {
  return /** @type {HTMLDetailsElement} */ (byId('picker'));
}

function listenToPicker() {
  byId('times').addEventListener('submit', (event) => {
    event.preventDefault();
    const [from, to] = inputs('#from, #to').map(({ value }) => Date.parse(value + (get('local') ? '' : 'Z')));
    if (!(from >= 0 && to >= 0)) return showTimesProblem('Fill in both times.');
    if (to <= from) return showTimesProblem('This range does not end after it starts. Choose another.');
    closePicker();
    go({ ...NO_SELECTION, ...encodeRange('', { from, to }), last: '' });
  });
  byId('picker').addEventListener('keydown', (event) => event.key === 'Escape' && closePicker());
  addEventListener('pointerdown', (event) => {
    if (!picker().contains(/** @type {Node} */ (event.target))) picker().open = false;
  });
  byId('copy').addEventListener('click', copyLink);
}

function closePicker() {
  picker().open = false;
  byId('shown').focus();
}

/** @param {string} text */
function showTimesProblem(text) {
  byId('times-problem').textContent = text;
  byId('times-problem').hidden = !text;
}

/** Shows the controls, and returns the time shown. If the address has a range that cannot be, it leaves that open to be corrected. @param {Span} data @param {boolean} quietly */
function renderPicker(data, quietly) {
  const fixed = Boolean(get('from') || get('to')), last = get('last') || '1h', changes = { ...NO_SELECTION, from: '', to: '' };
  const presets = page.saved ? [link('last-all', 'All', { ...changes, last: '' }, !fixed)] : PRESETS.map((preset) => {
    const current = !fixed && preset === last;
    return Object.assign(link(`last-${preset}`, current ? `Last ${preset}` : preset, { ...changes, last: preset }, current), { title: `The last ${preset}, live` });
  });
  keepingPlace(() => byId('presets').replaceChildren(...presets));
  byId('window').hidden = false;
  byId('shown').textContent = 'Choose times';
  shownNow = null;
  const typed = { from: getTime('from') ?? data.from, to: getTime('to') ?? data.to };
  if (fixed && lengthOf(typed) <= 0 && !quietly) {
    fillTimes(typed);
    picker().open = true;
  }
  shownNow = getWindow(data);
  byId('shown').textContent = `${formatRange(shownNow)} ${get('local') ? 'local' : 'UTC'}`;
  if (!(quietly && picker().open)) fillTimes(shownNow);
  return shownNow;
}

/** @param {Span} span */
function fillTimes(span) {
  const [from, to] = inputs('#from, #to'), digits = Math.abs(lengthOf(span)) > 60_000 ? 19 : 23;
  from.value = wallClock(span.from).slice(0, digits);
  to.value = wallClock(span.to).slice(0, digits);
  showTimesProblem('');
}

/** This state's address, with the times that are shown now. */
function fixedAddress() {
  return address(shownNow ? { ...encodeRange('', shownNow), last: '' } : {});
}

async function copyLink() {
  const button = byId('copy'), url = new URL(fixedAddress(), location.href).href;
  try {
    await navigator.clipboard.writeText(url);
    button.textContent = 'Copied';
  } catch {
    // A page without TLS has no clipboard unless it is on loopback.
    history.pushState(null, '', url);
    render();
    button.textContent = 'Copy it from the address bar';
  }
  setTimeout(() => (button.textContent = 'Copy link'), 2500);
}
