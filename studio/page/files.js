// Opening and saving, edits from outside, and the copy in the browser that outlasts a reload or a crash.

import { call, callWithConsent } from './api.js';
import { history, on, replace, resource, state, travel, typed, versionOf, writeText } from './document.js';
import { ask, byId, element, notify, oneAtATime, pause, say } from './dom.js';

const LOOK_EVERY_MS = 250;

/** @type {{ path: string | null, text: string | null, isPicture: boolean, firstText: string, folder: string }} */
let disk = await call('file');
/** Whether the document is that file's, and not something that was opened in its place. */
let isBound = Boolean(disk.path) && !disk.isPicture;
let isSaving = false;
const editor = byId('text', HTMLTextAreaElement);

export const folder = () => disk.folder;
const draftKey = () => `draft of ${disk.path ?? disk.folder}`;
const firstKey = draftKey();
const isUnsaved = () => state.version.text !== (disk.text ?? disk.firstText);

function showText() {
  const { text, textProblem, renders, index } = state.version;
  if (editor.value !== text.replaceAll('\r\n', '\n') && !isTyping) editor.value = text;
  say(byId('text-problem'), textProblem);
  const name = isBound ? disk.path?.split(/[/\\]/).pop() : 'No file yet';
  Object.assign(byId('file-name'), {
    textContent: `${name}${isUnsaved() ? ' · not saved' : ''}`,
    title: isBound ? disk.path : '',
  });
  byId('undo', HTMLButtonElement).disabled = !history.past.length;
  byId('redo', HTMLButtonElement).disabled = !history.future.length;
  const choice = byId('which-render', HTMLSelectElement);
  choice.replaceChildren(
    ...renders.map((render, at) => element('option', { selected: at === index }, String(render.metadata?.name ?? at + 1))),
  );
  choice.hidden = renders.length < 2;
  keepDraft();
}

function keepDraft() {
  const draft = JSON.stringify({ version: state.version, isBound, saved: disk.text });
  try {
    for (const key of [firstKey, draftKey()]) localStorage.setItem(key, draft);
  } catch {
    notify('The browser has no room to keep unsaved work, so save it.');
  }
}

let isTyping = false;
const readTyped = oneAtATime(async () => {
  const text = editor.value;
  const version = await versionOf(state.version.text.includes('\r\n') ? text.replaceAll('\n', '\r\n') : text);
  isTyping = editor.value !== text;
  typed(version);
});

/** @param {boolean} asksForAName */
export async function save(asksForAName) {
  await writeText();
  const suggestion = `${resource()?.metadata?.name ?? 'render'}.yaml`;
  const path = isBound && !asksForAName ? disk.path : await ask(`Save the manifest in ${disk.folder} as`, 'Save', suggestion);
  if (!path) return;
  const text = state.version.text;
  isSaving = true;
  const saved = await callWithConsent('file', { path, text, expected: isBound ? disk.text : null }, 'PUT').finally(
    () => (isSaving = false),
  );
  if (!saved) return;
  [disk, isBound] = [{ ...disk, path: saved, text, isPicture: false }, true];
  showText();
  notify(`Saved ${saved}.`);
}

/** What was there before is one undo away. @param {Blob} bytes */
export async function open(bytes) {
  const { text, renders } = await call('read', bytes.slice(0, 60 << 20));
  isBound = false;
  replace({ text, renders, index: 0, textProblem: '' });
}

async function followTheFile() {
  for (; ; await pause(LOOK_EVERY_MS)) {
    const known = disk;
    const found = isBound && !isSaving ? await call('file').catch(() => null) : null;
    // An editor may empty the file, or take it away, for a moment while it saves.
    if (!found?.text || found.path !== disk.path || found.text === disk.text || known !== disk || isSaving) continue;
    if (isUnsaved()) notify('The file was changed outside. Undo brings your own changes back.');
    disk = found;
    replace(await versionOf(found.text));
  }
}

export async function start() {
  const draft = JSON.parse(localStorage.getItem(firstKey) ?? 'null');
  on('text', showText);
  replace(await versionOf(disk.text ?? disk.firstText));
  if (draft && draft.version.text !== draft.saved && draft.version.text !== state.version.text) {
    const isFileNewer = isBound && draft.saved !== disk.text;
    isBound &&= draft.isBound || isFileNewer;
    replace(draft.version);
    if (isFileNewer) travel('past');
    notify(
      isFileNewer
        ? 'The file has changed since your unsaved work. Redo brings that back.'
        : 'Your unsaved work is back. Undo goes to what was saved.',
    );
  }
  editor.oninput = () => {
    isTyping = true;
    readTyped();
  };
  const choice = byId('which-render', HTMLSelectElement);
  choice.onchange = async () => {
    const index = choice.selectedIndex;
    await writeText();
    replace({ ...state.version, index });
  };
  const chooser = byId('chosen-file', HTMLInputElement);
  chooser.onchange = () =>
    chooser.files?.[0] &&
    open(chooser.files[0])
      .catch(notify)
      .finally(() => (chooser.value = ''));
  document.ondragover = (event) => event.preventDefault();
  document.ondrop = (event) => {
    event.preventDefault();
    if (event.dataTransfer?.files[0]) open(event.dataTransfer.files[0]).catch(notify);
  };
  followTheFile();
}
