// Keeps the page up to date while it is visible.

const POLL_MILLIS = 2000;
const MAX_POLL_MILLIS = 20_000;
/** The page rests this many times as long as a look or a drawing took, so that one left open costs the collector little. */
const REST_FACTOR = 10;
/** It may owe this much rest, so a few slow updates delay nothing. */
const REST_CREDIT = 100_000;
/** Files may arrive this long after the time that they are about. */
const LATE_FILES = 120_000;

/** The services in which the last look found new data. The files of one interval arrive one after another, so the next look draws them again too. @type {string[]} */
let justChanged = [];
/** Whether the page has not been drawn since the data changed. */
let outdated = false;
/** The address that was last drawn for new data, and when it may be again. */
let resting = { address: '', until: 0 };

/** Learns which services there are, and where their data ends. */
async function refreshServices() {
  const fresh = /** @type {PageData} */ (await fetchAnswer('api/services'));
  const [before, after] = [page, fresh].map(({ services }) => new Map(services.map((service) => [service.name, service])));
  const changed = [...new Set([...before.keys(), ...after.keys()])].filter((name) => JSON.stringify(before.get(name)) !== JSON.stringify(after.get(name)));
  for (const name of [...changed, ...justChanged]) {
    const forgot = forgetAnswers(name, (before.get(name)?.to ?? 0) - LATE_FILES);
    outdated ||= !get('service') || (name === get('service') && (isLive() || forgot || !sameChoices(before.get(name), after.get(name))));
  }
  page = fresh;
  justChanged = changed;
}

/** Whether a service has the same tabs and JVMs as before. @param {Service | undefined} a @param {Service | undefined} b */
function sameChoices(a, b) {
  return JSON.stringify([a?.types, a?.jvms]) === JSON.stringify([b?.types, b?.jvms]);
}

/** New data would drop the text that the user has selected. */
function isHeld() {
  const selection = getSelection();
  return Boolean(selection && !selection.isCollapsed && document.querySelector('main')?.contains(selection.anchorNode));
}

async function followData() {
  for (let rest = POLL_MILLIS; ;) {
    await new Promise((resume) => setTimeout(resume, rest));
    if (document.hidden) await new Promise((resume) => document.addEventListener('visibilitychange', resume, { once: true }));
    const began = performance.now();
    const answered = await look();
    rest = Math.min(Math.max(POLL_MILLIS, REST_FACTOR * (performance.now() - began)), MAX_POLL_MILLIS);
    if (answered) await drawNewData();
  }
}

/** Reports whether the server answered. */
async function look() {
  try {
    await refreshServices();
    return true;
  } catch (error) {
    outdated = true;
    if (!(error instanceof Unreachable)) showProblem(/** @type {Error} */ (error).message);
    return false;
  }
}

async function drawNewData() {
  showLive();
  const began = performance.now(), address = location.hash;
  // Drawing while the page is busy would end the user's own request.
  if (!outdated || document.body.ariaBusy === 'true' || isHeld() || (address === resting.address && began < resting.until)) return;
  outdated = false;
  await render({ quietly: true });
  const from = Math.max(address === resting.address ? resting.until : -Infinity, began - REST_CREDIT);
  resting = { address, until: from + REST_FACTOR * (performance.now() - began) };
}

/** The time for which the open service has data, or on the front page any service. @returns {Span} */
function dataRange() {
  return currentService() ?? { from: Math.min(...page.services.map(({ from }) => from || Infinity)), to: highest(page.services.map(({ to }) => to)) };
}

function showLive() {
  const sign = byId('live'), { to } = dataRange(), answering = byId('connection').hidden, recent = Date.now() - to < LATE_FILES;
  const text = !answering ? 'Offline' : !recent ? 'No new data' : isHeld() ? 'Held while text is selected' : 'Live';
  if (sign.textContent !== text) sign.textContent = text;
  sign.hidden = !isLive() || !page.services.length;
  sign.className = text === 'Live' ? 'flowing' : '';
  sign.title = `The newest data is from ${formatDate(to)} ${formatTime(to, 1000)}. More appears by itself.`;
}
