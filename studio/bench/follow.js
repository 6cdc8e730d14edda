// How many coarse pictures a second follow a drag, and how soon a stale refinement gives way. See bench/run.

import { join } from 'node:path';
import { setTimeout as pause } from 'node:timers/promises';
import { launch, pointIn, repository, withStudio } from '../tests/studio.js';

const DRAG_MS = 4000;
const browser = await launch();
for (const name of ['paper-1', 'paper-2', 'turntable', 'tide', 'gold']) {
  await withStudio(browser, { flags: [join(repository, `examples/${name}.yaml`)] }, async ({ page }) => {
    await page.waitForSelector('#frame[data-quality]');
    const [x, y] = await pointIn(page, '#frame', [0.5, 0.5]);
    await page.mouse.move(x, y);
    await page.mouse.down();
    // By now the finer pictures are being traced.
    await pause(700);
    const begun = await page.evaluate(() => performance.now());
    for (const start = performance.now(); performance.now() - start < DRAG_MS;) {
      await page.mouse.move(x + 20 + (performance.now() - start) / 15, y);
    }
    const { ends, width } = await page.evaluate(() => ({
      ends: performance.getEntriesByName('coarse').map((entry) => entry.startTime + entry.duration),
      width: document.querySelector('#picture').width,
    }));
    const during = ends.filter((end) => end > begun && end < begun + DRAG_MS);
    console.log(
      `${((1000 * during.length) / DRAG_MS).toFixed(0)} pictures a second of ${name}, ${width} pixels wide, the first after ${(during[0] - begun).toFixed(0)} ms`,
    );
    await page.mouse.up();
  });
}
await browser.close();
