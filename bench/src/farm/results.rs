//! `quatfarm ls` and `usage` on a large store.

use std::{fs, time::Instant};

use quatfarm_tests::{built, in_repository, process::Program};

use crate::harness::{Scores, medians};

const OBJECTS: usize = 100_000;

pub fn run(scores: &mut Scores) {
    let picture = fs::read(in_repository(
        "tests/release-0.1.0/store/default/plain/fe193ba0227180de.png",
    ))
    .unwrap();
    for (what, frames) in [("stills", 1), ("films of 999 frames", 999)] {
        let store = tempfile::tempdir().unwrap();
        for index in 0..OBJECTS / (frames + 1) {
            let result = store
                .path()
                .join(format!("team-{}/render-{index}/{index:016x}", index % 3));
            fs::create_dir_all(if frames == 1 {
                result.parent().unwrap()
            } else {
                &result
            })
            .unwrap();
            fs::write(result.with_extension("usage.1.1.32x32.1000.0.json"), "{}").unwrap();
            for frame in 0..frames {
                let file = if frames == 1 {
                    result.with_extension("png")
                } else {
                    result.join(format!("frame-{frame:05}.png"))
                };
                fs::write(file, &picture).unwrap();
            }
        }
        let time = |program: Program, lines: usize| {
            let started = Instant::now();
            assert_eq!(program.succeed("").lines().count(), lines);
            started.elapsed().as_secs_f64()
        };
        let quatfarm = |command: &str| {
            Program::new(built("quatfarm"))
                .args(command)
                .arg("--store")
                .arg(store.path())
        };
        let [ls, usage, find] = medians(3, |_| {
            [
                time(quatfarm("ls"), 1 + OBJECTS / (frames + 1)),
                time(quatfarm("usage"), 4),
                time(
                    Program::new("find")
                        .arg(store.path())
                        .args("-type f -size -9"),
                    OBJECTS,
                ),
            ]
        });
        scores.without_target(
            &format!("seconds for ls of {OBJECTS} objects in {what}"),
            ls,
        );
        scores.without_target("seconds for usage", usage);
        scores.at_most(
            "ls against find, which only reads each file's size",
            ls / find,
            3.0,
        );
    }
}
