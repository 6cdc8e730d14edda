// The stored results, newest first.

import { call } from './api.js';
import { actionButton, arrange, editButton, specAt, titleOf } from './cards.js';
import { byId, element, oneAtATime } from './dom.js';
import { download } from './render.js';
import { thumbnail } from './thumbnails.js';

/** @import { Json } from './api.js' */

/** Listing a store is dear, so it is done only this often, or when a render has finished or gone. */
const LIST_EVERY_MS = 60_000;

/** @type {Map<string, HTMLElement>} */
let cards = new Map();
let listed = { scope: '', news: '', at: -Infinity };

/** @param {number} bytes */
function sizeText(bytes) {
  const power = Math.min(Math.max(Math.floor(Math.log10(bytes) / 3), 1), 3);
  return `${Number((bytes / 1000 ** power).toPrecision(3))}\u00a0${' kMG'[power]}B`;
}

/** @param {Json} result @param {string} path */
function card({ namespace, name, hash, stored, bytes, format, frames, size }, path) {
  const canvas = element('canvas', { width: 0 });
  thumbnail(canvas, () => specAt(path));
  const facts = [frames && `${frames[0]} frame${frames[0] > 1 ? 's' : ''}`, size?.join(' × '), sizeText(bytes)]
    .filter(Boolean)
    .join(' · ');
  const date = new Date(1000 * stored).toLocaleString(undefined, { dateStyle: 'medium', timeStyle: 'short' });
  const get = actionButton('Download', () => download({ namespace, name, hash }, Boolean(frames), { format }));
  return element(
    'article',
    { className: 'card', ariaLabel: name, title: hash },
    canvas,
    titleOf({ namespace, name }),
    element('p', {}, facts),
    element('p', { className: 'quiet' }, date),
    element('div', { className: 'actions' }, get, editButton(path)),
  );
}

const list = oneAtATime(async () => {
  /** @type {{ results?: Json[], count?: number, trouble?: string }} */
  const {
    results = [],
    count = 0,
    trouble,
  } = await call(`results?namespace=${encodeURIComponent(listed.scope)}`).catch((error) => ({ trouble: error.message }));
  byId('stored-count').textContent =
    trouble ?? (count > results.length ? `The newest ${results.length} of ${count}` : String(count || 'None'));
  cards = new Map(
    results.map((result) => {
      const path = `results/${result.namespace}/${result.name}/${result.hash}`;
      const key = `${path} ${result.bytes}`;
      return [key, cards.get(key) ?? card(result, path)];
    }),
  );
  arrange(byId('gallery'), [...cards.values()]);
});

/** @param {string | undefined} scope A namespace, '' for all, or nothing with no farm. @param {string} news It changes when the store may have. */
export function refresh(scope, news) {
  byId('stored').hidden = scope === undefined;
  if (scope === undefined || (scope === listed.scope && news === listed.news && performance.now() < listed.at + LIST_EVERY_MS))
    return;
  listed = { scope, news, at: performance.now() };
  list();
}
