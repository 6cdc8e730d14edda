//! Our own processes die, freeze and go wrong.

use futures::StreamExt;
use quatfarm_queue::ACK_WAIT;
use quatfarm_tests::{
    journal::now,
    rig::{Render, Rig},
    runtime,
    wait::{pause, until, until_true},
};
use serde_json::json;

#[test]
fn any_daemon_can_be_killed_and_the_farm_does_not_start_over() {
    let rig = Rig::start();
    let mut daemons = [
        rig.paced_worker("--tile-ms 40"),
        rig.stitcher(),
        rig.operator(""),
    ];
    let render = Render::new("a", 41, 500);
    rig.apply(&render);
    for (daemon, tiles) in daemons.iter_mut().zip([40, 140, 330]) {
        rig.wait_for_tiles(&render, tiles);
        daemon.restart();
    }
    rig.assert_comes_whole(&render);
    assert!(
        rig.traced(41).len() < 520,
        "{} tiles were traced for 500",
        rig.traced(41).len()
    );
    rig.assert_nothing_left();
}

#[test]
fn the_image_comes_without_the_operator_and_its_status_follows() {
    let rig = Rig::start();
    let (mut operator, mut stitcher, mut worker) = (
        rig.operator(""),
        rig.stitcher(),
        rig.paced_worker("--tile-ms 40"),
    );
    let render = Render::new("a", 41, 120);
    rig.apply(&render);
    rig.wait_for_tiles(&render, 1);
    operator.kill();
    until_true("the image", || {
        rig.s3.keys().iter().any(|key| key.ends_with(".png"))
    });
    assert!(!rig.status(&render).unwrap().is_finished());
    worker.kill();
    stitcher.restart();
    operator.restart();
    rig.assert_comes_whole(&render);
    rig.assert_nothing_left();
}

#[test]
fn a_frozen_worker_is_replaced_and_does_no_harm_when_it_thaws() {
    let rig = Rig::start();
    let _daemons = (rig.operator(""), rig.stitcher());
    let mut frozen = rig.paced_worker("--tile-ms 40");
    let render = Render::new("a", 41, 400);
    rig.apply(&render);
    rig.wait_for_tiles(&render, 5);
    frozen.signal("STOP");
    let _other = rig.paced_worker("--tile-ms 40");
    pause(ACK_WAIT.as_secs_f64() + 3.0);
    let thawed = now();
    frozen.signal("CONT");
    assert_eq!(rig.assert_comes_whole(&render).workers, Some(2));
    assert!(
        rig.traced(41)
            .iter()
            .any(|tile| tile.worker.starts_with("paced-3") && tile.started > thawed)
    );
    rig.assert_nothing_left();
}

#[test]
fn a_tile_of_five_ack_deadlines_is_not_given_up() {
    let rig = Rig::start();
    let slow = format!("--tile-ms {} --lanes 2", 5 * ACK_WAIT.as_millis());
    let _daemons = (rig.operator(""), rig.stitcher(), rig.paced_worker(&slow));
    let render = Render::new("a", 41, 1);
    rig.apply(&render);
    rig.assert_comes_whole(&render);
    rig.assert_nothing_left();
    assert_eq!(
        rig.traced(41).len(),
        1,
        "the free lane was sent the tile again"
    );
}

#[test]
fn results_may_come_twice_late_shuffled_damaged_or_for_an_old_scene() {
    let rig = Rig::start();
    let (_operator, stitcher) = (rig.operator(""), rig.stitcher());
    let _workers = [
        rig.paced_worker("--tile-ms 17 --damage-every 7"),
        rig.paced_worker("--tile-ms 71"),
    ];
    let nats = until("NATS", || {
        runtime().block_on(async_nats::connect(rig.nats.url()))
    });
    let mut results = runtime()
        .block_on(nats.subscribe("quatfarm.results.*"))
        .unwrap();
    let echo = runtime().spawn(async move {
        while let Some(result) = results.next().await {
            // Workers ask for an answer and these echoes do not, so no echo is echoed.
            let (nats, mut random) = (nats.clone(), fastrand::Rng::with_seed(result.length as u64));
            if result.reply.is_some() {
                tokio::spawn(async move {
                    let mut damaged = result.payload.to_vec();
                    let at = random.usize(..damaged.len());
                    damaged[at] ^= 1;
                    for payload in [
                        damaged.into(),
                        result.payload.slice(..at),
                        result.payload.clone(),
                        result.payload,
                    ] {
                        nats.publish(result.subject.clone(), payload).await.unwrap();
                        tokio::time::sleep(std::time::Duration::from_millis(random.u64(..900)))
                            .await;
                    }
                });
            }
        }
    });
    let old = Render::new("a", 41, 300);
    rig.apply(&old);
    rig.wait_for_tiles(&old, 40);
    let new = old.with("spec.fractal.iterations", 4);
    rig.apply(&new);
    rig.assert_comes_whole(&new);
    assert!(stitcher.metric("quatfarm_tiles_wasted_total") > 40.0);
    pause(3.0);
    echo.abort();
    rig.assert_nothing_left();
    assert_eq!(rig.s3.keys().len(), 1);
}

#[test]
fn two_stitchers_share_the_renders_and_stand_in_for_each_other() {
    let rig = Rig::start();
    let _daemons = (rig.operator(""), rig.paced_worker("--tile-ms 30 --count 2"));
    let mut stitchers = [rig.stitcher(), rig.stitcher()];
    stitchers
        .iter()
        .for_each(|stitcher| until_true("readiness", || stitcher.endpoint("/readyz").0 == 200));
    pause(1.0);
    let renders = [Render::new("a", 41, 400), Render::new("b", 42, 400)];
    renders.iter().for_each(|render| rig.apply(render));
    renders
        .iter()
        .for_each(|render| rig.wait_for_tiles(render, 70));
    assert!(
        stitchers
            .iter()
            .all(|stitcher| stitcher.metric("quatfarm_tiles_done_total") >= 70.0)
    );
    // It thaws believing that its render is still its own.
    stitchers[0].signal("STOP");
    pause(6.0);
    stitchers[0].signal("CONT");
    renders
        .iter()
        .for_each(|render| drop(rig.assert_comes_whole(render)));
    rig.assert_nothing_left();
}

#[test]
fn a_bad_worker_leaves_and_the_render_goes_on() {
    let rig = Rig::start();
    let _daemons = (rig.operator(""), rig.stitcher());
    let render = Render::new("a", 41, 150);
    let mut bad = [
        rig.paced_worker("--gpu --lose-device-at 3"),
        rig.paced_worker("--fail-all --lanes 4"),
    ];
    let _good = rig.paced_worker("--tile-ms 40");
    rig.apply(&render);
    for worker in &mut bad {
        assert_eq!(worker.wait().code(), Some(1));
        assert!(worker.log().contains("out of service"));
    }
    rig.assert_comes_whole(&render);
    rig.assert_nothing_left();
}

#[test]
fn a_bad_tile_fails_its_render_and_no_other() {
    let rig = Rig::start();
    let _daemons = (rig.operator(""), rig.stitcher());
    let mut workers = rig.paced_worker("--fail-row 30 --count 3 --tile-ms 5");
    let (doomed, fine) = (Render::new("doomed", 41, 40), Render::new("fine", 42, 10));
    rig.apply(&doomed);
    let message = rig.wait_for_reason(&doomed, "TileFailed");
    assert!(
        message.contains("rows 30 to 31") && message.contains("simulated fault"),
        "{message}"
    );
    rig.apply(&fine);
    rig.assert_comes_whole(&fine);
    assert!(workers.is_running());
    rig.delete(&doomed);
    rig.assert_nothing_left();
}

#[test]
fn a_worker_hands_back_tiles_of_another_version() {
    let rig = Rig::start();
    let _daemons = (rig.operator(""), rig.stitcher());
    let nats = until("NATS", || {
        runtime().block_on(async_nats::connect(rig.nats.url()))
    });
    let tiles = runtime().block_on(async { async_nats::jetstream::new(nats) });
    let newer = [
        ("/version", json!(999)),
        ("/body/revision", json!(999)),
        (
            "/body/frame/scene/fractal",
            json!({"c": [0, 0, 0, 0], "fromTheFuture": 3}),
        ),
    ];
    let renders = ["a", "b", "c"].map(|name| Render::new(name, 41, 1));
    // Each render's only tile is swapped for what a newer operator would have published.
    for (sequence, (render, (pointer, value))) in (1..).step_by(2).zip(renders.iter().zip(newer)) {
        rig.apply(render);
        let stream = until("the stream", || {
            runtime().block_on(tiles.get_stream("QUATFARM_TILES"))
        });
        let original = until("the tile", || {
            runtime().block_on(stream.get_raw_message(sequence))
        });
        let mut tile: serde_json::Value = serde_json::from_slice(&original.payload).unwrap();
        *tile.pointer_mut(pointer).unwrap() = value;
        runtime().block_on(async {
            stream.delete_message(sequence).await.unwrap();
            tiles
                .publish(original.subject, tile.to_string().into())
                .await
                .unwrap()
                .await
                .unwrap();
        });
    }
    let _worker = rig.paced_worker("");
    for render in &renders {
        rig.wait_for(render, "to want another version", |status| {
            status.summary().unwrap().message.contains("whose version")
        });
    }
    let plain = Render::new("plain", 43, 5);
    rig.apply(&plain);
    rig.assert_comes_whole(&plain);
    assert_eq!(rig.traced(41).len(), 0);
    until_true("all three tiles to be in the queue still", || {
        rig.nats.holds("messages") == Some(3)
    });
}

#[test]
fn a_ray_past_the_limit_of_steps_fails_its_render_at_once_and_holds_up_no_other() {
    let rig = Rig::start();
    let _daemons = (rig.operator(""), rig.stitcher(), rig.worker(""));
    let needle = Render::read("tests/hard-scenes/needle.yaml");
    let plain = Render::new("plain", 43, 5);
    rig.apply(&needle);
    rig.apply(&plain);
    let message = rig.wait_for_reason(&needle, "TileFailed");
    assert!(
        message.contains("cannot be traced: a ray took more than 100000 steps"),
        "{message}"
    );
    rig.assert_comes_whole(&plain);
}
