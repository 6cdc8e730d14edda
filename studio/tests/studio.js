// A studio and a real Chromium on its page, for the tests and the benchmark. QUATFARM names the binary.

import assert from 'node:assert/strict';
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { createInterface } from 'node:readline';
import { chromium } from 'playwright-core';

export const repository = resolve(import.meta.dirname, '../..');
export const binary = resolve(
  process.env.QUATFARM ?? join(process.env.CARGO_TARGET_DIR ?? join(repository, 'target'), 'debug/quatfarm'),
);

export const launch = () =>
  chromium.launch({
    executablePath: execFileSync('which', ['chromium'], { encoding: 'utf8' }).trim(),
    args: ['--disable-gpu', '--disable-quic'],
  });

/** With no cluster unless `flags` names one. */
export async function serve(folder, flags) {
  const env = { PATH: process.env.PATH, KUBECONFIG: join(folder, 'no-kubeconfig') };
  const child = spawn(binary, ['studio', '--no-open', ...flags], { cwd: folder, env, stdio: ['ignore', 'pipe', 'inherit'] });
  const [address] = await once(createInterface(child.stdout), 'line');
  return { address, kill: () => child.kill('SIGKILL') && once(child, 'exit') };
}

/** Pods change the network as they come and go. A user's Chromium then loads the address again by itself, and a headless one does not. */
const visit = (page, address) =>
  page
    .goto(address, { waitUntil: 'commit' })
    .catch((error) => (error.message.includes('ERR_NETWORK_CHANGED') ? visit(page, address) : Promise.reject(error)));

/** Runs `use` in a folder of its own, and fails on any error in the page or any request that leaves the studio. */
export async function withStudio(browser, { flags = [], prepare = () => {}, size = [1280, 720] }, use) {
  const folder = mkdtempSync(join(tmpdir(), 'quatfarm-studio-'));
  await prepare(folder);
  const context = await browser.newContext({ viewport: { width: size[0], height: size[1] } });
  const [page, faults] = [await context.newPage(), []];
  const studio = { folder, page, server: await serve(folder, flags) };
  page.setDefaultTimeout(90_000);
  page.on('pageerror', (error) => faults.push(error.stack));
  page.on('request', (request) => /^(http:\/\/127\.0\.0\.1:|data:)/.test(request.url()) || faults.push(request.url()));
  try {
    await visit(page, studio.server.address);
    await use(studio);
    assert.deepEqual(faults, []);
  } finally {
    await context.close();
    await studio.server.kill();
    rmSync(folder, { recursive: true });
  }
}

export const refined = (page) => page.waitForSelector('#frame[data-quality="Full quality"]');

/** The point of the page at these shares of an element's width and height. */
export async function pointIn(page, selector, [across, down]) {
  const box = await page.locator(selector).boundingBox();
  return [box.x + across * box.width, box.y + down * box.height];
}

export async function drag(page, from, to) {
  await page.mouse.move(...from);
  await page.mouse.down();
  await page.mouse.move(...to, { steps: 5 });
  await page.mouse.up();
}
