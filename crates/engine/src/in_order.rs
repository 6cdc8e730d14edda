//! Works on many items at once, and hands on the results in the items' order.
//!
//! No thread waits for another: whichever finishes the next result hands it on. Waking a thread
//! costs as much as tracing a few thousand rays.

use std::{
    collections::BTreeMap,
    iter::Enumerate,
    sync::{Mutex, MutexGuard},
};

use rayon::{ScopeFifo, ThreadPool};

/// Gives `sink` the result of `work` for each item, until it fails. At most `window` items are
/// started and not yet handed on.
pub fn map_in_order<Item, Output: Send, Error: Send>(
    pool: &ThreadPool,
    window: usize,
    items: impl Iterator<Item = Item> + Send,
    work: impl Fn(Item) -> Output + Sync,
    sink: impl FnMut(Output) -> Result<(), Error> + Send,
) -> Result<(), Error> {
    let line = Line {
        items: Mutex::new(Some(items.enumerate())),
        work,
        shelf: Mutex::new(Shelf {
            finished: BTreeMap::new(),
            next: 0,
            sink: Some(sink),
            outcome: Ok(()),
        }),
    };
    pool.in_place_scope_fifo(|scope| (0..window).for_each(|_| line.start_one(scope)));
    std::mem::replace(&mut lock(&line.shelf).outcome, Ok(()))
}

struct Line<Items, Work, Output, Sink, Error> {
    /// `None` once the sink has failed.
    items: Mutex<Option<Enumerate<Items>>>,
    work: Work,
    shelf: Mutex<Shelf<Output, Sink, Error>>,
}

struct Shelf<Output, Sink, Error> {
    finished: BTreeMap<usize, Output>,
    next: usize,
    /// `None` while a thread is handing on results, and after a failure.
    sink: Option<Sink>,
    outcome: Result<(), Error>,
}

impl<Items, Work, Output, Sink, Error> Line<Items, Work, Output, Sink, Error>
where
    Items: Iterator + Send,
    Work: Fn(Items::Item) -> Output + Sync,
    Output: Send,
    Sink: FnMut(Output) -> Result<(), Error> + Send,
    Error: Send,
{
    fn start_one<'a>(&'a self, scope: &ScopeFifo<'a>) {
        scope.spawn_fifo(|scope| {
            let item = lock(&self.items).as_mut().and_then(Iterator::next);
            if let Some((index, item)) = item {
                self.hand_on(index, (self.work)(item), scope);
            }
        });
    }

    fn hand_on<'a>(&'a self, index: usize, output: Output, scope: &ScopeFifo<'a>) {
        let mut shelf = lock(&self.shelf);
        shelf.finished.insert(index, output);
        let Some(mut sink) = shelf.sink.take() else {
            return;
        };
        while let Some(output) = shelf.take_next() {
            drop(shelf);
            if let Err(error) = sink(output) {
                lock(&self.items).take();
                lock(&self.shelf).outcome = Err(error);
                return;
            }
            self.start_one(scope);
            shelf = lock(&self.shelf);
        }
        shelf.sink = Some(sink);
    }
}

impl<Output, Sink, Error> Shelf<Output, Sink, Error> {
    fn take_next(&mut self) -> Option<Output> {
        self.finished.remove(&self.next).inspect(|_| self.next += 1)
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().expect("another thread has panicked")
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

    use proptest::{prelude::*, test_runner::RngSeed};
    use rayon::{ThreadPoolBuilder, prelude::*};

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn results_come_in_order_within_the_window_until_the_sink_fails(
            threads in 1..6usize,
            window in 1..9usize,
            yields in prop::collection::vec(0..20usize, 0..60),
            fails_at in 0..90usize,
        ) {
            let pool = ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
            let (started, mut heard, mut widest) = (AtomicUsize::new(0), Vec::new(), 0);
            let work = |index: usize| {
                started.fetch_add(1, SeqCst);
                // As a tile does, it shares its parts with the other threads.
                (0..yields[index]).into_par_iter().for_each(|_| std::thread::yield_now());
                index
            };
            let outcome = map_in_order(&pool, window, 0..yields.len(), work, |index| {
                widest = widest.max(started.load(SeqCst) - index);
                heard.push(index);
                if index == fails_at { Err(index) } else { Ok(()) }
            });
            prop_assert_eq!(outcome.err(), (fails_at < yields.len()).then_some(fails_at));
            prop_assert_eq!(heard, Vec::from_iter(0..yields.len().min(fails_at + 1)));
            prop_assert!(widest <= window && started.into_inner() <= fails_at + window);
        }
    }
}
