// The tools, and the drags, clicks and keys on the picture. The server works out where the camera goes.

import { call } from './api.js';
import { merge, spec, state, view } from './document.js';
import { byId, element, notify, oneAtATime } from './dom.js';

/** @import { Json } from './api.js' */

const DRAGS = 'Drag to orbit, with Shift or the right button to pan, and scroll to zoom.';
/** @type {Record<string, string>} */
export const TOOLS = {
  orbit: `${DRAGS} A double click aims.`,
  aim: 'Click a point of the surface to put it in the middle, and to orbit around it.',
  focus: 'Click the point that should be sharp. Camera has the aperture.',
  dive: 'Click a point of the surface to go four times nearer. Ten clicks are a millionfold.',
  lights: 'Drag a light. Within the dashed ring it is in front of the solid, and outside it behind.',
};
const DEGREES_PER_HEIGHT = 200;
const LEAST_DRAG_PIXELS = 4;

const frame = byId('frame');
/** What is still to be done. A drag has only its latest, which counts from where it began. @type {{ gesture: Json, from?: Json }[]} */
const waiting = [];

const work = oneAtATime(async () => {
  for (let next; (next = waiting.shift());) {
    const changes = await call('gesture', { ...(next.from ?? view()), gesture: next.gesture }).catch(notify);
    if (!changes) continue;
    // The rest of a dive cannot be keyed, and would change the whole film.
    if (next.gesture.kind === 'dive' && state.frame > 0) merge({ camera: changes.camera ?? {}, fractal: changes.fractal ?? {} });
    else merge(changes);
  }
});

/** @param {Json} gesture @param {Json} [from] */
export function perform(gesture, from) {
  const last = waiting.at(-1);
  if (last?.gesture.kind === 'zoom' && gesture.kind === 'zoom') last.gesture.factor *= gesture.factor;
  else if (from && last && last.from === from) last.gesture = gesture;
  else waiting.push({ gesture, from });
  work();
}

/**
 * Follows the pointer to its release. A press that hardly moves is a click.
 * @param {PointerEvent} press @param {(move: PointerEvent, from: Json) => void} dragged @param {() => void} [clicked]
 */
export function follow(press, dragged, clicked) {
  const [ended, from] = [new AbortController(), view()];
  let hasMoved = false;
  frame.setPointerCapture(press.pointerId);
  frame.addEventListener(
    'pointermove',
    (move) => {
      hasMoved ||= Math.hypot(move.clientX - press.clientX, move.clientY - press.clientY) > LEAST_DRAG_PIXELS;
      if (hasMoved) dragged(move, from);
    },
    ended,
  );
  frame.addEventListener(
    'lostpointercapture',
    () => {
      ended.abort();
      if (!hasMoved) clicked?.();
    },
    ended,
  );
}

/** @param {MouseEvent} event */
function pointOf(event) {
  const box = frame.getBoundingClientRect();
  return [(event.clientX - box.left) / box.width, (event.clientY - box.top) / box.height];
}

/** @param {number[]} at */
function click(at) {
  const kind = frame.dataset.tool ?? '';
  if (['aim', 'focus', 'dive'].includes(kind)) perform({ kind, at, detail: byId('dive-detail', HTMLInputElement).checked });
}

/** In heights of the picture. @param {number} across @param {number} down @param {boolean} pans */
const drag = (across, down, pans) =>
  pans ? { kind: 'pan', across, down } : { kind: 'orbit', across: -across * DEGREES_PER_HEIGHT, up: down * DEGREES_PER_HEIGHT };

/** @param {KeyboardEvent} event */
export const arrowOf = (event) => ({ ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] })[event.key];

/** @param {string} tool */
export function choose(tool) {
  frame.dataset.tool = tool;
  for (const button of byId('tools').querySelectorAll('button')) button.ariaPressed = String(button.value === tool);
  byId('tool-hint').textContent = TOOLS[tool];
  byId('dive-options').hidden = tool !== 'dive';
  byId('light-disc').hidden = tool !== 'lights';
}

export function start() {
  byId('tools').append(
    ...Object.keys(TOOLS).map((tool) => {
      const letter = tool[0].toUpperCase();
      return element('button', { value: tool, title: `Key ${letter}`, onclick: () => choose(tool) }, letter + tool.slice(1));
    }),
  );
  choose('orbit');
  byId('fit').onclick = () => perform({ kind: 'fit' });
  frame.oncontextmenu = (event) => event.preventDefault();
  frame.onpointerdown = (press) => {
    const [pans, height] = [press.shiftKey || press.button !== 0, frame.clientHeight];
    if (!spec().fractal) return;
    follow(
      press,
      (move, from) => perform(drag((move.clientX - press.clientX) / height, (move.clientY - press.clientY) / height, pans), from),
      () => pans || click(pointOf(press)),
    );
  };
  frame.ondblclick = (event) => frame.dataset.tool === 'orbit' && perform({ kind: 'aim', at: pointOf(event) });
  frame.addEventListener(
    'wheel',
    (event) => {
      event.preventDefault();
      const pixels = event.deltaY * (event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : 30);
      perform({ kind: 'zoom', factor: Math.exp(Math.max(-300, Math.min(pixels, 300)) / 700) });
    },
    { passive: false },
  );
  frame.onkeydown = (event) => {
    const [arrow, factor] = [arrowOf(event), { '+': 0.85, '=': 0.85, '-': 1 / 0.85 }[event.key]];
    if (event.ctrlKey || event.metaKey) return;
    if (arrow) perform(drag(arrow[0] / 40, arrow[1] / 40, event.shiftKey));
    if (factor) perform({ kind: 'zoom', factor });
    if (event.key === 'Enter') click([0.5, 0.5]);
  };
}
