//! Limits, and what one resource can do to another.

use futures::StreamExt;
use kube::api::{ListParams, WatchEvent, WatchParams};
use quatfarm_tests::{
    journal::now,
    rig::{Render, Rig},
    runtime,
    wait::{until, until_true},
};
use serde_json::json;

#[test]
fn a_burst_of_a_thousand_renders_completes() {
    let rig = Rig::start();
    let _daemons = (
        rig.operator(""),
        rig.stitcher(),
        rig.worker("--backend cpu"),
    );
    let renders: Vec<Render> = (0..1000)
        .map(|index| Render::new(&format!("r{index}"), 20 + index % 50, 3))
        .collect();
    renders
        .iter()
        .for_each(|render| rig.create(render).unwrap());
    renders
        .iter()
        .for_each(|render| drop(rig.wait_for_success(render)));
    renders
        .iter()
        .step_by(97)
        .for_each(|render| drop(rig.assert_comes_whole(render)));
    rig.assert_nothing_left();
    assert_eq!(rig.s3.keys().len(), 1000);
}

#[test]
fn a_hundred_thousand_tiles_write_their_status_once_a_second() {
    let rig = Rig::start();
    let _daemons = (
        rig.operator(""),
        rig.stitcher(),
        rig.paced_worker("--lanes 32 --prepared-bytes 50"),
    );
    let render = Render::new("a", 41, 50_000).with("spec.scheduling.tileRows", 1);
    let renders = rig.cluster.renders("default");
    let version = runtime()
        .block_on(renders.list(&ListParams::default()))
        .unwrap()
        .metadata
        .resource_version
        .unwrap();
    let started = now();
    rig.apply(&render);
    let (writes, status) = runtime().block_on(async {
        let mut changes = renders
            .watch(&WatchParams::default(), &version)
            .await
            .unwrap()
            .boxed();
        let mut writes = 0;
        loop {
            if let WatchEvent::Modified(object) = changes
                .next()
                .await
                .expect("the render ends before the watch")
                .unwrap()
            {
                writes += 1;
                if object.data["status"]["phase"] == "Succeeded" {
                    break (writes, object.data["status"].clone());
                }
            }
        }
    });
    // The outcome is written at once, whenever the write before it was.
    assert!(
        f64::from(writes) <= now() - started + 2.0,
        "{writes} writes in {} s",
        now() - started
    );
    assert_eq!(status["tilesDone"], 100_000);
    assert!(status.to_string().len() < 2000, "{status}");
}

#[test]
fn too_much_work_fails_at_once_and_an_unreadable_resource_stops_no_other() {
    let rig = Rig::start();
    let huge = Render::new("huge", 131_072, 65_536)
        .with("spec.image.samples", 1024)
        .with("spec.image.noise", 0)
        .with("spec.shading.occlusion", json!({}))
        .with("spec.fractal.iterations", 1000);
    rig.apply(&huge);
    // As if it had been stored under another release's CRD.
    let loosen = json!([{"op": "replace", "path": "/spec/versions/0/schema/openAPIV3Schema/properties/spec",
        "value": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}}]);
    rig.cluster
        .kubectl("patch crd juliarenders.quatfarm.dev --type json -p")
        .arg(loosen.to_string())
        .succeed("");
    let unreadable = Render::new("unreadable", 41, 5).with("spec.fractal", "mandelbulb");
    until("the looser schema", || rig.create(&unreadable));

    let _operator = rig.operator("");
    assert!(
        rig.wait_for_reason(&huge, "TooMuchWork")
            .contains("limit for one render is 86400")
    );
    assert!(
        rig.wait_for_reason(&unreadable, "InvalidScene")
            .contains("spec.fractal")
    );
    let fine = Render::new("fine", 42, 5);
    rig.create(&fine).unwrap();
    rig.wait_for_reason(&fine, "WaitingForStitcher");
    let _daemons = (rig.stitcher(), rig.paced_worker(""));
    rig.assert_comes_whole(&fine);
}

#[test]
fn names_and_namespaces_never_mix() {
    let rig = Rig::start();
    let _daemons = (
        rig.operator(""),
        rig.stitcher(),
        rig.paced_worker("--tile-ms 20 --count 2"),
    );
    let (long_name, long_namespace) = (
        format!(
            "{}.png",
            "a.b-c".repeat(50).split_at(249).0.trim_end_matches('-')
        ),
        "n".repeat(63),
    );
    let long_name = format!("{long_name:x>253}");
    rig.cluster
        .kubectl(&format!("create namespace {long_namespace}"))
        .succeed("");
    let twins = ["default", &long_namespace]
        .map(|namespace| Render::new(&long_name, 41, 20).with("metadata.namespace", namespace));
    twins.iter().for_each(|render| rig.apply(render));
    for render in &twins {
        let status = rig.assert_comes_whole(render);
        let own_place = format!(
            "s3://renders/farm/{}/{long_name}/{}.png",
            render.namespace(),
            status.scene_hash.unwrap()
        );
        assert_eq!(status.output, Some(own_place));
        assert!(
            status.totals.is_some(),
            "it was traced, not taken from the other namespace"
        );
    }
    until_true("events on a long name", || {
        rig.cluster
            .kubectl("events")
            .succeed("")
            .contains("the image is at")
    });

    let first = Render::new("reused", 42, 300);
    rig.create(&first).unwrap();
    rig.wait_for_tiles(&first, 120);
    let second = first.clone().with("spec.material.color", json!([0, 0, 1]));
    rig.delete(&first);
    rig.create(&second).unwrap();
    rig.assert_comes_whole(&second);
    rig.assert_nothing_left();
}
