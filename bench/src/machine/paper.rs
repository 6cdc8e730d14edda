//! The paper's two scenes.

use std::{fs, process::Command};

use quatfarm_tests::{in_repository, rig::Render};
use quatfarm_tracer::cpu::SimdLevel;
use serde_json::json;

use crate::harness::{Local, Scores, measure, median, medians};

pub const NAMES: [&str; 2] = ["paper-1", "paper-2"];
pub const SIZE: u32 = 2560;

pub fn scene(name: &str, size: u32, samples: u32) -> Render {
    let image = json!({"width": size, "height": size, "samples": samples});
    Render::read(&format!("tests/reference/{name}.yaml")).with("spec.image", image)
}

/// The widest instruction set, and AVX2 too where that is not it.
pub fn simd_levels() -> impl Iterator<Item = &'static str> {
    let names = SimdLevel::available().into_iter().map(|level| level.name());
    names.filter(|name| [SimdLevel::best().name(), "avx2"].contains(name))
}

/// One sample and one thread each, in CPU seconds.
pub fn against_povray(scores: &mut Scores) {
    let mut local = Local::this_build();
    for name in NAMES {
        let source = in_repository(&format!("tests/reference/{name}.pov"));
        fs::copy(source, local.folder.path().join("scene.pov")).unwrap();
        let flags = format!("+Iscene.pov +Opovray.png +W{SIZE} +H{SIZE} +WT1 -A -D -V");
        let theirs = measure(
            Command::new("povray")
                .args(flags.split(' '))
                .current_dir(&local.folder),
        )
        .cpu_seconds;
        for level in simd_levels() {
            local.simd = level;
            let ours = median(15, |_| local.render(&scene(name, SIZE, 1), 1).cpu_seconds);
            let target = match level {
                "avx512" => 40.0,
                "avx2" => 22.0,
                _ => 15.0,
            };
            scores.at_least(
                &format!("{name}, {level}: POV-Ray's {theirs:.1} s to our {ours:.3} s"),
                theirs / ours,
                target,
            );
        }
    }
}

/// It needs two idle cores.
pub fn threads_and_samples(scores: &mut Scores) {
    let local = Local::this_build();
    for name in NAMES {
        // Over half a second on two threads, so that starting the process does not count.
        let long = scene(name, 2 * SIZE, 16);
        let [one, two] = medians(7, |_| {
            [1, 2].map(|threads| local.render(&long, threads).seconds)
        });
        scores.at_least(
            &format!("{name}: {one:.2} s on one thread to two"),
            one / two,
            1.9,
        );
        let [one, four] = medians(15, |_| {
            [1, 4].map(|samples| local.render(&scene(name, SIZE, samples), 1).cpu_seconds)
        });
        scores.at_most(
            &format!("{name}: CPU seconds of four samples to one"),
            four / one,
            3.0,
        );
    }
}
