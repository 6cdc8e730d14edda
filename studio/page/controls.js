// The control that fits one value of the schema.

import { palettes } from './api.js';
import { element } from './dom.js';
import { CHOICES, RANGES } from './hints.js';

/** @import { Json } from './api.js' */
/** @typedef {{ name: string, key: string, label: string, schema: Json, set: (value: Json) => void }} Field */
/** @typedef {{ node: HTMLElement, show: (value: Json) => void }} Control */

const SLIDER_STEPS = 1000;
/** A field whose own range is no wider gets a slider without a hint. */
const NARROW = 200;

/** @param {Json} schema @returns {string} */
export const typeOf = (schema) => [schema.type].flat()[0];

/** From linear light. @param {number[]} color */
export function hexOf(color) {
  const srgb = (/** @type {number} */ light) => (light <= 0.0031308 ? 12.92 * light : 1.055 * light ** (1 / 2.4) - 0.055);
  return `#${color
    .map((light) =>
      Math.round(255 * srgb(Math.min(Math.max(Number(light) || 0, 0), 1)))
        .toString(16)
        .padStart(2, '0'),
    )
    .join('')}`;
}

/** @param {string} hex */
function colorOf(hex) {
  const levels = [1, 3, 5].map((start) => parseInt(hex.slice(start, start + 2), 16) / 255);
  return levels.map((level) => Number((level <= 0.04045 ? level / 12.92 : ((level + 0.055) / 1.055) ** 2.4).toPrecision(3)));
}

/** @param {Field} field @returns {Control} */
function number({ name, key, label, schema, set }) {
  const box = element('input', { ariaLabel: label, inputMode: 'decimal', placeholder: 'unset' });
  // Text that is no number goes on as it is, and the refusal says what is wrong with it.
  box.onchange = () => set(box.value.trim() ? (Number.isFinite(Number(box.value)) ? Number(box.value) : box.value) : undefined);
  const own = [schema.minimum ?? schema.exclusiveMinimum, schema.maximum];
  const [least, most, byFactors] = RANGES[key] ?? RANGES[name] ?? (own[1] - own[0] <= NARROW ? own : []);
  const slider = element('input', { type: 'range', max: String(SLIDER_STEPS), ariaLabel: `${label} slider`, tabIndex: -1 });
  const [warp, unwarp] = byFactors ? [Math.log, Math.exp] : [Number, Number];
  const shareOf = (/** @type {number} */ value) => (warp(value) - warp(least)) / (warp(most) - warp(least));
  const setShare = (/** @type {number} */ share) => {
    const value = unwarp(warp(least) + (warp(most) - warp(least)) * share);
    box.value = String(typeOf(schema) === 'integer' ? Math.round(value) : Number(value.toPrecision(3)));
    set(Number(box.value));
  };
  slider.oninput = () => setShare(slider.valueAsNumber / SLIDER_STEPS);
  box.onkeydown = (event) => {
    const sign = { ArrowUp: 1, ArrowDown: -1 }[event.key];
    if (!sign) return;
    event.preventDefault();
    const step = typeOf(schema) === 'integer' ? 1 : (most - least) / 200 || 0.1;
    box.value = String(Number((Number(box.value) + sign * step * (event.shiftKey ? 10 : 1)).toPrecision(12)));
    set(Number(box.value));
  };
  let isTyping = false;
  box.oninput = () => (isTyping = true);
  box.addEventListener('change', () => (isTyping = false));
  return {
    node: element('div', { className: 'number' }, ...(most === undefined ? [] : [slider]), box),
    show(value) {
      if (!isTyping) box.value = box.title = String(value ?? '');
      if (!slider.matches(':active')) slider.valueAsNumber = SLIDER_STEPS * Math.min(Math.max(shareOf(Number(value)) || 0, 0), 1);
    },
  };
}

/** @param {Field} field @returns {Control} */
function vector(field) {
  /** @type {Json[]} */
  let shown = [];
  const { items, minItems, description = '' } = field.schema;
  const isAColor = /\[red, green, blue]|colour/.test(description) && minItems === 3;
  const parts = Array.from({ length: minItems }, (_, index) =>
    number({
      ...field,
      ...(isAColor && { name: '', key: '' }),
      label: `${field.label} ${index + 1}`,
      schema: isAColor ? { type: 'number' } : items,
      set: (value) => field.set((shown = shown.with(index, value ?? 0))),
    }),
  );
  const picker = element('input', { type: 'color', ariaLabel: field.label, oninput: () => field.set(colorOf(picker.value)) });
  const hasSliders = parts[0].node.children.length > 1;
  return {
    node: element(
      'div',
      { className: hasSliders ? '' : 'across' },
      ...(isAColor ? [picker] : []),
      ...parts.map((part) => part.node),
    ),
    show(value) {
      shown = parts.map((_, index) => value?.[index] ?? 0);
      parts.forEach((part, index) => part.show(value?.[index]));
      if (isAColor) picker.value = hexOf(shown);
    },
  };
}

/** @param {Field} field @param {Json[]} choices @returns {Control} */
function choice({ label, set }, choices) {
  const select = element('select', { ariaLabel: label }, ...choices.map((one) => element('option', {}, String(one ?? 'none'))));
  select.onchange = () => set(choices[select.selectedIndex] ?? undefined);
  return { node: select, show: (value) => (select.selectedIndex = choices.indexOf(value ?? null)) };
}

/** @param {Field} field @returns {Control} */
function swatches({ schema, set }) {
  /** @type {HTMLButtonElement[]} */
  const buttons = schema.enum.map((/** @type {string} */ name) => {
    const button = element('button', { title: name, ariaLabel: name, onclick: () => set(name) });
    button.style.background = `linear-gradient(90deg, ${palettes[name].map((stop) => `${hexOf(stop.color)} ${100 * stop.at}%`).join()})`;
    return button;
  });
  return {
    node: element('div', { className: 'across swatches' }, ...buttons),
    show: (value) => buttons.forEach((button) => (button.ariaPressed = String(button.title === value))),
  };
}

/** @param {Field} field @returns {Control} */
function anyOf({ schema, set }) {
  /** @type {HTMLInputElement[]} */
  const boxes = schema.items.enum.map((/** @type {string} */ value) =>
    element('input', {
      type: 'checkbox',
      value,
      onchange: () => set(boxes.filter((box) => box.checked).map((box) => box.value)),
    }),
  );
  return {
    node: element('div', { className: 'across' }, ...boxes.map((box) => element('label', {}, box, ` ${box.value}`))),
    show: (value) => boxes.forEach((box) => (box.checked = Boolean(value?.includes?.(box.value)))),
  };
}

/** @param {Pick<Field, 'label' | 'set'>} field @returns {Control} */
export function toggle({ label, set }) {
  const box = element('input', { type: 'checkbox', ariaLabel: label, onchange: () => set(box.checked) });
  return { node: box, show: (value) => (box.checked = Boolean(value)) };
}

/** @param {Field} field @returns {Control} */
export function controlFor(field) {
  const { schema } = field;
  const choices = CHOICES[field.name] ?? schema.enum;
  if (field.key === 'palette.name') return swatches(field);
  if (choices) return choice(field, choices);
  if (typeOf(schema) === 'boolean') return toggle(field);
  if (typeOf(schema) === 'array') return schema.items.enum ? anyOf(field) : vector(field);
  return number(field);
}
