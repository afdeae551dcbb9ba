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
 * @param {Frame[]} stack @param {FrameFacts[]} facts @param {(name: string) => boolean} wanted
 */
function foldStack(stack, facts, wanted) {
  const lastOwn = facts.findLastIndex(({ owner }) => owner === 'application'), innermost = facts.findLastIndex(({ library }) => library);
  if (innermost < 0 && !stack.some(({ name }) => name === GUESS_MARKER)) return stack;
  /** @type {Frame[]} */
  const kept = [];
  const entered = new Set();
  let lastKept = -1, inRun = false;
  for (let i = 0; i < stack.length; i++) {
    const { library, telling } = facts[i], { name } = stack[i];
    if (name === GUESS_MARKER) continue;
    const matters = i > lastOwn && (i === innermost || telling || !entered.has(library)) && name !== stack[lastKept]?.name;
    if (i > lastOwn) entered.add(library);
    if (!library || !inRun || matters || wanted(name)) {
      kept.push(stack[i]);
      lastKept = i;
    } else {
      kept[kept.length - 1] = facts[lastKept].folded;
    }
    inRun = Boolean(library);
  }
  return kept;
}

/** Folds the stacks, unless that is turned off. What the search matches stays. @param {Sample[]} samples */
function foldSamples(samples) {
  if (!isFolded()) return samples;
  const wanted = searchTest() ?? (() => false);
  /** @type {FrameFacts[]} */
  const facts = [];
  return samples.map((sample, n) => {
    // Most of a stack is that of the sample before it, whose facts are at hand.
    const { frames } = sample, before = n ? samples[n - 1].frames : [];
    for (let i = 0; i < frames.length; i++) {
      if (frames[i] !== before[i]) facts[i] = factsOf(frames[i]);
    }
    facts.length = frames.length;
    return { ...sample, frames: foldStack(frames, facts, wanted) };
  });
}
