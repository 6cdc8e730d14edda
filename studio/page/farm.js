// The farm view: a card for each render, with its picture as the rows arrive.

import { call, firstNamespace } from './api.js';
import { actionButton, arrange, editButton, specAt, titleOf } from './cards.js';
import { ask, byId, element, oneAtATime, pause, say, watchSight } from './dom.js';
import * as gallery from './gallery.js';
import { download } from './render.js';
import { thumbnail } from './thumbnails.js';

/** @import { Json } from './api.js' */

const LOOK_EVERY_MS = 500;
const MARK_WIDTH = 6;
/** By the letters of a preview's rows. @type {Record<string, string>} */
const MARKS = { g: '#6fcf97', c: '#64a8f0', e: '#5b5f67' };

/** @type {Map<string, { node: HTMLElement, show: (render: Json) => void }>} */
let cards = new Map();
const namespace = byId('namespace', HTMLInputElement);

/** @param {number} seconds */
function timeText(seconds) {
  if (seconds < 90) return `${seconds} s`;
  return seconds < 5400 ? `${Math.round(seconds / 60)} min` : `${(seconds / 3600).toFixed(1)} h`;
}

/** @param {Json} render */
function facts({ image, status: { frames, progress, phase, workers = 0, gpuWorkers = 0, secondsLeft, duration } }) {
  const crew = [gpuWorkers && `${gpuWorkers}\u00a0GPU`, workers - gpuWorkers && `${workers - gpuWorkers}\u00a0CPU`]
    .filter(Boolean)
    .join(' + ');
  const scale = image?.scale < 1 ? ` at ${Math.round(100 * image.scale)}%` : '';
  const size = `${frames ? `${frames[1] - frames[0] + 1} frames, ` : ''}${image?.width} × ${image?.height}${scale}`;
  return [size, ...(phase === 'Succeeded' ? [duration] : [progress, secondsLeft && `${timeText(secondsLeft)} left`]), crew]
    .filter(Boolean)
    .join(' · ');
}

/** @param {HTMLCanvasElement} canvas @param {{ frame: number, sources: string, png: string }} preview */
async function paintPreview(canvas, { frame, sources, png }) {
  const image = element('img', { src: `data:image/png;base64,${png}` });
  await image.decode();
  [canvas.width, canvas.height] = [image.width + MARK_WIDTH, image.height];
  Object.assign(canvas.dataset, { sources, frame });
  const context = canvas.getContext('2d');
  if (!context) return;
  context.drawImage(image, MARK_WIDTH, 0);
  [...sources].forEach((source, row) => {
    context.fillStyle = MARKS[source] ?? '#1e2023';
    context.fillRect(0, row, 'gc'.includes(source) ? MARK_WIDTH : canvas.width, 1);
  });
}

/** @param {Json} render */
function card(render) {
  const path = `renders/${encodeURIComponent(render.namespace)}/${encodeURIComponent(render.name)}`;
  const [canvas, phase, bar] = [element('canvas', { width: 0 }), element('span', { className: 'phase' }), element('progress')];
  const [numbers, message] = [element('p'), element('p', { className: 'quiet' })];
  const suspend = actionButton('', () => call(path, !render.suspend, 'PATCH'));
  const get = actionButton('Download', () =>
    download({ namespace: render.namespace, name: render.name }, Boolean(render.status.frames), render.image),
  );
  const remove = actionButton(
    'Delete',
    async () =>
      (await ask(`Delete the render ${render.name}? A finished image stays in the store.`, 'Delete')) === null ||
      call(path, undefined, 'DELETE'),
  );
  const [edit, title] = [editButton(path), titleOf(render)];
  const node = element(
    'article',
    { className: 'card', ariaLabel: render.name },
    canvas,
    element('div', { className: 'title' }, title, phase),
    bar,
    numbers,
    message,
    element('div', { className: 'actions' }, suspend, get, edit, remove),
  );
  let [isSeen, drawnHash] = [false, ''];
  watchSight(node, (seen) => (isSeen = seen));
  const preview = oneAtATime(() =>
    call(`${path}/preview`).then(
      (found) => (render.status.phase === 'Rendering' ? paintPreview(canvas, found) : undefined),
      () => {},
    ),
  );
  /** @param {Json} latest */
  function show(latest) {
    const { status } = (render = latest);
    node.dataset.phase = phase.textContent = status.phase ?? 'Pending';
    Object.assign(bar, { max: status.tilesTotal ?? 1, value: status.tilesDone ?? 0, hidden: Boolean(status.completionTime) });
    numbers.textContent = facts(render);
    say(message, status.output ? '' : render.message);
    Object.assign(suspend, { textContent: render.suspend ? 'Resume' : 'Suspend', hidden: Boolean(status.completionTime) });
    get.hidden = !status.output;
    if (status.phase === 'Rendering' && isSeen) preview();
    if (status.phase === 'Succeeded' && drawnHash !== status.sceneHash) {
      drawnHash = status.sceneHash;
      thumbnail(canvas, () => specAt(path));
    }
  }
  return { node, show };
}

async function refresh() {
  /** @type {{ renders?: Json[], count?: number, scope?: string, trouble?: string }} */
  const {
    renders = [],
    count = 0,
    scope,
    trouble,
  } = await call(`renders?namespace=${encodeURIComponent(namespace.value.trim())}`).catch((error) => ({
    trouble: error.message,
  }));
  byId('no-farm').hidden = !trouble;
  byId('farm-trouble').textContent = trouble ?? '';
  byId('farm-count').textContent = trouble
    ? ''
    : `${count > renders.length ? `${renders.length} of ` : ''}${count || 'None'} in ${scope || 'all namespaces'}`;
  cards = new Map(renders.map((render) => [render.uid, cards.get(render.uid) ?? card(render)]));
  renders.forEach((render) => cards.get(render.uid)?.show(render));
  arrange(
    byId('cards'),
    [...cards.values()].map(({ node }) => node),
  );
  gallery.refresh(scope, renders.map((render) => render.status.output ?? '').join(''));
}

export function start() {
  namespace.value = firstNamespace;
  const follow = oneAtATime(async () => {
    if (byId('farm').hidden) return;
    if (!document.hidden) await refresh();
    await pause(LOOK_EVERY_MS);
    follow();
  });
  watchSight(byId('farm'), follow);
}
