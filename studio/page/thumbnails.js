// Small pictures, traced one at a time and only while they are in view, so that the large one stays quick.

import { picture } from './api.js';
import { oneAtATime, paint, watchSight } from './dom.js';

/** @import { Json } from './api.js' */

/** @type {Map<HTMLCanvasElement, () => Promise<Json>>} */
const inView = new Map();

const drawAll = oneAtATime(async () => {
  for (const [canvas, getSpec] of inView) {
    inView.delete(canvas);
    if (!canvas.isConnected) continue;
    canvas.dataset.state = 'asked';
    const within = [canvas.clientWidth, canvas.clientHeight].map((side) => side * Math.min(devicePixelRatio, 2));
    await getSpec()
      .then((spec) => picture({ spec, within, samples: spec.shading?.model === 'physical' ? 16 : 4 }))
      .then((bitmap) => paint(canvas, bitmap))
      .then(
        () => (canvas.dataset.state = 'drawn'),
        () => (canvas.dataset.state = 'refused'),
      );
  }
});

/** @param {HTMLCanvasElement} canvas @param {() => Promise<Json>} getSpec */
export function thumbnail(canvas, getSpec) {
  delete canvas.dataset.state;
  watchSight(canvas, (isSeen) => {
    if (isSeen && !canvas.dataset.state) inView.set(canvas, getSpec);
    else inView.delete(canvas);
    drawAll();
  });
}
