// The page asks its server, or in a saved file its own data.

const MAX_ANSWERS = 16;
/** The server's name for the work outside requests. */
const NO_ENDPOINT = '[no endpoint]';
/** By address. An answer is kept while it is awaited too, so that two panels ask once. @type {Map<string, Promise<object>>} */
const answers = new Map();
/** @type {Set<string>} */
const awaited = new Set();
let questions = new AbortController();

/** Ends the questions of a state that has been left, since the server answers one at a time. */
function dropQuestions() {
  questions.abort();
  questions = new AbortController();
  for (const url of awaited) answers.delete(url);
  awaited.clear();
  return questions.signal;
}

/** @param {Partial<Query> & Span & {mark?: string}} query */
function encodeQuery(query) {
  return new URLSearchParams({ ...query, from: encodeTime(query.from), to: encodeTime(query.to) });
}

/** Forgets the answers that a service's data from a time on could change, and reports whether there were any. @param {string} service @param {number} time */
function forgetAnswers(service, time) {
  const stale = [...answers.keys()].filter((url) => {
    const parameters = new URLSearchParams(url.split('?')[1]), to = parameters.get('to');
    return (parameters.get('service') ?? service) === service && (!to || Date.parse(to + 'Z') > time);
  });
  for (const url of stale) answers.delete(url);
  return stale.length > 0;
}

/** @template {object} Answer @param {string} question @param {URLSearchParams} parameters @returns {Promise<Answer>} */
async function ask(question, parameters) {
  if (page.saved) return /** @type {Answer} */ (savedAnswer(page.saved, question, parameters));
  const url = `api/${question}?${parameters}`, { signal } = questions;
  const answer = answers.get(url) ?? fetchAnswer(url, signal);
  answers.delete(url);
  answers.set(url, answer);
  if (answers.size > MAX_ANSWERS) answers.delete([...answers.keys()][0]);
  awaited.add(url);
  try {
    return /** @type {Answer} */ (await answer);
  } catch (error) {
    if (!signal.aborted) answers.delete(url);
    throw error;
  } finally {
    if (!signal.aborted) awaited.delete(url);
  }
}

/** @type {Source} */
const server = {
  heat: (query) => ask('heat', encodeQuery(query)),
  spent: ({ service, pid, from, to }) => ask('spent', encodeQuery({ service, pid, from, to })),
  events: ({ service, pid, from, to }, mark) => ask('events', encodeQuery({ service, pid, from, to, mark })),
  stacks: (query) => ask('stacks', encodeQuery(query)),
  trace: (id) => ask('trace', new URLSearchParams({ trace_id: id })),
};
