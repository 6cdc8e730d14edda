//! A render that is watched as the studio watches it.

use quatfarm_tests::{
    journal,
    process::{Process, Program, free_port},
    rig::{Render, Rig},
    wait::pause,
};
use serde_json::Value;

use crate::harness::{Scores, filled_strip};

const KEY: &str = "--download-key a-key-that-is-long-enough";
const LOOK_EVERY: f64 = 0.5;

/// Calls `see` with the number of rows in each preview.
fn watch(rig: &Rig, port: u16, render: &Render, mut see: impl FnMut(usize)) {
    rig.create(render).unwrap();
    let status = rig.wait_for(render, "to have a ticket", |status| {
        status.download.is_some()
    });
    let (ticket, hash) = (status.download.unwrap().ticket, status.scene_hash.unwrap());
    let ask = Program::new("curl").args(&format!(
        "-s 127.0.0.1:{port}/renders/default/{}/{hash}/preview -H Quatfarm-Ticket:{ticket}",
        render.name()
    ));
    while !rig.status(render).unwrap().is_finished() {
        if let Ok(preview) = serde_json::from_str::<Value>(&ask.succeed("")) {
            see(preview["sources"].as_str().unwrap().matches('c').count());
        }
        pause(LOOK_EVERY);
    }
}

pub fn run(scores: &mut Scores) {
    let (rig, port) = (Rig::start(), free_port());
    let _operator = rig.operator(&format!("{KEY} --download-service stitcher"));
    let stitcher = rig.launch(
        "stitcher",
        rig.s3.grant(rig.quatfarm(&format!(
            "stitcher {KEY} --download-listen 127.0.0.1:{port}"
        ))),
    );
    let mut worker = rig.worker("--backend cpu");
    for render in [
        Render::read("examples/gold.yaml"),
        Render::read("examples/turntable.yaml").with("spec.animation.frames", 40),
        filled_strip("gigapixel", 32_768, 32_768),
    ] {
        let (before, mut most) = ([&stitcher, &worker].map(Process::cpu_ticks), 0);
        watch(&rig, port, &render, |rows| most = most.max(rows));
        assert!(most > 0, "no preview showed a row");
        let share = (stitcher.cpu_ticks() - before[0]) / (worker.cpu_ticks() - before[1]);
        scores.at_most(
            &format!(
                "% of the worker's CPU time that the whole stitcher takes for {}",
                render.name()
            ),
            100.0 * share,
            2.0,
        );
    }
    worker.terminate();

    // Its preview has each of its rows, two to a tile.
    let (_worker, mut shown, mut longest) = (rig.paced_worker("--tile-ms 100"), 0, 0f64);
    watch(&rig, port, &Render::new("paced", 41, 100), |rows| {
        if rows > shown {
            longest = longest.max(journal::now() - rig.traced(41)[shown / 2].ended);
        }
        shown = rows;
    });
    assert!(shown > 100);
    scores.at_most(
        "most seconds from a traced tile to a preview with it",
        longest,
        2.0,
    );
}
