// What the cards of renders and of stored results share.

import { call } from './api.js';
import { element, notify } from './dom.js';
import { open } from './files.js';

/** @param {string} text @param {() => Promise<unknown>} action */
export const actionButton = (text, action) => element('button', { onclick: () => action().catch(notify) }, text);

/** @param {string} path Where the server has its manifest. */
export const editButton = (path) =>
  actionButton('Edit', async () => {
    await open(new Blob([await call(path)]));
    document.querySelector('[data-shows=editor]')?.dispatchEvent(new Event('click'));
  });

/** @param {string} path */
export const specAt = async (path) => (await call('read', new Blob([await call(path)]))).renders[0].spec;

/** @param {{ namespace: string, name: string }} of */
export const titleOf = ({ namespace, name }) =>
  element('h3', { title: name }, element('span', { className: 'quiet' }, `${namespace} / `), name);

/** Puts the cards in this order, and moves none that is in its place. @param {HTMLElement} holder @param {HTMLElement[]} nodes */
export function arrange(holder, nodes) {
  for (const child of [...holder.children]) if (!nodes.some((node) => node === child)) child.remove();
  nodes.forEach((node, index) => holder.children[index] === node || holder.insertBefore(node, holder.children[index] ?? null));
}
