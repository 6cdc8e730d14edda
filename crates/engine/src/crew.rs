//! The threads that serve the board: two for each GPU, and under `auto` the CPU's beside them.

use std::{
    sync::{
        Arc, Condvar, Mutex, MutexGuard,
        atomic::{AtomicBool, Ordering},
        mpsc::{self, Receiver},
    },
    thread::{self, JoinHandle},
    time::{Duration, Instant},
};

use quatfarm_scene::{Frame, Rows, row_cost};
use quatfarm_tracer::{
    TraceError,
    gpu::{Batches, Gpu, NoGpu},
};

use crate::{
    Rendered,
    board::{Answer, Board, Order, Side},
};

const THREADS_PER_GPU: usize = 2;
/// How often a waiting caller looks at its flag.
const CANCEL_CHECK: Duration = Duration::from_millis(20);
/// A CPU thread that a GPU has overtaken rests, ever longer, and leaves its core to compression.
const FIRST_REST: Duration = Duration::from_millis(2);
const LONGEST_REST: Duration = Duration::from_secs(1);
/// Beside GPUs that are this many times as fast as all CPU threads, those only hold up rows and their compression.
const OUTCLASSED: f64 = 3.0;
/// What is left of a side's record after each strip. Rows of background say little about the next ones.
const MEMORY: f64 = 0.9;

#[derive(Default)]
pub struct Crew {
    shared: Arc<Shared>,
    threads: Vec<JoinHandle<()>>,
}

#[derive(Default)]
struct Shared {
    state: Mutex<State>,
    /// One for each side.
    posted: [Condvar; 2],
    closing: Condvar,
}

#[derive(Default)]
struct State {
    board: Board,
    gpus: Vec<Arc<Gpu>>,
    helpers: usize,
    /// For each side.
    done: [Done; 2],
    is_closed: bool,
}

/// The cost of the rows that a side has traced lately, and the seconds that one GPU or thread took for them.
#[derive(Clone, Copy, Default)]
struct Done {
    cost: f64,
    seconds: f64,
}

impl State {
    fn note(&mut self, side: Side, order: Option<&Order>, time: Duration) {
        let done = &mut self.done[side as usize];
        done.cost = MEMORY * done.cost
            + order.map_or(0.0, |order| {
                row_cost(&order.frame) as f64 * f64::from(order.rows.len())
            });
        done.seconds = MEMORY * done.seconds + time.as_secs_f64();
    }

    /// Not until both sides have been timed.
    fn is_cpu_outclassed(&self) -> bool {
        let rate = |side: Side| self.done[side as usize].cost / self.done[side as usize].seconds;
        rate(Side::Gpu) * self.gpus.len() as f64
            > OUTCLASSED * rate(Side::Cpu) * self.helpers as f64
    }
}

/// Rows on their way. Dropping it stops the work on them.
pub(crate) struct Ticket {
    order: Arc<Order>,
    answer: Receiver<Result<Answer, TraceError>>,
}

impl Crew {
    /// Calls `open` on a new thread after `delay`, and puts the GPU to work. `open` is told whether
    /// to go on. The receiver hears how that went.
    pub(crate) fn add_gpu(
        &mut self,
        delay: Duration,
        open: impl FnOnce(&dyn Fn() -> bool) -> Result<Gpu, NoGpu> + Send + 'static,
    ) -> Receiver<Result<(), NoGpu>> {
        let (report, outcome) = mpsc::channel();
        self.spawn("gpu", move |shared| {
            shared.rest(delay);
            let is_open = || !shared.lock().is_closed;
            let gpu = match is_open().then(|| open(&is_open)) {
                Some(Ok(gpu)) => Arc::new(gpu),
                Some(Err(reason)) if is_open() => {
                    if let Err(unheard) = report.send(Err(reason)) {
                        unheard
                            .0
                            .unwrap_or_else(|reason| tracing::warn!("{reason}"));
                    }
                    return;
                }
                _ => return,
            };
            shared.lock().gpus.push(gpu.clone());
            let _ = report.send(Ok(()));
            thread::scope(|scope| {
                for _ in 1..THREADS_PER_GPU {
                    scope.spawn(|| shared.drive(&gpu));
                }
                shared.drive(&gpu);
            });
        });
        outcome
    }

    pub(crate) fn add_helper(
        &mut self,
        render: impl Fn(&Frame, Rows, &AtomicBool) -> Result<Rendered, TraceError> + Send + 'static,
    ) {
        self.shared.lock().helpers += 1;
        self.spawn("helper", move |shared| {
            let mut rest = Duration::ZERO;
            while let Some(order) = shared.take(Side::Cpu, |_, _| 1).pop() {
                let start = Instant::now();
                let band = render(&order.frame, order.rows, &order.is_over).map(Answer::Band);
                let was_first = order.answer(band);
                shared
                    .lock()
                    .note(Side::Cpu, was_first.then_some(&order), start.elapsed());
                rest = match was_first {
                    true => Duration::ZERO,
                    false => (2 * rest).clamp(FIRST_REST, LONGEST_REST),
                };
                shared.rest(rest);
            }
        });
    }

    fn spawn(&mut self, name: &str, work: impl FnOnce(&Shared) + Send + 'static) {
        let shared = self.shared.clone();
        let thread = thread::Builder::new()
            .name(name.into())
            .spawn(move || work(&shared));
        self.threads.push(thread.expect("a thread can start"));
    }

    /// Those that have passed their check.
    pub fn gpus(&self) -> Vec<Arc<Gpu>> {
        self.shared.lock().gpus.clone()
    }

    pub(crate) fn order(&self, frame: &Frame, rows: Rows) -> Ticket {
        let (reply, answer) = mpsc::channel();
        let (frame, is_over) = (frame.clone(), AtomicBool::new(false));
        let order = Arc::new(Order {
            frame,
            rows,
            is_over,
            reply,
        });
        self.shared.lock().board.post(order.clone());
        self.shared.posted.iter().for_each(Condvar::notify_one);
        Ticket { order, answer }
    }
}

impl Drop for Crew {
    /// Vulkan drivers may crash if the process exits while a thread is inside them.
    fn drop(&mut self) {
        self.shared.lock().is_closed = true;
        let Shared {
            posted, closing, ..
        } = &*self.shared;
        posted.iter().chain([closing]).for_each(Condvar::notify_all);
        for thread in self.threads.drain(..) {
            let _ = thread.join();
        }
    }
}

impl Shared {
    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().expect("no thread has panicked")
    }

    fn rest(&self, time: Duration) {
        drop((self.closing).wait_timeout_while(self.lock(), time, |state| !state.is_closed));
    }

    /// Waits for orders, and gives none once the crew is closed. `count` is also told a GPU thread's fair share.
    fn take(&self, side: Side, count: impl Fn(&[&Order], usize) -> usize) -> Vec<Arc<Order>> {
        let mut state = self.lock();
        while !state.is_closed {
            if side == Side::Cpu && state.is_cpu_outclassed() {
                state = (self.closing.wait_timeout(state, LONGEST_REST))
                    .expect("no thread has panicked")
                    .0;
                continue;
            }
            let threads = THREADS_PER_GPU * state.gpus.len().max(1);
            let taken =
                (state.board).take(side, |offered, all| count(offered, all.div_ceil(threads)));
            if !taken.is_empty() {
                // There may be more for the next thread.
                self.posted[side as usize].notify_one();
                return taken;
            }
            state = self.posted[side as usize]
                .wait(state)
                .expect("no thread has panicked");
        }
        Vec::new()
    }

    fn drive(&self, gpu: &Gpu) {
        let mut batches = Batches::new(gpu);
        loop {
            let orders = self.take(Side::Gpu, |offered, share| {
                batches.takes(
                    offered
                        .iter()
                        .take(share)
                        .map(|order| (&order.frame, order.rows)),
                )
            });
            if orders.is_empty() {
                return;
            }
            self.trace_and_answer(&mut batches, &orders);
        }
    }

    fn trace_and_answer(&self, batches: &mut Batches, orders: &[Arc<Order>]) {
        let pieces: Vec<_> = orders
            .iter()
            .map(|order| (&order.frame, order.rows))
            .collect();
        match batches.trace(&pieces, &|| orders.iter().any(|order| order.is_wanted())) {
            Ok(all) => {
                for (order, traced) in orders.iter().zip(all) {
                    self.lock().note(Side::Gpu, Some(order), traced.time);
                    order.answer(Ok(Answer::Lines(traced)));
                }
            }
            // Only the rows with that ray may fail.
            Err(TraceError::TooManySteps(_)) if orders.len() > 1 => {
                (orders.chunks(1)).for_each(|alone| self.trace_and_answer(batches, alone));
            }
            Err(error) => {
                for order in orders {
                    order.answer(Err(error.clone()));
                }
            }
        }
    }
}

impl Ticket {
    pub fn wait(self, cancel: &AtomicBool) -> Result<Answer, TraceError> {
        while !cancel.load(Ordering::Relaxed) {
            if let Ok(answer) = self.answer.recv_timeout(CANCEL_CHECK) {
                return answer;
            }
        }
        Err(TraceError::Cancelled)
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        self.order.is_over.store(true, Ordering::Relaxed);
    }
}
