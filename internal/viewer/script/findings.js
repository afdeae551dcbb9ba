// The diagnosis of the time shown: what changed, and the findings, each of which leads to its evidence.

/** The findings that the front page names for each service. */
const MAX_HEADLINES = 2;

/** @param {string} service @param {Span} span @param {string} pid @returns {Promise<Diagnosis>} */
function askFindings(service, { from, to }, pid) {
  return ask('findings', encodeQuery({ service, pid, from, to }));
}

/** @param {Service} service @param {Span} shown @param {AbortSignal} signal */
function renderFindings(service, shown, signal) {
  if (!byId('findings').childElementCount) byId('findings').append(note('Checking…'));
  return updatePanel('findings', signal, async () => {
    const diagnosis = await askFindings(service.name, shown, page.saved?.pid ?? (get('findings') ? '' : get('pid')));
    return () => {
      const ids = findingIDs(diagnosis.findings), open = ids.includes(get('finding')) ? get('finding') : ids.length === 1 ? ids[0] : '';
      byId('findings-count').replaceChildren(...countBadges(diagnosis));
      byId('findings').replaceChildren(
        ...(page.saved && lengthOf(shown) < lengthOf(service) ? [warning(`These are of the whole file, ${formatRange(service)}.`)] : []),
        ...(alarmCount(diagnosis) ? [] : [element('p', { class: 'verdict' }, quietText(diagnosis))]),
        ...changeList(diagnosis.changes, service),
        ...diagnosis.findings.map((finding, i) => findingCard(finding, ids[i], ids[i] === open, diagnosis, service)),
        checkList(diagnosis));
    };
  }, (message) => {
    byId('findings-count').replaceChildren();
    byId('findings').replaceChildren(warning(message));
  });
}

/** Names for findings that last while their figures and their order change. @param {Finding[]} findings */
function findingIDs(findings) {
  const names = findings.map(({ check, look }) => [check, look?.cause, look?.search].filter(Boolean).join('-'));
  return names.map((name, i) => (names.indexOf(name) === i ? name : `${name}-${i}`));
}

/** @param {Diagnosis} diagnosis */
function alarmCount({ findings }) {
  return findings.filter(({ alarm }) => alarm).length;
}

/** @param {Diagnosis} diagnosis */
function countBadges(diagnosis) {
  const alarms = alarmCount(diagnosis), others = diagnosis.findings.length - alarms;
  return [
    ...(alarms ? [element('span', { class: 'badge serious' }, formatCount(alarms, 'alarm'))] : []),
    ...(others ? [element('span', { class: 'badge' }, `${others} worth knowing`)] : []),
  ];
}

/** The checks cannot know that a service is well, so this says only what they found. @param {Diagnosis} diagnosis */
function quietText({ unchecked, passed, findings }) {
  if (!passed.length && !findings.length) return 'Nothing could be checked in this range.';
  return unchecked.length ? 'No alarm, but not everything could be checked.' : 'No check raised an alarm.';
}

/** @param {string} text */
function capitalised(text) {
  // A name, such as java.lang.Thread or http-nio-*, stays as it is.
  return /^[a-z]+[ ,:']/.test(text) ? text[0].toUpperCase() + text.slice(1) : text;
}

/** The state that shows some evidence: its samples if it has any, and else its time. @param {Look | undefined} look @param {Span} range @param {Service} service @returns {Changes} */
function evidenceAt(look, range, service) {
  const span = look && lengthOf(look) > 0 ? look : range, whole = shownNow && overlap(span, shownNow) >= 0.9 * lengthOf(shownNow);
  const time = { ...NO_SELECTION, findings: get('findings'), ...(whole ? {} : encodeRange('select_', span)) };
  if (!look) return time;
  // The findings stay those of all JVMs, though the evidence is one's.
  const narrows = !page.saved && service.jvms.length > 1 && look.jvm.pid > 0 && (!get('pid') || get('findings'));
  return {
    ...NO_FILTERS, ...time, pid: narrows ? jvmFilter(look.jvm, service) : get('pid'), findings: narrows ? 'all' : '', view: '', zoom: '', count: '',
    type: look.type, thread: look.thread ?? '', cause: look.cause ?? '', endpoint: look.endpoint ?? '', search: look.search ?? '',
  };
}

/** @param {Change[]} changes @param {Service} service */
function changeList(changes, service) {
  const links = changes.map((change, i) => {
    const state = { ...evidenceAt(change.look, change.range, service), ...(change.base && encodeRange('base_', change.base)), finding: `change-${i}` };
    return link(`change-${i}`, capitalised(change.text), state, get('finding') === state.finding);
  });
  return links.length ? [element('div', { id: 'changes', class: 'links' }, element('h3', {}, 'What changed'), ...links)] : [];
}

/** @param {Finding} finding @param {string} id @param {boolean} open @param {Diagnosis} diagnosis @param {Service} service */
function findingCard(finding, id, open, diagnosis, service) {
  /** A finding, and under it each symptom that it explains. @param {Finding} one @param {string} place @returns {Node[]} */
  const chain = (one, place) => {
    const title = link(`finding-${place}`, one === finding ? capitalised(one.title) : one.title, { ...evidenceAt(one.look, one.range, service), finding: id });
    const lines = [...(one.evidence ?? []), ...(one.estimates ?? []).map((text) => `Estimate: ${text}`)];
    return [
      element('p', { class: 'title' }, ...(one === finding ? [] : [element('span', { class: 'dim' }, 'So ')]), title, ...(one.estimates && !open ? [estimateSign(one.estimates)] : [])),
      ...(open ? lines.map((line) => element('p', { class: 'evidence' }, line)) : []),
      ...(one.symptoms ?? []).map((symptom, i) => element('div', { class: 'symptom' }, ...chain(symptom, `${place}-so-${i}`))),
    ];
  };
  const where = whereAndWhen(finding, diagnosis, service), onlyViews = finding.look && finding.next.includes('jvmtap view');
  return element('article', { class: finding.alarm ? 'finding serious' : 'finding', 'data-check': finding.check, 'aria-current': String(id === get('finding')) },
    ...chain(finding, id), ...(open && !onlyViews ? [element('p', { class: 'evidence' }, 'Next: ', element('code', {}, finding.next))] : []),
    note([finding.alarm ? 'Alarm' : 'Worth knowing', ...where].join(' · ')));
}

/** @param {string[]} estimates */
function estimateSign(estimates) {
  return element('span', { class: 'dim', title: `Estimate: ${estimates.join('; ')}` }, ' ≈');
}

/** @param {Finding} finding @param {Diagnosis} diagnosis @param {Service} service */
function whereAndWhen({ range, episode, jvms }, diagnosis, service) {
  const period = (/** @type {Span} */ span) => (lengthOf(span) < 1000 ? formatTime(span.from, 1000) : `${formatTime(span.from, 1000)} to ${formatTime(span.to, 1000)}`);
  const parts = [];
  if (episode) parts.push(`${period(episode)}, figures of the worst ${formatDuration(lengthOf(range))}`);
  else if (lengthOf(range) < 0.9 * lengthOf(diagnosis.range)) parts.push(period(range));
  if (diagnosis.jvms.length > 1) parts.push(jvmName(jvms[0], service) + (jvms.length > 1 ? `, and in ${formatCount(jvms.length - 1, 'other JVM')}` : ''));
  return parts;
}

/** @param {Diagnosis} diagnosis */
function checkList({ passed, unchecked, partial }) {
  const reasons = [...new Set(unchecked.map(({ reason }) => reason))];
  const lacking = reasons.map((reason) => note(`Not checked: ${unchecked.filter((one) => one.reason === reason).map(({ check }) => check).join(', ')}: ${reason}.`));
  const partly = passed.filter((name) => partial?.checks.includes(name)), whole = passed.filter((name) => !partly.includes(name));
  const judged = partial ? `in only ${formatDuration(1000 * partial.seconds)} of ${formatDuration(1000 * partial.of_seconds)}` : '';
  const title = `${formatCount(passed.length, 'check')} found nothing` + (partly.length ? `, ${partly.length} of them ${judged}` : '') +
    (unchecked.length ? `, and ${unchecked.length} could not be made` : '');
  return element('details', { id: 'checks', class: 'dim' }, element('summary', {}, title), ...lacking,
    ...(whole.length ? [note(`Found nothing: ${whole.join(', ')}.`)] : []),
    ...(partly.length ? [note(`Found nothing ${judged}, at the peaks and the end: ${partly.join(', ')}.`)] : []));
}

/** A service's first findings, for the front page. @param {Diagnosis} diagnosis @param {Service} service */
function headlines(diagnosis, service) {
  const ids = findingIDs(diagnosis.findings), alarms = diagnosis.findings.filter(({ alarm }) => alarm);
  if (!alarms.length) return [note(quietText(diagnosis))];
  return alarms.slice(0, MAX_HEADLINES).map((finding) => {
    const id = ids[diagnosis.findings.indexOf(finding)], state = { service: service.name, ...evidenceAt(finding.look, finding.range, service), finding: id };
    const [symptom] = finding.symptoms ?? [], estimates = [...(finding.estimates ?? []), ...(symptom?.estimates ?? [])];
    const title = link(`finding-${service.name}-${id}`, capitalised(finding.title), state);
    if (symptom) title.append(element('span', { class: 'dim' }, `, so ${symptom.title}`));
    return element('p', { class: 'headline' }, title, ...(estimates.length ? [estimateSign(estimates)] : []));
  });
}
