//! Injects faults at random while renders run, and checks every image.
//!
//! The seed fixes the order and length of the faults. Where each one lands in a render is left to chance.

use std::{array::from_fn, collections::BTreeMap};

use quatfarm_tests::{
    process::{Process, Program},
    proxy::{Direction, Proxy},
    rig::{Render, Rig},
    servers::Weather,
    wait::{pause, until},
};

const RENDERS_AT_ONCE: usize = 4;

#[derive(clap::Parser)]
struct Args {
    #[arg(long, default_value = "200")]
    faults: u32,
    #[arg(long, default_value = "1")]
    seed: u64,
    /// Run NATS as a cluster of three servers.
    #[arg(long)]
    cluster: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Target {
    Worker(usize),
    Stitcher(usize),
    Operator,
    Nats(usize),
    S3,
    ApiServer,
}

#[derive(Clone, Copy, Debug)]
enum Fault {
    Kill(Target),
    Terminate(Target),
    Freeze(Target),
    WipeNats(usize),
    /// A server of the cluster, from the other two.
    PartNats(usize),
    /// These three are of a daemon's link to NATS, or the stitchers' to S3.
    Part(Target),
    Stall(Target, Direction),
    Throttle(Target, Direction),
    Store(Weather),
    EditScene,
    Recreate,
    Suspend,
}

struct Soak {
    workers: [Process; 4],
    stitchers: [Process; 2],
    operator: Process,
    links: Vec<(Target, Vec<Proxy>)>,
    rig: Rig,
    random: fastrand::Rng,
    running: Vec<Render>,
    submitted: u32,
    checked: u32,
}

fn main() -> anyhow::Result<()> {
    let args: Args = clap::Parser::parse();
    let rig = match args.cluster {
        true => Rig::with_nats_cluster("nats-server-newest"),
        false => Rig::start(),
    };
    let servers = rig.all_nats().count();
    let (to_s3, mut links) = (Proxy::to(rig.s3.relay_port), Vec::new());
    let mut launch = |target: Target, kind: &str, program: Program| {
        let proxies = rig.proxies_to_nats();
        let process = rig.launch(kind, program.with_nats_behind(&proxies));
        links.push((target, proxies));
        process
    };
    let stitcher = rig
        .s3
        .grant(rig.quatfarm("stitcher"))
        .with_s3_behind(&to_s3);
    let workers = [
        "--tile-ms 10",
        "--tile-ms 15 --damage-every 50",
        "--tile-ms 20 --lose-device-at 150",
        "--tile-ms 700",
    ];
    let mut soak = Soak {
        workers: from_fn(|index| launch(Target::Worker(index), "paced", rig.paced(workers[index]))),
        stitchers: from_fn(|index| launch(Target::Stitcher(index), "stitcher", stitcher.clone())),
        operator: launch(Target::Operator, "operator", rig.quatfarm("operator")),
        links: links
            .into_iter()
            .chain([(Target::S3, vec![to_s3])])
            .collect(),
        rig,
        random: fastrand::Rng::with_seed(!args.seed),
        running: Vec::new(),
        submitted: 0,
        checked: 0,
    };
    let mut random = fastrand::Rng::with_seed(args.seed);
    let mut counts: BTreeMap<String, u32> = BTreeMap::new();
    let mut injected = 0;
    while injected < args.faults {
        soak.keep_busy();
        pause(1.5 * random.f64());
        let mut faults: Vec<Fault> = (0..if random.u8(..4) == 0 { 2 } else { 1 })
            .map(|_| draw(&mut random, servers))
            .collect();
        // A user's edits need the API server, so they come before it goes and are undone after it is back.
        faults.sort_by_key(|fault| matches!(fault, Fault::Kill(Target::ApiServer)));
        for fault in &faults {
            soak.inject(*fault);
            let kind = (0..4).fold(format!("{fault:?}"), |kind, index| {
                kind.replace(&format!("({index})"), "")
            });
            *counts.entry(kind).or_default() += 1;
            injected += 1;
        }
        // Now and then, longer than a tile's deadline, or than it takes to give a connection up.
        pause(match random.u8(..24) {
            0 => 14.0,
            1 | 2 => 7.0,
            _ => random.f64(),
        });
        faults.iter().rev().for_each(|fault| soak.heal(*fault));
    }
    for render in std::mem::take(&mut soak.running) {
        soak.check(&render);
    }
    // Segments of a stitcher that was killed are found at its next listing.
    soak.rig.assert_nothing_left();
    counts
        .iter()
        .for_each(|(fault, count)| println!("{count:5} {fault}"));
    println!(
        "seed {}: {injected} faults; {} images, each equal to a local render; nothing left behind",
        args.seed, soak.checked
    );
    Ok(())
}

fn draw(random: &mut fastrand::Rng, servers: usize) -> Fault {
    let ours = [
        Target::Worker(random.usize(..4)),
        Target::Stitcher(random.usize(..2)),
        Target::Operator,
    ][random.usize(..3)];
    let (server, direction) = (
        random.usize(..servers),
        [Direction::Up, Direction::Down][random.usize(..2)],
    );
    let linked = if random.u8(..4) == 0 {
        Target::S3
    } else {
        ours
    };
    match random.u8(..56) {
        0..14 => Fault::Kill(ours),
        14..17 => Fault::Terminate(ours),
        17..22 => Fault::Freeze(ours),
        22..25 => Fault::Kill(Target::Nats(server)),
        25 => Fault::Freeze(Target::Nats(server)),
        26..29 => Fault::WipeNats(server),
        29..31 => Fault::Store(Weather::Errors),
        31..33 => Fault::Store(Weather::Stalls),
        33 => Fault::Kill(Target::S3),
        34 => Fault::Kill(Target::ApiServer),
        35..37 => Fault::EditScene,
        37 => Fault::Recreate,
        38..40 => Fault::Suspend,
        40..45 => Fault::Stall(linked, direction),
        45..50 => Fault::Throttle(linked, direction),
        50..53 if servers > 1 => Fault::PartNats(server),
        _ => Fault::Part(linked),
    }
}

impl Soak {
    fn process(&mut self, target: Target) -> &mut Process {
        match target {
            Target::Worker(index) => &mut self.workers[index],
            Target::Stitcher(index) => &mut self.stitchers[index],
            Target::Operator => &mut self.operator,
            Target::Nats(index) => &mut self.rig.nats_server(index).process,
            Target::S3 => &mut self.rig.s3.process,
            Target::ApiServer => &mut self.rig.cluster.api_server,
        }
    }

    fn link(&self, of: Target) -> impl Iterator<Item = &Proxy> {
        let links = self.links.iter().filter(move |(target, _)| *target == of);
        links.flat_map(|(_, proxies)| proxies)
    }

    fn inject(&mut self, fault: Fault) {
        match fault {
            Fault::Kill(target) => self.process(target).kill(),
            Fault::Terminate(target) => self.process(target).signal("TERM"),
            Fault::Freeze(target) => self.process(target).signal("STOP"),
            Fault::WipeNats(index) => self.rig.nats_server(index).wipe(),
            Fault::PartNats(index) => self.rig.routes.of(index).for_each(Proxy::part),
            Fault::Part(target) => self.link(target).for_each(Proxy::part),
            Fault::Stall(target, direction) => {
                self.link(target).for_each(|proxy| proxy.stall(direction))
            }
            Fault::Throttle(target, direction) => self.link(target).for_each(|proxy| {
                proxy.throttle(direction, 0.1);
                proxy.delay(200);
            }),
            Fault::Store(weather) => self.rig.s3.set_weather(weather),
            Fault::EditScene | Fault::Recreate => {
                let render = self
                    .running
                    .remove(0)
                    .with("spec.fractal.slice", self.random.f64() / 4.0);
                if matches!(fault, Fault::Recreate) {
                    self.rig.delete(&render);
                    self.rig.create(&render).unwrap();
                }
                self.rig.patch(&render, render.0["spec"].clone());
                self.running.push(render);
            }
            Fault::Suspend => self.suspend_all(true),
        }
    }

    fn heal(&mut self, fault: Fault) {
        match fault {
            Fault::Kill(target) | Fault::Terminate(target) => {
                self.process(target).restart();
                if target == Target::ApiServer {
                    self.rig.cluster.wait_until_ready();
                }
            }
            Fault::Freeze(target) => self.process(target).signal("CONT"),
            Fault::WipeNats(index) => self.rig.nats_server(index).process.restart(),
            Fault::PartNats(index) => self.rig.routes.of(index).for_each(Proxy::heal),
            Fault::Part(target) | Fault::Stall(target, _) | Fault::Throttle(target, _) => {
                self.link(target).for_each(Proxy::heal)
            }
            Fault::Store(_) => self.rig.s3.set_weather(Weather::Fair),
            Fault::Suspend => self.suspend_all(false),
            Fault::EditScene | Fault::Recreate => {}
        }
    }

    fn suspend_all(&self, suspend: bool) {
        self.running.iter().for_each(|render| {
            self.rig
                .patch(render, serde_json::json!({"suspend": suspend}))
        });
    }

    /// Checks the renders that have finished and submits new ones. Like a kubelet, it restarts a
    /// worker that has taken itself out of service; no other daemon may end by itself.
    fn keep_busy(&mut self) {
        self.workers.iter_mut().for_each(|worker| {
            if !worker.is_running() {
                assert!(
                    worker.log().contains("simulated loss"),
                    "a worker ended: {}",
                    worker.log()
                );
                worker.restart();
            }
        });
        assert!(self.operator.is_running() && self.stitchers.iter_mut().all(Process::is_running));
        let is_finished = |render: &mut Render| {
            self.rig
                .status(render)
                .is_ok_and(|status| status.is_finished())
        };
        for render in self.running.extract_if(.., is_finished).collect::<Vec<_>>() {
            self.check(&render);
        }
        while self.running.len() < RENDERS_AT_ONCE {
            self.submitted += 1;
            let tiles = if self.random.bool() {
                self.random.u32(1..30)
            } else {
                self.random.u32(100..400)
            };
            let render = Render::new(
                &format!("soak-{}", self.submitted),
                self.random.u32(20..200),
                tiles,
            );
            until("the API server to take a render", || {
                self.rig.create(&render)
            });
            self.running.push(render);
        }
    }

    fn check(&mut self, render: &Render) {
        self.rig.assert_comes_whole(render);
        self.checked += 1;
    }
}
