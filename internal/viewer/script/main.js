// Starts the page, and draws it anew from its address after every change.

/** @type {PageData} */
let page;
/** @type {Source} */
let source;

async function start() {
  const packed = Uint8Array.from(atob(document.body.dataset.packed ?? ''), (character) => character.charCodeAt(0));
  const unpacked = new Response(new Response(packed).body?.pipeThrough(new DecompressionStream('gzip')));
  // A canvas does not draw its text again once the font has loaded.
  [page] = await Promise.all([unpacked.json(), document.fonts.load('10px Inter')]);
  source = page.saved ? savedSource(page.saved, page.services[0]) : server;
  heatMap = new HeatMap(/** @type {HTMLCanvasElement} */ (byId('heat')));
  listen();
  // The token is in a cookie now. A link that is copied from here must not give it away.
  if (new URLSearchParams(location.search).has('token')) history.replaceState(null, '', location.pathname + location.hash);
  if (page.saved && !location.hash) history.replaceState(null, '', '#' + page.saved.address);
  if (!page.saved) followData();
  await arrive();
}

/** Shows an address that the user has come to. One with only a trace id needs its service and time. */
function arrive() {
  return get('trace_id') && !get('service') && !page.saved ? findTrace(get('trace_id'), true) : render();
}

function listen() {
  let width = innerWidth;
  watchPointer();
  listenToPicker();
  addEventListener('hashchange', arrive);
  addEventListener('resize', () => width !== (width = innerWidth) && render());
  addEventListener('scroll', hideTooltip);
  matchMedia('(prefers-color-scheme: dark)').addEventListener('change', () => render());
  for (const input of inputs('[data-key]')) {
    const typed = input.type === 'search';
    const key = /** @type {Key} */ (input.dataset.key), implied = key === 'pid' ? { findings: '' } : {};
    input.addEventListener(typed ? 'input' : 'change', () => go({ [key]: valueOf(input), ...implied }, typed));
  }
  byId('search').addEventListener('keydown', async (event) => {
    if (event.key !== 'Enter') return;
    if (document.body.ariaBusy === 'true') await render();
    jumpToMatch?.();
  });
  byId('home').addEventListener('click', (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    history.pushState(null, '', homeAddress());
    render();
  });
  byId('find-trace').addEventListener('submit', (event) => {
    event.preventDefault();
    const id = inputs('#trace_id')[0].value.trim();
    if (id) findTrace(id);
    else go({ trace_id: '' });
  });
  addEventListener('keydown', (event) => {
    if (event.key !== '/' || event.target instanceof HTMLInputElement) return;
    event.preventDefault();
    byId('search').focus();
  });
}

/** A control's value in the address. A box that is ticked by default has data-unticked, its value otherwise. @param {HTMLInputElement} input */
function valueOf(input) {
  if (input.type !== 'checkbox') return input.value;
  const { unticked } = input.dataset;
  if (unticked) return input.checked ? '' : unticked;
  return input.checked ? '1' : '';
}

/** Sets the controls from the address. */
function fillControls() {
  for (const input of inputs('input[data-key], input[data-shows]')) {
    const value = get(/** @type {Key} */ (input.dataset.key ?? input.dataset.shows));
    if (input.type === 'checkbox') input.checked = value !== (input.dataset.unticked ?? '');
    else if (input.value !== value) input.value = value;
  }
}

function homeAddress() {
  return addressWithOnly(get('trace_id') ? ['local'] : ['local', 'last', 'from', 'to']);
}

function currentService() {
  return page.saved ? page.services[0] : page.services.find(({ name }) => name === get('service'));
}

/** @param {string} id */
async function findTrace(id, replace = false) {
  const signal = dropQuestions();
  document.body.ariaBusy = 'true';
  try {
    const place = await source.trace(id);
    // The request may be newer than all that the page knows of.
    if (!page.saved) await refreshServices();
    signal.throwIfAborted();
    go({ ...NO_SELECTION, ...NO_FILTERS, ...encodeRange('', place), last: '', service: place.service, type: place.type, trace_id: id, view: '', zoom: '' }, replace);
  } catch (error) {
    if (signal.aborted) return;
    await render();
    inputs('#trace_id')[0].value = id;
    showProblem(/** @type {Error} */ (error).message);
  }
}

/** @param {string} text */
function showProblem(text) {
  byId('problem').replaceChildren(text, ' ', element('a', { href: addressWithOnly(['local']) }, 'Start again'));
  byId('problem').hidden = !text;
}

/** Draws the page. quietly is for new data: the page does not look busy, and what the user is typing or reading stays. */
async function render({ quietly = false } = {}) {
  const signal = dropQuestions();
  if (!quietly) {
    document.body.ariaBusy = 'true';
    fillControls();
  }
  // A problem with the address may pass with new data. One with a trace id stays to be read.
  if (!quietly || !inputs('#trace_id')[0].value) showProblem('');
  try {
    await pointerReleased;
    signal.throwIfAborted();
    await renderState(signal, quietly);
  } catch (error) {
    if (signal.aborted) return;
    showProblem(/** @type {Error} */ (error).message);
    // What is still on the page belongs to another state.
    byId('host').hidden = byId('service').hidden = true;
  }
  if (!signal.aborted) document.body.ariaBusy = 'false';
}

/** @param {AbortSignal} signal @param {boolean} quietly */
async function renderState(signal, quietly) {
  const service = currentService(), name = service?.name ?? get('service');
  document.title = name ? `${name} · jvmtap` : 'jvmtap';
  // Nothing of one service may stand under another's name while that loads.
  if (byId('title').textContent !== name) emptyPanels();
  const whole = { ...NO_SELECTION, ...NO_FILTERS, from: '', to: '', view: '', zoom: '', search: '' };
  keepingPlace(() => byId('title').replaceChildren(...(name ? [link('whole-service', name, whole)] : [])));
  byId('home').setAttribute('href', homeAddress());
  byId('host').hidden = Boolean(name);
  byId('service').hidden = byId('pid').hidden = !service;
  byId('save').hidden = byId('pprof').hidden = !service || Boolean(page.saved);
  byId('copy').hidden = Boolean(page.saved) || !page.services.length;
  showLive();
  if (name && !service) throw new Error(`Nothing is stored for the service ${name}. Its files may have expired.`);
  if (!page.services.length) return renderNothing();
  const shown = renderPicker(dataRange(), quietly);
  return service ? renderService(service, shown, signal) : renderHost(shown, signal);
}

function emptyPanels() {
  for (const id of ['host', 'findings', 'findings-count', 'standouts', 'heat-notes', 'stacks']) byId(id).replaceChildren();
  byId('lanes').hidden = byId('mark').hidden = true;
}

/** The filters of the address. Those that a snapshot lacks stay in the address for the next tab. @param {Service} service @param {Span} shown @returns {Query} */
function queryOf(service, shown) {
  const type = get('type') || (service.types[0] ?? 'cpu'), ofSamples = (/** @type {Key} */ key) => (service.snapshots.includes(type) ? '' : get(key));
  return {
    ...shown, service: service.name, type, pid: get('pid') || (page.saved?.pid ?? ''), state: get('state'), cause: get('cause'), version: get('version'), count: get('count'),
    thread: ofSamples('thread'), endpoint: ofSamples('endpoint'), trace_id: ofSamples('trace_id'),
  };
}

/** The baseline, if that is all of another file or folder. @returns {Baseline | null} */
function otherService() {
  const name = get('base_service'), other = page.saved?.parts.find(({ service }) => service === name) ?? page.services.find((service) => service.name === name);
  if (name && !other) throw new Error(`Nothing is stored for the baseline ${name}.`);
  return other ? { service: name, pid: '', from: other.from, to: other.to } : null;
}

/** @param {Service} service @param {Span} shown @param {AbortSignal} signal */
async function renderService(service, shown, signal) {
  const chosen = { selection: heldPart(getRange('select_', shown)), base: heldPart(getRange('base_', shown)) }, query = queryOf(service, shown);
  const context = { service, shown, query: { ...query, ...chosen.selection }, base: chosen.base ?? otherService(), width: byId('stacks').clientWidth, signal };
  setChoices('pid', 'All JVMs', page.saved ? [] : [...new Set(service.jvms.map((jvm) => jvmFilter(jvm, service)))], 'pid ');
  setTimelineButtons(service, shown, chosen);
  byId('not-saved').replaceChildren(...warnings(savedWarnings(shown)));
  const saved = encodeQuery({ service: service.name, pid: query.pid, ...shown });
  saved.set('address', fixedAddress().slice(1));
  byId('save').setAttribute('href', `incident.html?${saved}`);
  byId('pprof').setAttribute('href', `view?${encodeQuery(context.query)}`);
  const { timeless = false } = chooseView(context).view;
  byId('overview').hidden = timeless;
  await Promise.all([renderView(context), ...(timeless ? [] : [renderTimeline(service, query, chosen, signal), renderFindings(service, shown, signal)])]);
}
