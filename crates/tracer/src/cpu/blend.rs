//! The sum of a blend's exposures. Twin of [`crate::film::Sums::expose`].

use fearless_simd::prelude::*;
use quatfarm_scene::Channel;

use super::{
    Kernel,
    blocks::Pixel,
    lanes::{Lanes, Machine, Mask, lanes_of, vectorized},
    triple::Triple,
};
use crate::{film::Film, patch::Patch, rules::NO_DEPTH};

const DEPTH: usize = Channel::Depth as usize;
/// A row's last vector may reach this far past its end.
const MOST_LANES: usize = 16;

/// One patch's sums so far.
pub struct Exposed {
    /// Of the exposure that is being added.
    pub weight: f32,
    width: usize,
    /// For each [`Channel`], as far as the last that is needed.
    planes: Vec<Vec<f32>>,
}

impl Exposed {
    pub fn new(patch: &Patch, film: &Film) -> Self {
        let width = (patch.right - patch.left) as usize;
        let last = (film.channels.iter()).fold(DEPTH, |last, &channel| last.max(channel as usize));
        let plane = |channel| {
            let start = if channel == DEPTH { NO_DEPTH } else { 0.0 };
            vec![start as f32; width * patch.lines.len() + MOST_LANES]
        };
        Self {
            weight: 0.0,
            width,
            planes: (0..=last).map(plane).collect(),
        }
    }

    /// The place counts from the patch's corner.
    #[inline(always)]
    pub fn add<M: Machine>(
        &mut self,
        [x, y]: [Lanes<M>; 2],
        values: &[Lanes<M>; Channel::COUNT],
        wanted: Mask<M>,
    ) {
        let index = y.mul_add(self.width as f64, x).round_in_place();
        for (channel, (plane, values)) in self.planes.iter_mut().zip(values).enumerate() {
            for lane in lanes_of::<M>(wanted.to_bitmask()) {
                let (sum, value) = (
                    &mut plane[index.rounded_lane(lane)],
                    values.get(lane) as f32,
                );
                *sum = match channel {
                    DEPTH => sum.min(value),
                    _ => *sum + self.weight * value,
                };
            }
        }
    }
}

impl<M: Machine<Float = f32>> Kernel<'_, M> {
    #[inline(never)]
    pub(super) fn develop_blend(&self, exposed: &Exposed, patch: &mut Patch) {
        self.fill_background(patch);
        let (machine, width) = (self.machine, exposed.width);
        vectorized!(machine, {
            for row in 0..patch.lines.len() {
                for column in (0..width).step_by(M::LANES) {
                    let mut sums = [machine.splat(0.0); Channel::COUNT];
                    for (sum, plane) in sums.iter_mut().zip(&exposed.planes) {
                        *sum = machine.load(&plane[row * width + column..]);
                    }
                    let [red, green, blue, hits, depth, x, y, z, a, b, c] = sums;
                    let wanted = machine.first(width - column) & hits.gt(0.0);
                    if !wanted.any_true() {
                        continue;
                    }
                    let mut pixel = Pixel::new(depth);
                    (pixel.color, pixel.hits, pixel.depth) =
                        (Triple(red, green, blue), hits, depth);
                    (pixel.normal, pixel.albedo) = (Triple(x, y, z), Triple(a, b, c));
                    let (x, y) = (
                        machine.counting() + column as f64,
                        machine.splat(row as f64),
                    );
                    let place = [x + f64::from(patch.left), y + f64::from(patch.top)];
                    self.put(
                        [x, y],
                        &self.develop(place, &pixel, 1, wanted),
                        wanted,
                        patch,
                    );
                }
            }
        });
    }
}
