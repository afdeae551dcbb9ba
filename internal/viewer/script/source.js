// The page asks its server, or in a saved file its own data.

const MAX_ANSWERS = 8;
/** The server's name for the work outside requests. */
const NO_ENDPOINT = '[no endpoint]';
/** @type {Map<string, object>} */
const answers = new Map();
let questions = new AbortController();

/** Ends the questions of a state that has been left, since the server answers one at a time. */
function dropQuestions() {
  questions.abort();
  questions = new AbortController();
  return questions.signal;
}

/** @param {Partial<Query> & Span} query */
function encodeQuery(query) {
  return new URLSearchParams({ ...query, from: encodeTime(query.from), to: encodeTime(query.to) });
}

/** @template {object} Answer @param {string} question @param {URLSearchParams} parameters @returns {Promise<Answer>} */
async function ask(question, parameters) {
  const url = `api/${question}?${parameters}`;
  let answer = answers.get(url);
  if (!answer) {
    const reply = await fetch(url, { signal: questions.signal }).catch(() => {
      throw new Error('The viewer does not answer. Check that the collector or jvmtap view still runs, and load the page again.');
    });
    if (!reply.ok) throw new Error(await reply.text());
    answer = /** @type {Answer} */ (await reply.json());
  }
  answers.delete(url);
  answers.set(url, answer);
  if (answers.size > MAX_ANSWERS) answers.delete([...answers.keys()][0]);
  return /** @type {Answer} */ (answer);
}

/** @type {Source} */
const server = {
  heat: ({ service, type, pid, from, to }) => ask('heat', encodeQuery({ service, type, pid, from, to })),
  events: ({ service, pid, from, to }) => ask('events', encodeQuery({ service, pid, from, to })),
  stacks: (query) => ask('stacks', encodeQuery(query)),
  endpoints: ({ service, pid, endpoint, version, from, to }) => ask('endpoints', encodeQuery({ service, pid, endpoint, version, from, to })),
  trace: (id) => ask('trace', new URLSearchParams({ trace_id: id })),
};
