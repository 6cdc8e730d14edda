//! Many small frames against one large image of the same view and as many pixels.

use std::time::Instant;

use quatfarm_tests::{
    built,
    process::Program,
    rig::{Render, Rig},
};
use serde_json::json;

use crate::harness::{Scores, paper_scene};

const FRAMES: u32 = 10_000;
const WIDTH: u32 = 640;
const HEIGHT: u32 = 360;
const SAMPLES: u32 = 4;

pub fn run(scores: &mut Scores) {
    let (rig, cores) = (Rig::start(), std::thread::available_parallelism().unwrap());
    let (what, share) = compare("locally", "local", |render| {
        let started = Instant::now();
        Program::new(built("quatfarm"))
            .args("render - --backend cpu -o")
            .arg(rig.path(render.name()))
            .succeed(&render.text());
        started.elapsed().as_secs_f64()
    });
    scores.at_least(&what, share, 0.5);

    let (operator, mut to_s3) = (rig.operator(""), rig.stitcher());
    let on_farm = |render: &Render| rig.time(render);
    let mut worker = rig.worker("--backend cpu");
    let (what, share) = compare("on the servers' cores, to MinIO", "crowded", on_farm);
    scores.without_target(&what, share);
    worker.terminate();

    // As on a real farm, NATS, the stitcher and the store do not take the worker's core.
    let own_core = rig.quatfarm("worker --backend cpu --threads 1");
    let _worker = rig.launch(
        "worker",
        own_core.under(Program::new("taskset").args("-c 1")),
    );
    for server in [&rig.nats.process, &rig.s3.process, &operator, &to_s3] {
        pin(server.id(), "0");
    }
    // The relay before MinIO runs here, and the next stitcher inherits the core.
    pin(std::process::id(), "0");
    let (what, share) = compare("on a core of its own, to MinIO", "bucket", on_farm);
    scores.at_least(&what, share, 0.5);
    to_s3.terminate();
    let _to_folder = rig.launch(
        "stitcher",
        rig.quatfarm("stitcher --store").arg(rig.path("store")),
    );
    let (what, share) = compare("on a core of its own, to a folder", "folder", on_farm);
    scores.at_least(&what, share, 0.5);
    pin(std::process::id(), &format!("0-{}", cores.get() - 1));
}

fn pin(process: u32, cores: &str) {
    Program::new("taskset")
        .args(&format!("--all-tasks --pid --cpu-list {cores} {process}"))
        .succeed("");
}

/// The film's share of the image's pixel rate. The image is timed before and after it, because a
/// machine's speed drifts.
fn compare(place: &str, name: &str, time: impl Fn(&Render) -> f64) -> (String, f64) {
    let drift = json!({"frames": FRAMES, "keyframes": [{"frame": FRAMES - 1, "camera": {"position": [0.1, 0, 4]}}]});
    let film = paper_scene(name, WIDTH, HEIGHT, SAMPLES).with("spec.animation", drift);
    let [width, height] = [WIDTH, HEIGHT].map(|side| side * FRAMES.isqrt());
    let large = |turn| paper_scene(&format!("{name}-{turn}"), width, height, SAMPLES);
    let [before, film, after] = [large("before"), film, large("after")].each_ref().map(time);
    let what = format!(
        "{place}: {FRAMES} frames of {WIDTH} x {HEIGHT} ({film:.1} s) against one image ({before:.1} and {after:.1} s)"
    );
    (what, (before + after) / 2.0 / film)
}
