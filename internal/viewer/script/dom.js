// Text from a JVM enters the page only through these functions and textContent, never as markup.

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag @param {Record<string, string>} attributes @param {(Node | string)[]} children
 */
function element(tag, attributes, ...children) {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

/** @param {string} id */
function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/** A link to a change of state. Its id lets it keep the focus. @param {string} id @param {Node | string} text @param {Changes} changes */
function link(id, text, changes, current = false) {
  const made = element('a', { id, href: address(changes), 'aria-current': String(current) }, text);
  made.addEventListener('click', (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    go(changes);
  });
  return made;
}

/** A link that looks like a button. @param {string} id @param {string} text @param {Changes} changes */
function buttonLink(id, text, changes) {
  return Object.assign(link(id, text, changes), { className: 'button' });
}

/** @param {string} id @param {string} all @param {string[]} values */
function setChoices(id, all, values, prefix = '') {
  const select = /** @type {HTMLSelectElement} */ (byId(id)), chosen = get(/** @type {Key} */ (select.dataset.key));
  const choices = [...new Set([...values, chosen])].filter(Boolean);
  // New options would close a list that is open.
  if ([...select.options].map(({ value }) => value).join('\n') !== ['', ...choices].join('\n')) {
    select.replaceChildren(new Option(all, ''), ...choices.map((value) => new Option(prefix + value, value)));
  }
  select.value = chosen;
  select.hidden = choices.length < 2 && !chosen;
}

/** @param {string} selector */
function inputs(selector) {
  return /** @type {HTMLInputElement[]} */ ([...document.querySelectorAll(selector)]);
}

/** @param {(Node | string)[]} children */
function warning(...children) {
  return element('p', { class: 'warning' }, ...children);
}

/** A warning for each text that is there. @param {(string | false | undefined)[]} texts */
function warnings(texts) {
  return [...new Set(texts)].flatMap((text) => (text ? [warning(text)] : []));
}

/** @param {(Node | string)[]} children */
function note(...children) {
  return element('p', { class: 'note' }, ...children);
}

/** A figure under its name. @param {string} label @param {Node | string} value */
function stat(label, value) {
  return element('span', { class: 'stat' }, element('span', { class: 'dim' }, label), element('b', {}, value));
}

/** @param {Damage} damage */
function damageWarning(damage) {
  return damage.files > 0 && `Unreadable files left out: ${damage.files}. ${damage.reason}`;
}

/** Lets the arrow keys move among many items, which take one stop of the Tab key. @param {HTMLElement} from @param {HTMLElement | undefined} to */
function moveFocus(from, to) {
  if (!to) return;
  from.tabIndex = -1;
  to.tabIndex = 0;
  to.focus();
}
