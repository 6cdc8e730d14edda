//! The physical model against Mitsuba 3, on one thread each: our whole process against its render alone.
//!
//! A renderer's noise is the root mean square difference from its own picture with 1024 samples or more.

use std::{fs, process::Command};

use quatfarm_tests::{in_repository, rig::Render, testbed};

use crate::{
    harness::{Local, Scores, median},
    machine::noise::{difference, levels, quickest_within},
};

pub fn run(scores: &mut Scores) {
    let ours = Local::this_build();
    let folder = ours.folder.path();
    for name in ["matte-set", "gold-set"] {
        let render = Render::read(&format!("tests/reference/physical/{name}.yaml"));
        fs::write(folder.join("scene.json"), render.text()).unwrap();
        let printed = Command::new(testbed().join("python/bin/python"))
            .args([
                in_repository("bench/mitsuba/draw.py"),
                folder.join("scene.json"),
                folder.into(),
            ])
            .output()
            .unwrap();
        assert!(printed.status.success(), "{printed:?}");
        let their_time: f64 = String::from_utf8_lossy(&printed.stdout)
            .trim()
            .parse()
            .unwrap();
        let [theirs, their_converged] =
            ["64.png", "converged.png"].map(|file| levels(&folder.join(file)));
        let limit = difference(&theirs, &their_converged);

        let converged = ours
            .draw(
                &render
                    .clone()
                    .with("spec.image.samples", 2048)
                    .with("spec.image.noise", 0),
                2,
            )
            .1;
        println!(
            "{name}: its 64 samples leave a noise of {limit:.2}; the converged pictures differ by {:.2}",
            difference(&their_converged, &converged)
        );
        let quickest = quickest_within(&ours, &render, &converged, limit);
        let time = median(5, |_| ours.render(&quickest, 1).cpu_seconds);
        let what = format!(
            "{name}: its {their_time:.2} s to our {time:.2} s, with {}",
            quickest.0["spec"]["image"]
        );
        scores.at_least(&what, their_time / time, 3.0);
    }
}
