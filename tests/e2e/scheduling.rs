//! Who gets the workers. These tests count tiles; `rig bench` measures the times.

use std::collections::BTreeSet;

use quatfarm_crd::Phase;
use quatfarm_tests::{
    journal::{most_at_once, now},
    rig::{Render, Rig},
    wait::{pause, until_true},
};
use serde_json::json;

/// Each render's share of the next 300 tiles, once all have been taken up.
fn shares<const N: usize>(rig: &Rig, widths: [u32; N]) -> [f64; N] {
    pause(2.0);
    let from = now();
    let counts = || {
        widths.map(|width| {
            rig.traced(width)
                .iter()
                .filter(|tile| tile.started > from)
                .count() as f64
        })
    };
    until_true("tiles to be traced", || {
        counts().iter().sum::<f64>() >= 300.0
    });
    let counts = counts();
    counts.map(|count| count / counts.iter().sum::<f64>())
}

#[test]
fn priority_comes_first_then_namespaces_then_their_renders() {
    let rig = Rig::start();
    let _daemons = (
        rig.operator("--max-priority lab=0"),
        rig.stitcher(),
        rig.paced_worker("--tile-ms 60 --count 4"),
    );
    rig.cluster.kubectl("create namespace lab").succeed("");
    let greedy = Render::new("c", 43, 10_000)
        .with("metadata.namespace", "lab")
        .with("spec.scheduling.priority", 90);
    for render in [
        Render::new("a", 41, 10_000),
        Render::new("b", 42, 10_000),
        greedy,
    ] {
        rig.apply(&render);
        rig.wait_for_tiles(&render, 1);
    }
    let even = shares(&rig, [41, 42, 43]);
    assert!(
        even.iter()
            .zip([0.25, 0.25, 0.5])
            .all(|(share, fair)| (share - fair).abs() < 0.1),
        "{even:?}"
    );

    let small = Render::new("small", 44, 10);
    rig.apply(&small);
    rig.assert_comes_whole(&small);

    let urgent = Render::new("urgent", 45, 10_000).with("spec.scheduling.priority", 1);
    rig.apply(&urgent);
    rig.wait_for_tiles(&urgent, 1);
    let uneven = shares(&rig, [41, 42, 43, 45]);
    assert!(uneven[3] > 0.9, "{uneven:?}");
    rig.wait_for_reason(&Render::new("a", 41, 1), "WaitingForTurn");
}

#[test]
fn caps_hold_and_a_dead_worker_s_seat_is_refilled() {
    let rig = Rig::start();
    let (mut operator, _stitcher) = (rig.operator("--max-workers lab=3"), rig.stitcher());
    let mut first = rig.paced_worker("--tile-ms 40 --count 2");
    let capped = Render::new("capped", 41, 400).with("spec.scheduling.maxWorkers", 2);
    rig.apply(&capped);
    rig.wait_for_tiles(&capped, 10);
    let _others = rig.paced_worker("--tile-ms 40 --count 5");
    operator.restart();
    rig.wait_for_tiles(&capped, 120);
    let workers = |width| {
        rig.traced(width)
            .into_iter()
            .map(|tile| tile.worker)
            .collect::<BTreeSet<_>>()
            .len()
    };
    assert_eq!(workers(41), 2, "seats are sticky, through a restart too");
    first.kill();
    rig.assert_comes_whole(&capped);
    assert_eq!((workers(41), most_at_once(&rig.traced(41))), (4, 2));

    rig.cluster.kubectl("create namespace lab").succeed("");
    let renders =
        ["a", "b"].map(|name| Render::new(name, 42, 80).with("metadata.namespace", "lab"));
    renders.iter().for_each(|render| rig.apply(render));
    renders
        .iter()
        .for_each(|render| drop(rig.wait_for_success(render)));
    assert_eq!(most_at_once(&rig.traced(42)), 3);
}

#[test]
fn a_backend_is_obeyed() {
    let rig = Rig::start();
    let _daemons = (rig.operator(""), rig.stitcher(), rig.paced_worker(""));
    let on = |backend: &str, width| {
        Render::new(&backend.to_lowercase(), width, 30).with("spec.scheduling.backend", backend)
    };
    rig.apply(&on("GPU", 41));
    assert!(
        rig.wait_for_reason(&on("GPU", 41), "WaitingForWorkers")
            .contains("a GPU worker")
    );
    let _gpu = rig.paced_worker("--gpu");
    rig.apply(&on("CPU", 42));
    for render in [on("GPU", 41), on("CPU", 42)] {
        assert_eq!(
            rig.assert_comes_whole(&render).totals.unwrap().backend,
            render.name().to_uppercase()
        );
    }
}

#[test]
fn suspending_loses_no_finished_tile() {
    let mut rig = Rig::start();
    let (mut operator, mut stitcher, _worker) = (
        rig.operator(""),
        rig.stitcher(),
        rig.paced_worker("--tile-ms 30"),
    );
    let render = Render::new("a", 41, 200);
    rig.apply(&render);
    rig.wait_for_tiles(&render, 30);
    rig.patch(&render, json!({"suspend": true}));
    let paused = rig.wait_for(&render, "to be suspended", |status| {
        status.phase == Some(Phase::Suspended)
    });
    until_true("the stitcher to let go", || {
        rig.nats.holds("consumers") == Some(0)
    });
    pause(1.0);
    let traced = rig.traced(41).len();

    rig.nats.wipe();
    [&mut rig.nats.process, &mut operator, &mut stitcher]
        .into_iter()
        .for_each(|process| process.restart());
    pause(3.0);
    assert_eq!(rig.traced(41).len(), traced);
    let resumed = now();
    rig.patch(
        &render,
        json!({"suspend": false, "scheduling": {"tileRows": 5}}),
    );
    rig.assert_comes_whole(&render);
    let first_again = rig
        .traced(41)
        .iter()
        .filter(|tile| tile.started > resumed)
        .map(|tile| tile.first_row)
        .min();
    assert!(
        i64::from(first_again.unwrap()) >= 2 * paused.tiles_done.unwrap(),
        "{first_again:?}"
    );
    rig.assert_nothing_left();
}

#[test]
fn deadline_and_ttl_act_as_on_a_job() {
    let rig = Rig::start();
    let _daemons = (
        rig.operator(""),
        rig.stitcher(),
        rig.paced_worker("--tile-ms 30"),
    );
    let late = Render::new("late", 41, 10_000).with("spec.activeDeadlineSeconds", 3);
    rig.apply(&late);
    rig.wait_for_reason(&late, "DeadlineExceeded");
    let status = rig.status(&late).unwrap();
    assert_eq!(status.phase, Some(Phase::Failed));
    assert!(
        status.completion_time.unwrap().0.as_second() - status.start_time.unwrap().0.as_second()
            >= 3
    );

    rig.patch(&late, json!({"ttlSecondsAfterFinished": 0}));
    let brief = Render::new("brief", 42, 5).with("spec.ttlSecondsAfterFinished", 4);
    rig.apply(&brief);
    let url = rig.wait_for_success(&brief).output.unwrap();
    until_true("both to be deleted", || {
        rig.cluster.kubectl("get jr -o name").succeed("").is_empty()
    });
    assert!(!rig.s3.read(&url).is_empty());
    rig.assert_nothing_left();
}

#[test]
fn idle_workers_take_over_from_a_straggler() {
    let rig = Rig::start();
    let _daemons = (
        rig.operator(""),
        rig.stitcher(),
        rig.paced_worker("--tile-ms 600000 --count 3"),
    );
    let render = Render::new("a", 41, 50);
    rig.apply(&render);
    rig.wait_for(&render, "to have its slow workers", |status| {
        status.workers == Some(3)
    });
    let _quick = rig.paced_worker("--tile-ms 5");
    assert_eq!(rig.assert_comes_whole(&render).workers, Some(1));
    rig.assert_nothing_left();
}

#[test]
fn an_endless_tile_has_one_copy_and_makes_way_for_a_higher_priority() {
    let rig = Rig::start();
    let _daemons = (
        rig.operator(""),
        rig.stitcher(),
        rig.paced_worker("--count 4 --endless-width 41"),
    );
    let endless = Render::new("endless", 41, 1);
    rig.apply(&endless);
    rig.wait_for(&endless, "to be copied", |status| status.workers == Some(2));
    pause(6.0);
    assert_eq!(rig.status(&endless).unwrap().workers, Some(2));

    let more = Render::new("more", 41, 50);
    rig.apply(&more);
    rig.wait_for(&more, "to take the copy's worker too", |status| {
        status.workers == Some(3)
    });
    let urgent = Render::new("urgent", 42, 20).with("spec.scheduling.priority", 100);
    rig.apply(&urgent);
    rig.assert_comes_whole(&urgent);
    rig.wait_for(&more, "to go on", |status| status.workers >= Some(3));
}

#[test]
fn a_render_that_ran_out_of_time_starts_again_when_it_is_given_more() {
    let rig = Rig::start();
    let _daemons = (rig.operator(""), rig.stitcher());
    let late = Render::new("late", 41, 10).with("spec.activeDeadlineSeconds", 2);
    rig.apply(&late);
    assert!(
        rig.wait_for_reason(&late, "DeadlineExceeded")
            .contains("of 2")
    );
    rig.patch(&late, json!({"activeDeadlineSeconds": 1}));
    assert!(
        rig.wait_for_reason(&late, "DeadlineExceeded")
            .contains("of 1")
    );
    let _worker = rig.paced_worker("");
    rig.patch(&late, json!({"activeDeadlineSeconds": 600}));
    rig.assert_comes_whole(&late);
}
