//! From `kubectl apply` to a correct image in S3.

use object_store::{Attribute, ObjectStore};
use quatfarm_crd::Phase;
use quatfarm_tests::{
    in_repository,
    picture::Picture,
    process::Program,
    rig::{Render, Rig},
    runtime,
    wait::{pause, until, until_true},
};
use serde_json::json;

#[test]
fn an_applied_example_becomes_the_reference_picture() {
    let rig = Rig::start();
    let (_operator, _stitcher, mut cpu) = (
        rig.operator(""),
        rig.stitcher(),
        rig.worker("--backend cpu"),
    );
    let kubectl = |words: &str| rig.cluster.kubectl(words).succeed("");
    let finish = |name: &str| {
        rig.cluster
            .kubectl("apply -f")
            .arg(in_repository(&format!("examples/{name}.yaml")))
            .succeed("");
        kubectl(&format!(
            "wait --for=condition=Complete jr/{name} --timeout=120s"
        ));
        kubectl(&format!("get jr/{name} -o jsonpath={{.status.output}}"))
    };

    let url = finish("paper-1");
    let picture = Picture::decode(&rig.s3.read(&url));
    picture.assert_matches_reference("paper-1");
    assert!(picture == Picture::local(&kubectl("get jr/paper-1 -o yaml")));
    let hash = kubectl("get jr/paper-1 -o jsonpath={.status.sceneHash}");
    assert_eq!(url, format!("s3://renders/farm/default/paper-1/{hash}.png"));
    let key = format!("farm/default/paper-1/{hash}.png").into();
    let object = runtime()
        .block_on(rig.s3.client.get_opts(&key, Default::default()))
        .unwrap();
    assert_eq!(
        object.attributes.get(&Attribute::ContentType),
        Some(&"image/png".into())
    );

    let table = kubectl("get jr -o wide");
    let cells: Vec<&str> = table.split_whitespace().collect();
    assert_eq!(
        cells[..10].join(" "),
        "NAME PHASE PROGRESS WORKERS DURATION REASON FRAMES LEFT AGE OUTPUT"
    );
    assert_eq!(
        (&cells[10..14], cells[17]),
        (&["paper-1", "Succeeded", "100%", "1"][..], url.as_str())
    );
    until_true("the event", || {
        kubectl("events --for jr/paper-1").contains("the image is at")
    });
    assert!(kubectl("explain jr.spec.fractal.c").contains("real part first"));

    assert!(cpu.terminate().success());
    let _gpu = rig.worker("--backend gpu --allow-software-gpu");
    Picture::decode(&rig.s3.read(&finish("paper-2"))).assert_matches_reference("paper-2");
    assert_eq!(
        kubectl("get jr/paper-2 -o jsonpath={.status.totals.backend}"),
        "GPU"
    );
    rig.assert_nothing_left();
}

#[test]
fn only_a_new_scene_is_traced() {
    let rig = Rig::start();
    let _daemons = (
        rig.operator(""),
        rig.stitcher(),
        rig.paced_worker("--tile-ms 1"),
    );
    let first = Render::new("a", 40, 20);
    rig.apply(&first);
    let first_url = rig.assert_comes_whole(&first).output.unwrap();

    let edited = first.clone().with("spec.image.width", 41);
    rig.apply(&edited);
    assert_ne!(rig.assert_comes_whole(&edited).output.unwrap(), first_url);
    rig.assert_nothing_left();
    let traced = || rig.traced(40).len() + rig.traced(41).len();
    let before = traced();

    rig.patch(
        &edited,
        json!({"scheduling": {"priority": 3, "tileRows": 7}, "suspend": true}),
    );
    rig.wait_for_success(&edited);
    rig.delete(&edited);
    rig.apply(&first);
    rig.wait_for_reason(&first, "AlreadyStored");
    rig.assert_comes_whole(&first);
    assert_eq!((traced(), rig.s3.keys().len()), (before, 2));
}

#[test]
fn an_edit_or_a_delete_stops_the_old_work() {
    let rig = Rig::start();
    let _daemons = (rig.operator(""), rig.stitcher());
    let mut endless = rig.paced_worker("--tile-ms 600000");
    let render = Render::new("a", 40, 500);
    let is_being_traced = || {
        rig.wait_for(&render, "to have a worker", |status| {
            status.workers == Some(1)
        })
    };
    let is_dropped = |width| {
        until_true("the tile to be dropped", || {
            rig.traced(width).iter().any(|tile| tile.cancelled)
        })
    };
    rig.apply(&render);
    is_being_traced();
    rig.patch(&render, json!({"image": {"width": 41}}));
    is_dropped(40);
    pause(1.0);
    is_being_traced();
    rig.delete(&render);
    is_dropped(41);

    endless.kill();
    let _worker = rig.paced_worker("--tile-ms 50");
    rig.apply(&render);
    until_true("a segment", || !rig.s3.keys().is_empty());
    rig.delete(&render);
    rig.assert_nothing_left();
    assert_eq!(rig.s3.keys(), [""; 0]);
}

#[test]
fn bad_scenes_are_refused_by_the_same_rules_as_locally() {
    let rig = Rig::start();
    let base = || Render::new("a", 40, 20);
    let local = Program::new(quatfarm_tests::built("quatfarm")).args("render - -o /dev/null");
    for (path, value, words) in [
        ("spec.camera.lookat", json!([0, 0, 0]), "lookat"),
        ("spec.image.width", json!(131_073), "spec.image.width"),
        ("spec.image.samples", json!(0), "spec.image.samples"),
        ("spec.camera.fov", json!(180), "spec.camera.fov"),
        ("spec.camera.fov", json!(0), "spec.camera.fov"),
        ("spec.camera.fov", json!(".inf"), "spec.camera.fov"),
        (
            "spec.material.color",
            json!([1, -1, 0]),
            "spec.material.color[1]",
        ),
        (
            "spec.fractal.c",
            json!([0, 1620, 0, 1630, 0, 5600, 0, 5990]),
            "decimal commas",
        ),
        ("spec.fractal.c", json!([0.1, 0.2, 0.3]), "spec.fractal.c"),
        ("spec.fractal.c", json!([1, 1.5, 1, 0]), "at most 2"),
        ("spec.camera.lookAt", json!([0, 0, 4]), "on its target"),
        ("spec.camera.position", json!([0, 2.5, 0]), "along the view"),
        ("spec.scheduling.backend", json!("TPU"), "Any, GPU or CPU"),
        ("spec.fractal", json!(null), "spec.fractal"),
        ("spec", json!(null), "spec"),
    ] {
        let manifest = base().with(path, value).text();
        for program in [&rig.cluster.kubectl("apply -f -"), &local] {
            let message = program.fail(1, &manifest);
            assert!(message.contains(words), "{words:?} is not in: {message}");
        }
    }

    let inside = base()
        .with("spec.fractal.c", json!([0, 0, 0, 0]))
        .with("spec.camera.position", json!([0, 0, 0.5]));
    rig.apply(&inside);
    assert_eq!(
        rig.cluster
            .kubectl("get jr/a -o jsonpath={.status.observedGeneration}")
            .succeed(""),
        "-1"
    );
    let _operator = rig.operator("");
    assert!(
        rig.wait_for_reason(&inside, "InvalidScene")
            .contains("spec.camera.position: is inside the solid")
    );
    rig.cluster
        .kubectl("wait --for=condition=Failed jr/a")
        .succeed("");

    let _daemons = (rig.stitcher(), rig.worker("--backend cpu"));
    let empty = base()
        .with("spec.fractal.slice", 3)
        .with("spec.scheduling.backend", "cPu");
    rig.apply(&empty);
    assert!(
        rig.wait_for_reason(&empty, "EmptyImage")
            .contains("fractal.slice")
    );
    assert_eq!(rig.status(&empty).unwrap().phase, Some(Phase::Succeeded));
    until_true("the warning", || {
        rig.cluster
            .kubectl("events --types Warning")
            .succeed("")
            .contains("no ray hit")
    });
}

#[test]
fn a_wide_image_travels_in_pieces_and_is_stored_in_parts() {
    let rig = Rig::start();
    let (_operator, stitcher, _worker) = (
        rig.operator(""),
        rig.stitcher(),
        rig.worker("--backend cpu"),
    );
    // Detail finer than a pixel hardly compresses.
    let noisy = Render::new("wide", 131_072, 20)
        .with("spec.fractal.iterations", 30)
        .with("spec.fractal.c", json!([-0.123, 0.745, 0, 0]))
        .with(
            "spec.camera",
            json!({"fov": 0.008, "position": [0, 0.3, 4], "lookAt": [0, 0.3, 0]}),
        )
        .with("spec.shading.shadows", false)
        .with("spec.scheduling.tileRows", 10);
    rig.apply(&noisy);
    let totals = rig.assert_comes_whole(&noisy).totals.unwrap();
    assert!(
        totals.bytes > 5 << 20,
        "{} bytes need neither pieces nor parts",
        totals.bytes
    );
    until("the count of bytes", || {
        Some(stitcher.metric("quatfarm_stored_bytes_total"))
            .filter(|bytes| *bytes == totals.bytes as f64)
            .ok_or(())
    });
    rig.assert_nothing_left();
    assert_eq!(rig.s3.open_multipart_uploads(), 0);
}
