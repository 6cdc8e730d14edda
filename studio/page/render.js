// Full renders and downloads: the dialog with its estimate, and the list of what is running.

import { call, callWithConsent } from './api.js';
import { change, resource, spec, state } from './document.js';
import { ask, byId, element, notify, oneAtATime, pause } from './dom.js';
import { folder } from './files.js';
import { lend } from './viewport.js';

/** @import { Json } from './api.js' */
/** @typedef {{ title: string, percent: number, message: string, result: string, succeeded: boolean | null }} Report */

const LOOK_EVERY_MS = 250;
const dialog = byId('render-dialog', HTMLDialogElement);
const [nameBox, pathBox] = [byId('render-name', HTMLInputElement), byId('render-path', HTMLInputElement)];
const starters = [byId('render-here', HTMLButtonElement), byId('render-on-farm', HTMLButtonElement)];

/** @param {number | string} id */
const stopTask = (id) => call(`tasks/${id}`, undefined, 'DELETE');

/** @param {string} id */
function taskNode(id) {
  const close = element('button', { className: 'small', onclick: () => stopTask(id).then(followTasks, notify) });
  return element(
    'div',
    { className: 'task', id: `task-${id}` },
    element('strong'),
    close,
    element('progress', { max: 100 }),
    element('p'),
  );
}

const followTasks = oneAtATime(async () => {
  const reports = Object.entries(/** @type {Record<string, Report>} */ (await call('tasks'))).filter(
    ([, report]) => report.title,
  );
  const nodes = reports.map(([id, { title, percent, message, result, succeeded }]) => {
    const node = document.getElementById(`task-${id}`) ?? taskNode(id);
    const [heading, close, bar, words] = node.children;
    heading.textContent = succeeded ? `Wrote ${result}` : title;
    close.textContent = succeeded === null ? 'Stop' : 'Close';
    Object.assign(bar, { value: percent, hidden: succeeded !== null });
    Object.assign(words, { textContent: message, className: succeeded === false ? 'problem' : 'quiet' });
    return node;
  });
  if (nodes.length !== byId('tasks').children.length) byId('tasks').replaceChildren(...nodes);
  if (reports.some(([, report]) => report.succeeded === null)) pause(LOOK_EVERY_MS).then(followTasks);
});

/** @param {string} name @param {boolean} isAFilm @param {Json} image */
const fileName = (name, isAFilm, { format = 'png', alpha = false } = {}) =>
  name + (isAFilm ? (format === 'png' && !alpha ? '.mp4' : '/') : `.${format}`);

/** @param {{ namespace: string, name: string, hash?: string }} which @param {boolean} isAFilm @param {Json} image */
export async function download(which, isAFilm, image) {
  const path = await ask(`Download ${which.name} into ${folder()} as`, 'Download', fileName(which.name, isAFilm, image));
  if (path && (await callWithConsent('tasks', { kind: 'download', ...which, path }))) followTasks();
}

async function estimate() {
  const id = await call('tasks', { kind: 'estimate', resource: resource() });
  /** @type {Report | undefined} */
  let report;
  while (dialog.open && typeof report?.succeeded !== 'boolean')
    report = await pause(100).then(async () => (await call('tasks'))[id]);
  await stopTask(id);
  if (report?.succeeded === false) throw new Error(report.message);
  if (report?.succeeded) byId('estimate').textContent = `This takes ${report.result.replace(/^.*?: /, '')}.`;
  starters.forEach((button) => (button.disabled = !report?.succeeded));
}

/** @param {Error} error */
function refuse(error) {
  byId('render-problem').textContent = error.message;
}

export function openDialog() {
  if (dialog.open || !resource()) return;
  const [{ image = {} }, { animation }] = [state.values, spec()];
  const name = String(resource().metadata?.name ?? '');
  [nameBox.value, pathBox.value] = [name, fileName(name, Boolean(animation), image)];
  byId('render-size').textContent =
    `${animation ? `${animation.frames} frames of ` : ''}${image.width} × ${image.height} pixels, with up to ${image.samples} samples.`;
  byId('render-folder').textContent = `On this machine, the file goes into ${folder()}.`;
  byId('estimate').textContent = 'Estimating the time…';
  byId('render-problem').textContent = '';
  starters.forEach((button) => (button.disabled = true));
  lend(true);
  dialog.showModal();
  estimate().catch(refuse);
}

/** @param {() => void} showFarm */
export function start(showFarm) {
  dialog.onclose = () => lend(false);
  nameBox.onchange = () => change((_, edited) => (edited.metadata = { ...edited.metadata, name: nameBox.value.trim() }));
  byId('render-cancel').onclick = () => dialog.close();
  /** @param {string} path @param {Json} body @param {() => void} next */
  const submit = (path, body, next) =>
    callWithConsent(path, { ...body, resource: resource() }).then((started) => {
      if (!started) return;
      dialog.close();
      next();
    }, refuse);
  starters[0].onclick = () => submit('tasks', { kind: 'render', path: pathBox.value.trim() }, followTasks);
  starters[1].onclick = () => submit('renders', {}, showFarm);
  followTasks();
}
