//! Many small frames against one large image of the same view and as many pixels.

use std::time::Instant;

use quatfarm_tests::{
    built,
    process::Program,
    rig::{Render, Rig},
};
use serde_json::json;

use super::{Scores, overhead::paper_scene};

const FRAMES: u32 = 10_000;
const WIDTH: u32 = 640;
const HEIGHT: u32 = 360;
const SAMPLES: u32 = 4;

pub fn run(scores: &mut Scores) {
    let rig = Rig::start();
    let (what, share) = compare("locally", "local", |render| {
        let started = Instant::now();
        Program::new(built("quatfarm"))
            .args("render - --backend cpu -o")
            .arg(rig.path(render.name()))
            .succeed(&render.text());
        started.elapsed().as_secs_f64()
    });
    scores.at_least(&what, share, 0.5);

    let _operator = rig.operator("");
    let on_farm = |render: &Render| rig.time(render);
    // As on a real farm, NATS, the stitcher and the store do not take the worker's core.
    let mut worker = rig.worker("--backend cpu --threads 1");
    let mut to_folder = rig.launch(
        "stitcher",
        rig.quatfarm("stitcher --store").arg(rig.path("store")),
    );
    let (what, share) = compare("one worker thread, to a folder", "folder", on_farm);
    scores.at_least(&what, share, 0.5);
    to_folder.terminate();
    let _to_s3 = rig.stitcher();
    let (what, share) = compare("one worker thread, to MinIO", "bucket", on_farm);
    scores.at_least(&what, share, 0.5);

    worker.terminate();
    let _on_every_core = rig.worker("--backend cpu");
    let (what, share) = compare(
        "a worker on the servers' cores, to MinIO",
        "crowded",
        on_farm,
    );
    scores.without_target(&what, share);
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
