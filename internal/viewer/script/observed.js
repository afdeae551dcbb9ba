// Which time was observed, and which JVM is which. What was not observed is unknown: it is never drawn or counted as zero.

const ESTIMATED_WARNING = 'An estimate: to limit its cost, a probe was on for only a share of the time, and its figures are scaled up.';

/** The parts of some spans that lie in another. @param {Span[]} spans @param {Span} within @returns {Span[]} */
function clip(spans, within) {
  return spans.filter((span) => overlap(span, within) > 0).map(({ from, to }) => ({ from: Math.max(from, within.from), to: Math.min(to, within.to) }));
}

/** @param {Span[]} spans */
function totalLength(spans) {
  return sum(spans.map(lengthOf));
}

/** The parts of a span that none of the observed ones covers. @param {Span[]} observed @param {Span} within */
function unobserved(observed, within) {
  const gaps = [];
  let reached = within.from;
  for (const { from, to } of [...clip(observed, within).sort((a, b) => a.from - b.from), { from: within.to, to: within.to }]) {
    if (from > reached) gaps.push({ from: reached, to: from });
    reached = Math.max(reached, to);
  }
  return gaps;
}

/** The sign in front of a figure that is an estimate. @param {Span[]} estimated */
function aboutSign(estimated) {
  return estimated.length ? '≈ ' : '';
}

/** The value of the pid filter that chooses a JVM: its PID, and its instance if another has that PID too. @param {JVM} jvm @param {Service} service */
function jvmFilter({ pid, instance }, service) {
  const shared = service.jvms.some((other) => other.pid === pid && other.instance !== instance);
  return instance && (shared || !pid) ? `${pid}.${instance}` : String(pid);
}

/** @param {JVM} jvm @param {Service} service */
function jvmName(jvm, service) {
  const host = service.jvms.find(({ pid, instance }) => pid === jvm.pid && instance === jvm.instance)?.host;
  return `pid ${jvmFilter(jvm, service)}${host && service.jvms.some((other) => other.host && other.host !== host) ? ` on ${host}` : ''}`;
}
