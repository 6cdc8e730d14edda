// The dashboards, against the types that Grafana generates from its schema.

import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { test } from 'node:test';

const repository = resolve(import.meta.dirname, '../..');
const folder = join(repository, 'charts/quatfarm/dashboards');
const PANELS = { barchart: 'BarChart', stat: 'Stat', timeseries: 'TimeSeries', trend: 'Trend' };

/** What the compiler says of the dashboard. Grafana fills in any field that is left out. */
function complaints({ panels, ...dashboard }) {
  const check = (value, type) => `(${JSON.stringify(value ?? {})}) satisfies Json<${type}>;`;
  const source = [
    `import type { Dashboard, Panel } from '@grafana/schema';`,
    ...Object.entries(PANELS).map(
      ([type, name]) =>
        `import type * as ${type} from '@grafana/schema/dist/esm/raw/composable/${type}/panelcfg/x/${name}PanelCfg_types.gen';`,
    ),
    'type Json<T> = T extends string ? `${T}` : T extends object ? { [K in keyof T]?: Json<T[K]> } : T;',
    check(dashboard, 'Dashboard'),
    ...panels.flatMap((panel) => [
      check(panel, 'Panel'),
      check(panel.options, `${panel.type}.Options`),
      check(panel.fieldConfig.defaults.custom, panel.type === 'stat' ? 'Record<string, never>' : `${panel.type}.FieldConfig`),
    ]),
  ];
  const cache = join(repository, 'node_modules/.cache');
  mkdirSync(cache, { recursive: true });
  writeFileSync(join(cache, 'dashboard.ts'), source.join('\n'));
  const flags = ['--ignoreConfig', '--noEmit', '--strict', '--skipLibCheck', '--module', 'preserve', 'dashboard.ts'];
  const { status, stdout } = spawnSync('../.bin/tsc', flags, { cwd: cache, encoding: 'utf8' });
  return status === 0 ? '' : stdout || 'tsc did not run';
}

for (const file of readdirSync(folder)) {
  const text = readFileSync(join(folder, file), 'utf8');
  test(`${file} fits Grafana's schema`, () => assert.equal(complaints(JSON.parse(text)), ''));
  test(`${file} would not with a wrong key or value`, () => {
    const wrong = text.replace('"gridPos"', '"gridPosition"').replace('"drawStyle": "line"', '"drawStyle": "curve"');
    assert.match(complaints(JSON.parse(wrong)), /gridPosition[^]*curve/);
  });
}
