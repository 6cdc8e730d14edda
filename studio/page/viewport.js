// The large picture: a coarse one that follows the hand, and then ever finer ones.

import { picture } from './api.js';
import { on, spec, state, view } from './document.js';
import { byId, oneAtATime, paint, pause, say } from './dom.js';

/** A coarse picture is sized to take this long, which leaves time to show 30 in a second. */
const COARSE_MS = 28;
const REST_MS = 120;

const [stage, frame, canvas] = [byId('stage'), byId('frame'), byId('picture', HTMLCanvasElement)];
/** Of the stage's width. */
let coarseShare = 0.25;
let refinement = new AbortController();
let isLent = false;

/** @param {number} share */
const within = (share) => [stage.clientWidth, stage.clientHeight].map((side) => side * share);

/** @param {ImageBitmap} bitmap @param {string} quality */
export function show(bitmap, quality) {
  paint(canvas, bitmap);
  byId('quality').textContent = quality;
  frame.dataset.quality = quality;
}

function layOut() {
  const { width = 1, height = 1, region } = state.values.image ?? {};
  const scale = Math.min(stage.clientWidth / width, stage.clientHeight / height);
  Object.assign(frame.style, { width: `${width * scale}px`, height: `${height * scale}px` });
  byId('region').hidden = !region;
  for (const side of region ? ['left', 'top', 'width', 'height'] : [])
    byId('region').style.setProperty(side, `${region[side] * scale}px`);
  const { field = '', message = '' } = state.problems[0] ?? {};
  say(byId('problem'), state.version.textProblem.split('\n')[0] || (field && `${field.replace(/^spec\./, '')}: ${message}`));
}

/** @param {AbortSignal} signal */
async function refine(signal) {
  await pause(REST_MS);
  const full = Math.min(devicePixelRatio, 2);
  const steps = coarseShare < 0.3 * full ? [{ share: full / 2, samples: 2 }] : [];
  for (let samples = 2; 4 * samples <= state.values.image?.samples; samples *= 4) steps.push({ share: full, samples });
  for (const { share, samples } of steps) {
    const bitmap = await picture({ ...view(), within: within(share), samples }, signal);
    signal.throwIfAborted();
    show(bitmap, `Refining from ${samples} samples`);
  }
  const bitmap = await picture({ ...view(), within: within(full) }, signal);
  signal.throwIfAborted();
  show(bitmap, 'Full quality');
}

const drawCoarse = oneAtATime(async () => {
  if (isLent || !stage.clientWidth || !spec().fractal) return;
  const [{ signal }, start] = [refinement, performance.now()];
  // A refusal is shown by its control, and the last good picture stays.
  const bitmap = await picture({ ...view(), within: within(coarseShare), samples: 1 }).catch(() => null);
  if (!bitmap || isLent) return;
  show(bitmap, 'Coarse');
  const { duration } = performance.measure('coarse', { start });
  coarseShare = Math.min(Math.max(coarseShare * Math.max(COARSE_MS / duration, 0.1) ** 0.35, 0.06), 1);
  refine(signal).catch(() => {});
});

function redraw() {
  refinement.abort();
  refinement = new AbortController();
  drawCoarse();
}

/** While it is lent, to a film or to an estimate, it traces nothing. @param {boolean} lent */
export function lend(lent) {
  isLent = lent;
  redraw();
}

export function start() {
  on('view', redraw);
  on('checked', layOut);
  new ResizeObserver(() => {
    layOut();
    redraw();
  }).observe(stage);
}
