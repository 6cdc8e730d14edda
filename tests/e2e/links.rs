//! Links that are slow, far or half dead. How long things take on them is in the benchmarks.

use quatfarm_tests::{
    picture::Picture,
    proxy::{Direction, Proxy},
    rig::{Render, Rig},
    servers::Weather,
    wait::{pause, until, until_true},
};

#[test]
fn images_cross_a_slow_link_to_the_store_once_and_a_failed_part_is_sent_again_alone() {
    let rig = Rig::start();
    let link = Proxy::to(rig.s3.relay_port);
    let stitcher = rig.s3.grant(rig.quatfarm("stitcher")).with_s3_behind(&link);
    let _daemons = (
        rig.operator(""),
        rig.launch("stitcher", stitcher),
        rig.paced_worker("--prepared-bytes 500000"),
    );

    // Each part takes longer than object_store's 30 s.
    link.throttle(Direction::Up, 2.4);
    let slow = Render::new("slow", 41, 21);
    rig.apply(&slow);
    rig.wait_for_success(&slow);
    let first = link.bytes(Direction::Up);
    assert!(first < 11_500_000, "{first} bytes for 10.5 MB");

    link.throttle(Direction::Up, 40.0);
    let broken = Render::new("broken", 42, 30);
    rig.apply(&broken);
    until_true("the last part", || {
        link.bytes(Direction::Up) - first > 12_000_000
    });
    rig.s3.set_weather(Weather::Errors);
    until_true("the refusal", || {
        rig.status(&broken)
            .is_ok_and(|status| status.summary().unwrap().message.contains("SlowDown"))
    });
    link.throttle(Direction::Up, 0.001);
    pause(1.0);
    let before = link.bytes(Direction::Up);
    rig.s3.set_weather(Weather::Fair);
    link.heal();
    rig.wait_for_success(&broken);
    let again = link.bytes(Direction::Up) - before;
    assert!(again < 12_000_000, "{again} of 15 MB were sent again");
    assert_eq!(rig.s3.open_multipart_uploads(), 0);
}

#[test]
fn a_worker_on_a_thin_link_sends_each_tile_once_and_stays_in_sight() {
    let rig = Rig::start();
    let (links, _daemons) = (rig.proxies_to_nats(), (rig.operator(""), rig.stitcher()));
    links[0].throttle(Direction::Up, 5.0);
    let _worker = rig.launch(
        "paced",
        rig.paced("--prepared-bytes 4000000 --lanes 2")
            .with_nats_behind(&links),
    );
    let render = Render::new("a", 41, 3);
    rig.apply(&render);
    rig.wait_for(&render, "to have its worker", |status| {
        status.workers == Some(1)
    });
    let status = rig.wait_for(&render, "to finish", |status| {
        assert_ne!(status.summary().unwrap().reason, "WaitingForWorkers");
        status.is_finished()
    });
    assert_eq!(status.totals.unwrap().tiles_wasted, 0);
    let sent = links[0].bytes(Direction::Up);
    assert!(sent < 12_600_000, "{sent} bytes for 12 MB");
}

#[test]
fn a_far_worker_takes_many_small_tiles_in_each_round_trip() {
    let rig = Rig::start();
    let (links, _daemons) = (rig.proxies_to_nats(), (rig.operator(""), rig.stitcher()));
    links[0].delay(300);
    let _worker = rig.launch("paced", rig.paced("--tile-ms 5").with_nats_behind(&links));
    // At one for each round trip, they would outlast any test's patience.
    let render = Render::new("a", 41, 800);
    rig.apply(&render);
    rig.assert_comes_whole(&render);
    assert!(rig.traced(41).len() < 840);
}

#[test]
fn every_daemon_leaves_a_connection_that_has_stalled_in_either_direction() {
    std::thread::scope(|scope| {
        for direction in [Direction::Up, Direction::Down] {
            scope.spawn(move || stall_each(direction));
        }
    });
}

fn stall_each(direction: Direction) {
    let rig = Rig::start();
    let programs = [
        ("operator", rig.quatfarm("operator")),
        ("stitcher", rig.s3.grant(rig.quatfarm("stitcher"))),
        ("paced", rig.paced("--tile-ms 10")),
    ];
    let daemons = programs.map(|(kind, program)| {
        let links = rig.proxies_to_nats();
        (rig.launch(kind, program.with_nats_behind(&links)), links)
    });
    for (width, (daemon, links)) in (41..).zip(&daemons) {
        let render = Render::new(&format!("r{width}"), width, 400);
        rig.apply(&render);
        rig.wait_for_tiles(&render, 10);
        links[0].stall(direction);
        rig.assert_comes_whole(&render);
        assert_eq!(
            daemon.log().matches("connected to NATS").count(),
            2,
            "{}",
            daemon.log()
        );
    }
}

#[test]
fn a_server_s_limit_on_pulls_is_kept_to() {
    let rig = Rig::without_crd(|_| String::new());
    let folder = rig.path("strict");
    std::fs::create_dir(&folder).unwrap();
    let nats =
        quatfarm_tests::servers::Nats::with_jetstream(&folder, "limits { max_request_batch: 3 }");
    let _worker = rig.launch(
        "paced",
        rig.paced("--lanes 8").env("QUATFARM_NATS", nats.url()),
    );
    let render = Render::new("a", 41, 50).text();
    let command = rig
        .quatfarm("render - -o -")
        .env("QUATFARM_NATS", nats.url());
    let output = command
        .under(quatfarm_tests::process::Program::new("timeout").arg("60"))
        .run(render.as_bytes());
    assert!(Picture::decode(&output.stdout) == Picture::local(&render));
}

#[test]
fn a_wrong_token_ends_a_render_and_a_lost_nats_raises_a_warning() {
    let mut rig = Rig::without_crd(|_| "authorization { token: right }".into());
    let render = Render::new("a", 41, 5);
    let command = rig.quatfarm("render - -o - --nats-token wrong");
    let message = command
        .under(quatfarm_tests::process::Program::new("timeout").arg("60"))
        .fail(1, &render.text());
    assert!(message.contains("--nats-token"), "{message}");

    rig.cluster.install_crd();
    let _operator = rig.operator("--nats-token right");
    rig.apply(&render);
    rig.wait_for_reason(&render, "WaitingForStitcher");
    rig.nats.process.kill();
    until("the warning", || {
        rig.warnings()
            .contains("WaitingForNats")
            .then_some(())
            .ok_or(rig.warnings())
    });
    assert!(
        rig.cluster
            .kubectl("get jr")
            .succeed("")
            .contains("WaitingForNats")
    );
}
