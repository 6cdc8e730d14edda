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
    let drift = json!({"frames": FRAMES, "keyframes": [{"frame": FRAMES - 1, "camera": {"position": [0.1, 0, 4]}}]});
    let film = paper_scene("film", WIDTH, HEIGHT, SAMPLES).with("spec.animation", drift);
    let large = paper_scene(
        "large",
        WIDTH * FRAMES.isqrt(),
        HEIGHT * FRAMES.isqrt(),
        SAMPLES,
    );
    let mut compare = |place: &str, time: &dyn Fn(&Render) -> f64| {
        let (film, large) = (time(&film), time(&large));
        let what = format!(
            "{place}: {FRAMES} frames of {WIDTH} x {HEIGHT} ({film:.1} s) against one image ({large:.1} s)"
        );
        scores.at_least(&what, large / film, 0.5);
    };
    compare("locally", &|render| {
        let started = Instant::now();
        Program::new(built("quatfarm"))
            .args("render - --backend cpu -o")
            .arg(rig.path(render.name()))
            .succeed(&render.text());
        started.elapsed().as_secs_f64()
    });
    let _daemons = (rig.operator(""), rig.worker("--backend cpu"));
    let on_farm = |render: &Render| {
        let seconds = rig.time(render);
        rig.delete(render);
        seconds
    };
    let mut to_folder = rig.launch(
        "stitcher",
        rig.quatfarm("stitcher --store").arg(rig.path("store")),
    );
    compare("on the farm, to a folder", &on_farm);
    to_folder.terminate();
    let _to_s3 = rig.stitcher();
    compare("on the farm, to MinIO", &on_farm);
}
