//! Nodes are lost: one of three NATS servers, or the leading operator's.

use anyhow::Context;
use futures::TryStreamExt;
use quatfarm_tests::{
    proxy::Proxy,
    rig::{Render, Rig},
    runtime,
    wait::{pause, until},
};
use serde_json::{Value, json};

#[test]
fn a_nats_cluster_has_replicated_streams_and_loses_few_tiles_with_its_leader() {
    let mut rig = Rig::with_nats_cluster("nats-server");
    let _daemons = (
        rig.operator(""),
        rig.stitcher(),
        rig.paced_worker("--tile-ms 20 --count 3"),
    );
    for (width, stream) in [(41, "QUATFARM_TILES"), (42, "QUATFARM_RESULTS")] {
        let render = Render::new(&format!("r{width}"), width, 900);
        rig.apply(&render);
        rig.wait_for_tiles(&render, 100);
        let leader = rig.leader_of(stream);
        rig.nats_server(leader).process.kill();
        rig.assert_comes_whole(&render);
        assert!(
            rig.traced(width).len() < 990,
            "{} tiles for 900",
            rig.traced(width).len()
        );
        rig.nats_server(leader).process.restart();
    }
    rig.assert_nothing_left();
}

#[test]
fn two_of_three_nats_servers_can_lose_their_data_together() {
    let mut rig = Rig::with_nats_cluster("nats-server-newest");
    let _daemons = (
        rig.operator(""),
        rig.stitcher(),
        rig.paced_worker("--tile-ms 20 --count 2"),
    );
    for survivor in 0..2 {
        let render = Render::new(&format!("r{survivor}"), 41 + survivor as u32, 300);
        rig.apply(&render);
        rig.wait_for_tiles(&render, 50);
        let others = [1, 2].map(|step| (survivor + step) % 3);
        others
            .into_iter()
            .for_each(|index| rig.nats_server(index).wipe());
        pause(0.5);
        others
            .into_iter()
            .for_each(|index| rig.nats_server(index).process.restart());

        rig.assert_comes_whole(&render);
    }
    rig.assert_nothing_left();
}

/// Two wiped servers bring this about only by chance. A paused consumer does every time.
#[test]
fn streams_are_made_anew_when_a_consumer_delivers_nothing_and_reports_no_error() {
    let rig = Rig::with_nats_cluster("nats-server-newest");
    let (operator, _stitcher) = (rig.operator(""), rig.stitcher());
    let render = Render::new("a", 41, 20);
    rig.apply(&render);
    let pause_the_consumer = async || {
        let nats = async_nats::jetstream::new(async_nats::connect(rig.nats.url()).await?);
        let mut consumers = nats.get_stream("QUATFARM_TILES").await?.consumer_names();
        let name = consumers.try_next().await?.context("no consumer yet")?;
        let subject = format!("CONSUMER.PAUSE.QUATFARM_TILES.{name}");
        let order = json!({"pause_until": "2200-01-01T00:00:00Z"});
        let answer: Value = nats.request(subject, &order).await?;
        anyhow::ensure!(answer["paused"] == true, "{answer}");
        Ok(())
    };
    until("a paused consumer", || {
        runtime().block_on(pause_the_consumer())
    });

    let _worker = rig.paced_worker("");
    operator.wait_for_log("its streams are made anew");
    rig.assert_comes_whole(&render);
}

#[test]
fn daemons_leave_a_server_that_is_parted_from_its_cluster() {
    let rig = Rig::with_nats_cluster("nats-server-newest");
    // At first only the server that will be parted can be reached.
    let links = rig.proxies_to_nats();
    links[1..].iter().for_each(Proxy::part);
    let programs = [
        rig.quatfarm("operator"),
        rig.s3.grant(rig.quatfarm("stitcher")),
        rig.paced("--tile-ms 15"),
    ];
    let _daemons = programs.map(|program| rig.launch("daemon", program.with_nats_behind(&links)));
    let render = Render::new("a", 41, 500);
    rig.apply(&render);
    rig.wait_for_tiles(&render, 20);
    rig.leader_of("QUATFARM_TILES");
    links.iter().for_each(Proxy::heal);
    rig.routes.of(0).for_each(Proxy::part);
    // The server takes this long to admit that it is alone.
    pause(20.0);
    rig.assert_comes_whole(&render);
}

#[test]
fn a_frozen_leader_does_not_evict_its_successor_or_sweep_up_its_work() {
    let rig = Rig::start();
    let _daemons = (rig.stitcher(), rig.paced_worker("--tile-ms 30"));
    // With no Lease, only the lock on NATS stands between the two.
    let mut first = rig.operator("");
    let known = Render::new("known", 41, 150);
    rig.apply(&known);
    rig.wait_for_tiles(&known, 10);
    first.signal("STOP");
    let second = rig.operator("");
    second.wait_for_log("dispatching");
    let unknown = Render::new("unknown", 42, 300);
    rig.apply(&unknown);
    rig.wait_for_tiles(&unknown, 100);

    first.signal("CONT");
    first.wait_for_log("another dispatcher");
    pause(1.0);
    first.kill();
    for render in [&known, &unknown] {
        rig.assert_comes_whole(render);
    }
    assert_eq!(first.log().matches("dispatching").count(), 1);
    assert!(!second.log().contains("another dispatcher"));
    assert!(rig.traced(41).len() + rig.traced(42).len() < 470);
}

#[test]
fn farms_that_share_a_store_keep_to_their_own_segments() {
    let (rig, other) = (Rig::start(), Rig::start());
    let _daemons = (
        rig.operator(""),
        rig.stitcher(),
        rig.paced_worker("--tile-ms 30"),
    );
    let render = Render::new("a", 41, 200);
    rig.apply(&render);
    rig.wait_for_tiles(&render, 30);
    rig.patch(&render, json!({"suspend": true}));
    rig.wait_for_reason(&render, "Suspended");
    pause(2.0);
    let segments = rig.s3.keys();
    assert!(!segments.is_empty());

    let _others = (
        other.operator(""),
        other.launch("stitcher", rig.s3.grant(other.quatfarm("stitcher"))),
        other.paced_worker(""),
    );
    let own = Render::new("b", 42, 5);
    other.apply(&own);
    other.wait_for_success(&own);
    pause(3.0);
    let keys = rig.s3.keys();
    assert!(
        segments.iter().all(|key| keys.contains(key)),
        "{segments:?} and then {keys:?}"
    );
    rig.delete(&render);
    rig.assert_nothing_left();
}
