// A handle for each light, on a disc over the picture.

import { hexOf } from './controls.js';
import { on, state } from './document.js';
import { byId, element } from './dom.js';
import { arrowOf, follow, perform } from './gestures.js';

const disc = byId('light-disc');

/** @param {number} index */
function handle(index) {
  const button = element('button', { ariaLabel: `Light ${index + 1}` }, String(index + 1));
  button.onpointerdown = (press) => {
    press.stopPropagation();
    follow(press, (move, from) => {
      const box = disc.getBoundingClientRect();
      const at = [(move.clientX - box.left) / box.width, (move.clientY - box.top) / box.height].map((share) => 2 * share - 1);
      perform({ kind: 'light', index, at }, from);
    });
  };
  button.onkeydown = (event) => {
    const arrow = arrowOf(event);
    if (!arrow) return;
    event.stopPropagation();
    perform({ kind: 'light', index, at: state.lightHandles[index].map((place, axis) => place + arrow[axis] / 25) });
  };
  return button;
}

export function start() {
  on('checked', () => {
    if (disc.children.length !== state.lightHandles.length)
      disc.replaceChildren(...state.lightHandles.map((_, index) => handle(index)));
    disc.querySelectorAll('button').forEach((button, index) => {
      const [left, top] = state.lightHandles[index].map((place) => `${50 + 50 * place}%`);
      Object.assign(button.style, { left, top, background: hexOf(state.values.lights[index].color) });
    });
  });
}
