//! `quatfarm sweep`, the metrics that it feeds, and farms without a cluster.

use std::fs;

use quatfarm_tests::{
    picture::Picture,
    rig::{Render, Rig},
    wait::{until, until_true},
};
use serde_json::Value;

fn sweep(rig: &Rig, on_cluster: bool, flags: &str, render: &Render) -> Value {
    let program = rig
        .quatfarm("sweep - --json -o")
        .arg(rig.path("sweep"))
        .args(flags);
    let program = if on_cluster {
        program.without_env("QUATFARM_NATS")
    } else {
        program
    };
    serde_json::from_str(&program.succeed(&render.text())).unwrap()
}

fn column(series: &Value, name: &str) -> Vec<f64> {
    series["points"]
        .as_array()
        .unwrap()
        .iter()
        .map(|point| point[name].as_f64().unwrap())
        .collect()
}

#[test]
fn a_sweep_keeps_to_its_backend_feeds_the_metrics_and_cleans_up() {
    let rig = Rig::start();
    let (mut operator, _stitcher) = (rig.operator(""), rig.stitcher());
    let _workers = (
        rig.paced_worker("--tile-ms 40 --count 3"),
        rig.paced_worker("--tile-ms 20 --count 2 --gpu"),
    );
    let report = sweep(
        &rig,
        true,
        "--workers 3,2 --backend gpu,cpu --repeats 1 --wait 0",
        &Render::new("a", 41, 90),
    );

    let [gpu, cpu] = [0, 1].map(|index| &report["series"][index]);
    assert_eq!(
        (&gpu["backend"], column(cpu, "workers")),
        (&"GPU".into(), vec![1.0, 2.0, 3.0])
    );
    assert!(
        gpu["caveats"]
            .to_string()
            .contains("3 workers were asked for and fewer took part")
    );
    assert_eq!(column(gpu, "workers"), [1.0, 2.0]);
    assert!(!cpu["caveats"].to_string().contains("took part"), "{cpu}");
    let seconds = column(cpu, "medianSeconds");
    assert_eq!(
        column(cpu, "speedup"),
        seconds
            .iter()
            .map(|time| seconds[0] / time)
            .collect::<Vec<_>>()
    );
    assert_eq!(
        report["gpuToCpu"]["1"],
        seconds[0] / column(gpu, "medianSeconds")[0]
    );
    for (extension, words) in [
        ("json", "gpuToCpu"),
        ("csv", "\nCPU,3,3,"),
        ("svg", "ideal"),
    ] {
        assert!(
            fs::read_to_string(rig.path(&format!("sweep/a-sweep.{extension}")))
                .unwrap()
                .contains(words)
        );
    }
    assert_eq!(rig.cluster.kubectl("get jr -o name").succeed(""), "");
    rig.assert_nothing_left();
    assert_eq!(rig.s3.keys(), [""; 0]);

    let recent = |operator: &quatfarm_tests::process::Process| {
        let (_, metrics) = operator.endpoint("/metrics");
        let lines = metrics
            .lines()
            .filter(|line| line.starts_with("quatfarm_recent_render_seconds{"));
        lines.map(str::to_owned).collect::<Vec<_>>()
    };
    let before = recent(&operator);
    assert_eq!(before.len(), 5, "{before:?}");
    until_true("the history to be saved", || {
        rig.cluster
            .kubectl("get configmap quatfarm-history -o json --ignore-not-found")
            .succeed("")
            .matches("sweep of a")
            .count()
            == 5
    });
    operator.restart();
    until("the history to be loaded", || {
        Some(recent(&operator))
            .filter(|after| *after != before)
            .map_or(Ok(()), Err)
    });
}

#[test]
fn a_sweep_says_when_its_workers_are_shared() {
    let rig = Rig::start();
    let _daemons = (
        rig.operator(""),
        rig.stitcher(),
        rig.paced_worker("--tile-ms 5 --count 2"),
    );
    rig.apply(&Render::new("other", 42, 60_000));
    let report = sweep(
        &rig,
        true,
        "--workers 2 --repeats 1",
        &Render::new("a", 41, 300),
    );
    assert_eq!(report["series"][0]["backend"], "CPU");
    assert!(
        report["series"][0]["caveats"]
            .to_string()
            .contains("shared with other renders")
    );
}

#[test]
fn portions_give_each_worker_one_band() {
    let rig = Rig::start();
    let _workers = rig.paced_worker("--tile-ms 1 --count 3 --lanes 4 --row-ms 3");
    let report = sweep(
        &rig,
        false,
        "--workers 3 --portions --repeats 3",
        &Render::new("a", 41, 150),
    );
    for run in report["series"][0]["points"][1]["runs"].as_array().unwrap() {
        let tiles: Vec<_> = run["workers"]
            .as_array()
            .unwrap()
            .iter()
            .map(|worker| worker["tiles"].as_u64())
            .collect();
        assert_eq!(tiles, [Some(1); 3]);
    }
    assert_eq!(
        (rig.nats.holds("messages"), rig.nats.holds("consumers")),
        (Some(0), Some(0))
    );
}

#[test]
fn desktops_render_without_a_cluster_and_one_dispatcher_at_a_time() {
    let rig = Rig::start();
    let render = Render::new("a", 200, 100);
    fs::write(rig.path("a.json"), render.text()).unwrap();
    let on_lan = |output: &str| {
        rig.launch(
            "render",
            rig.quatfarm("render")
                .arg(rig.path("a.json"))
                .arg("-o")
                .arg(rig.path(output)),
        )
    };
    // The cluster's stitcher is there all along, and must not be given the desktop's picture.
    let _stitcher = rig.stitcher();
    let mut first = on_lan("first.png");
    first.wait_for_log("waiting for a worker");
    let mut second = on_lan("second.png");
    second.wait_for_log("another dispatcher is using this farm");

    let worker = rig.worker("--low-priority");
    assert!(first.wait().success() && second.wait().success());
    for output in ["first.png", "second.png"] {
        assert!(
            Picture::decode(&fs::read(rig.path(output)).unwrap()) == Picture::local(&render.text())
        );
    }
    assert_eq!(rig.s3.keys(), [""; 0]);
    for thread in fs::read_dir(format!("/proc/{}/task", worker.id()))
        .unwrap()
        .flatten()
    {
        const SCHED_IDLE: &str = "5";
        if let Ok(stat) = fs::read_to_string(thread.path().join("stat")) {
            assert_eq!(
                stat.rsplit(") ").next().unwrap().split(' ').nth(38),
                Some(SCHED_IDLE)
            );
        }
    }

    // Nor may a waiting desktop's stitcher be given the cluster's.
    let operator = rig.operator("");
    operator.wait_for_log("dispatching");
    let mut third = on_lan("third.png");
    third.wait_for_log("another dispatcher");
    for name in ["b", "c", "d"] {
        let render = Render::new(name, 41, 50);
        rig.create(&render).unwrap();
        rig.assert_comes_whole(&render);
    }
    assert!(!third.terminate().success() && !rig.path("third.png").exists());
}

#[test]
fn a_sweep_past_its_namespace_s_cap_is_refused() {
    let rig = Rig::start();
    let _daemons = (
        rig.operator("--max-workers 1"),
        rig.stitcher(),
        rig.paced_worker("--count 2"),
    );
    let sweep = rig
        .quatfarm("sweep - --workers 1,2 -o")
        .arg(rig.path("sweep"));
    let message = sweep
        .without_env("QUATFARM_NATS")
        .fail(1, &Render::new("a", 41, 90).text());
    assert!(message.contains("cap of 1 worker"), "{message}");
}
