//! Slow, far and half-dead links, and the loss of a NATS server. The workers are simulated, and the links are a proxy's.

use std::time::Instant;

use quatfarm_tests::{
    journal::now,
    proxy::{Direction, Proxy},
    rig::{Render, Rig},
    wait::{pause, until},
};

use crate::harness::Scores;

pub fn to_the_store(scores: &mut Scores) {
    const BYTES: f64 = 7e6;
    let rig = Rig::start();
    let link = Proxy::to(rig.s3.relay_port);
    let stitcher = rig.s3.grant(rig.quatfarm("stitcher")).with_s3_behind(&link);
    let _daemons = (
        rig.operator(""),
        rig.launch("stitcher", stitcher),
        rig.paced_worker("--prepared-bytes 100000 --tile-ms 10"),
    );
    for (count, megabits) in [(12, 10.0), (1, 1.0)] {
        link.throttle(Direction::Up, megabits);
        let renders: Vec<_> = (0..count)
            .map(|index| Render::new(&format!("r{count}-{index}"), 41, 70))
            .collect();
        let started = Instant::now();
        renders
            .iter()
            .for_each(|render| rig.create(render).unwrap());
        while !(renders.iter()).all(|render| {
            rig.status(render)
                .is_ok_and(|status| status.output.is_some())
        }) {
            assert!(started.elapsed().as_secs() < 600, "the images are stuck");
            pause(0.25);
        }
        let needed = f64::from(count) * BYTES * 8.0 / (megabits * 1e6);
        let what = format!(
            "{count} image(s) of 7 MB at {megabits} Mbit/s, against the {needed:.0} s that their bytes need"
        );
        scores.at_most(&what, started.elapsed().as_secs_f64() / needed, 1.3);
    }
}

pub fn of_workers(scores: &mut Scores) {
    let rig = Rig::start();
    let (links, _daemons) = (rig.proxies_to_nats(), (rig.operator(""), rig.stitcher()));
    let mut renders = 0;
    let mut time = |flags: &str, tiles: u32| {
        let mut worker = rig.launch("paced", rig.paced(flags).with_nats_behind(&links));
        pause(2.0);
        renders += 1;
        let render = Render::new(&format!("r{renders}"), 41, tiles);
        let seconds = rig.time(&render);
        worker.terminate();
        (
            seconds,
            rig.wait_for_success(&render).totals.unwrap().tiles_wasted as f64 / f64::from(tiles),
        )
    };
    for (flags, tiles) in [
        ("--tile-ms 15 --lanes 2", 800),
        ("--tile-ms 40 --lanes 16", 2400),
    ] {
        let flags = format!("{flags} --prepared-bytes 20000");
        links[0].heal();
        let (near, _) = time(&flags, tiles);
        links[0].delay(100);
        let (far, wasted) = time(&flags, tiles);
        scores.at_most(
            &format!("a worker 100 ms away, against {near:.1} s nearby ({flags})"),
            far / near,
            1.2,
        );
        scores.at_most("its share of wasted tiles", wasted, 0.1);
    }
    links[0].throttle(Direction::Up, 5.0);
    let before = links[0].bytes(Direction::Up);
    let (seconds, _) = time("--prepared-bytes 3000000 --lanes 4", 5);
    scores.at_most(
        "that worker on 5 Mbit/s, against the 24 s that its tiles' bytes need",
        seconds / 24.0,
        1.2,
    );
    scores.at_most(
        "its share of wasted bytes",
        (links[0].bytes(Direction::Up) - before) as f64 / 15e6 - 1.0,
        0.1,
    );
}

/// Seconds that `fault` adds to a render of 6 s, and the share of its tiles that were traced again.
fn cost_of(rig: &mut Rig, width: u32, fault: impl FnOnce(&mut Rig)) -> (f64, f64) {
    const TILES: u32 = 1200;
    let (render, started) = (Render::new(&format!("r{width}"), width, TILES), now());
    rig.create(&render).unwrap();
    rig.wait_for_tiles(&render, 100);
    fault(rig);
    rig.wait_for_success(&render);
    (
        now() - started - 6.0,
        rig.traced(width).len() as f64 / f64::from(TILES) - 1.0,
    )
}

const FOUR_WORKERS: &str = "--tile-ms 20 --count 4";

pub fn stalls(scores: &mut Scores) {
    let mut rig = Rig::start();
    let programs = [
        ("operator", rig.quatfarm("operator")),
        ("stitcher", rig.s3.grant(rig.quatfarm("stitcher"))),
        ("worker", rig.paced(FOUR_WORKERS)),
    ];
    let daemons = programs.map(|(kind, program)| {
        let links = rig.proxies_to_nats();
        (
            kind,
            rig.launch(kind, program.with_nats_behind(&links)),
            links,
        )
    });
    let cases = daemons
        .iter()
        .flat_map(|daemon| [Direction::Up, Direction::Down].map(|direction| (daemon, direction)));
    for (width, ((kind, _, links), direction)) in (41..).zip(cases) {
        let (seconds, _) = cost_of(&mut rig, width, |_| links[0].stall(direction));
        scores.at_most(
            &format!("seconds lost when the {kind}'s connection stalls: {direction:?}"),
            seconds,
            20.0,
        );
    }
}

pub fn lost_server(scores: &mut Scores) {
    let mut rig = Rig::with_nats_cluster("nats-server-newest");
    let _daemons = (
        rig.operator(""),
        rig.stitcher(),
        rig.paced_worker(FOUR_WORKERS),
    );
    rig.time(&Render::new("warm-up", 40, 8));
    let cases = ["KILL", "STOP"]
        .into_iter()
        .flat_map(|signal| ["QUATFARM_TILES", "QUATFARM_RESULTS"].map(|stream| (signal, stream)));
    for (width, (signal, stream)) in (41..).zip(cases) {
        let leader = rig.leader_of(stream);
        let (seconds, wasted) = cost_of(&mut rig, width, |rig| {
            rig.nats_server(leader).process.signal(signal)
        });
        scores.at_most(
            &format!("seconds lost when the leader of {stream} gets {signal}"),
            seconds,
            15.0,
        );
        scores.at_most("the share of tiles traced again", wasted, 0.1);
        rig.nats_server(leader).process.restart();
        until("the server to be back", || {
            rig.nats_server(leader).stream(stream).ok_or(())
        });
        pause(2.0);
    }
}
