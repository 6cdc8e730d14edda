// Calls to the studio's own server.

import { ask, pause } from './dom.js';

/** Plain data from a manifest or its schema. @typedef {any} Json */

class NeedsConsent extends Error {}

/** Chromium drops the calls that wait for a connection, even to loopback, whenever a VPN or a container changes the network. */
const RETRY_AFTER_MS = [20, 100, 200, 400];

/** @param {string} url @param {RequestInit} options */
async function reach(url, options) {
  for (const wait of RETRY_AFTER_MS) {
    const response = await fetch(url, options).catch(() => options.signal?.throwIfAborted());
    if (response) return response;
    await pause(wait);
  }
  throw new Error('The studio has stopped. Start it again, and your work will be there.');
}

/** @param {string} path @param {string} method @param {Json} body @param {AbortSignal} [signal] */
async function send(path, method, body, signal) {
  const isRaw = body instanceof Blob || body === undefined;
  const headers = { 'content-type': 'application/json' };
  const response = await reach(`api/${path}`, { method, signal, headers, body: isRaw ? body : JSON.stringify(body) });
  if (!response.ok) throw new (response.status === 409 ? NeedsConsent : Error)(await response.text());
  return response;
}

/** @param {string} path @param {Json} [body] @returns {Promise<Json>} */
export const call = async (path, body, method = body === undefined ? 'GET' : 'POST') => (await send(path, method, body)).json();

/** For a call that may replace something. Resolves to null if the user says no. @param {string} path @param {Json} body */
export async function callWithConsent(path, body, method = 'POST') {
  try {
    return await call(path, { ...body, replace: false }, method);
  } catch (error) {
    if (!(error instanceof NeedsConsent)) throw error;
    return (await ask(error.message, 'Replace')) === null ? null : call(path, { ...body, replace: true }, method);
  }
}

/**
 * @param {{ spec: Json, frame?: number, within: number[], samples?: number }} order
 * @param {AbortSignal} [signal] Aborting stops the tracing too.
 */
export const picture = async (order, signal) => createImageBitmap(await (await send('picture', 'POST', order, signal)).blob());

/** @type {{ schema: Json, palettes: Record<string, Json[]>, looks: { name: string, spec: Json }[], firstNamespace: string }} */
export const { schema, palettes, looks, firstNamespace } = await call('start');
