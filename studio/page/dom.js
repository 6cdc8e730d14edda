// The page's elements. Text always goes in as text, never as markup.

/**
 * @template {HTMLElement} [T=HTMLElement]
 * @param {string} id
 * @param {new () => T} [kind]
 * @returns {T}
 */
export function byId(id, kind) {
  const found = document.getElementById(id);
  if (!(found instanceof (kind ?? HTMLElement))) throw new Error(`The page has no ${id}.`);
  return /** @type {T} */ (found);
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} properties
 * @param {(Node | string)[]} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/** Shows the text, or hides the element if there is none. @param {HTMLElement} target @param {string} text */
export function say(target, text) {
  target.textContent = text;
  target.hidden = !text;
}

/** @param {HTMLCanvasElement} canvas @param {ImageBitmap} bitmap */
export function paint(canvas, bitmap) {
  [canvas.width, canvas.height] = [bitmap.width, bitmap.height];
  canvas.getContext('2d')?.drawImage(bitmap, 0, 0);
}

/** Calls back whenever the element comes into view or leaves it. @param {Element} target @param {(isSeen: boolean) => void} hear */
export function watchSight(target, hear) {
  new IntersectionObserver((entries) => hear(entries[entries.length - 1].isIntersecting)).observe(target);
}

const NOTICE_MS = 6000;
let noticeTimer = 0;

/** @param {unknown} news */
export function notify(news) {
  say(byId('notice'), news instanceof Error ? news.message : String(news));
  clearTimeout(noticeTimer);
  noticeTimer = setTimeout(() => say(byId('notice'), ''), NOTICE_MS);
}

/**
 * Resolves to the answer, or to null if the user cancels. Without a suggestion it asks only yes or no.
 * @param {string} question @param {string} yes @param {string} [suggestion]
 * @returns {Promise<string | null>}
 */
export function ask(question, yes, suggestion) {
  const [dialog, answer] = [byId('question', HTMLDialogElement), byId('question-answer', HTMLInputElement)];
  byId('question-text').textContent = question;
  byId('question-yes').textContent = yes;
  [answer.value, answer.hidden, dialog.returnValue] = [suggestion ?? '', suggestion === undefined, ''];
  dialog.showModal();
  answer.select();
  return new Promise((resolve) => {
    dialog.onclose = () => resolve(dialog.returnValue ? answer.value.trim() : null);
  });
}

/** @param {number} milliseconds */
export const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

/**
 * Never runs twice at once. Calls that come meanwhile are served by one more run.
 * @param {() => Promise<unknown>} work
 */
export function oneAtATime(work) {
  /** @type {Promise<void> | null} */
  let running = null;
  let isStale = false;
  const run = async () => {
    while (isStale) {
      isStale = false;
      await work().catch(notify);
    }
    running = null;
  };
  return () => {
    isStale = true;
    return (running ??= run());
  };
}
