// Whose code a frame is, and which frames of frameworks are worth seeing.

/** Calls inside a library that say what a thread is waiting for. */
const TELLING_CALL = /Pool\w*\.(getConnection|borrow|acquire|lease|checkout)\w*$/;
/** The marker before frames that are a guess. Those are striped, so a folded graph leaves it out. */
const GUESS_MARKER = '[approximate]';

/** @typedef {{owner: string, library: string, telling: boolean, folded: Frame}} FrameFacts */
/** @type {WeakMap<Frame, FrameFacts>} */
const knownFrames = new WeakMap();

/** @param {Frame} frame */
function factsOf(frame) {
  let facts = knownFrames.get(frame);
  if (!facts) {
    const owner = ownerOf(frame.name, frame.kind), library = owner === 'jdk' ? 'jdk' : owner === 'library' ? libraryOf(frame.name) : '';
    facts = { owner, library, telling: TELLING_CALL.test(frame.name), folded: { ...frame, folds: true } };
    knownFrames.set(frame, facts);
  }
  return facts;
}

/** Returns application, library or jdk for a Java method, and otherwise native or the frame's kind. @param {string} name @param {string} kind */
function ownerOf(name, kind) {
  if (['native', 'kernel', 'marker', 'pool'].includes(kind) || kind.startsWith('cause-')) return kind;
  // A file may not say how a method ran. Its name still differs from a class's.
  if (kind === 'other' && !/\.[a-z<][^.]*$/.test(name)) return kind;
  if (name.includes('::') || !name.includes('.')) return 'native';
  if (PACKAGES.jdk.some((prefix) => name.startsWith(prefix)) || name.includes('$$Lambda')) return 'jdk';
  return libraryOf(name) ? 'library' : 'application';
}

/** The package of a method's library, or nothing. Apache's is that of many. @param {string} name */
function libraryOf(name) {
  return /^org\.apache\.\w+/.exec(name)?.[0] ?? PACKAGES.library.find((prefix) => name.startsWith(prefix)) ?? '';
}

function isFolded() {
  return get('fold') !== '0';
}

/**
 * Leaves out most frames of the JDK and of libraries. Of each run of them the first stays, which is what the application called. After the
 * application's last frame, so do the entry to each library, telling calls, and the innermost method.
 * @param {Frame[]} stack @param {(name: string) => boolean} wanted
 */
function foldStack(stack, wanted) {
  const frames = stack.filter(({ name }) => name !== GUESS_MARKER), facts = frames.map(factsOf);
  const lastOwn = facts.findLastIndex(({ owner }) => owner === 'application'), innermost = facts.findLastIndex(({ library }) => library);
  /** @type {Frame[]} */
  const kept = [];
  const entered = new Set();
  let lastKept = 0;
  facts.forEach(({ library, telling }, i) => {
    const { name } = frames[i], startsRun = !facts[i - 1]?.library;
    const matters = i > lastOwn && (i === innermost || telling || !entered.has(library)) && name !== frames[lastKept].name;
    if (i > lastOwn) entered.add(library);
    if (!library || startsRun || matters || wanted(name)) {
      kept.push(frames[i]);
      lastKept = i;
    } else {
      kept[kept.length - 1] = facts[lastKept].folded;
    }
  });
  return kept;
}

/** Folds the stacks, unless that is turned off. What the search matches stays. @param {Sample[]} samples */
function foldSamples(samples) {
  const wanted = searchTest() ?? (() => false);
  return isFolded() ? samples.map((sample) => ({ ...sample, frames: foldStack(sample.frames, wanted) })) : samples;
}
