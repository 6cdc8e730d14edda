use std::time::Instant;

use quatfarm_tests::{built, process::Program};
use serde_json::json;

use crate::harness::{Scores, paper_scene};

pub fn run(scores: &mut Scores) {
    let close_up = json!({"position": [0.9, 0.3, 1.2], "lookAt": [0.5, 0, 0.2], "fov": 35});
    let folder = tempfile::tempdir().unwrap();
    for render in [
        paper_scene("print", 16_000, 16_000, 1),
        paper_scene("smooth", 1280, 1280, 400),
        paper_scene("close-up", 4000, 3000, 8).with("spec.camera", close_up),
        paper_scene("distant", 12_000, 12_000, 16).with("spec.camera.position", [0, 0, 25]),
        paper_scene("gold", 1280, 1280, 256)
            .with("spec.material.preset", "gold")
            .with(
                "spec.shading",
                json!({"model": "physical", "sky": {"name": "studio"}, "floor": {}}),
            ),
        paper_scene("fine", 4000, 4000, 4).with(
            "spec.fractal",
            json!({"c": [-0.123, 0.745, 0, 0], "iterations": 200}),
        ),
    ] {
        let quatfarm = Program::new(built("quatfarm")).args("render - --backend cpu");
        let timed = |program: Program| {
            let started = Instant::now();
            (
                program.succeed(&render.text()),
                started.elapsed().as_secs_f64(),
            )
        };
        let (forecast, forecast_took) = timed(quatfarm.clone().arg("--estimate"));
        let (path, seconds) = timed(quatfarm.arg("-o").arg(folder.path()));
        let bytes = std::fs::metadata(path.trim()).unwrap().len() as f64;

        // "NAME: about 1.23 s on ..., and 4.56 MB"
        let words: Vec<&str> = forecast.split_whitespace().collect();
        let unit = ["B", "kB", "MB", "GB"]
            .iter()
            .position(|unit| Some(unit) == words.last())
            .unwrap();
        let forecast_bytes =
            words[words.len() - 2].parse::<f64>().unwrap() * 1000f64.powi(unit as i32);
        let what = format!(
            "{}, {seconds:.1} s, forecast in {forecast_took:.2} s: error in",
            render.name()
        );
        scores.at_most(
            &format!("{what} time"),
            (words[2].parse::<f64>().unwrap() / seconds - 1.0).abs(),
            0.25,
        );
        scores.at_most(
            &format!("{what} size"),
            (forecast_bytes / bytes - 1.0).abs(),
            0.25,
        );
    }
}
