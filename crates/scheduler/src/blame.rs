//! Tells a bad tile from a bad worker: a tile is bad when it fails wherever it goes.

use std::collections::{BTreeMap, BTreeSet};

use quatfarm_scene::Rows;

use quatfarm_protocol::{TileFailure, WorkerProfile};

const MACHINES_TO_CONVICT: usize = 3;
/// On a farm too small for that, every worker must have failed, and this many times in all.
const ATTEMPTS_TO_CONVICT: u32 = 5;
const CAUSE_CHARS: usize = 300;

#[derive(Default)]
struct Record {
    attempts: u32,
    /// By name, so that one machine that crashes and restarts counts once.
    machines: BTreeSet<String>,
    processes: BTreeSet<String>,
}

#[derive(Default)]
pub(crate) struct Blame(BTreeMap<Rows, Record>);

impl Blame {
    /// Notes a failure, and says how it failed if the tile is now held to be bad.
    pub fn note<'a>(
        &mut self,
        failure: &TileFailure,
        worker: &WorkerProfile,
        mut able_workers: impl Iterator<Item = &'a str>,
    ) -> Option<String> {
        let cause: String = failure.cause.chars().take(CAUSE_CHARS).collect();
        if failure.is_of_the_scene {
            return Some(format!("cannot be traced: {cause}"));
        }
        let record = self.0.entry(failure.tile.rows).or_default();
        record.attempts += 1;
        record.machines.insert(worker.name.clone());
        record.processes.insert(worker.id.clone());
        let bad = record.machines.len() >= MACHINES_TO_CONVICT
            || record.attempts >= ATTEMPTS_TO_CONVICT
                && able_workers.all(|id| record.processes.contains(id));
        bad.then(|| {
            format!(
                "failed {} times on {} worker(s), last on {}: {cause}",
                record.attempts,
                record.processes.len(),
                worker.name,
            )
        })
    }
}
