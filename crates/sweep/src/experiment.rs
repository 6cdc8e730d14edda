//! The order of a sweep: choose the backend, warm the workers, size the scene, and time the runs.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::{Duration, Instant},
};

use anyhow::{Context, bail, ensure};
use quatfarm_scene::{
    Backend, Frame, Image, Manifest, Precision, Scene, Scheduling, row_cost, tile_rows,
};

use crate::{
    Place, Report, Run, Series, WorkerShare, scaled,
    trial::{Timed, Trial},
};

/// The first probe for `--seconds`: about a second of one CPU core.
const FIRST_PROBE_COST: f64 = 5e7;
/// A probe is long enough to scale from when it takes this long, or nearly the time asked for.
const ENOUGH_PROBE_SECONDS: f64 = 4.0;
const MOST_PROBES: usize = 6;
const MOST_GROWTH: f64 = 30.0;
/// For a run in which not every worker got a tile.
const MOST_TRIES: usize = 3;

/// What to measure.
pub struct Design {
    /// Each gets a series. None means the manifest's.
    pub backends: Vec<Backend>,
    pub counts: BTreeSet<u32>,
    pub repeats: u32,
    /// The scene is sized to take this long on one worker.
    pub seconds: Option<f64>,
    /// One equal band for each worker, and no small tiles.
    pub portions: bool,
    /// How long to wait for enough workers.
    pub patience: Duration,
}

pub struct Experiment {
    name: String,
    frame: Frame,
    scheduling: Scheduling,
    design: Design,
    say: fn(&str),
}

impl Experiment {
    /// `say` hears how the sweep is going. An error says what to change in the call.
    pub fn new(
        manifest: &Manifest,
        mut design: Design,
        say: fn(&str),
    ) -> Result<Self, &'static str> {
        let (render, backends) = (&manifest.render, &mut design.backends);
        backends.retain(|backend| *backend != Backend::Any);
        backends.dedup();
        if !render.film.is_still() {
            return Err("a sweep times a still; add --set animation=null");
        }
        if render.film.first().precision() == Precision::Double {
            if backends.contains(&Backend::Gpu) {
                return Err("--backend gpu: this view is too fine for a GPU's 32-bit numbers");
            }
            *backends = vec![Backend::Cpu];
        } else if backends.is_empty() {
            backends.push(render.scheduling.backend);
        }
        Ok(Self {
            name: manifest.name.clone(),
            frame: render.film.first().clone(),
            scheduling: render.scheduling.clone(),
            design,
            say,
        })
    }

    pub async fn run(mut self, place: &mut Place) -> anyhow::Result<Report> {
        let mut series = Vec::new();
        for mut backend in self.design.backends.clone() {
            if backend == Backend::Any {
                let only_cpus = self.warm_up_once(place, backend).await?.totals.backend == "CPU";
                backend = if only_cpus {
                    Backend::Cpu
                } else {
                    Backend::Gpu
                };
            }
            let present = self.warm_up(place, backend).await?;
            if let Some(seconds) = self.design.seconds.take() {
                self.size_scene(place, backend, seconds).await?;
            }
            series.push(Series::new(
                backend,
                self.time_all(place, backend, present).await?,
                self.design.portions,
            ));
        }
        Ok(Report::new(
            &self.name,
            &self.frame,
            self.design.portions,
            series,
        ))
    }

    fn most_workers(&self) -> u32 {
        self.design.counts.last().copied().unwrap_or(1)
    }

    fn scheduling(&self, backend: Backend, workers: u32, tile_rows: Option<u32>) -> Scheduling {
        Scheduling {
            backend,
            max_workers: Some(workers),
            tile_rows,
            ..self.scheduling.clone()
        }
    }

    /// Many small tiles, so that every worker that is there gets some.
    async fn warm_up_once(&self, place: &mut Place, backend: Backend) -> anyhow::Result<Timed> {
        let height = self.most_workers().saturating_mul(128).clamp(512, 32_768);
        let frame = Frame::new(Scene {
            image: Image {
                width: 512,
                height,
                samples: 16,
                ..Image::default()
            },
            ..Scene::new([0.0; 4])
        })?;
        let scheduling = self.scheduling(backend, self.most_workers(), Some(1));
        let timed = place
            .time(Trial {
                frame: &frame,
                scheduling,
                title: None,
            })
            .await?;
        match timed.cap.filter(|cap| *cap < self.most_workers().into()) {
            Some(cap) => bail!(
                "this namespace has a cap of {cap} worker(s), and the sweep needs {}; lower --workers, or ask the installer to raise limits.maxWorkers",
                self.most_workers()
            ),
            None => Ok(timed),
        }
    }

    /// Returns how many workers are there.
    async fn warm_up(&self, place: &mut Place, backend: Backend) -> anyhow::Result<u32> {
        let (wanted, started, mut said) = (self.most_workers(), Instant::now(), 0);
        (self.say)(&format!("warming up {wanted} {backend} workers"));
        loop {
            place.keep_workers(wanted, backend).await?;
            let present = self.warm_up_once(place, backend).await?.workers;
            if present >= wanted || started.elapsed() >= self.design.patience {
                return Ok(present);
            }
            if std::mem::replace(&mut said, present) != present {
                let left = self
                    .design
                    .patience
                    .saturating_sub(started.elapsed())
                    .as_secs();
                (self.say)(&format!(
                    "{present} of {wanted} are there; waiting up to {left} s for the rest (see --wait)"
                ));
            }
            tokio::time::sleep(Duration::from_secs(2)).await;
        }
    }

    /// Times ever longer probes on one worker, and scales from the last.
    async fn size_scene(
        &mut self,
        place: &mut Place,
        backend: Backend,
        seconds: f64,
    ) -> anyhow::Result<()> {
        let cost = row_cost(&self.frame) as f64 * f64::from(self.frame.rows().len());
        let mut factor = FIRST_PROBE_COST / cost;
        let probe_seconds = seconds.min(ENOUGH_PROBE_SECONDS.max(seconds / 5.0));
        for _ in 0..MOST_PROBES {
            let frame = scaled(&self.frame, factor)?;
            let scheduling = self.scheduling(backend, 1, None);
            let took = place
                .time(Trial {
                    frame: &frame,
                    scheduling,
                    title: None,
                })
                .await?
                .seconds;
            if took > 0.8 * probe_seconds {
                factor *= seconds / took;
                break;
            }
            factor *= (probe_seconds / took).min(MOST_GROWTH);
        }
        self.frame = scaled(&self.frame, factor).context("--seconds")?;
        let Image {
            width,
            height,
            samples,
            ..
        } = self.frame.image;
        (self.say)(&format!("sized to {width} x {height}, {samples} samples"));
        Ok(())
    }

    fn tile_rows_for(&self, workers: u32) -> anyhow::Result<Option<u32>> {
        if !self.design.portions {
            return Ok(self.scheduling.tile_rows);
        }
        let band = self.frame.rows().len().div_ceil(workers);
        let most = tile_rows(&self.frame, Some(band));
        // One worker traces the whole image either way.
        ensure!(
            workers == 1 || most == band,
            "--portions: {workers} bands would be {band} rows each, and a tile of this width holds at most {most}; use a smaller image with more samples"
        );
        Ok(Some(band))
    }

    /// Each round goes through all counts, so that a drift in the machines' speed touches all alike.
    async fn time_all(
        &self,
        place: &mut Place,
        backend: Backend,
        present: u32,
    ) -> anyhow::Result<BTreeMap<u32, Vec<Run>>> {
        let plans = self
            .design
            .counts
            .iter()
            .map(|&workers| Ok((workers, self.tile_rows_for(workers)?)));
        let plans: Vec<(u32, Option<u32>)> = plans.collect::<anyhow::Result<_>>()?;
        let title = if self.design.portions {
            format!("{} in portions", self.name)
        } else {
            self.name.clone()
        };
        let mut runs: BTreeMap<u32, Vec<Run>> = BTreeMap::new();
        for round in 1..=self.design.repeats {
            for &(workers, tile_rows) in &plans {
                place.keep_workers(self.most_workers(), backend).await?;
                let runs = runs.entry(workers).or_default();
                for _ in (0..MOST_TRIES).take_while(|_| workers <= present) {
                    let scheduling = self.scheduling(backend, workers, tile_rows);
                    let timed = place
                        .time(Trial {
                            frame: &self.frame,
                            scheduling,
                            title: Some(&title),
                        })
                        .await?;
                    let (repeats, took_part) = (self.design.repeats, timed.workers);
                    if took_part >= workers {
                        (self.say)(&format!(
                            "round {round} of {repeats}, {workers} {backend}: {:.2} s",
                            timed.seconds
                        ));
                        runs.push(as_run(timed));
                        break;
                    }
                    (self.say)(&format!(
                        "round {round} of {repeats}: only {took_part} of {workers} workers took part"
                    ));
                }
            }
        }
        Ok(runs)
    }
}

fn as_run(
    Timed {
        seconds,
        workers,
        totals,
        ..
    }: Timed,
) -> Run {
    let shares = totals.by_worker.into_iter().map(|worker| WorkerShare {
        name: worker.name,
        adapter: worker.adapter,
        tiles: worker.tiles as u64,
        seconds: worker.seconds,
    });
    Run {
        seconds,
        workers_taking_part: workers,
        workers: shares.collect(),
        stage_seconds: totals.stage_seconds,
        shared: totals.shared_workers,
    }
}
