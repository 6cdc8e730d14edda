//! Very large images, locally and through the farm to S3.

use std::{fs::File, io::BufReader, path::Path, time::Instant};

use quatfarm_tests::{
    built,
    process::Program,
    rig::{Render, Rig},
};

use super::{Scores, overhead::paper_scene};

const SIDE: u32 = 32_768;

/// The solid fills the frame, so that a tenth of the rows is a tenth of the work and of the bytes.
fn strip(name: &str, height: u32) -> Render {
    let half_height = 0.06 * f64::from(height) / f64::from(SIDE);
    paper_scene(name, SIDE, height, 1)
        .with("spec.camera.fov", 2.0 * half_height.atan().to_degrees())
        .with("spec.camera.lookAt", [0.45, -0.35, 0.0])
}

/// Seconds and peak MiB.
fn locally(render: &Render, output: &Path) -> (f64, f64) {
    let timed = Program::new(built("quatfarm"))
        .args("render - --backend cpu -o")
        .arg(output);
    let started = Instant::now();
    let output = timed
        .under(Program::new("/usr/bin/time").args("-f %M"))
        .run(render.text().as_bytes());
    let report = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{report}");
    (
        started.elapsed().as_secs_f64(),
        report.lines().last().unwrap().parse::<f64>().unwrap() / 1024.0,
    )
}

pub fn memory_and_time(scores: &mut Scores) {
    let rig = Rig::start();
    let [short, tall] = [strip("short", SIDE / 10), strip("tall", SIDE)].map(|render| {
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
        let [operator, stitcher, worker] = daemons.each_ref().map(|daemon| daemon.peak_mebibytes());
        daemons
            .iter_mut()
            .for_each(|daemon| assert!(daemon.terminate().success()));
        let (local_seconds, local) = locally(&render, &rig.path("local.png"));
        let bytes = rig.status(&render).unwrap().totals.unwrap().bytes;
        println!(
            "{}: {} MB in {local_seconds:.1} s locally and {farm_seconds:.1} s on the farm",
            render.name(),
            bytes / 1_000_000
        );
        (
            [local, operator, stitcher, worker],
            [local_seconds, farm_seconds],
        )
    });
    for (index, process) in ["render", "operator", "stitcher", "worker"]
        .into_iter()
        .enumerate()
    {
        scores.at_most(&format!("peak MiB of {process}"), tall.0[index], 200.0);
        scores.at_most(
            &format!("{process}'s peak against that for a tenth of the height"),
            tall.0[index] / short.0[index],
            1.25,
        );
    }
    for (index, place) in ["locally", "on the farm"].into_iter().enumerate() {
        scores.at_most(
            &format!("time for each pixel {place}, against a tenth of the height"),
            tall.1[index] / short.1[index] / 10.0,
            1.25,
        );
    }
}

/// A sphere, because each row's width is known: a decoder of another make checks every row against it.
pub fn past_four_billion_pixels(scores: &mut Scores) {
    const GIANT: u32 = 66_000;
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("giant.png");
    let (seconds, peak) = locally(
        &paper_scene("giant", GIANT, GIANT, 1).with("spec.fractal.c", [0; 4]),
        &path,
    );
    println!(
        "{GIANT} x {GIANT}: {} MB in {seconds:.0} s and {peak:.0} MiB",
        path.metadata().unwrap().len() / 1_000_000
    );

    // With c = 0 a point stays within 2 for ten squarings if its length is at most 2^(1/1024).
    let radius = 2f64.powf(1.0 / 1024.0);
    let pixel = 2.0 * 22.5f64.to_radians().tan() / f64::from(GIANT);
    let disc = (radius / 4.0).asin().tan() / pixel;
    // The `png` crate stops at the last row, before the Adler-32.
    Program::new("pngcheck").arg(&path).succeed("");
    let mut reader = png::Decoder::new(BufReader::new(File::open(&path).unwrap()))
        .read_info()
        .unwrap();
    let mut wrong_rows = 0;
    for y in 0..GIANT {
        let row = reader.next_row().unwrap().expect("a row is missing");
        let covered = row
            .data()
            .as_chunks::<3>()
            .0
            .iter()
            .filter(|pixel| **pixel != [0; 3])
            .count() as f64;
        let from_middle = f64::from(y) + 0.5 - f64::from(GIANT) / 2.0;
        let chord = |radius: f64| 2.0 * (radius.powi(2) - from_middle.powi(2)).max(0.0).sqrt();
        wrong_rows += u32::from(!(chord(disc - 1.0)..=chord(disc + 1.0)).contains(&covered));
    }
    reader.finish().unwrap();
    scores.at_most(
        "rows whose part of a sphere is more than a pixel off",
        wrong_rows.into(),
        0.0,
    );
}
