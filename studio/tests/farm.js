// The farm view, in Chromium. tests/cluster/proofs/9-results.sh runs it on a live farm, in a folder with its users' kubeconfigs.

import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { after, test } from 'node:test';
import { launch, refined, withStudio } from './studio.js';

const browser = await launch();
after(() => browser.close());

const kubectl = (words, input) => execFileSync('kubectl', ['-n', 'art', ...words.split(' ')], { input, encoding: 'utf8' });

const asUser = (user, name, use) =>
  test(name, () =>
    withStudio(browser, { flags: ['--kubeconfig', resolve(`${user}.kubeconfig`), '-n', 'art'] }, async (studio) => {
      await refined(studio.page);
      await studio.page.click('[data-shows=farm]');
      await use(studio);
    }),
  );

const card = (page, holder, name) => page.locator(`#${holder} article[aria-label="${name}"]`);
const press = (place, name) => place.getByRole('button', { name, exact: true }).click();

asUser('eve', 'a running render shows its rows, and can be suspended, resumed and deleted', async ({ page }) => {
  const render = JSON.parse(readFileSync('example.json', 'utf8'));
  render.metadata.name = 'live';
  render.spec.image = { width: 4096, height: 4096, samples: 256, noise: 0 };
  kubectl('apply -f -', JSON.stringify(render));
  const live = card(page, 'cards', 'live');
  await live.locator('canvas[data-sources^=cc]').waitFor();
  const { width, sources } = await live.locator('canvas').evaluate(({ width, dataset }) => ({ width, sources: dataset.sources }));
  assert.ok(width < 500 && !sources.endsWith('c'), sources);
  await live.locator(`canvas:not([data-sources="${sources}"])`).waitFor();
  await live.getByText('1 CPU').waitFor();

  await press(live, 'Suspend');
  await live.getByText('Suspended', { exact: true }).waitFor();
  assert.equal(kubectl('get jr live -o jsonpath={.spec.suspend}'), 'true');
  await press(live, 'Resume');
  await live.getByText('Rendering', { exact: true }).waitFor();
  await press(live, 'Delete');
  await press(page.locator('dialog[open]'), 'Delete');
  await live.waitFor({ state: 'detached' });
  assert.equal(kubectl('get jr live --ignore-not-found'), '');
});

asUser('ada', 'a viewer sees the gallery, downloads a result and opens it, and changes nothing', async ({ page, folder }) => {
  assert.equal(await page.inputValue('#namespace'), 'art');
  const stored = card(page, 'gallery', 'knot-2');
  await stored.getByText('320 × 240').waitFor();
  await stored.scrollIntoViewIfNeeded();
  await stored.locator('canvas:not([width="0"])').waitFor();
  await press(card(page, 'cards', 'knot-2'), 'Delete');
  await press(page.locator('dialog[open]'), 'Delete');
  await page.getByText('forbidden').waitFor();

  await press(stored, 'Download');
  await page.locator('dialog[open] input').fill('mine.png');
  await page.keyboard.press('Enter');
  while (!existsSync(join(folder, 'mine.png'))) await page.waitForTimeout(100);
  const hash = kubectl('get jr knot-2 -o jsonpath={.status.sceneHash}');
  assert.deepEqual(readFileSync(join(folder, 'mine.png')), readFileSync(`batch/knot-2-${hash}.png`));

  await press(stored, 'Edit');
  await page.waitForFunction(() => /slice"?: 0\.2/.test(document.querySelector('textarea').value));
});

asUser('eve', 'the editor sends its picture to the cluster', async ({ page }) => {
  await page.click('[data-shows=editor]');
  await page.click('#render');
  await page.click('#render-on-farm');
  await card(page, 'cards', 'first').waitFor();
  kubectl('delete jr first');
});

asUser('bob', 'another team sees nothing', async ({ page }) => {
  await page.locator('#farm-trouble').getByText('forbidden').waitFor();
  assert.equal(await page.locator('article.card').count(), 0);
});
