//! What the farm costs beyond the tracing itself.

use std::time::Instant;

use quatfarm_tests::{
    built,
    process::Program,
    rig::{Render, Rig},
    runtime,
    wait::{pause, until_true},
};

use super::bare_loop;
use crate::harness::{Scores, median, paper_scene};

pub fn against_local(scores: &mut Scores) {
    let rig = Rig::start();
    let _daemons = (
        rig.operator(""),
        rig.stitcher(),
        rig.worker("--backend cpu --threads 1"),
    );
    let local = |render: &Render| {
        let started = Instant::now();
        let flags = "render - --backend cpu --threads 1 -o";
        Program::new(built("quatfarm"))
            .args(flags)
            .arg(rig.path("local.png"))
            .succeed(&render.text());
        started.elapsed().as_secs_f64()
    };
    rig.time(&paper_scene("warm-up", 1280, 1280, 1));

    let paper = |run| paper_scene(&format!("paper-{run}"), 1280, 1280, 1);
    let (here, farm) = (
        median(9, |run| local(&paper(run))),
        median(9, |run| {
            rig.time_with(&paper(run), || rig.apply(&paper(run)))
        }),
    );
    let what = format!(
        "seconds added to the first paper scene ({here:.3} s locally), from kubectl apply to Complete"
    );
    scores.at_most(&what, farm - here, 0.3);

    let side = (4096.0 * (10.0 / local(&paper_scene("probe", 4096, 4096, 16))).sqrt()) as u32;
    let long = |run| paper_scene(&format!("long-{run}"), side, side, 16);
    let (here, farm) = (
        median(3, |run| local(&long(run))),
        median(3, |run| rig.time(&long(run))),
    );
    scores.at_most(
        &format!("one worker against a local render of {here:.1} s, as a ratio"),
        farm / here,
        1.1,
    );
}

/// The workers trace nothing and return prepared bands. The time runs from submission to Complete.
pub fn against_bare_loop(scores: &mut Scores) {
    const PAIRS: usize = 7;
    let rig = Rig::start();
    let store = rig.path("store");
    let _daemons = (
        rig.operator(""),
        rig.launch("stitcher", rig.quatfarm("stitcher --store").arg(&store)),
    );
    for (tiles, bytes) in [(40_000, 2048), (3000, 256 << 10)] {
        let mut workers = rig.paced_worker(&format!("--lanes 16 --prepared-bytes {bytes}"));
        // In turns, because a machine's speed drifts.
        let pair = |run| {
            let bare = runtime().block_on(bare_loop::run(&rig.nats.url(), tiles, bytes));
            let seconds = rig.time(&Render::new(&format!("r{bytes}-{run}"), 41, tiles as u32));
            std::fs::remove_dir_all(store.join("default")).unwrap();
            (tiles as f64 / seconds, bare.unwrap())
        };
        let mut pairs: Vec<_> = (0..PAIRS).map(pair).collect();
        workers.terminate();
        pairs.sort_by(|a, b| (a.0 / a.1).total_cmp(&(b.0 / b.1)));
        let (farm, bare) = pairs[PAIRS / 2];
        let [least, most] = [pairs[0], pairs[PAIRS - 1]].map(|(farm, bare)| farm / bare);
        let rates = |rate: f64| format!("{rate:.0} tiles/s, {:.0} MB/s", rate * bytes as f64 / 1e6);
        let what = format!(
            "results of {bytes} bytes: the farm ({}) against a bare loop ({}); the median of {least:.2} to {most:.2}",
            rates(farm),
            rates(bare)
        );
        scores.at_least(&what, farm / bare, 0.5);
    }
}

pub fn with_a_crowd(scores: &mut Scores) {
    const WORKERS: u32 = 1000;
    const TILES_EACH: u32 = 30;
    const TILE_SECONDS: f64 = 1.0;
    // A process has 512 threads for its tiles.
    const PROCESSES: u32 = 4;
    let rig = Rig::start();
    let (operator, _stitcher) = (rig.operator(""), rig.stitcher());
    let flags = format!(
        "--count {} --tile-ms {} --prepared-bytes 2048",
        WORKERS / PROCESSES,
        TILE_SECONDS * 1e3
    );
    let _workers: Vec<_> = (0..PROCESSES).map(|_| rig.paced_worker(&flags)).collect();
    until_true("every worker", || {
        operator.metric("quatfarm_workers{") == f64::from(WORKERS)
    });
    pause(1.0);
    let seconds = rig.time(&Render::new("crowd", 41, WORKERS * TILES_EACH));
    let what = format!(
        "efficiency of {WORKERS} simulated workers with tiles of {TILE_SECONDS} s, over {seconds:.1} s"
    );
    scores.at_least(&what, f64::from(TILES_EACH) * TILE_SECONDS / seconds, 0.9);
}
