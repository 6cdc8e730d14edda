//! This build against another, on one thread and in CPU seconds of the whole process: pictures with
//! looks at the same noise, and the paper's scenes.
//!
//! A build's noise is the root mean square difference from its own picture with 1024 samples.

use std::{fs, path::Path};

use quatfarm_tests::{in_repository, rig::Render};
use serde_json::json;

use super::{
    noise::{difference, quickest_within},
    paper,
};
use crate::harness::{Local, Scores, medians};

/// Left, top, width and height. All but the zoom's run from the background into the solid.
const CROPS: [(&str, [u32; 4]); 6] = [
    ("turntable", [100, 380, 480, 280]),
    ("morph", [100, 380, 480, 280]),
    ("poster", [900, 5000, 2400, 64]),
    ("tide", [700, 1000, 1200, 64]),
    ("cut-away", [300, 860, 1000, 96]),
    ("deep-zoom", [1000, 800, 240, 120]),
];

pub fn run(scores: &mut Scores, other: &Path) {
    let mut builds = [Local::of(other.into()), Local::this_build()];
    let gallery = CROPS.map(|(name, [left, top, width, height])| {
        let region = json!({"left": left, "top": top, "width": width, "height": height});
        Render::read(&format!("examples/{name}.yaml"))
            .still()
            .with("spec.image.region", region)
    });
    let files = fs::read_dir(in_repository("bench/scenes")).unwrap();
    let others: Vec<_> = files
        .map(|file| Render::read(file.unwrap().path().to_str().unwrap()))
        .collect();
    for (title, renders) in [("the gallery", &gallery[..]), ("other scenes", &others)] {
        let gains = renders
            .iter()
            .map(|render| at_the_same_noise(scores, &builds, render).ln());
        let mean = (gains.sum::<f64>() / renders.len() as f64).exp();
        scores.at_least(&format!("{title}: the geometric mean"), mean, 3.0);
    }
    for level in paper::simd_levels() {
        builds.iter_mut().for_each(|build| build.simd = level);
        for name in paper::NAMES {
            let render = paper::scene(name, paper::SIZE, 1);
            let [theirs, ours] = medians(25, |_| {
                builds
                    .each_ref()
                    .map(|build| build.render(&render, 1).cpu_seconds)
            });
            scores.at_most(
                &format!("{name}, {level}: our {ours:.3} s to its {theirs:.3} s"),
                ours / theirs,
                1.1,
            );
        }
    }
}

fn at_the_same_noise(scores: &mut Scores, [theirs, ours]: &[Local; 2], render: &Render) -> f64 {
    let many = render.clone().with("spec.image.samples", 1024);
    let their_converged = theirs.draw(&many, 2).1;
    let converged = ours.draw(&many.with("spec.image.noise", 0), 2).1;
    let [(their_time, their_picture), (time, picture)] =
        [theirs, ours].map(|build| build.draw(render, 1));
    let limit = difference(&their_picture, &their_converged);
    println!(
        "{} as written: {their_time:.3} s and {time:.3} s, noise {limit:.2} and {:.2}; the converged pictures differ by {:.2}",
        render.name(),
        difference(&picture, &converged),
        difference(&their_converged, &converged),
    );
    let quickest = quickest_within(ours, render, &converged, limit);
    let runs = [(theirs, render), (ours, &quickest)];
    let [their_time, time] = medians(5, |_| {
        runs.map(|(build, render)| build.render(render, 1).cpu_seconds)
    });
    let image = &quickest.0["spec"]["image"];
    let what = format!(
        "{}: its {their_time:.3} s to our {time:.3} s, with {} samples and noise {}",
        render.name(),
        image["samples"],
        image["noise"]
    );
    scores.at_least(&what, their_time / time, 2.0);
    their_time / time
}
