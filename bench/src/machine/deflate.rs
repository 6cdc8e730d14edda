//! Our own deflate against zlib: whether it is worth keeping.

use std::{fs, process::Command, time::Instant};

use quatfarm_codec::{decode, deflate, filter};
use quatfarm_tests::rig::Render;
use zlib_rs::{DeflateConfig, compress_bound, compress_slice};

use super::paper;
use crate::harness::{Local, Scores, medians};

/// As the engine cuts its strips.
const STRIP_BYTES: usize = 512 << 10;

pub fn run(scores: &mut Scores) {
    let local = Local::this_build();
    let papers = paper::NAMES.map(|name| (paper::scene(name, paper::SIZE, 1), paper::SIZE));
    for (render, width) in papers
        .into_iter()
        .chain([(Render::read("examples/turntable.yaml").still(), 1080)])
    {
        local.render(&render, 2);
        let (name, file) = (render.name(), fs::read(local.output()).unwrap());
        let rows = filter(&decode(&file).unwrap(), 3 * width as usize, 3);
        let ours = |strip: &[u8]| {
            let mut out = Vec::new();
            deflate(strip, &mut out);
            out.len()
        };
        let theirs = |strip: &[u8]| {
            let mut out = vec![0; compress_bound(strip.len())];
            compress_slice(&mut out, strip, DeflateConfig::new(1))
                .0
                .len()
        };
        let timed = |compress: &dyn Fn(&[u8]) -> usize| {
            let started = Instant::now();
            let bytes: usize = rows.chunks(STRIP_BYTES).map(compress).sum();
            [started.elapsed().as_secs_f64(), bytes as f64]
        };
        let [our_time, our_bytes, their_time, their_bytes] = medians(15, |_| {
            let [[a, b], [c, d]] = [timed(&ours), timed(&theirs)];
            [a, b, c, d]
        });
        scores.without_target(
            &format!("{name}: our speed to that of zlib-rs at level 1"),
            their_time / our_time,
        );
        scores.without_target(
            &format!("{name}: our bytes to its"),
            our_bytes / their_bytes,
        );

        // libpng chooses each row's filter unless it is told otherwise.
        let mut libpng = Command::new("sh");
        libpng
            .args(["-c", "pngtopnm out.png | pnmtopng -force -compression 6"])
            .current_dir(&local.folder);
        let share = file.len() as f64 / libpng.output().unwrap().stdout.len() as f64;
        scores.at_most(
            &format!("{name}: our PNG's bytes to libpng's at level 6"),
            share,
            1.5,
        );
    }
}
