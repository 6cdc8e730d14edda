//! Caps on workers. A capped job or namespace has that many seats, and a worker keeps its seat.

use std::collections::{BTreeMap, BTreeSet};

/// A worker that could take a seat.
pub(crate) struct Candidate<'a> {
    pub id: &'a str,
    pub gpu: bool,
    /// Far slower than another candidate.
    pub slow: bool,
    /// It may still be tracing here, seated or not.
    pub present: bool,
}

/// How many seats each worker has among all jobs, or among all namespaces.
pub(crate) type SeatCounts = BTreeMap<String, u32>;

#[derive(Default)]
pub(crate) struct Seats {
    taken: Option<BTreeSet<String>>,
}

impl Seats {
    pub fn admit(&self, worker: &str) -> bool {
        self.taken
            .as_ref()
            .is_none_or(|taken| taken.contains(worker))
    }

    pub fn count_into(&self, counts: &mut SeatCounts) {
        for worker in self.taken.iter().flatten() {
            *counts.entry(worker.clone()).or_default() += 1;
        }
    }

    pub fn refill(&mut self, cap: Option<u32>, candidates: &[Candidate], counts: &mut SeatCounts) {
        for worker in self.taken.iter().flatten() {
            counts.entry(worker.clone()).and_modify(|count| *count -= 1);
        }
        self.taken = cap.map(|cap| self.next(cap as usize, candidates, counts));
        self.count_into(counts);
    }

    fn next(
        &self,
        cap: usize,
        candidates: &[Candidate],
        elsewhere: &SeatCounts,
    ) -> BTreeSet<String> {
        let seated = |worker: &Candidate| match &self.taken {
            Some(taken) => taken.contains(worker.id),
            None => worker.present,
        };
        // A seat moves only to a worker that has fewer other seats, from a CPU to a GPU, or from a straggler.
        let mut ranked: Vec<&Candidate> = candidates.iter().collect();
        ranked.sort_by_key(|worker| {
            let other_seats = elsewhere.get(worker.id).copied().unwrap_or(0);
            (
                other_seats,
                !worker.gpu,
                worker.slow,
                !seated(worker),
                !worker.present,
            )
        });
        ranked.truncate(cap);
        // A newcomer waits until the worker that it replaces has let go, so the cap holds throughout.
        let here = |worker: &Candidate| worker.present || seated(worker);
        let mut free = cap.saturating_sub(candidates.iter().filter(|worker| here(worker)).count());
        ranked.retain(|worker| {
            here(worker) || free.checked_sub(1).inspect(|left| free = *left).is_some()
        });
        ranked.iter().map(|worker| worker.id.to_owned()).collect()
    }
}
