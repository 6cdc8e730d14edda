//! Marches many rays at once, and keeps every lane busy.
//!
//! Rays wait in a queue that fits the first-level cache. A pass gives each one step and packs the
//! unfinished ones together again. A ray's result depends on that ray alone, never on its company.

use std::sync::atomic::{AtomicBool, Ordering};

use fearless_simd::prelude::*;

use super::{
    lanes::{Float, Lanes, Machine, Mask, Triple, vectorized},
    orbit::Set,
    step::{Kind, Progress, step},
};
use crate::Cancelled;

const CAPACITY: usize = 448;

/// Rays or cones, over the stretch from `start` to `end`.
pub struct Rays<M: Machine> {
    pub origin: Triple<M>,
    pub direction: Triple<M>,
    pub start: Lanes<M>,
    pub end: Lanes<M>,
    /// A cone's radius, or a ray's tolerance, at the origin.
    pub width: Lanes<M>,
}

/// The queue's columns.
const ORIGIN: usize = 0;
const DIRECTION: usize = 3;
const END: usize = 6;
const WIDTH: usize = 7;
const PLACE: usize = 8;
const NEXT: usize = 9;
const KEPT: usize = 10;
const BALL: usize = 11;
const COLUMNS: usize = 12;

#[repr(align(64))]
struct Queue<F> {
    columns: [[F; CAPACITY]; COLUMNS],
    stopped_places: [F; CAPACITY],
    stopped_at: [F; CAPACITY],
}

pub struct Marcher<'a, M: Machine> {
    machine: M,
    pub set: Set<M>,
    cancel: &'a AtomicBool,
    queue: Box<Queue<M::Float>>,
    waiting: usize,
    kind: Kind,
    /// How much `width` grows per unit of way.
    widening: f64,
    results: Vec<Lanes<M>>,
}

impl<'a, M: Machine> Marcher<'a, M> {
    pub fn new(machine: M, set: Set<M>, cancel: &'a AtomicBool) -> Self {
        let column = [M::Float::default(); CAPACITY];
        let queue = Queue {
            columns: [column; COLUMNS],
            stopped_places: column,
            stopped_at: column,
        };
        Self {
            machine,
            set,
            cancel,
            queue: Box::new(queue),
            waiting: 0,
            kind: Kind::Cone,
            widening: 0.0,
            results: Vec::new(),
        }
    }

    /// Starts a march of `vectors` vectors. Lanes that never stop get the result `otherwise`.
    #[inline(always)]
    pub fn begin(&mut self, kind: Kind, widening: f64, vectors: usize, otherwise: f64) {
        (self.kind, self.widening) = (kind, widening);
        self.results = vec![self.machine.splat(otherwise); vectors];
    }

    /// Adds the lanes of `wanted`, whose results go to vector `place`.
    #[inline(always)]
    pub fn add(&mut self, place: usize, wanted: Mask<M>, rays: Rays<M>) -> Result<(), Cancelled> {
        let Rays {
            origin,
            direction,
            start,
            end,
            width,
        } = rays;
        let place = self.machine.indices(place * M::LANES);
        let no_ball = self.machine.splat(0.0);
        let values = [
            origin.0,
            origin.1,
            origin.2,
            direction.0,
            direction.1,
            direction.2,
            end,
            width,
            place,
            start,
            start,
            no_ball,
        ];
        let wanted = wanted & start.lt(end);
        let at = self.waiting.min(CAPACITY - M::LANES);
        for column in 0..COLUMNS {
            values[column].store_packed(wanted, &mut self.queue.columns[column][at..]);
        }
        self.waiting += wanted.to_bitmask().count_ones() as usize;
        while self.waiting > CAPACITY - M::LANES {
            self.pass()?;
        }
        Ok(())
    }

    /// Where each lane stopped.
    pub fn finish(&mut self) -> Result<Vec<Lanes<M>>, Cancelled> {
        while self.waiting > 0 {
            self.pass()?;
        }
        Ok(std::mem::take(&mut self.results))
    }

    pub fn check_cancel(&self) -> Result<(), Cancelled> {
        if self.cancel.load(Ordering::Relaxed) {
            Err(Cancelled)
        } else {
            Ok(())
        }
    }

    #[inline(never)]
    fn pass(&mut self) -> Result<(), Cancelled> {
        self.check_cancel()?;
        let stopped = match self.kind {
            Kind::Cone => vectorized!(self.machine, self.step_all(Kind::Cone)),
            Kind::Sight => vectorized!(self.machine, self.step_all(Kind::Sight)),
            Kind::Shadow => vectorized!(self.machine, self.step_all(Kind::Shadow)),
        };
        let places = &self.queue.stopped_places[..stopped];
        for (place, at) in places.iter().zip(&self.queue.stopped_at) {
            let place = place.to_index();
            self.results[place / M::LANES].as_mut_slice()[place % M::LANES] = *at;
        }
        Ok(())
    }

    #[inline(always)]
    fn step_all(&mut self, kind: Kind) -> usize {
        // As many vectors side by side as the registers hold: AVX-512 has twice the others' number.
        if const { size_of::<Lanes<M>>() == 64 } {
            self.step_all_by::<4>(kind)
        } else {
            self.step_all_by::<2>(kind)
        }
    }

    /// Gives every waiting ray one step, and returns how many stopped.
    #[inline(always)]
    fn step_all_by<const N: usize>(&mut self, kind: Kind) -> usize {
        let (machine, set, queue) = (self.machine, &self.set, &mut *self.queue);
        let widening = machine.splat(self.widening);
        let waiting = self.waiting.min(CAPACITY);
        let (mut going_on, mut stopped) = (0, 0);
        for chunk in 0..waiting.div_ceil(N * M::LANES) {
            let first = (chunk * N * M::LANES).min(CAPACITY - N * M::LANES);
            let mut points = [Triple(widening, widening, widening); N];
            let mut present = [machine.first(0); N];
            for k in 0..N {
                let at = first + k * M::LANES;
                let next = machine.load(&queue.columns[NEXT][at..]);
                let direction = queue.triple(machine, DIRECTION, at);
                points[k] = direction.mul_add(next, queue.triple(machine, ORIGIN, at));
                present[k] = machine.first(waiting.saturating_sub(at));
            }
            let ends = set.follow(points, present);
            for k in 0..N {
                let at = first + k * M::LANES;
                let mut values = [widening; COLUMNS];
                for column in 0..COLUMNS {
                    values[column] = machine.load(&queue.columns[column][at..]);
                }
                let progress = Progress {
                    next: values[NEXT],
                    kept: values[KEPT],
                    ball: values[BALL],
                };
                let width = progress.next.mul_add(widening, values[WIDTH]);
                let outcome = step(kind, progress, values[END], width, ends[k].estimate());

                let (mask, to) = (outcome.stopped & present[k], stopped.min(at));
                values[PLACE].store_packed(mask, &mut queue.stopped_places[to..]);
                (outcome.stopped_at).store_packed(mask, &mut queue.stopped_at[to..]);
                stopped += mask.to_bitmask().count_ones() as usize;

                values[NEXT] = outcome.progress.next;
                values[KEPT] = outcome.progress.kept;
                values[BALL] = outcome.progress.ball;
                let (mask, to) = (outcome.going_on & present[k], going_on.min(at));
                for column in 0..COLUMNS {
                    values[column].store_packed(mask, &mut queue.columns[column][to..]);
                }
                going_on += mask.to_bitmask().count_ones() as usize;
            }
        }
        self.waiting = going_on;
        stopped
    }
}

impl<F: Float> Queue<F> {
    #[inline(always)]
    fn triple<M: Machine<Float = F>>(&self, machine: M, column: usize, at: usize) -> Triple<M> {
        Triple(
            machine.load(&self.columns[column][at..]),
            machine.load(&self.columns[column + 1][at..]),
            machine.load(&self.columns[column + 2][at..]),
        )
    }
}

/// Where a line is within `radius_squared` of the origin. The stretch is empty if it never is.
#[inline(always)]
pub fn chord<M: Machine>(
    origin: Triple<M>,
    direction: Triple<M>,
    radius_squared: Lanes<M>,
) -> (Lanes<M>, Lanes<M>) {
    let middle = -origin.dot(direction);
    let closest = direction.mul_add(middle, origin);
    let half = (radius_squared - closest.dot(closest)).max(0.0).sqrt();
    (middle - half, middle + half)
}
