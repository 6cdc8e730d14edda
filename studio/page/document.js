// The manifest being edited: its text, its renders as data, their history, and what the server says of them.

import { call, schema } from './api.js';
import { notify, oneAtATime, pause } from './dom.js';

/** @import { Json } from './api.js' */
/** @typedef {(string | number)[]} Path */
/** The text may lag behind the renders for a moment. @typedef {{ text: string, renders: Json[], index: number, textProblem: string }} Version */

/** Changes that come closer together than this are undone together. */
const STEP_MS = 400;
const LONGEST_HISTORY = 500;

export const state = {
  /** @type {Version} */
  version: { text: '', renders: [], index: 0, textProblem: '' },
  frame: 0,
  /** Of the last frame that passed, with every default filled in. @type {Json} */
  values: {},
  /** @type {{ field: string, message: string }[]} */
  problems: [],
  /** @type {[number, number][]} */
  lightHandles: [],
};

/** @type {Record<'past' | 'future', Version[]>} */
export const history = { past: [], future: [] };
let lastChange = 0;
let isHeld = false;

/** `view`: the picture is stale. `checked`: the values and problems are new. `text`: the text or the history is. */
const events = new EventTarget();
/** @param {'view' | 'checked' | 'text'} name @param {() => void} listener */
export const on = (name, listener) => events.addEventListener(name, listener);
/** @param {'view' | 'checked' | 'text'} name */
const emit = (name) => events.dispatchEvent(new Event(name));

export const resource = () => state.version.renders[state.version.index];
export const spec = () => resource()?.spec ?? {};
export const view = () => ({ spec: spec(), frame: state.frame });
/** @param {Json} from @param {Path} path @returns {Json} */
export const valueAt = (from, path) => path.reduce((part, step) => part?.[step], from) ?? undefined;
/** @param {Json} from @param {Path} path @returns {Json} */
const schemaAt = (from, path) =>
  path.reduce((part, step) => (typeof step === 'number' ? part?.items : part?.properties?.[step]), from);

const check = oneAtATime(async () => {
  const { problems, values, lights } = await call('check', view());
  Object.assign(state, { problems }, values && { values, lightHandles: lights });
  emit('checked');
  await pause(40);
});

/** Resolves once the text holds every change. */
export const writeText = oneAtATime(async () => {
  const version = state.version;
  if (version.textProblem) return;
  version.text = await call('edit', { text: version.text, index: version.index, resource: resource() });
  if (state.version.index === version.index && derivedFrom.get(state.version) === derivedFrom.get(version))
    state.version.text = version.text;
  emit('text');
  await pause(40);
});
/** Versions that controls made from one text share a token, so a late answer cannot overwrite a text that was typed since. */
const derivedFrom = /** @type {WeakMap<Version, object>} */ (new WeakMap());

/** @param {Version} version @param {object} token */
function show(version, token = {}) {
  derivedFrom.set(version, token);
  state.version = version;
  showFrame(state.frame);
  emit('text');
  writeText();
}

/** @param {number} frame */
export function showFrame(frame) {
  state.frame = Math.max(0, Math.min(frame, (Number(spec().animation?.frames) || 1) - 1));
  emit('view');
  check();
}

function remember() {
  if (!(lastChange && (isHeld || performance.now() - lastChange < STEP_MS)) && state.version.renders.length) {
    history.past = [...history.past.slice(-LONGEST_HISTORY), state.version];
  }
  [history.future, lastChange] = [[], performance.now()];
}

/** All changes from a press to its release are one step. @param {boolean} isDown */
export function hold(isDown) {
  [isHeld, lastChange] = [isDown, isDown ? 0 : lastChange];
}

/** @param {'past' | 'future'} towards */
export function travel(towards) {
  const version = history[towards].pop();
  if (!version) return;
  history[towards === 'past' ? 'future' : 'past'].push(state.version);
  lastChange = 0;
  show(version);
}

/** @param {Version} version */
export function replace(version) {
  lastChange = 0;
  remember();
  show(version);
  lastChange = 0;
}

/** A text that cannot be read is kept too, with the last renders that could. @param {string} text */
export async function versionOf(text) {
  const { renders, index } = state.version;
  return call('read', new Blob([text])).then(
    (read) => ({ text, renders: read.renders, index: Math.min(index, read.renders.length - 1), textProblem: '' }),
    (error) => ({ text, renders, index, textProblem: error.message }),
  );
}

/** @param {Version} version */
export function typed(version) {
  remember();
  show(version);
}

/** @param {(spec: Json, resource: Json) => void} edit */
export function change(edit) {
  const before = state.version;
  if (before.textProblem) return notify('The manifest cannot be read. Mend it under Manifest, or undo.');
  const edited = structuredClone(resource());
  edit(edited.spec, edited);
  remember();
  show({ ...before, renders: before.renders.with(before.index, edited) }, derivedFrom.get(before));
}

/**
 * `undefined` removes it. A list that is not written yet starts as it shows, or in a keyframe as empty.
 * @param {Json} root @param {Path} path @param {Json} value @param {Json} [shown]
 */
function put(root, [step, ...rest], value, shown) {
  while (Array.isArray(root) && root.length < Number(step)) root.push({});
  if (rest.length) {
    root[step] ??= typeof rest[0] === 'number' ? structuredClone(shown?.[step] ?? []) : {};
    put(root[step], rest, value, shown?.[step]);
  } else if (value !== undefined) {
    root[step] = value;
  } else if (Array.isArray(root)) {
    root.splice(Number(step), 1);
  } else {
    delete root[step];
  }
}

/** @param {Json} from @returns {Json[]} */
export const keyframes = (from = spec()) => (Array.isArray(from.animation?.keyframes) ? from.animation.keyframes : []);

/** @param {Path} path */
export function isKeyable(path) {
  const found = schemaAt(schema.properties.animation.properties.keyframes.items, path);
  return Boolean(spec().animation && found && found.type !== 'object' && found.items?.type !== 'object');
}

/** @param {Path} path */
export const keyHere = (path) => keyframes().find((key) => key.frame === state.frame && valueAt(key, path) !== undefined);

/** @param {Json} into @param {Path} path @param {Json} value */
export function putKey(into, path, value) {
  const all = (into.animation.keyframes = keyframes(into));
  const here = all.filter((key) => key.frame === state.frame);
  const key = here.find((other) => valueAt(other, path) !== undefined) ?? here[0] ?? { frame: state.frame };
  if (!here.length) all.splice(all.filter((other) => other.frame < state.frame).length, 0, key);
  put(key, path, value);
}

/**
 * Past a film's first frame, the camera, the shape and whatever is keyed already go into a keyframe.
 * @param {Json} into @param {Path} path @param {Json} value
 */
export function set(into, path, value) {
  const moves = ['camera', 'fractal'].includes(String(path[0])) || keyframes().some((key) => valueAt(key, path) !== undefined);
  if ((keyHere(path) && isKeyable(path)) || (state.frame > 0 && moves && isKeyable(path) && value !== undefined))
    putKey(into, path, value);
  else put(into, path, value, state.values);
}

/** The paths of the single values and vectors in it. @param {Json} part @param {Path} path @returns {Path[]} */
export function leaves(part, path = []) {
  if (typeof part !== 'object' || part === null || typeof part[0] === 'number') return [path];
  return Object.entries(part).flatMap(([step, inner]) => leaves(inner, [...path, Array.isArray(part) ? Number(step) : step]));
}

/** Sets all that `changes` holds. @param {Json} changes */
export function merge(changes) {
  change((into) => leaves(changes).forEach((path) => set(into, path, valueAt(changes, path))));
}

/** The present frame as a still. */
export function still() {
  const { fractal, camera, image, material, lights, shading } = state.values;
  return structuredClone({ fractal, camera, image, material, lights, shading });
}
