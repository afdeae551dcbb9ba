// Starts the page, and draws it anew from its address after every change.

const PRESETS = ['5m', '15m', '1h', '6h', '24h'];

/** @type {PageData} */
let page;
/** @type {Source} */
let source;
/** The id of what should have the focus once it has been drawn anew. */
let wantedFocus = '';

async function start() {
  const packed = Uint8Array.from(atob(document.body.dataset.packed ?? ''), (character) => character.charCodeAt(0));
  page = await new Response(new Blob([packed]).stream().pipeThrough(new DecompressionStream('gzip'))).json();
  source = page.saved ? savedSource(page.saved, page.services[0]) : server;
  heatMap = new HeatMap(/** @type {HTMLCanvasElement} */ (byId('heat')));
  listen();
  // The token is in a cookie now. A link that is copied from here must not give it away.
  if (new URLSearchParams(location.search).has('token')) history.replaceState(null, '', location.pathname + location.hash);
  if (page.saved && !location.hash) history.replaceState(null, '', '#' + page.saved.address);
  await arrive();
}

/** Shows an address that the user has come to. One with only a trace id needs its service and time. */
function arrive() {
  return get('trace_id') && !get('service') && !page.saved ? findTrace(get('trace_id'), true) : render();
}

function listen() {
  let width = innerWidth;
  addEventListener('hashchange', arrive);
  addEventListener('resize', () => width !== (width = innerWidth) && render());
  matchMedia('(prefers-color-scheme: dark)').addEventListener('change', () => heatMap.draw());
  for (const input of inputs('[data-key]')) {
    const typed = input.type === 'search';
    input.addEventListener(typed ? 'input' : 'change', () =>
      go({ [/** @type {Key} */ (input.dataset.key)]: input.type === 'checkbox' ? (input.checked ? '1' : '') : input.value, ...(typed ? {} : { zoom: '' }) }, typed));
  }
  byId('find-trace').addEventListener('submit', (event) => {
    event.preventDefault();
    const id = inputs('#trace_id')[0].value.trim();
    if (id) findTrace(id);
    else go({ trace_id: '' });
  });
  byId('times').addEventListener('submit', (event) => {
    event.preventDefault();
    const [from, to] = inputs('#from, #to').map(({ value }) => Date.parse(value + (get('local') ? '' : 'Z')));
    if (from >= 0 && to >= 0) go({ ...NO_SELECTION, ...encodeRange('', { from, to }), last: '' });
    else showProblem('Fill in both times.');
  });
  addEventListener('keydown', (event) => {
    if (event.key !== '/' || event.target instanceof HTMLInputElement) return;
    event.preventDefault();
    byId('search').focus();
  });
}

/** @param {string} selector */
function inputs(selector) {
  return /** @type {HTMLInputElement[]} */ ([...document.querySelectorAll(selector)]);
}

/** @param {string} id */
async function findTrace(id, replace = false) {
  const signal = dropQuestions();
  document.body.ariaBusy = 'true';
  try {
    const place = await source.trace(id);
    go({ ...NO_SELECTION, ...encodeRange('', place), last: '', service: place.service, type: place.type, trace_id: id, pid: '', thread: '', state: '', cause: '', endpoint: '', version: '' }, replace);
  } catch (error) {
    if (signal.aborted) return;
    await render();
    inputs('#trace_id')[0].value = id;
    showProblem(/** @type {Error} */ (error).message);
  }
}

/** @param {string} text */
function showProblem(text) {
  byId('problem').replaceChildren(text, ' ', element('a', { href: '#' }, 'Start again'));
  byId('problem').hidden = !text;
}

/** @param {string} id */
function wantFocus(id) {
  wantedFocus = id;
}

/** Gives the focus to what takes the place of the element that had it. @param {() => void} draw */
function keepingFocus(draw) {
  const focused = document.activeElement;
  draw();
  if (focused?.isConnected) return;
  document.getElementById(wantedFocus || (focused?.id ?? ''))?.focus({ preventScroll: !wantedFocus });
  wantedFocus = '';
}

async function render() {
  const signal = dropQuestions();
  document.body.ariaBusy = 'true';
  showProblem('');
  try {
    await renderState(signal);
  } catch (error) {
    if (signal.aborted) return;
    showProblem(/** @type {Error} */ (error).message);
    // What is still on the page belongs to another state.
    for (const id of ['summary', 'stack-notes', 'legend', 'frame', 'stacks']) byId(id).replaceChildren();
  }
  if (!signal.aborted) document.body.ariaBusy = 'false';
}

/** @param {AbortSignal} signal */
async function renderState(signal) {
  const name = page.saved ? page.services[0].name : get('service'), service = page.services.find((service) => service.name === name);
  document.title = name ? `${name} · jvmtap` : 'jvmtap';
  byId('title').textContent = name;
  byId('host').hidden = Boolean(name);
  byId('service').hidden = byId('pid').hidden = !service;
  byId('save').hidden = byId('pprof').hidden = !service || Boolean(page.saved);
  for (const input of inputs('input[data-key], input[data-shows]')) {
    const value = get(/** @type {Key} */ (input.dataset.key ?? input.dataset.shows));
    if (input.type === 'checkbox') input.checked = Boolean(value);
    else if (input.value !== value) input.value = value;
  }
  if (name && !service) throw new Error(`Nothing is stored for the service ${name}. Its files may have expired.`);
  if (!page.services.length) return renderNothing();
  const data = service ?? { from: Math.min(...page.services.map(({ from }) => from || Infinity)), to: highest(page.services.map(({ to }) => to)) };
  const shown = getWindow(data);
  renderWindow(shown);
  return service ? renderService(service, shown, signal) : renderHost(shown, signal);
}

/** @param {Span} shown */
function renderWindow(shown) {
  const fixed = Boolean(get('from') || get('to')), last = get('last') || (page.saved ? '' : '1h');
  const presets = page.saved ? [''] : PRESETS;
  keepingFocus(() => byId('presets').replaceChildren(...presets.map((preset) => {
    const changes = { ...NO_SELECTION, from: '', to: '', last: preset };
    if (page.saved) return link('last-all', 'All', changes, !fixed);
    const made = element('a', { id: `last-${preset}`, href: address(changes), 'aria-current': String(!fixed && preset === last) }, `Last ${preset}`);
    // Only the server knows where the data ends now.
    made.addEventListener('click', () => setTimeout(() => location.reload()));
    return made;
  })));
  const [from, to] = inputs('#from, #to'), digits = lengthOf(shown) > 60_000 ? 19 : 23;
  from.value = wallClock(shown.from).slice(0, digits);
  to.value = wallClock(shown.to).slice(0, digits);
  byId('window').hidden = false;
}

/** @param {Service} service @param {Span} shown @param {AbortSignal} signal */
async function renderService(service, shown, signal) {
  const type = get('type') || (service.types[0] ?? 'cpu'), chosen = { selection: getRange('select_', shown), base: getRange('base_', shown) };
  const query = {
    ...shown, service: service.name, type, pid: get('pid'), thread: get('thread'), state: get('state'), cause: get('cause'),
    endpoint: get('endpoint'), version: get('version'), trace_id: get('trace_id'),
  };
  const stacksQuery = { ...query, ...chosen.selection };
  setChoices('pid', 'All JVMs', page.saved ? [] : [...new Set(service.jvms.map((jvm) => jvmFilter(jvm, service)))]);
  keepingFocus(() => byId('types').replaceChildren(...service.types.map((name) => link(`type-${name}`, name,
    { type: name, zoom: '', state: '', cause: '', ...(service.snapshots.includes(name) ? { thread: '', endpoint: '', trace_id: '' } : {}) }, name === type))));
  setTimelineButtons(service, shown, chosen);
  const saved = encodeQuery({ service: service.name, pid: query.pid, ...shown });
  saved.set('address', address({ ...encodeRange('', shown), last: '' }).slice(1));
  byId('save').setAttribute('href', `incident.html?${saved}`);
  byId('pprof').setAttribute('href', `view?${encodeQuery(stacksQuery)}`);
  const parts = await Promise.allSettled([renderTimeline(service, query, chosen, signal), renderStacks(service, stacksQuery, chosen.base)]);
  for (const part of parts) if (part.status === 'rejected') throw part.reason;
}
