// Sheets to pick from: variations of the present shape, good starting points, and looks.

import { looks } from './api.js';
import { change, merge, on, state, still } from './document.js';
import { byId, element, watchSight } from './dom.js';
import { perform } from './gestures.js';
import { thumbnail } from './thumbnails.js';

/** @import { Json } from './api.js' */

const VARIATIONS = 9;
const REST_MS = 350;
const FACE = [{ normal: [0, 0, 1] }];
/** @type {Record<string, Json>} */
const STARTS = {
  Knot: { c: [-0.162, 0.163, 0.56, -0.599], iterations: 9 },
  Spindle: { c: [-0.8, 0.2, 0.3, 0] },
  Shell: { c: [-0.3, 0.6, 0.35, 0.15], iterations: 9 },
  Tide: { c: [-0.2, 0.8, 0, 0], iterations: 9 },
  Bobbin: { c: [-1, 0.2, 0, 0] },
  Whorl: { c: [0.35, 0.35, 0.2, 0.1], iterations: 11 },
  Ribbons: { c: [-0.45, -0.45, 0.18, 0.3], iterations: 12, slice: 0.2, rotation: [25, 0, 0] },
  Trefoil: { c: [0.4, 0.55, 0.3, 0.1], iterations: 7, power: 3 },
  Lantern: { c: [-0.1, 0.9, 0.5, 0], iterations: 6, power: 3, rotation: [0, 30, 0] },
  Rabbit: { c: [-0.123, 0.745, 0, 0], iterations: 20, cuts: FACE },
  Spirals: { c: [-0.8, 0.156, 0, 0], iterations: 80, cuts: FACE },
  Cauliflower: { c: [0.285, 0.013, 0, 0], iterations: 56, cuts: FACE },
};
const WHOLE_VIEW = { position: [1.6, 1.2, 4.4], fov: 38 };

let [isSeen, timer, shownFor] = [false, 0, { shape: '', look: '', camera: '' }];

/** @param {string} caption @param {Json} spec @param {() => void} pick */
function tile(caption, spec, pick) {
  const canvas = element('canvas');
  thumbnail(canvas, async () => ({ ...spec, image: { width: 1080, height: 1080 } }));
  const label = caption || `c = ${spec.fractal.c.join(', ')}`;
  return element(
    'button',
    { onclick: pick, title: label, ariaLabel: label },
    canvas,
    ...(caption ? [element('span', {}, caption)] : []),
  );
}

/** A camera near the surface would see nothing of another shape. */
function wholeView() {
  const { position, lookAt, orbit } = state.values.camera;
  const isNear =
    (orbit?.distance ??
      Math.hypot(...position.map((/** @type {number} */ part, /** @type {number} */ axis) => part - lookAt[axis]))) < 2.2;
  return isNear || state.values.camera.fov < 10 ? WHOLE_VIEW : null;
}

/** @param {Json} fractal @param {number} index */
function variation({ c, slice, rotation }, index) {
  const spread = byId('spread', HTMLInputElement).valueAsNumber;
  const nudge = (/** @type {number} */ value, /** @type {number} */ reach) =>
    Number((value + reach * spread * (2 * Math.random() - 1)).toFixed(3));
  // The last row leaves c alone, and cuts the same set elsewhere.
  if (index >= VARIATIONS - 3)
    return { slice: nudge(slice, 2.5), rotation: rotation.map((/** @type {number} */ angle) => Math.round(nudge(angle, 250))) };
  const moved = c.map((/** @type {number} */ part) => nudge(part, 1));
  return { c: Math.hypot(...moved) < 2 ? moved : c };
}

function showVariations() {
  const [scene, camera] = [still(), wholeView()];
  const tiles = Array.from({ length: VARIATIONS }, (_, index) => variation(scene.fractal, index)).map((fractal) =>
    tile('', { ...scene, camera: camera ?? scene.camera, fractal: { ...scene.fractal, ...fractal } }, () => {
      merge({ fractal });
      if (camera) perform({ kind: 'fit' });
    }),
  );
  byId('variations').replaceChildren(...tiles);
}

/** A palette that a dive has fitted goes back to its usual range. @param {Json} scene @param {Json} fractal */
function startFrom(scene, fractal) {
  const palette = scene.material?.palette;
  for (const name of palette?.firstIteration > 1 ? ['firstIteration', 'scale', 'offset'] : []) delete palette[name];
  return Object.assign(scene, structuredClone({ fractal, camera: WHOLE_VIEW }));
}

function showStarts() {
  const tiles = Object.entries(STARTS).map(([name, fractal]) =>
    tile(name, startFrom(still(), fractal), () => change((into) => startFrom(into, fractal))),
  );
  byId('starts').replaceChildren(...tiles);
}

/** Its lights come along with the camera, so that it suits any view. @param {Json} example */
function lookOf({ material, lights, shading, camera }) {
  const back = camera.position.map((/** @type {number} */ part) => part / Math.hypot(...camera.position));
  const cross = (/** @type {number[]} */ a, /** @type {number[]} */ b) =>
    a.map((_, at) => a[(at + 1) % 3] * b[(at + 2) % 3] - a[(at + 2) % 3] * b[(at + 1) % 3]);
  const across = cross(camera.up ?? [0, 1, 0], back);
  const right = across.map((part) => part / Math.hypot(...across));
  const seen = (/** @type {number[]} */ position) =>
    [right, cross(back, right), back].map((axis) =>
      Number(position.reduce((sum, part, at) => sum + part * axis[at], 0).toFixed(1)),
    );
  return {
    material,
    shading,
    lights: lights?.map((/** @type {Json} */ light) => ({ ...light, position: seen(light.position), followsCamera: true })),
  };
}

function showLooks() {
  const tiles = looks.map(({ name, spec }) => {
    const look = lookOf(spec);
    return tile(name[0].toUpperCase() + name.slice(1), { ...still(), ...look }, () =>
      change((into) => Object.assign(into, structuredClone(look))),
    );
  });
  byId('looks').replaceChildren(...tiles);
}

function refresh() {
  if (!isSeen || !state.values.fractal) return;
  const { fractal, camera, material, lights, shading } = state.values;
  const [before, now] = [
    shownFor,
    { shape: JSON.stringify(fractal), look: JSON.stringify([material, lights, shading]), camera: JSON.stringify(camera) },
  ];
  shownFor = now;
  if (now.shape !== before.shape || now.look !== before.look) showVariations();
  if (now.look !== before.look) showStarts();
  if (now.shape !== before.shape || now.camera !== before.camera) showLooks();
}

export function start() {
  on('checked', () => {
    clearTimeout(timer);
    timer = setTimeout(refresh, REST_MS);
  });
  watchSight(byId('sheets'), (seen) => {
    isSeen = seen;
    refresh();
  });
  byId('shuffle').onclick = byId('spread').onchange = showVariations;
}
