//! Stored results: making, listing, fetching, removing and moving them. tests/cluster does the same through the farm.

use std::{
    fs::{self, File},
    path::Path,
    time::{Duration, SystemTime},
};

use quatfarm_tests::{
    built, in_repository,
    picture::Picture,
    process::Program,
    rig::{Render, Rig},
    wait::{until, until_true},
};
use serde_json::{Value, json};
use tempfile::TempDir;

const PLAIN: &str = "default/plain/fe193ba0227180de.png";

/// A folder with a copy of release 0.1.0's store, named `store`.
fn old_store() -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    Program::new("cp")
        .arg("-r")
        .arg(in_repository("tests/release-0.1.0/store"))
        .arg(folder.path())
        .succeed("");
    folder
}

fn direct(folder: &Path, words: &str) -> Program {
    Program::new(built("quatfarm"))
        .args(words)
        .arg("--store")
        .arg(folder.join("store"))
}

fn listed(program: Program) -> Vec<Value> {
    let mut results: Vec<Value> = serde_json::from_str(&program.arg("--json").succeed("")).unwrap();
    results.sort_by_key(|result| result["name"].to_string());
    results
}

fn names(program: Program) -> Vec<String> {
    listed(program)
        .iter()
        .map(|result| result["name"].as_str().unwrap().into())
        .collect()
}

fn make_old(path: &Path, days: u64) {
    File::open(path)
        .unwrap()
        .set_modified(SystemTime::now() - Duration::from_secs(days * 86_400))
        .unwrap();
}

#[test]
fn results_of_the_first_release_are_listed_and_fetched_with_no_cluster() {
    let folder = old_store();
    let (at, store) = (folder.path(), folder.path().join("store"));
    let results = listed(direct(at, "ls"));
    let summary = Value::from_iter(
        results
            .iter()
            .map(|result| json!([result["name"], result["format"], result["frames"]])),
    );
    assert_eq!(
        summary,
        json!([
            ["film", "png", 3],
            ["layers", "exr", null],
            ["plain", "png", null],
            ["unfinished", "png", 2]
        ])
    );
    let plain = fs::read(store.join(PLAIN)).unwrap();
    let size =
        [&plain[16..20], &plain[20..24]].map(|bytes| u32::from_be_bytes(bytes.try_into().unwrap()));
    assert_eq!(
        json!([
            results[2]["width"],
            results[2]["height"],
            results[2]["bytes"]
        ]),
        json!([size[0], size[1], plain.len()])
    );
    assert!(
        results
            .iter()
            .all(|result| result["width"].is_u64() && result["cpuSeconds"].is_null())
    );
    assert!(
        direct(at, "ls jr/plain")
            .succeed("")
            .lines()
            .nth(1)
            .unwrap()
            .contains("fe193ba0227180de")
    );
    assert_eq!(names(direct(at, "ls -n art")), [""; 0]);

    direct(at, "get film layers plain")
        .arg("-o")
        .arg(at.join("out/"))
        .succeed("");
    for (fetched, stored) in [
        ("plain-fe193ba0227180de.png", PLAIN),
        (
            "layers-37a53aa562ec8326.exr",
            "default/layers/37a53aa562ec8326.exr",
        ),
        (
            "film-826eefa8981c4ed1/frame-00002.png",
            "default/film/826eefa8981c4ed1/frame-00002.png",
        ),
    ] {
        assert!(
            fs::read(at.join("out").join(fetched)).unwrap()
                == fs::read(store.join(stored)).unwrap()
        );
    }
    assert!(direct(at, "get plain --hash fe19 -o -").run(b"").stdout == plain);
    assert!(
        direct(at, "get plain --hash ffff")
            .fail(1, "")
            .contains("no such stored result")
    );
}

#[test]
fn a_download_goes_on_from_its_part_and_a_wrong_part_never_becomes_the_picture() {
    let folder = old_store();
    let at = folder.path();
    let (stored, part, out) = (
        at.join("store").join(PLAIN),
        at.join("a.png.fe193ba0227180de.part"),
        at.join("a.png"),
    );
    let (plain, get) = (
        fs::read(&stored).unwrap(),
        direct(at, "get plain").arg("-o").arg(&out),
    );
    fs::write(&part, [0; 100]).unwrap();
    assert!(get.fail(1, "").contains("damaged"));
    assert!(!out.exists() && !part.exists());

    // The stored file's last bytes but twelve are spoilt, so only the part can supply them.
    let (mut spoilt, end) = (plain.clone(), plain.len() - 12);
    spoilt[end - 8..end].fill(0);
    fs::write(&stored, spoilt).unwrap();
    fs::write(&part, &plain[..end]).unwrap();
    get.succeed("");
    assert!(fs::read(&out).unwrap() == plain && !part.exists());
}

#[test]
fn removing_needs_a_yes_and_spares_what_quatfarm_did_not_write() {
    let folder = old_store();
    let (at, store) = (folder.path(), folder.path().join("store"));
    let others = [
        "notes.txt",
        "default/film/cover.png",
        "default/film/826eefa8981c4ed1/frame-00007.png",
        "default/film/0123456789abcdef.png",
    ];
    others
        .iter()
        .for_each(|file| fs::write(store.join(file), "mine").unwrap());
    assert!(
        direct(at, "rm film -n default")
            .fail(1, "y\n")
            .contains("pass --yes")
    );
    assert!(direct(at, "rm film --yes").fail(2, "").contains("-n"));
    assert!(
        direct(at, "rm film flim -n default --yes")
            .fail(1, "")
            .contains("flim has no result")
    );
    assert!(
        store
            .join("default/film/826eefa8981c4ed1/frame-00000.png")
            .exists()
    );

    assert!(
        direct(at, "rm film -n default --yes")
            .succeed("")
            .contains("826eefa8981c4ed1")
    );
    assert!(
        !store
            .join("default/film/826eefa8981c4ed1/frame-00000.png")
            .exists()
    );
    make_old(&store.join(PLAIN), 8);
    direct(at, "prune --older-than 9d --yes").succeed("");
    assert_eq!(names(direct(at, "ls plain layers")), ["layers", "plain"]);
    direct(at, "prune --older-than 1w --yes").succeed("");
    assert_eq!(names(direct(at, "ls plain layers")), ["layers"]);
    assert!(others.iter().all(|file| store.join(file).exists()));
}

#[test]
fn a_batch_is_submitted_and_a_render_whose_image_has_gone_says_so() {
    let rig = Rig::start();
    let stitcher = rig.s3.grant(rig.quatfarm("stitcher --inventory-seconds 1"));
    let _daemons = (
        rig.operator(""),
        rig.launch("stitcher", stitcher),
        rig.paced_worker(""),
    );
    let in_bucket = |words: &str| rig.s3.grant(rig.quatfarm(words));
    let file = rig.path("knot.yaml");
    rig.quatfarm("init").arg(&file).succeed("");
    assert!(
        rig.quatfarm("init")
            .arg(&file)
            .fail(1, "")
            .contains("exists")
    );
    let submit = |flags: &str| {
        rig.quatfarm("submit --set image.width=40 --set image.height=30")
            .args(flags)
            .arg(&file)
    };
    assert!(
        submit("--vary fractal.iterations=[9,5000]")
            .fail(1, "")
            .contains("iterations=5000")
    );
    assert_eq!(rig.cluster.kubectl("get jr -o name").succeed(""), "");
    assert_eq!(
        submit("--vary fractal.slice=0..0.2:3").succeed(""),
        "jr/knot-0\njr/knot-1\njr/knot-2\n"
    );
    let slices = rig
        .cluster
        .kubectl("get jr -l quatfarm.dev/batch=knot -o jsonpath={.items[*].spec.fractal.slice}");
    assert_eq!(slices.succeed(""), "0 0.1 0.2");
    let batch = ["knot-0", "knot-1", "knot-2"].map(|name| Render::new(name, 0, 0));
    batch
        .iter()
        .for_each(|render| drop(rig.wait_for_success(render)));
    assert!(
        listed(in_bucket("ls"))
            .iter()
            .all(|result| result["width"] == 40 && result["cpuSeconds"].is_number())
    );

    rig.delete(&batch[0]);
    in_bucket("prune --orphans --yes").succeed("");
    assert_eq!(names(in_bucket("ls")), ["knot-1", "knot-2"]);
    in_bucket("rm knot-1 -n default --yes").succeed("");
    assert!(
        rig.wait_for_reason(&batch[1], "Removed")
            .contains("quatfarm retry")
    );
    assert_eq!(rig.status(&batch[1]).unwrap().output, None);
    let untouched = rig.status(&batch[2]).unwrap();
    rig.quatfarm("retry -l quatfarm.dev/batch=knot").succeed("");
    rig.wait_for_reason(&batch[1], "Stored");
    assert_eq!(names(in_bucket("ls")), ["knot-1", "knot-2"]);
    assert_eq!(rig.status(&batch[2]).unwrap(), untouched);
}

#[test]
fn a_full_namespace_waits_until_old_results_have_expired() {
    let (rig, folder) = (Rig::start(), old_store());
    let store = folder.path().join("store");
    let bytes: u64 = listed(direct(folder.path(), "ls"))
        .iter()
        .map(|result| result["bytes"].as_u64().unwrap())
        .sum();
    let stitcher = rig.launch(
        "stitcher",
        rig.quatfarm("stitcher --inventory-seconds 1 --keep-days default=30 --store")
            .arg(&store),
    );
    let operator = rig.operator(&format!(
        "--quota-gigabytes default={}",
        (bytes - 10) as f64 / 1e9
    ));
    let (used, ratio) = (
        "quatfarm_store_used_bytes{namespace=\"default\"}",
        "quatfarm_quota_used_ratio{namespace=\"default\"}",
    );
    until_true("the store to be counted", || {
        stitcher.metric(used) == bytes as f64 && operator.metric(ratio) > 1.0
    });
    assert!(stitcher.metric("quatfarm_store_free_bytes") > 0.0);

    let _worker = rig.paced_worker("");
    rig.cluster.kubectl("create namespace art").succeed("");
    let (held, free) = (
        Render::new("held", 41, 5),
        Render::new("free", 43, 5).with("metadata.namespace", "art"),
    );
    rig.apply(&held);
    assert!(
        rig.wait_for_reason(&held, "WaitingForQuota")
            .contains("quatfarm rm")
    );
    rig.apply(&free);
    let elsewhere = rig.wait_for_success(&free).output.unwrap();
    assert!(rig.traced(41).is_empty());

    make_old(Path::new(elsewhere.trim_start_matches("file://")), 31);
    make_old(&store.join("default/layers/37a53aa562ec8326.exr"), 29);
    make_old(&store.join(PLAIN), 31);
    rig.wait_for_success(&held);
    assert_eq!(
        names(direct(folder.path(), "ls")),
        ["film", "free", "held", "layers", "unfinished"]
    );
}

#[test]
fn a_store_moves_in_mid_render_with_its_results_and_finished_tiles() {
    let rig = Rig::start();
    let (old, _operator, _worker) = (
        rig.path("old"),
        rig.operator(""),
        rig.paced_worker("--tile-ms 50"),
    );
    let mut stitcher = rig.launch("stitcher", rig.quatfarm("stitcher --store").arg(&old));
    let (done, moving) = (Render::new("done", 43, 3), Render::new("moving", 41, 100));
    rig.apply(&done);
    rig.wait_for_success(&done);
    fs::write(old.join("notes.txt"), "mine").unwrap();
    rig.apply(&moving);
    rig.wait_for_tiles(&moving, 50);
    assert!(stitcher.terminate().success());

    let copy = rig
        .s3
        .admit(rig.quatfarm("copy-store --once"))
        .arg(&old)
        .arg(rig.s3.url());
    copy.succeed("");
    let _stitcher = rig.stitcher();
    rig.assert_comes_whole(&moving);
    assert!(rig.traced(41).len() < 125, "{}", rig.traced(41).len());
    let url = until("the first render to name its new place", || {
        let output = rig.status(&done).unwrap().output;
        output
            .clone()
            .filter(|url| url.starts_with("s3://"))
            .ok_or(output)
    });
    assert!(Picture::decode(&rig.s3.read(&url)) == Picture::local(&done.text()));
    assert!(!rig.s3.keys().iter().any(|key| key.contains("notes")));

    rig.s3
        .grant(rig.quatfarm("rm done -n default --yes"))
        .succeed("");
    copy.succeed("");
    assert_eq!(names(rig.s3.grant(rig.quatfarm("ls"))), ["moving"]);
}
