// Turns the server's stacks into the samples that the views draw.

/** @type {WeakMap<number[][], Frame[][]>} */
const unpackedStacks = new WeakMap();

/** @param {Stacks} stacks */
function unpack(stacks) {
  /** The frames of the stack before. @type {Frame[]} */
  const frames = [];
  const unpacked = unpackedStacks.get(stacks.stacks) ?? stacks.stacks.map((packed) => {
    const shared = packed[0];
    for (let i = 1; i < packed.length; i++) frames[shared + i - 1] = stacks.frames[packed[i]];
    return frames.slice(0, shared + packed.length - 1);
  });
  unpackedStacks.set(stacks.stacks, unpacked);
  return unpacked;
}

/** The samples of some stacks, with their values as those of the range or of the baseline. @param {Stacks} stacks @param {number} asValue @param {number} asBase @returns {Sample[]} */
function samplesOf(stacks, asValue, asBase) {
  const unpacked = unpack(stacks), byPool = get('pools');
  /** Entries of one stack come together, and a saved file has one for each moment. @type {Map<string, Sample>} */
  const samples = new Map();
  for (const { stack, label, value } of stacks.entries) {
    const pool = byPool && stacks.labels[label].pool, key = `${stack} ${pool}`;
    const sample = samples.get(key) ?? { frames: pool ? [{ name: pool, kind: 'pool' }, ...unpacked[stack]] : unpacked[stack], value: 0, base: 0 };
    sample.value += value * asValue;
    sample.base += value * asBase;
    samples.set(key, sample);
  }
  return [...samples.values()];
}

/** The stacks above and below a method, each starting at it. @param {Sample[]} samples @param {string} method */
function aroundMethod(samples, method) {
  const found = samples.map((sample) => ({ sample, at: sample.frames.findIndex(({ name }) => name === method) })).filter(({ at }) => at >= 0);
  return {
    callers: found.map(({ sample, at }) => ({ ...sample, frames: sample.frames.slice(0, at + 1).reverse() })),
    callees: found.map(({ sample, at }) => ({ ...sample, frames: sample.frames.slice(at) })),
  };
}

/** Returns the test of the search box, or null while that is empty. */
function searchTest() {
  const text = get('search').trim().toLowerCase();
  /** @type {Map<string, boolean>} */
  const known = new Map();
  if (!text) return null;
  return (/** @type {string} */ name) => {
    if (!known.has(name)) known.set(name, name.toLowerCase().includes(text));
    return Boolean(known.get(name));
  };
}

/** @param {Sample[]} samples */
function totalOf(samples) {
  return samples.reduce((total, sample) => total + sample.value, 0);
}
