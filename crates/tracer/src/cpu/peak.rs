//! How close the innermost loop comes to what one core can compute at all.

use std::{
    hint::black_box,
    time::{Duration, Instant},
};

use glam::DVec3;
use quatfarm_scene::{Frame, Scene};

use super::{
    lanes::{Machine, vectorized},
    orbit::{MOST_SIDE_BY_SIDE, Set},
};
use crate::prepared::PreparedScene;

const ROUNDS: u32 = 20_000;
/// The fastest try counts, since other programs only ever slow one down.
const TRIES: u32 = 50;
/// Enough independent sums to hide the latency of two multiply-add units.
const SUMS: usize = 12;
/// Five multiply-adds, one product and two sums.
const OPERATIONS_PER_ITERATION: f64 = 13.0;

/// Operations on 32-bit floats per second, on one core. A multiply-add counts as two.
#[derive(Clone, Copy, Debug)]
pub struct Arithmetic {
    /// Following orbits that never escape, as rays next to the surface do.
    pub kernel: f64,
    /// Nothing but multiply-adds.
    pub peak: f64,
}

pub fn measure<M: Machine>(machine: M) -> Arithmetic {
    // The orbit of 0 stays bounded for this c, through the default 10 iterations and for ever.
    let frame = Frame::new(Scene::new([-0.5, 0.2, 0.1, 0.3])).expect("the defaults are valid");
    let scene = &PreparedScene::new(&frame);
    let kernel = fastest(|| orbits(machine, scene));
    let peak = fastest(|| multiply_adds(machine));
    Arithmetic { kernel, peak }
}

/// `work` returns how many operations it did.
fn fastest(work: impl Fn() -> f64) -> f64 {
    let rate = |_| {
        let start = Instant::now();
        work() / start.elapsed().max(Duration::from_nanos(1)).as_secs_f64()
    };
    (0..TRIES).map(rate).fold(0.0, f64::max)
}

fn orbits<M: Machine>(machine: M, scene: &PreparedScene) -> f64 {
    let (set, calls) = (Set::new(machine, scene, scene.gap), ROUNDS / 40);
    let points = [machine.splat3(DVec3::ZERO); MOST_SIDE_BY_SIDE];
    let mut ends = [[machine.splat(0.0); 3]; MOST_SIDE_BY_SIDE];
    for _ in 0..calls {
        let points = black_box(&points);
        set.follow_all(
            points.len(),
            #[inline(always)]
            |index| points[index],
            black_box(&mut ends),
        );
    }
    f64::from(calls * scene.iterations)
        * (points.len() * M::LANES) as f64
        * OPERATIONS_PER_ITERATION
}

fn multiply_adds<M: Machine>(machine: M) -> f64 {
    vectorized!(machine, {
        let half = black_box(machine.splat(0.5));
        let mut sums = [half; SUMS];
        for sum in &mut sums {
            *sum = black_box(half);
        }
        for _ in 0..ROUNDS {
            for k in 0..SUMS {
                sums[k] = sums[k].mul_add(half, half);
            }
        }
        for sum in sums {
            black_box(sum);
        }
    });
    f64::from(ROUNDS) * (SUMS * M::LANES * 2) as f64
}
