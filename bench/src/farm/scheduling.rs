//! The workers here are simulated: each sleeps through its tiles.

use quatfarm_tests::{
    journal::now,
    rig::{Render, Rig},
    wait::{pause, until},
};
use serde_json::json;

use crate::harness::{Scores, median};

pub fn run(scores: &mut Scores) {
    let rig = Rig::start();
    let _daemons = (rig.operator(""), rig.stitcher());
    small_behind_large(&rig, scores);
    straggler(&rig, scores);
    dropped_work(&rig, scores);
    urgent_behind_endless(&rig, scores);
    dead_worker(&rig, scores);
}

fn small_behind_large(rig: &Rig, scores: &mut Scores) {
    let mut workers = rig.paced_worker("--tile-ms 50 --count 4");
    rig.time(&Render::new("warm-up", 41, 8));
    let small = |name: &str| {
        median(5, |run| {
            rig.time(&Render::new(&format!("{name}-{run}"), 41, 40))
        })
    };
    let idle = small("idle");
    let large = Render::new("large", 42, 10_000);
    rig.apply(&large);
    rig.wait_for_tiles(&large, 200);
    let behind = small("behind");
    scores.at_most(
        &format!("seconds added to a {idle:.2} s render by one of 10,000 tiles"),
        behind - idle,
        2.0,
    );
    rig.delete(&large);
    workers.terminate();
}

fn straggler(rig: &Rig, scores: &mut Scores) {
    let mut workers = rig.paced_worker("--tile-ms 100 --count 4");
    let time = |name: &str| {
        median(3, |run| {
            rig.time(&Render::new(&format!("{name}-{run}"), 43, 400))
        })
    };
    let without = time("without");
    let mut slow = rig.paced_worker("--tile-ms 10000");
    let with = time("with");
    scores.at_most(
        &format!("a {without:.2} s render with a worker 100 times slower added, as a ratio"),
        with / without,
        1.05,
    );
    workers.terminate();
    slow.terminate();
}

fn dropped_work(rig: &Rig, scores: &mut Scores) {
    let mut worker = rig.paced_worker("--tile-ms 600000");
    let render = Render::new("dropped", 44, 100);
    rig.apply(&render);
    let seconds_to_drop = |width, change: &dyn Fn()| {
        pause(2.0);
        let changed = now();
        change();
        until("the tile to be dropped", || {
            rig.traced(width)
                .first()
                .map(|tile| tile.ended - changed)
                .ok_or(())
        })
    };
    let edit = || rig.patch(&render, json!({"image": {"width": 45}}));
    scores.at_most(
        "seconds until a worker drops an edited scene",
        seconds_to_drop(44, &edit),
        2.0,
    );
    scores.at_most(
        "seconds until a worker drops a deleted render",
        seconds_to_drop(45, &|| rig.delete(&render)),
        2.0,
    );
    worker.terminate();
}

fn urgent_behind_endless(rig: &Rig, scores: &mut Scores) {
    let mut workers = rig.paced_worker("--count 4 --endless-width 47");
    let endless = Render::new("endless", 47, 100);
    rig.apply(&endless);
    rig.wait_for(&endless, "to have every worker", |status| {
        status.workers == Some(4)
    });
    let seconds = rig.time(&Render::new("urgent", 48, 4).with("spec.scheduling.priority", 100));
    scores.at_most(
        "seconds for a small urgent render while every worker has an endless tile",
        seconds,
        5.0,
    );
    rig.delete(&endless);
    workers.terminate();
}

/// The other worker is never idle, so this is the slow way back: JetStream's own redelivery.
fn dead_worker(rig: &Rig, scores: &mut Scores) {
    let mut doomed = rig.paced_worker("--tile-ms 600000");
    let render = Render::new("orphaned", 46, 10_000);
    rig.apply(&render);
    rig.wait_for(&render, "to have a worker", |status| {
        status.workers == Some(1)
    });
    let _other = rig.paced_worker("--tile-ms 50");
    doomed.kill();
    let killed = now();
    let first_tile = || {
        rig.traced(46)
            .into_iter()
            .find(|tile| tile.first_row == 0)
            .ok_or(())
    };
    scores.at_most(
        "seconds until a dead worker's tile is retaken",
        until("the tile", first_tile).started - killed,
        10.0,
    );
}
