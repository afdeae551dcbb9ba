// Requests to the server, and the message for one that hangs or has gone.

/** How long an answer may take before the page says so, in milliseconds. */
const PATIENCE = 5000;

/** gone is set while requests fail, and late counts those that are overdue. */
const connection = { gone: false, late: 0 };

/** The error of a request that did not reach the server. The page has one message for all of them. */
class Unreachable extends Error {}

/** @param {string} url @param {AbortSignal} [signal] @returns {Promise<object>} */
async function fetchAnswer(url, signal) {
  let late = false;
  const timer = setTimeout(() => {
    late = true;
    connection.late++;
    showConnection();
  }, PATIENCE);
  try {
    const { status, text } = await fetchText(url, signal);
    if (status === 401) throw new Error('The viewer has a new token. Load the page again, and give it that.');
    if (status !== 200) throw new Error(text);
    return JSON.parse(text);
  } finally {
    clearTimeout(timer);
    if (late) connection.late--;
    showConnection();
  }
}

/** @param {string} url @param {AbortSignal} [signal] */
async function fetchText(url, signal) {
  try {
    const reply = await fetch(url, { signal }), text = await reply.text();
    connection.gone = false;
    return { status: reply.status, text };
  } catch {
    signal?.throwIfAborted();
    connection.gone = true;
    throw new Unreachable('This cannot be shown while the viewer does not answer.');
  }
}

function showConnection() {
  const advice = connection.gone ? 'The viewer does not answer. Check that the collector or jvmtap view still runs.' :
    `The viewer has not answered for over ${formatDuration(PATIENCE)}. The collector or jvmtap view is busy, or hangs.`;
  const age = page.services.length ? `, and has no data after ${formatTime(dataRange().to, 1000)}` : '';
  byId('connection').textContent = `${advice} This page keeps trying${age}.`;
  byId('connection').hidden = !connection.gone && !connection.late;
  showLive();
}
