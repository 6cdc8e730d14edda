//! The paper's experiment on one machine: five equal "machines", each a worker held to 0.3 of a core.

use std::{fs, path::PathBuf};

use quatfarm_tests::{in_repository, process::Process, rig::Rig};
use serde_json::Value;

use crate::harness::Scores;

/// A short period, or a worker that has been idle starts with a burst at full speed.
const PERIOD_MICROS: u32 = 20_000;
const QUOTA_MICROS: u32 = 6000;

struct Machine {
    worker: Process,
    cgroup: PathBuf,
}

impl Machine {
    fn start(rig: &Rig, index: u32) -> Self {
        let worker = rig.worker("--backend cpu --threads 1");
        let name = format!("quatfarm-bench-{}-{index}", std::process::id());
        let own = fs::read_to_string("/proc/self/cgroup").unwrap();
        let version_1 = own.lines().find_map(|line| {
            let [_, controllers, path] = line.splitn(3, ':').collect::<Vec<_>>().try_into().ok()?;
            controllers
                .split(',')
                .any(|name| name == "cpu")
                .then_some(path)
        });
        let (cgroup, limits) = match version_1 {
            Some(parent) => (
                format!("/sys/fs/cgroup/cpu{parent}/{name}"),
                vec![
                    ("cpu.cfs_period_us", PERIOD_MICROS.to_string()),
                    ("cpu.cfs_quota_us", QUOTA_MICROS.to_string()),
                ],
            ),
            None => (
                format!("/sys/fs/cgroup/{name}"),
                vec![("cpu.max", format!("{QUOTA_MICROS} {PERIOD_MICROS}"))],
            ),
        };
        fs::create_dir(&cgroup).expect("making a cgroup needs root");
        let machine = Self {
            worker,
            cgroup: cgroup.into(),
        };
        for (file, value) in limits
            .into_iter()
            .chain([("cgroup.procs", machine.worker.id().to_string())])
        {
            fs::write(machine.cgroup.join(file), value).unwrap();
        }
        machine
    }
}

impl Drop for Machine {
    fn drop(&mut self) {
        self.worker.kill();
        let _ = fs::remove_dir(&self.cgroup);
    }
}

pub fn run(scores: &mut Scores) {
    let rig = Rig::start();
    let _daemons = (rig.operator(""), rig.stitcher());
    let _machines: Vec<Machine> = (0..5).map(|index| Machine::start(&rig, index)).collect();
    for (flags, target) in [
        ("--seconds 9", Some(4.3)),
        ("--seconds 9 --portions", None),
        ("--seconds 60", Some(4.7)),
    ] {
        let folder = in_repository("target/speedup").join(flags.replace([' ', '-'], ""));
        let sweep = rig
            .quatfarm("sweep --workers 1,2,3,4,5 --backend cpu")
            .without_env("QUATFARM_NATS")
            .args(flags);
        println!(
            "{}",
            sweep
                .arg(in_repository("examples/sweep.yaml"))
                .arg("-o")
                .arg(&folder)
                .succeed("")
        );
        if let Some(target) = target {
            let report: Value =
                serde_json::from_slice(&fs::read(folder.join("sweep-sweep.json")).unwrap())
                    .unwrap();
            let speedup = report["series"][0]["points"][4]["speedup"]
                .as_f64()
                .unwrap();
            scores.at_least(
                &format!("speedup on five workers with {flags}"),
                speedup,
                target,
            );
        }
    }
}
