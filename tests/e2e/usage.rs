//! What renders have used, whatever became of them.

use quatfarm_crd::Phase;
use quatfarm_tests::{
    rig::{Render, Rig},
    wait::until,
};
use serde_json::{Value, json};

/// The renders and the seconds of this namespace and backend.
fn usage(rig: &Rig, namespace: &str, backend: &str) -> (u64, f64) {
    let rows: Vec<Value> = serde_json::from_str(
        &rig.s3
            .grant(rig.quatfarm("usage --since 1h --json"))
            .succeed(""),
    )
    .unwrap();
    let row = rows
        .iter()
        .find(|row| row["namespace"] == namespace && row["backend"] == backend);
    row.map_or((0, 0.0), |row| {
        (
            row["renders"].as_u64().unwrap(),
            row["seconds"].as_f64().unwrap(),
        )
    })
}

/// By the workers' own clocks.
fn worked(rig: &Rig, width: u32) -> f64 {
    rig.traced(width)
        .iter()
        .map(|entry| entry.ended - entry.started)
        .sum()
}

#[track_caller]
fn assert_near(counted: f64, worked: f64) {
    assert!(
        (counted / worked - 1.0).abs() < 0.25,
        "{counted} s for {worked} s"
    );
}

#[test]
fn totals_outlast_a_rollout() {
    let rig = Rig::start();
    let (mut operator, mut stitcher, _worker) = (
        rig.operator(""),
        rig.stitcher(),
        rig.paced_worker("--tile-ms 60"),
    );
    let render =
        Render::new("film", 41, 25).with("spec.animation", json!({"frames": 4, "turntable": 1}));
    rig.apply(&render);
    rig.wait_for_tiles(&render, 50);
    let table = rig.cluster.kubectl("get jr").succeed("");
    assert!(
        table.contains("LEFT") && (table.contains(" 2/4 ") || table.contains(" 3/4 ")),
        "{table}"
    );
    for daemon in [&mut operator, &mut stitcher] {
        daemon.terminate();
        daemon.restart();
    }
    let totals = json!(rig.wait_for_success(&render).totals);
    assert_eq!(totals["byWorker"][0]["tiles"], 100, "{totals}");
    let (renders, seconds) = usage(&rig, "default", "cpu");
    assert_eq!(renders, 1);
    assert_near(seconds, worked(&rig, 41));
}

#[test]
fn failed_and_deleted_renders_are_counted_and_a_retry_keeps_its_tiles() {
    let rig = Rig::start();
    let (operator, _stitcher) = (rig.operator(""), rig.stitcher());
    let failing = rig.paced_worker("--tile-ms 60 --fail-row 118");
    let render = Render::new("a", 41, 60);
    rig.apply(&render);
    assert!(
        rig.wait_for_reason(&render, "TileFailed")
            .contains("quatfarm retry")
    );
    rig.wait_for(&render, "to have totals", |status| {
        status.phase == Some(Phase::Failed) && status.totals.is_some()
    });
    let in_phase = |phase: &str| {
        rig.cluster
            .kubectl(&format!(
                "get jr -o name --field-selector status.phase={phase}"
            ))
            .succeed("")
    };
    assert_eq!(
        [
            in_phase("Failed").lines().count(),
            in_phase("Succeeded").lines().count()
        ],
        [1, 0]
    );
    until("the failed render's record", || {
        Some(usage(&rig, "default", "cpu"))
            .filter(|(_, seconds)| *seconds > 3.0)
            .ok_or(rig.s3.all_keys())
    });

    drop(failing);
    let (_worker, before) = (
        rig.paced_worker("--gpu --tile-ms 120 --lanes 2"),
        rig.traced(41).len(),
    );
    rig.quatfarm("retry jr/a").succeed("");
    rig.wait_for_reason(&render, "Stored");
    rig.assert_comes_whole(&render);
    assert!(rig.traced(41).len() - before < 10);
    assert_eq!(usage(&rig, "default", "cpu").0, 1);

    rig.cluster.kubectl("create namespace art").succeed("");
    let dropped = Render::new("b", 43, 1000).with("metadata.namespace", "art");
    rig.apply(&dropped);
    rig.wait_for_tiles(&dropped, 50);
    assert!(
        rig.quatfarm("retry b -n art")
            .fail(1, "")
            .contains("has not ended")
    );
    rig.delete(&dropped);
    rig.assert_nothing_left();
    let seconds = usage(&rig, "art", "gpu").1;
    assert_near(seconds, worked(&rig, 43) / 2.0);
    assert_near(
        operator.metric("quatfarm_worker_seconds_total{backend=\"gpu\",namespace=\"art\""),
        seconds,
    );
    let csv = rig.s3.grant(rig.quatfarm("usage --csv -n art")).succeed("");
    assert_eq!(
        csv,
        format!("namespace,backend,renders,seconds\nart,gpu,1,{seconds:.3}\n")
    );
}
