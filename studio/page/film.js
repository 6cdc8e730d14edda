// The timeline: scrubbing, keyframes, and a small preview of the whole film.

import { picture } from './api.js';
import { change, keyframes, leaves, on, putKey, showFrame, spec, state, valueAt } from './document.js';
import { byId, element, notify, pause } from './dom.js';
import { FIRST_VALUES } from './hints.js';
import { lend, show } from './viewport.js';

const MOST_PREVIEW_FRAMES = 240;
const PREVIEW_SIZE = [400, 300];

const scrub = byId('scrub', HTMLInputElement);
/** @type {AbortController | null} */
let playing = null;

const frameCount = () => Number(spec().animation?.frames) || 1;

/** @param {number} frame */
function showPlace(frame) {
  scrub.max = String(frameCount() - 1);
  scrub.valueAsNumber = frame;
  byId('frame-number').textContent = `${frame} / ${scrub.max}`;
}

function refresh() {
  const isAFilm = Boolean(spec().animation);
  [byId('timeline').hidden, byId('make-film').hidden] = [!isAFilm, isAFilm];
  showPlace(state.frame);
  const keyed = [...new Set(keyframes().map((key) => Number(key.frame)))];
  byId('remove-key', HTMLButtonElement).disabled = !keyed.includes(state.frame);
  byId('keys').replaceChildren(
    ...keyed.map((frame) => {
      const mark = element(
        'button',
        { title: `Keyframe ${frame}`, ariaLabel: `Keyframe ${frame}`, onclick: () => showFrame(frame) },
        '◆',
      );
      mark.style.left = `${(100 * Math.min(frame, frameCount() - 1)) / Math.max(frameCount() - 1, 1)}%`;
      return mark;
    }),
  );
}

/** Keeps the camera, and all else that moves, as it is at this frame. */
export function setKeyframe() {
  if (!spec().animation) return;
  const pose = [
    ['camera', 'lookAt'],
    ...(state.values.camera.orbit ? leaves(state.values.camera.orbit, ['camera', 'orbit']) : [['camera', 'position']]),
  ];
  const paths = [...pose, ...keyframes().flatMap((key) => leaves(key))].filter(
    (path) => valueAt(state.values, path) !== undefined,
  );
  change((into) => paths.forEach((path) => putKey(into, path, valueAt(state.values, path))));
}

/** Each frame shows as soon as it is traced, and from the second time on the film runs at its own pace. @param {AbortSignal} signal */
async function play(signal) {
  const [film, stride] = [spec(), Math.ceil(frameCount() / MOST_PREVIEW_FRAMES)];
  const samples = film.shading?.model === 'physical' ? 4 : 1;
  /** @type {ImageBitmap[]} */
  const traced = [];
  for (let index = 0; ; index = (index + 1) % Math.ceil(frameCount() / stride)) {
    const due = pause((1000 * stride) / (film.animation.fps ?? 30));
    traced[index] ??= await picture({ spec: film, frame: index * stride, within: PREVIEW_SIZE, samples }, signal);
    await due;
    signal.throwIfAborted();
    show(traced[index], 'Playing');
    showPlace(index * stride);
  }
}

function stop() {
  if (!playing) return;
  playing.abort();
  playing = null;
  byId('play').textContent = 'Play';
  lend(false);
}

export function togglePlay() {
  if (playing) return showFrame(scrub.valueAsNumber);
  if (!spec().animation) return;
  const { signal } = (playing = new AbortController());
  byId('play').textContent = 'Stop';
  lend(true);
  play(signal).catch((error) => {
    if (signal.aborted) return;
    notify(error);
    stop();
  });
}

export function start() {
  on('view', () => {
    stop();
    refresh();
  });
  scrub.oninput = () => showFrame(scrub.valueAsNumber);
  byId('play').onclick = togglePlay;
  byId('set-key').onclick = setKeyframe;
  byId('remove-key').onclick = () =>
    change((into) => (into.animation.keyframes = keyframes(into).filter((key) => key.frame !== state.frame)));
  byId('make-film').onclick = () => {
    change((into) => (into.animation = FIRST_VALUES.animation(state.values)));
    notify('Go to a later frame, and move the camera or change the shape. That sets a keyframe.');
  };
}
