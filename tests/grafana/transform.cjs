// Reads {transformations, rows}, where the rows are Prometheus's answer as Grafana's table format has it. Prints the
// columns that Grafana's own transformations make of them.

// Grafana's library wants a window as it loads, and this one of its own would then want a document too.
require('react-use');
globalThis.window = new EventTarget();
const { readFileSync } = require('node:fs');
const { arrayToDataFrame, standardTransformers, standardTransformersRegistry, transformDataFrame } = require('@grafana/data');

const transformers = new Set(Object.values(standardTransformers));
standardTransformersRegistry.setInit(() =>
  [...transformers].map((transformer) => ({
    id: transformer.id,
    name: transformer.name,
    transformation: async () => transformer,
  })),
);

const { transformations, rows } = JSON.parse(readFileSync(0, 'utf8'));
transformDataFrame(transformations, [arrayToDataFrame(rows)]).subscribe(([{ fields }]) =>
  console.log(JSON.stringify(Object.fromEntries(fields.map(({ name, values }) => [name, values])))),
);
