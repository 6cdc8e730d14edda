//! Very large images through the farm to S3.

use quatfarm_tests::rig::Rig;

use crate::harness::{Scores, filled_strip, paper_scene};

const SIDE: u32 = 32_768;

pub fn run(scores: &mut Scores) {
    let rig = Rig::start();
    let [short, tall] = [
        filled_strip("short", SIDE, SIDE / 10),
        filled_strip("tall", SIDE, SIDE),
    ]
    .map(|render| {
        let mut daemons = [
            rig.operator(""),
            rig.stitcher(),
            rig.worker("--backend cpu"),
        ];
        rig.time(&paper_scene(
            &format!("warm-up-{}", render.name()),
            64,
            64,
            1,
        ));
        let farm_seconds = rig.time(&render);
        let peaks = daemons.each_ref().map(|daemon| daemon.peak_mebibytes());
        daemons
            .iter_mut()
            .for_each(|daemon| assert!(daemon.terminate().success()));
        let bytes = rig.status(&render).unwrap().totals.unwrap().bytes;
        println!(
            "{}: {} MB in {farm_seconds:.1} s",
            render.name(),
            bytes / 1_000_000
        );
        (peaks, farm_seconds)
    });
    for (index, process) in ["operator", "stitcher", "worker"].into_iter().enumerate() {
        scores.at_most(&format!("peak MiB of the {process}"), tall.0[index], 200.0);
        scores.at_most(
            "that peak against the one for a tenth of the height",
            tall.0[index] / short.0[index],
            1.25,
        );
    }
    scores.at_most(
        "time for each pixel, against a tenth of the height",
        tall.1 / short.1 / 10.0,
        1.2,
    );
}
