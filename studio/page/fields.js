// The panel of all fields, built from the spec's schema.

import { call, schema as specSchema } from './api.js';
import { controlFor, toggle, typeOf } from './controls.js';
import { change, isKeyable, keyHere, on, putKey, set, spec, state, valueAt } from './document.js';
import { byId, element, notify } from './dom.js';
import { COMMON, FIRST_VALUES, LABELS } from './hints.js';

/** @import { Json } from './api.js' */
/** @import { Control } from './controls.js' */
/** @import { Path } from './document.js' */

/** @type {{ field: string, refresh: () => void, problem: HTMLElement }[]} */
let rows = [];
/** What the panel was built for: which groups are there, and how long the lists are. @type {[() => Json, Json][]} */
let structure = [];
const opened = new Set(['fractal', 'camera', 'material']);

/** @param {string} name */
const labelOf = (name) =>
  LABELS[name] ?? name[0].toUpperCase() + name.slice(1).replace(/[A-Z]/g, (letter) => ` ${letter.toLowerCase()}`);
/** @param {Path} path */
const namesIn = (path) => ['spec', ...path.filter((step) => typeof step === 'string')];
/** @param {Path} path */
const written = (path) => valueAt(keyHere(path), path) ?? valueAt(spec(), path);
/** @param {Path} path */
const shown = (path) =>
  state.problems.length ? (written(path) ?? valueAt(state.values, path)) : (valueAt(state.values, path) ?? written(path));

/** @template T @param {() => T} look */
function builtFor(look) {
  structure.push([look, look()]);
  return look();
}

/** The other model's fields would be refused, so they go. @param {string} model */
async function switchModel(model) {
  const edited = structuredClone(spec());
  edited.shading = { ...edited.shading, model };
  for (let round = 0; round < 20; round++) {
    const { field, message } = (await call('check', { spec: edited })).problems[0] ?? {};
    if (!message?.includes('is only for shading.model')) break;
    const [, group, name, inner] = field.split(/\[]\.|\./);
    if (inner) edited[group][name].forEach((/** @type {Json} */ item) => delete item[inner]);
    else delete edited[group][name];
  }
  change((_, resource) => (resource.spec = edited));
}

/** @param {Path} path @param {Json} value */
function setField(path, value) {
  if (path.join('.') === 'shading.model') return void switchModel(value).catch(notify);
  change((into) => {
    set(into, path, value);
    if (path.join('.') === 'camera.orbit' && value) delete into.camera.position;
  });
}

/** @param {Path} path @param {Json} schema @param {string} label @param {Control} control */
function row(path, schema, label, control) {
  const problem = element('p', { className: 'problem' });
  const reset = element(
    'button',
    { className: 'small reset', title: 'Reset', ariaLabel: `Reset ${label}`, onclick: () => setField(path, undefined) },
    '↺',
  );
  const key = element(
    'button',
    { className: 'small key', title: 'Key this value at this frame', ariaLabel: `Key ${label}` },
    '◆',
  );
  key.onclick = () => change((into) => putKey(into, path, keyHere(path) ? undefined : shown(path)));
  const node = element(
    'div',
    { className: 'row', title: schema.description ?? '' },
    element('span', {}, label),
    control.node,
    element('span', { className: 'extras' }, reset, key),
    problem,
  );
  const field = path.reduce(
    (/** @type {string} */ text, step) => text + (typeof step === 'number' ? `[${step}]` : `.${step}`),
    'spec',
  );
  node.dataset.field = field;
  rows.push({
    field,
    problem,
    refresh() {
      control.show(shown(path) ?? schema.default);
      node.classList.toggle('is-set', written(path) !== undefined);
      key.hidden = !isKeyable(path);
      key.classList.toggle('is-keyed', Boolean(keyHere(path)));
    },
  });
  return node;
}

/** @param {string} id @param {string} className @param {string} title @param {HTMLElement[]} children */
function fold(id, className, title, children) {
  const node = element('details', { className, open: opened.has(id) }, element('summary', {}, title), ...children);
  node.ontoggle = () => (node.open ? opened.add(id) : opened.delete(id));
  return node;
}

/** @param {Path} path @param {Json} schema @returns {HTMLElement[]} */
function members(path, schema) {
  // The timeline and the manifest edit the keyframes.
  const names = Object.keys(schema.properties).filter((name) => name !== 'keyframes');
  const common = COMMON[namesIn(path).at(-1) ?? '']?.filter((name) => names.includes(name)) ?? names;
  const build = (/** @type {string} */ name) => field([...path, name], schema.properties[name], labelOf(name));
  const [first, rest] = [common.map(build), names.filter((name) => !common.includes(name)).flatMap(build)];
  if (!path.length)
    return [
      ...first.map((nodes, at) => fold(common[at], 'section', labelOf(common[at]), nodes)),
      fold('rest', 'section', 'On the farm', rest),
    ];
  return [...first.flat(), ...(rest.length ? [fold(`more of ${path}`, 'more', 'More', rest)] : [])];
}

/** @param {Path} path @param {Json} schema @param {string} label @returns {HTMLElement[]} */
function field(path, schema, label) {
  const names = namesIn(path);
  const name = names.at(-1) ?? '';
  const fresh = () => FIRST_VALUES[name]?.(state.values) ?? {};
  const group = (/** @type {HTMLElement[]} */ nodes) =>
    path.length === 1 ? nodes : [element('div', { className: 'group' }, ...nodes)];
  const button = (/** @type {string} */ text, /** @type {() => void} */ onclick) => ({
    node: element('button', { onclick, ariaLabel: `${text}: ${label}` }, text),
    show() {},
  });
  if (typeOf(schema) === 'array' && typeOf(schema.items) === 'object') {
    const count = builtFor(() => shown(path)?.length ?? 0);
    const items = Array.from({ length: count }, (_, index) =>
      field([...path, index], schema.items, `${label.replace(/s$/, '')} ${index + 1}`),
    );
    const add = button('Add', () => setField([...path, count], fresh()));
    add.node.disabled = count >= schema.maxItems;
    return [row(path, schema, label, add), ...items.flat()];
  }
  if (typeof path.at(-1) === 'number') {
    return [
      row(
        path,
        {},
        label,
        button('Remove', () => setField(path, undefined)),
      ),
      ...group(members(path, schema)),
    ];
  }
  if (typeOf(schema) !== 'object') {
    return [
      row(
        path,
        schema,
        label,
        controlFor({ name, key: names.slice(-2).join('.'), label, schema, set: (value) => setField(path, value) }),
      ),
    ];
  }
  if (schema.type === 'object') return group(members(path, schema));
  const isThere = builtFor(() => valueAt(spec(), path) !== undefined);
  const control = toggle({ label, set: (isOn) => setField(path, isOn ? fresh() : undefined) });
  return [
    row(path, schema, label, { ...control, show: () => control.show(isThere) }),
    ...(isThere ? group(members(path, schema)) : []),
  ];
}

function rebuild() {
  const panel = byId('fields');
  const [focused, scroll] = [document.activeElement?.closest('[data-field]')?.getAttribute('data-field'), panel.scrollTop];
  [rows, structure] = [[], []];
  panel.replaceChildren(...members([], specSchema));
  panel.scrollTop = scroll;
  const again = rows.find((one) => one.field === focused)?.problem.parentElement?.querySelector('input, button');
  if (again instanceof HTMLElement) again.focus({ preventScroll: true });
}

function refresh() {
  if (!rows.length || structure.some(([look, seen]) => look() !== seen)) rebuild();
  for (const one of rows) {
    one.refresh();
    one.problem.textContent = '';
  }
  for (const { field: path, message } of state.problems) {
    const nearest = rows.findLast(
      (one) => path === one.field || ['.', '['].some((joint) => path.startsWith(one.field + joint)),
    )?.problem;
    nearest?.append(`${message} `);
    for (let fold = nearest?.closest('details'); fold; fold = fold.parentElement?.closest('details')) fold.open = true;
  }
}

export function start() {
  on('checked', refresh);
}
