// The editor's main paths, in Chromium.

import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { request } from 'node:http';
import { join } from 'node:path';
import { after, test } from 'node:test';
import { binary, drag, launch, pointIn, refined, serve, withStudio } from './studio.js';

const MANIFEST = `# Mine.
kind: ConfigMap
apiVersion: v1
---
apiVersion: quatfarm.dev/v1alpha1
kind: JuliaRender
metadata: {name: knot}
spec:
  fractal:
    c: [-0.162, 0.163, 0.56, -0.599]  # the paper's
  image: {width: 320, height: 240, samples: 4}
  material: {palette: {}}
`;

const browser = await launch();
after(() => browser.close());

const inEditor = (name, use, manifest = MANIFEST) =>
  test(name, () =>
    withStudio(
      browser,
      { flags: ['a.yaml'], prepare: (folder) => writeFileSync(join(folder, 'a.yaml'), manifest) },
      async (studio) => {
        await refined(studio.page);
        await use({ ...studio, studio, file: join(studio.folder, 'a.yaml') });
      },
    ),
  );

const textHas = (page, pattern) =>
  page
    .waitForFunction((source) => new RegExp(source, 's').test(document.querySelector('#text').value), pattern.source)
    .catch(async () => assert.match(await page.inputValue('#text'), new RegExp(pattern, 's')));
/** The page's own, once they have caught up with its document. They come apart from the picture. */
const values = (page) =>
  page.evaluate(async () => {
    const [{ call }, { state, view }] = await Promise.all([import('./api.js'), import('./document.js')]);
    for (let tries = 0; tries < 1000; tries++) {
      const { values = state.values } = await call('check', view());
      if (JSON.stringify(values) === JSON.stringify(state.values)) return state.values;
    }
    throw new Error('the values stay stale');
  });
const pixels = (page) => page.evaluate(() => document.querySelector('#picture').toDataURL());
const field = (page, path) => page.locator(`[data-field="spec.${path}"]`);

async function type(page, path, text) {
  await field(page, path).locator('input:not([type])').first().fill(text);
  await page.keyboard.press('Tab');
}

/** Does it, and waits for the finished picture that follows. */
async function andRefined(page, action) {
  await page.evaluate(() => delete document.querySelector('#frame').dataset.quality);
  await action();
  await refined(page);
}

inEditor('the finished preview has the pixels of a full render, which comes after its estimate', async ({ page, folder }) => {
  await page.click('#render');
  await page.waitForSelector('#estimate:has-text("This takes about")');
  await andRefined(page, () => page.click('#render-here'));
  await page.waitForSelector('.task:has-text("Wrote knot.png")');
  const rendered = await page.evaluate(
    async (base64) => {
      const image = Object.assign(new Image(), { src: `data:image/png;base64,${base64}` });
      await image.decode();
      const canvas = Object.assign(document.createElement('canvas'), { width: image.width, height: image.height });
      canvas.getContext('2d').drawImage(image, 0, 0);
      return canvas.toDataURL();
    },
    readFileSync(join(folder, 'knot.png'), 'base64'),
  );
  assert.ok(rendered === (await pixels(page)));

  await page.click('#render');
  await page.click('#render-here');
  await page.waitForSelector('#question:has-text("knot.png exists")');
  await page.keyboard.press('Escape');
  await page.click('#render-on-farm');
  await page.waitForSelector('#render-problem:has-text("cannot find a cluster")');
  await page.click('#render-cancel');
  await page.click('[data-shows=farm]');
  await page.waitForSelector('#no-farm:has-text("helm install")');
});

inEditor('a drag orbits in one step of history, and saving keeps the comments and the other document', async ({ page, file }) => {
  const before = await pixels(page);
  await andRefined(page, async () =>
    drag(page, await pointIn(page, '#frame', [0.5, 0.5]), await pointIn(page, '#frame', [0.3, 0.6])),
  );
  assert.ok(before !== (await pixels(page)));
  await page.keyboard.press('Control+s');
  await page.waitForSelector('#notice:has-text("Saved")');
  assert.match(readFileSync(file, 'utf8').replace(MANIFEST, ''), /^ {2}camera: {position: \[[\d.]+, [\d.]+, [\d.]+]}\n$/);
  assert.ok(Math.abs(Math.hypot(...(await values(page)).camera.position) - 4) < 1e-4);

  await andRefined(page, () => page.keyboard.press('Control+z'));
  assert.ok(before === (await pixels(page)));
  assert.equal(await page.inputValue('#text'), MANIFEST);
  await page.keyboard.press('Control+Shift+z');
  await textHas(page, /position/);
});

inEditor('clicks aim, focus and dive, keys zoom and fit, and a light is dragged', async ({ page }) => {
  const click = async (tool) => {
    await page.keyboard.press(tool);
    await andRefined(page, async () => page.mouse.click(...(await pointIn(page, '#frame', [0.56, 0.47]))));
  };
  await click('a');
  await textHas(page, /lookAt/);
  await click('f');
  await textHas(page, /aperture: 0\.0\d+, focus: [34]\./);
  for (let step = 0; step < 3; step++) await click('d');
  await textHas(page, /iterations: \d\d.*firstIteration/);
  const distance = async () =>
    ((camera) => Math.hypot(...camera.position.map((part, axis) => part - camera.lookAt[axis])))((await values(page)).camera);
  const near = await distance();
  await andRefined(page, () => page.keyboard.press('+'));
  assert.ok(near < 0.15 && (await distance()) < near, `${near}`);
  await andRefined(page, () => page.keyboard.press('h'));
  assert.ok((await distance()) > 2);

  await page.keyboard.press('l');
  const target = await pointIn(page, '#light-disc', [0.3, 0.7]);
  await andRefined(page, async () => drag(page, await pointIn(page, '#light-disc button', [0.5, 0.5]), target));
  await values(page);
  const landed = await pointIn(page, '#light-disc button', [0.5, 0.5]);
  assert.ok(Math.hypot(landed[0] - target[0], landed[1] - target[1]) < 3);
});

const EVERYTHING = MANIFEST.replace(
  '  material: {palette: {}}',
  `    cuts: [{normal: [0, 0, 1], material: {}}]
  camera: {orbit: {}}
  material: {palette: {stops: [{at: 0, color: [1, 0, 0]}]}}
  shading: {model: physical, sky: {}, floor: {}, gradient: {to: [0, 0, 0]}}
  animation: {frames: 2}`,
)
  .replace(/ {2}image: .*\n/, '')
  .concat('  image: {width: 32, height: 32, samples: 1, region: {left: 0, top: 0, width: 9, height: 9}}\n');

inEditor(
  'every field of the schema has a control, and nothing is clipped',
  async ({ page }) => {
    const { schema } = await (await page.request.get(`${page.url()}api/start`)).json();
    const paths = (part, path) => {
      if (part.properties) return Object.entries(part.properties).flatMap(([name, inner]) => paths(inner, `${path}.${name}`));
      return part.items?.properties ? paths(part.items, `${path}[0]`) : [path];
    };
    await page.evaluate(() => document.querySelectorAll('details').forEach((fold) => (fold.open = true)));
    // The physical model refuses occlusion, whose controls must be there all the same.
    await field(page, 'shading.occlusion').locator('input').check();
    await field(page, 'shading.occlusion.reach').waitFor();
    const shown = await page.$$eval('[data-field]:has(input, select, .swatches)', (rows) => rows.map((row) => row.dataset.field));
    const wanted = paths(schema, 'spec').filter((path) => !path.includes('keyframes'));
    assert.ok(wanted.length > 90);
    assert.deepEqual(
      wanted.filter((path) => !shown.includes(path)),
      [],
    );
    const clipped = await page.$$eval('html, header, #toolbar, #film, #fields, .row, .row > span', (all) =>
      all.filter((part) => part.scrollWidth > part.clientWidth + 1).map((part) => part.id || part.textContent),
    );
    assert.deepEqual(clipped, []);
  },
  EVERYTHING,
);

inEditor('a refused value shows its message by its control, as text, and the picture stays', async ({ page }) => {
  const before = await pixels(page);
  await type(page, 'fractal.iterations', '<img src=x>');
  await field(page, 'fractal.iterations').locator('.problem:has-text("<img src=x>")').waitFor();
  await type(page, 'fractal.iterations', '5000');
  await field(page, 'fractal.iterations').locator('.problem:has-text("at most 1000")').waitFor();
  assert.ok(before === (await pixels(page)));
  await andRefined(page, () => type(page, 'fractal.iterations', '4'));
  assert.equal((await values(page)).fractal.iterations, 4);
  assert.equal(await page.locator('#fields .problem:visible').count(), 0);

  await type(page, 'material.ambient', '0.4');
  await page.click('[aria-label=orchid]');
  await page.click('summary:text-is("Shading")');
  await andRefined(page, () => field(page, 'shading.model').locator('select').selectOption('physical'));
  await textHas(page, /material: {palette: {name: orchid}}.*model: physical/);
});

inEditor('a variation, a starting point and a look are each one click', async ({ page }) => {
  await page.click('[data-shows=sheets]');
  await page.waitForFunction(() => document.querySelectorAll('#variations [data-state=drawn]').length === 9);
  const promised = await page.locator('#variations button').first().getAttribute('title');
  await andRefined(page, () => page.locator('#variations button').first().click());
  assert.equal(`c = ${(await values(page)).fractal.c.join(', ')}`, promised);
  await page.click('[aria-label=Rabbit]');
  await page.click('#looks [aria-label=Poster]');
  await textHas(page, /-0\.123.*followsCamera/);
});

inEditor('a move at a later frame sets a keyframe, and the film plays', async ({ page }) => {
  await page.click('#make-film');
  await andRefined(page, () => page.locator('#scrub').fill('119'));
  await page.focus('#frame');
  await andRefined(page, () => page.keyboard.press('ArrowLeft'));
  await textHas(page, /keyframes:.*frame: 119, camera: {position/);
  const end = (await values(page)).camera.position[0];
  await andRefined(page, () => page.locator('#scrub').fill('60'));
  assert.ok(Math.abs((await values(page)).camera.position[0] / end - 0.5) < 0.02);
  await page.click('#set-key');
  await textHas(page, /frame: 60, camera.*frame: 119/);
  await page.click('#play');
  await page.waitForSelector('#frame-number:text-matches("^[1-3]\\\\d /")');
  await andRefined(page, () => page.click('#play'));
});

inEditor(
  'edits in either editor show at once, and neither a reload nor a crash loses any',
  async ({ page, folder, file, studio }) => {
    writeFileSync(file, MANIFEST.replace('-0.162', '-0.5'));
    await textHas(page, /c: \[-0\.5,/);
    await page.click('[data-shows=source]');
    await page.fill('#text', 'spec: [');
    await page.waitForSelector('#text-problem:visible');
    await page.fill('#text', MANIFEST.replace('-0.162', '-0.7').replace('# Mine.', ''));
    await page.waitForSelector('#text-problem', { state: 'hidden' });
    await refined(page);
    assert.equal((await values(page)).fractal.c[0], -0.7);

    await page.reload();
    await textHas(page, /c: \[-0\.7,/);
    await studio.server.kill();
    studio.server = await serve(folder, ['a.yaml']);
    await page.goto(studio.server.address);
    await textHas(page, /c: \[-0\.7,/);

    await page.click('#save');
    await page.waitForSelector('#question:has-text("drops a comment")');
    assert.equal(readFileSync(file, 'utf8'), MANIFEST.replace('-0.162', '-0.5'));
  },
);

inEditor(
  'the page outlasts requests that the browser drops, and says so when the studio has stopped',
  async ({ page, studio }) => {
    const before = await pixels(page);
    for (const lost of ['studio.css', 'main.js', 'viewport.js', 'api/start', 'api/picture']) {
      await page.route(`**/${lost}`, (route) => route.abort(), { times: 1 });
      const requests = [
        page.waitForEvent('requestfailed', (request) => request.url().endsWith(lost)),
        page.waitForResponse((response) => response.url().endsWith(lost)),
      ];
      await page.reload({ waitUntil: 'commit' });
      await Promise.all(requests);
      await refined(page);
      assert.ok(before === (await pixels(page)), lost);
    }
    await studio.server.kill();
    await page.keyboard.press('h');
    await page.waitForSelector('#notice:has-text("The studio has stopped")');
  },
);

inEditor('a picture opens as its manifest, and is saved only where the user says', async ({ page, folder, file }) => {
  execFileSync(binary, ['render', file, '--set', 'camera.fov=33', '-o', join(folder, 'b.exr')], { stdio: 'ignore' });
  await page.setInputFiles('#chosen-file', join(folder, 'b.exr'));
  await textHas(page, /^apiVersion.*camera: {fov: 33}/);
  for (const [name, outcome] of [
    ['b.exr', '#notice:has-text(".yaml")'],
    ['c.yaml', '#file-name:text-is("c.yaml")'],
  ]) {
    await page.click('#save');
    await page.fill('#question-answer', name);
    await page.keyboard.press('Enter');
    await page.waitForSelector(outcome);
  }
  assert.deepEqual(readdirSync(folder).sort(), ['a.yaml', 'b.exr', 'c.yaml']);
  assert.equal(readFileSync(file, 'utf8'), MANIFEST);
});

inEditor('the server wants its token, its own host and its own origin', async ({ studio }) => {
  const own = new URL(`${studio.server.address}api/file`);
  const status = (url, headers) =>
    new Promise((resolve) => request(url, { headers, agent: false }, (response) => resolve(response.resume().statusCode)).end());
  assert.equal(own.hostname, '127.0.0.1');
  assert.equal(await status(own, { origin: own.origin }), 200);
  const refused = [
    [`${own.origin}/api/file`],
    [`${own.origin}/${'0'.repeat(32)}/`],
    [own, { host: `example.test:${own.port}` }],
    [own, { origin: 'http://127.0.0.1:1' }],
    [own, { origin: 'null' }],
  ];
  for (const [url, headers] of refused) assert.equal(await status(url, headers), 403, `${url} ${JSON.stringify(headers)}`);
});

inEditor('a picture that nobody waits for any more is no longer traced', async ({ page, studio }) => {
  // It would take hours, and hold every thread, so the next one could never come.
  const endless = {
    spec: {
      fractal: { c: [-0.8, 0.2, 0.3, 0], iterations: 1000 },
      image: { width: 4000, height: 4000, samples: 16384, noise: 0 },
    },
    within: [4000, 4000],
  };
  const options = {
    method: 'POST',
    headers: { 'content-type': 'application/json' },
    body: JSON.stringify(endless),
    signal: AbortSignal.timeout(500),
  };
  await assert.rejects(fetch(`${studio.server.address}api/picture`, options));
  await andRefined(page, () => type(page, 'fractal.iterations', '6'));
});
