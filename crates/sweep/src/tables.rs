//! The report as text for a terminal, and as CSV.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt,
};

use crate::{Report, Series};

const STAGES: [&str; 7] = [
    "waiting",
    "tracing",
    "read_back",
    "encoding",
    "sending",
    "stitching",
    "uploading",
];

impl Report {
    /// Numbers and our own words only, so a spreadsheet has no user's text to take for a formula.
    pub fn csv(&self) -> String {
        let stages = STAGES.map(|stage| format!("{stage}_seconds")).join(",");
        let mut csv = format!(
            "backend,workers,workers_taking_part,median_seconds,least_seconds,most_seconds,speedup,efficiency,serial_fraction,{stages}\n"
        );
        for series in &self.series {
            for point in &series.points {
                let run = point.median_run();
                let figures = [
                    point.median_seconds,
                    point.least_seconds,
                    point.most_seconds,
                    point.speedup,
                    point.efficiency,
                ];
                let stages = STAGES.map(|stage| run.stage_seconds.get(stage).copied());
                let cells: Vec<String> = (figures
                    .map(Some)
                    .into_iter()
                    .chain([point.serial_fraction])
                    .chain(stages))
                .map(|figure| {
                    figure
                        .map(|figure| format!("{figure:.4}"))
                        .unwrap_or_default()
                })
                .collect();
                csv += &format!(
                    "{},{},{},{}\n",
                    series.backend,
                    point.workers,
                    run.workers_taking_part,
                    cells.join(",")
                );
            }
        }
        csv
    }

    pub(crate) fn title(&self) -> String {
        let cut = if self.portions {
            "one band for each worker"
        } else {
            "small pulled tiles"
        };
        format!(
            "{}: {} x {}, {} samples, {cut}",
            self.name, self.image.width, self.image.height, self.image.samples
        )
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}", self.title())?;
        for series in &self.series {
            write!(f, "\n{series}")?;
        }
        if !self.gpu_to_cpu.is_empty() {
            writeln!(
                f,
                "\nGPU against CPU, as CPU time / GPU time\nworkers    ratio"
            )?;
            for (workers, ratio) in &self.gpu_to_cpu {
                writeln!(f, "{workers:7} {ratio:8.2}")?;
            }
        }
        Ok(())
    }
}

impl fmt::Display for Series {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{} workers", self.backend)?;
        let mut by_adapter: BTreeMap<&str, BTreeSet<&str>> = BTreeMap::new();
        for worker in self
            .points
            .iter()
            .flat_map(|point| &point.runs)
            .flat_map(|run| &run.workers)
        {
            by_adapter
                .entry(&worker.adapter)
                .or_default()
                .insert(&worker.name);
        }
        for (adapter, names) in by_adapter {
            writeln!(
                f,
                "  {}: {}",
                adapter.escape_debug(),
                Vec::from_iter(names).join(", ").escape_debug()
            )?;
        }

        writeln!(
            f,
            "\nworkers  median s      least - most  speedup  efficiency  serial fraction"
        )?;
        for point in &self.points {
            let spread = format!("{:.2} - {:.2}", point.least_seconds, point.most_seconds);
            let serial = point
                .serial_fraction
                .map_or("-".into(), |fraction| format!("{fraction:.3}"));
            writeln!(
                f,
                "{:7} {:9.2} {spread:>17} {:8.2} {:10.0}% {serial:>16}",
                point.workers,
                point.median_seconds,
                point.speedup,
                100.0 * point.efficiency,
            )?;
        }

        writeln!(
            f,
            "\nSeconds in each stage of the median run, summed over tiles"
        )?;
        writeln!(
            f,
            "workers{}",
            STAGES
                .map(|stage| format!("{:>11}", stage.replace('_', "-")))
                .concat()
        )?;
        for point in &self.points {
            let seconds = |stage| {
                point
                    .median_run()
                    .stage_seconds
                    .get(stage)
                    .copied()
                    .unwrap_or(0.0)
            };
            writeln!(
                f,
                "{:7}{}",
                point.workers,
                STAGES
                    .map(|stage| format!("{:11.2}", seconds(stage)))
                    .concat()
            )?;
        }
        for caveat in &self.caveats {
            writeln!(f, "Note: {caveat}.")?;
        }
        Ok(())
    }
}
