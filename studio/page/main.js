// Starts each part of the page, and holds the tabs and the keys.

import { hold, showFrame, state, travel } from './document.js';
import { byId, notify } from './dom.js';
import * as farm from './farm.js';
import * as fields from './fields.js';
import * as files from './files.js';
import * as film from './film.js';
import * as gestures from './gestures.js';
import * as lights from './lights.js';
import * as render from './render.js';
import * as shapes from './shapes.js';
import * as viewport from './viewport.js';

const tabs = [...document.querySelectorAll('button')].filter((button) => button.dataset.shows);

/** @param {string} id */
function showTab(id) {
  const row = tabs.find((tab) => tab.dataset.shows === id)?.parentElement;
  for (const tab of tabs.filter((other) => other.parentElement === row)) {
    tab.ariaPressed = String(tab.dataset.shows === id);
    byId(tab.dataset.shows ?? '').hidden = tab.dataset.shows !== id;
  }
}

/** By the id of their button. @type {Record<string, () => unknown>} */
const ACTIONS = {
  undo: () => travel('past'),
  redo: () => travel('future'),
  open: () => byId('chosen-file').click(),
  save: () => files.save(false).catch(notify),
  'save-as': () => files.save(true).catch(notify),
  render: render.openDialog,
};
/** @type {Record<string, string>} */
const WITH_CONTROL = { z: 'undo', 'shift+z': 'redo', y: 'redo', o: 'open', s: 'save', 'shift+s': 'save-as', enter: 'render' };
/** @type {Record<string, () => unknown>} */
const PLAIN_KEYS = {
  ...Object.fromEntries(Object.keys(gestures.TOOLS).map((tool) => [tool[0], () => gestures.choose(tool)])),
  h: () => gestures.perform({ kind: 'fit' }),
  k: film.setKeyframe,
  ' ': film.togglePlay,
  ',': () => showFrame(state.frame - 1),
  '.': () => showFrame(state.frame + 1),
};

/** @param {KeyboardEvent} event */
function actionOf(event) {
  const [key, target] = [event.key.toLowerCase(), /** @type {Element} */ (event.target)];
  if (target.closest('dialog') || event.altKey) return undefined;
  if (event.ctrlKey || event.metaKey) return ACTIONS[WITH_CONTROL[event.shiftKey ? `shift+${key}` : key]];
  const isTaken = target.matches(
    key === ' ' ? 'input:not([type=range]), textarea, select, button, summary' : 'input:not([type]), textarea, select',
  );
  return isTaken || byId('editor').hidden ? undefined : PLAIN_KEYS[key];
}

for (const tab of tabs) tab.onclick = () => showTab(tab.dataset.shows ?? '');
for (const [id, action] of Object.entries(ACTIONS)) byId(id).onclick = action;
document.onkeydown = (event) => {
  const action = actionOf(event);
  if (action) event.preventDefault();
  action?.();
};
addEventListener('pointerdown', () => hold(true), true);
addEventListener('pointerup', () => hold(false), true);

for (const part of [viewport, gestures, lights, fields, shapes, film, farm]) part.start();
render.start(() => showTab('farm'));
await files.start();
