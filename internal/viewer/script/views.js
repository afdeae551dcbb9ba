// The tabs under the timeline. A new view is a file of its own, and an entry here.

/** What each profile has. */
const TYPE_HINTS = new Map([
  ['cpu', 'Time on a CPU'], ['off_cpu', 'Time spent waiting, by cause'], ['wall', 'All of the time, running or not'], ['alloc', 'Objects allocated'],
  ['lock', 'Time spent waiting for locks'], ['lock_owner', "What the locks' owners did meanwhile"], ['exceptions', 'Exceptions thrown'],
  ['native', 'Native memory that is not freed'], ['heap', 'The heap, by class'], ['holders', 'The heap, by what holds it'],
]);

/** A function, since the views are in files that come later. @returns {View[]} */
function allViews() {
  return [
    requestView,
    classesView,
    holdersView,
    flameView,
    tableView,
    methodView,
    threadsView,
    endpointsView,
  ];
}

/** @param {Context} context */
function chooseView(context) {
  const offered = allViews().filter((view) => view.offered?.(context) ?? true);
  const view = offered.find(({ key }) => key === get('view')) ?? offered.find((view) => view.preferred?.(context)) ?? flameView;
  return { offered, view };
}

/** @param {Context} context */
function renderView(context) {
  const { offered, view } = chooseView(context), { service, query } = context;
  keepingPlace(() => {
    byId('views').replaceChildren(...offered.map((one) => link(`view-${one.key}`, one.title, { view: one.key }, one === view)));
    byId('types').replaceChildren(...service.types.map((type) => typeLink(type, context)));
  });
  const idle = service.snapshots.includes(query.type) ? ['thread', 'endpoint'] : [];
  for (const control of inputs('[data-control]')) control.hidden = !view.controls.some((name) => control.dataset.control?.split(' ').includes(name) && !idle.includes(name));
  jumpToMatch = null;
  return updatePanel('stacks', context.signal, async () => {
    const nodes = await view.draw(context);
    return () => byId('stacks').replaceChildren(...nodes);
  }, (message) => byId('stacks').replaceChildren(warning(message)));
}

/** A profile that has a view of its own opens in that. @param {string} type @param {Context} context */
function typeLink(type, context) {
  const other = { ...context, query: { ...context.query, type } };
  const hasOwnView = allViews().some((view) => view.preferred?.(other) && !view.preferred(context));
  const made = link(`type-${type}`, type, { type, state: '', cause: '', finding: '', ...(hasOwnView ? { view: '' } : {}) }, type === context.query.type);
  made.title = TYPE_HINTS.get(type) ?? '';
  return made;
}
