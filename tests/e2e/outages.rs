//! The servers under the farm go away, forget, fail and fill up.

use std::fs;

use object_store::ObjectStoreExt;
use quatfarm_tests::{
    picture::Picture,
    process::Program,
    rig::{Render, Rig},
    runtime,
    servers::{SECRET_KEY, Weather},
    wait::{pause, until, until_true},
};

#[test]
fn nats_can_be_killed_and_wiped() {
    let mut rig = Rig::start();
    let _daemons = (
        rig.operator(""),
        rig.stitcher(),
        rig.paced_worker("--tile-ms 40 --count 2"),
    );
    let render = Render::new("a", 41, 600);
    rig.apply(&render);
    rig.wait_for_tiles(&render, 100);
    rig.nats.process.restart();
    rig.wait_for_tiles(&render, 300);
    rig.nats.wipe();
    assert!(
        rig.wait_for_reason(&render, "WaitingForNats")
            .contains(&rig.nats.port.to_string())
    );
    rig.nats.process.restart();
    rig.assert_comes_whole(&render);
    assert!(
        rig.traced(41).len() < 800,
        "{} tiles were traced for 600",
        rig.traced(41).len()
    );
    rig.assert_nothing_left();
}

#[test]
fn the_api_server_and_s3_can_be_away_for_a_minute() {
    let mut rig = Rig::start();
    let _daemons = (
        rig.operator(""),
        rig.stitcher(),
        rig.paced_worker("--tile-ms 30"),
    );
    let render = Render::new("a", 41, 400);
    rig.apply(&render);
    rig.wait_for_tiles(&render, 10);
    rig.s3.process.kill();
    rig.wait_for_reason(&render, "WaitingForStore");
    rig.cluster.api_server.kill();
    pause(60.0);
    rig.s3.process.restart();
    until_true("the image", || {
        rig.s3.keys().iter().any(|key| key.ends_with(".png"))
    });
    rig.cluster.api_server.restart();
    rig.assert_comes_whole(&render);
    let next = Render::new("next", 42, 5);
    rig.apply(&next);
    rig.assert_comes_whole(&next);
    rig.assert_nothing_left();
}

#[test]
fn a_failing_or_stalling_store_holds_the_workers_back() {
    let rig = Rig::start();
    let daemons = [
        rig.operator(""),
        rig.stitcher(),
        rig.paced_worker("--tile-ms 2"),
    ];
    let render = Render::new("a", 41, 4000);
    rig.apply(&render);
    for (weather, tiles, words) in [
        (Weather::Errors, 100, "SlowDown"),
        (Weather::Stalls, 0, "slow to answer"),
    ] {
        rig.wait_for_tiles(&render, tiles.max(rig.traced(41).len() as i64 + 50));
        rig.s3.set_weather(weather);
        let message = rig.wait_for_reason(&render, "WaitingForStore");
        assert!(
            message.contains(words) && !message.contains(SECRET_KEY),
            "{message}"
        );
        let traced = rig.traced(41).len();
        pause(6.0);
        let ahead = rig.traced(41).len() - traced;
        assert!(
            ahead <= 200,
            "{ahead} more tiles were traced, and the window is 192"
        );
        rig.s3.set_weather(Weather::Fair);
    }
    rig.assert_comes_whole(&render);
    rig.assert_nothing_left();
    let events = rig.cluster.kubectl("get events -o yaml").succeed("");
    assert!(
        !events.contains(SECRET_KEY)
            && daemons
                .iter()
                .all(|daemon| !daemon.log().contains(SECRET_KEY))
    );
}

#[test]
fn the_store_s_disk_can_fill_up_and_be_freed() {
    let rig = Rig::start();
    let mount = rig.path("disk");
    fs::create_dir(&mount).unwrap();
    let script = format!(
        "mount -t tmpfs -o size=2m tmpfs {} && exec \"$@\"",
        mount.display()
    );
    let small_disk = Program::new("unshare")
        .args("--map-root-user --mount sh -c")
        .arg(script)
        .arg("sh");
    let stitcher = rig.launch(
        "stitcher",
        rig.quatfarm("stitcher --store")
            .arg(&mount)
            .under(small_disk),
    );
    stitcher.wait_for_log("stitcher started");
    let disk = std::path::PathBuf::from(format!("/proc/{}/root{}", stitcher.id(), mount.display()));
    let _daemons = (rig.operator(""), rig.paced_worker("--tile-ms 30"));

    let render = Render::new("a", 300, 200);
    rig.apply(&render);
    rig.wait_for_tiles(&render, 10);
    fs::write(disk.join("ballast"), vec![0; 3 << 20]).unwrap_err();
    assert!(
        rig.wait_for_reason(&render, "WaitingForStore")
            .contains("No space left")
    );
    fs::remove_file(disk.join("ballast")).unwrap();
    assert!(rig.warnings().contains("WaitingForStore"));
    let image = disk.join(format!(
        "default/a/{}.png",
        rig.wait_for_success(&render).scene_hash.unwrap()
    ));
    assert!(Picture::decode(&fs::read(&image).unwrap()) == Picture::local(&render.text()));
    let files = Program::new("find")
        .arg(disk.join(""))
        .args("-type f ! -name *.usage.*");
    until_true("only the image to be left", || {
        files.succeed("").trim() == image.to_string_lossy()
    });
}

#[test]
fn a_damaged_segment_is_traced_again() {
    let rig = Rig::start();
    let _daemons = (
        rig.operator(""),
        rig.stitcher(),
        rig.paced_worker("--tile-ms 30"),
    );
    let render = Render::new("a", 41, 200);
    rig.apply(&render);
    let key = until("a segment", || rig.s3.keys().pop().ok_or(()));
    let zeros = vec![0; rig.s3.read(&format!("s3://renders/{key}")).len()];
    runtime()
        .block_on(rig.s3.client.put(&key.into(), zeros.into()))
        .unwrap();
    rig.assert_comes_whole(&render);
    rig.assert_nothing_left();
}
