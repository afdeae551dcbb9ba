// Keeps the page up to date while it is visible.

const POLL_MILLIS = 2000;
const MAX_POLL_MILLIS = 60_000;
/** The page rests this many times as long as an update took, so that one left open costs the collector little. */
const REST_FACTOR = 10;
/** Files may arrive this long after the time that they are about. */
const LATE_FILES = 120_000;

/** Whether the last look found new data. The files of one interval arrive one after another, so the next look draws again too. */
let justChanged = false;
/** Whether the page has not been drawn since the data changed. */
let outdated = false;

/** Learns which services there are, and where their data ends. */
async function refreshServices() {
  const fresh = /** @type {PageData} */ (await fetchAnswer('api/services')), changed = JSON.stringify(fresh) !== JSON.stringify(page);
  if (changed || justChanged) {
    forgetAnswersAfter(dataRange().to - LATE_FILES);
    outdated = true;
  }
  page = fresh;
  justChanged = changed;
}

async function followData() {
  for (let rest = POLL_MILLIS; ;) {
    await new Promise((resume) => setTimeout(resume, rest));
    if (document.hidden) await new Promise((resume) => document.addEventListener('visibilitychange', resume, { once: true }));
    const began = performance.now();
    await update();
    rest = Math.min(Math.max(POLL_MILLIS, REST_FACTOR * (performance.now() - began)), MAX_POLL_MILLIS);
  }
}

async function update() {
  try {
    await refreshServices();
  } catch (error) {
    outdated = true;
    if (!(error instanceof Unreachable)) showProblem(/** @type {Error} */ (error).message);
    return;
  }
  showLive();
  // Drawing would end the user's own request, or drop the text that they have selected.
  if (!outdated || document.body.ariaBusy === 'true' || getSelection()?.type === 'Range') return;
  outdated = false;
  await render({ quietly: true });
}

/** The time for which the open service has data, or on the front page any service. @returns {Span} */
function dataRange() {
  return currentService() ?? { from: Math.min(...page.services.map(({ from }) => from || Infinity)), to: highest(page.services.map(({ to }) => to)) };
}

function showLive() {
  const sign = byId('live'), { to } = dataRange(), answering = byId('connection').hidden, recent = Date.now() - to < LATE_FILES;
  const text = !answering ? 'Offline' : recent ? 'Live' : 'No new data';
  if (sign.textContent !== text) sign.textContent = text;
  sign.hidden = !isLive();
  sign.className = answering && recent ? 'flowing' : '';
  sign.title = `The newest data is from ${formatDate(to)} ${formatTime(to, 1000)}. More appears by itself.`;
}
