//! Programs of several releases meet, and what release 0.1.0 stored is opened.

use std::fs;

use futures::StreamExt;
use quatfarm_tests::{
    built, in_repository,
    process::Program,
    rig::{Render, Rig},
    runtime,
    wait::{until, until_true},
};
use serde_json::{Value, json};
use tokio_util::task::AbortOnDropHandle;

fn connect(rig: &Rig) -> async_nats::Client {
    until("NATS", || {
        runtime().block_on(async_nats::connect(rig.nats.url()))
    })
}

fn keep_saying(rig: &Rig, subject: &'static str, message: Value) -> AbortOnDropHandle<()> {
    let nats = connect(rig);
    AbortOnDropHandle::new(runtime().spawn(async move {
        loop {
            nats.publish(subject, message.to_string().into())
                .await
                .unwrap();
            tokio::time::sleep(std::time::Duration::from_millis(300)).await;
        }
    }))
}

fn wait_for_words(rig: &Rig, render: &Render, words: &str) {
    rig.wait_for(render, words, |status| {
        status.summary().unwrap().message.contains(words)
    });
}

#[test]
fn daemons_of_another_version_are_seen_and_named_as_the_cause() {
    let rig = Rig::start();
    let (operator, render) = (rig.operator(""), Render::new("a", 41, 5));
    rig.apply(&render);
    let _stitcher = keep_saying(
        &rig,
        "quatfarm.reports.stitcher",
        json!({"version": 99, "body": {"id": "s", "jobs": 7}}),
    );
    wait_for_words(&rig, &render, "a stitcher whose version");
    let _stitcher = rig.stitcher();
    let report = json!({"profile": {"id": "w", "pool": "old", "more": 1}, "held": "in a new way"});
    let _worker = keep_saying(
        &rig,
        "quatfarm.reports.worker",
        json!({"version": 1, "body": report}),
    );
    wait_for_words(&rig, &render, "a worker whose version");
    assert!(operator.endpoint("/metrics").1.contains("pool=\"old\"} 1"));
    let _worker = rig.paced_worker("");
    rig.assert_comes_whole(&render);
}

#[test]
fn a_stitcher_refuses_a_job_that_it_cannot_read_and_obeys_no_earlier_dispatcher() {
    let rig = Rig::start();
    let nats = connect(&rig);
    let mut reports = runtime()
        .block_on(nats.subscribe("quatfarm.reports.stitcher"))
        .unwrap();
    let _stitcher = rig.stitcher();
    let mut report = || {
        serde_json::from_slice::<Value>(&runtime().block_on(reports.next()).unwrap().payload)
            .unwrap()
    };
    let first = report();
    let subject = format!(
        "quatfarm.orders.stitcher.{}",
        first["body"]["id"].as_str().unwrap()
    );
    let jobs = ["000000000000000a", "000000000000000b", "000000000000000c"];
    for (epoch, job) in [5, 4, 5].into_iter().zip(jobs) {
        let order = json!({"version": first["version"], "body": [epoch, {"Start": [job, {"fromTheFuture": 1}]}]});
        runtime()
            .block_on(nats.publish(subject.clone(), order.to_string().into()))
            .unwrap();
    }
    until_true("the refusals", || {
        report()["body"]["refused"] == json!([jobs[2], jobs[0]])
    });
}

#[test]
fn a_rollout_that_takes_a_tile_from_worker_after_worker_does_not_fail_it() {
    let rig = Rig::start();
    let _daemons = (rig.operator(""), rig.stitcher());
    let render = Render::new("a", 41, 1);
    rig.apply(&render);
    let mut worker = rig.paced_worker("--endless-width 41");
    for started in 1..36 {
        until_true("the tile to be taken", || {
            worker.log().matches("an endless tile").count() >= started
        });
        worker.terminate();
        worker.restart();
    }
    drop(worker);
    let _worker = rig.paced_worker("");
    rig.assert_comes_whole(&render);
}

/// tests/release-0.1.0/make wrote these.
#[test]
fn the_resources_and_the_store_of_the_first_release_open_whole() {
    let rig = Rig::start();
    let (old, store) = (in_repository("tests/release-0.1.0"), rig.path("store"));
    Program::new("cp")
        .arg("-r")
        .arg(old.join("store"))
        .arg(&store)
        .succeed("");
    let list: Value =
        serde_json::from_slice(&fs::read(old.join("resources.json")).unwrap()).unwrap();
    let renders: Vec<Render> = list
        .as_array()
        .unwrap()
        .iter()
        .cloned()
        .map(Render)
        .collect();
    for render in &renders {
        rig.create(render).unwrap();
        let status = json!({"status": render.0["status"]}).to_string();
        let patch = format!(
            "patch jr {} --subresource=status --type=merge -p",
            render.name()
        );
        rig.cluster.kubectl(&patch).arg(status).succeed("");
    }
    let _daemons = (
        rig.operator(""),
        rig.launch("stitcher", rig.quatfarm("stitcher --store").arg(&store)),
        rig.paced_worker(""),
    );
    let files = |folder| {
        Program::new("find")
            .arg(folder)
            .args("-type f ! -name *.usage.*")
            .succeed("")
    };

    let (finished, under_way): (Vec<_>, Vec<_>) = renders
        .iter()
        .partition(|render| render.0["status"]["phase"] == "Succeeded");
    assert!(finished.len() >= 3 && under_way.len() == 1);
    rig.patch(under_way[0], json!({"suspend": false}));
    rig.wait_for_success(under_way[0]);
    for frame in files(store.join("default").join(under_way[0].name())).lines() {
        assert!(
            fs::read(frame)
                .unwrap()
                .windows(16)
                .any(|bytes| bytes == b"quatfarmRevision"),
            "{frame}"
        );
    }
    for render in finished {
        let written = serde_json::from_value(render.0["status"].clone()).unwrap();
        assert_eq!(rig.wait_for_success(render), written);
        rig.delete(render);
        rig.create(render).unwrap();
        rig.wait_for_reason(render, "AlreadyStored");
        let folder = format!("default/{}", render.name());
        Program::new("diff")
            .arg("-r")
            .arg(old.join("store").join(&folder))
            .arg(store.join(&folder))
            .succeed("");
        for picture in files(store.join(&folder)).lines() {
            Program::new(built("quatfarm"))
                .args("render -o /dev/null")
                .arg(picture)
                .succeed("");
        }
    }
}
