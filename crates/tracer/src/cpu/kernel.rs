//! One patch of the picture, through the chain of stages. Each stage is in a file of its own.

use std::{ops::Range, sync::atomic::AtomicBool};

use glam::{DVec2, UVec2};

use super::{
    blend::Exposed,
    blocks::{Batch, Blocks, OpenBlocks},
    camera::{Camera, Squares},
    lanes::Machine,
    march::Marcher,
    orbit::Set,
    ray::MISS,
    vertex::Packer,
};
use crate::{
    TraceError,
    patch::Patch,
    prepared::PreparedScene,
    sampling::{BLOCK, BLOCK_PIXELS},
};

/// The side of the squares of pixels that the first cones go around.
pub const COARSEST: u32 = 16;
/// The rays that are marched and shaded together: enough that the last few slow ones matter
/// little, and few enough to stay in the caches.
const BATCH_RAYS: usize = 8192;
/// The most samples of one pixel in a batch.
const BATCH_SAMPLES: usize = 16;

pub struct Kernel<'a, M: Machine> {
    pub machine: M,
    pub scene: &'a PreparedScene,
    pub camera: Camera<M>,
    pub marcher: Marcher<'a, M>,
    pub packer: Packer<M>,
    /// For an exposure of a blend, its pixels go here and not into the patch.
    pub exposed: Option<&'a mut Exposed>,
    /// Whether some ray of the patch's own pixels has hit.
    hit: bool,
}

impl<'a, M: Machine> Kernel<'a, M> {
    pub fn new(
        machine: M,
        scene: &'a PreparedScene,
        cancel: &'a AtomicBool,
        exposed: Option<&'a mut Exposed>,
    ) -> Self {
        Self {
            machine,
            scene,
            camera: Camera::new(machine, scene),
            marcher: Marcher::new(machine, Set::new(machine, scene, scene.gap), cancel),
            packer: Packer::new(),
            exposed,
            hit: false,
        }
    }

    /// Fills `patch`, and says whether a ray hit. A pixel depends on its whole block, so blocks that
    /// the patch's edge cuts are traced in full.
    pub fn paint(mut self, patch: &mut Patch) -> Result<bool, TraceError> {
        self.marcher.check_cancel()?;
        if self.exposed.is_none() {
            self.fill_background(patch);
        }
        let (sampling, mut open) = (self.scene.sampling, OpenBlocks::new());
        let mut round = sampling.round_after(0);
        let squares = self.blocks_near_the_solid(patch)?;
        for squares in squares.chunks(Self::batch_length(squares.len(), &round)) {
            let mut blocks = self.pixel_cones(squares)?;
            self.take_round(&mut blocks, &round, patch, &mut open)?;
        }
        while !open.vectors.is_empty() {
            round = sampling.round_after(round.end);
            let mut vectors = std::mem::replace(&mut open, OpenBlocks::new()).vectors;
            let length = Self::batch_length(vectors.len(), &round);
            for blocks in vectors.chunks_mut(length) {
                self.take_round(blocks, &round, patch, &mut open)?;
            }
        }
        Ok(self.hit)
    }

    /// The vectors of blocks in each of the equal batches that hold `vectors`.
    fn batch_length(vectors: usize, round: &Range<u32>) -> usize {
        let rays = vectors * M::LANES * BLOCK_PIXELS * round.len().min(BATCH_SAMPLES);
        vectors.div_ceil(rays.div_ceil(BATCH_RAYS).max(1)).max(1)
    }

    fn blocks_near_the_solid(&mut self, patch: &Patch) -> Result<Vec<Squares<M>>, TraceError> {
        let middle = self.scene.film.size / 2.0;
        let middles = |from: u32, to: u32, middle: f64| {
            let edges = (from - from % COARSEST..to).step_by(COARSEST as usize);
            edges.map(move |edge| f64::from(edge + COARSEST / 2) - middle)
        };
        let mut coarse = self
            .pack(middles(patch.top, patch.bottom(), middle.y).flat_map(|y| {
                middles(patch.left, patch.right, middle.x).map(move |x| [x, y, 0.0])
            }));
        self.cones(&mut coarse, [COARSEST; 2])?;
        let corners = [[patch.left, patch.top], [patch.right, patch.bottom()]];
        let within = corners.map(|corner| DVec2::from(UVec2::from(corner)) - middle);
        let mut blocks = self.split(&self.without_misses(&coarse), [COARSEST, BLOCK], within);
        self.cones(&mut blocks, [COARSEST, BLOCK])?;
        Ok(self.without_misses(&blocks))
    }

    /// With one sample, a pixel's cone would be its ray.
    fn finest_cone(&self) -> u32 {
        if self.scene.sampling.samples == 1 {
            2
        } else {
            1
        }
    }

    fn pixel_cones(&mut self, blocks: &[Squares<M>]) -> Result<Vec<Blocks<M>>, TraceError> {
        let picture = [-0.5, 0.5].map(|side| self.scene.film.size * side);
        let mut quads = self.split(blocks, [BLOCK, 2], picture);
        self.cones(&mut quads, [BLOCK, 2])?;
        let mut pixels = self.split(&quads, [2, 1], picture);
        if self.finest_cone() == 1 {
            self.cones(&mut pixels, [2, 1])?;
        }
        Ok(self.open(blocks, &pixels))
    }

    /// Takes the round's samples. Blocks that are then good enough are written, and the rest join `open`.
    fn take_round(
        &mut self,
        blocks: &mut [Blocks<M>],
        round: &Range<u32>,
        patch: &mut Patch,
        open: &mut OpenBlocks<M>,
    ) -> Result<(), TraceError> {
        for first in round.clone().step_by(BATCH_SAMPLES) {
            let samples = first..round.end.min(first + BATCH_SAMPLES as u32);
            let batch = Batch { blocks, samples };
            let mut surfaces = self.sight(&batch, self.finest_cone())?;
            let shaded = match &self.scene.lighting {
                Some(lighting) => self.follow_paths(lighting, &batch, &mut surfaces)?,
                None => self.shade(&batch, &mut surfaces)?,
            };
            self.gather(blocks, &surfaces, &shaded);
        }
        for blocks in blocks {
            let mut goes_on = self.machine.first(0);
            if round.end < self.scene.sampling.samples {
                goes_on = self.too_noisy(blocks, round.end);
                open.add(blocks, goes_on, self.scene.film.linear);
            }
            self.hit |= self.write(blocks, !goes_on, round.end, patch);
        }
        Ok(())
    }

    /// Fills whole vectors with `[x, y, clear]`.
    fn pack(&self, squares: impl Iterator<Item = [f64; 3]>) -> Vec<Squares<M>> {
        let (zero, mut packed) = (self.machine.splat(0.0), Vec::new());
        for (index, [x, y, clear]) in squares.enumerate() {
            let lane = index % M::LANES;
            if lane == 0 {
                let (x, y, clear) = (zero, zero, zero.like(MISS));
                packed.push(Squares { x, y, clear });
            }
            let last: &mut Squares<M> = &mut packed[index / M::LANES];
            last.x.set(lane, x);
            last.y.set(lane, y);
            last.clear.set(lane, clear);
        }
        packed
    }

    /// The squares that may hit, side by side.
    fn without_misses(&self, squares: &[Squares<M>]) -> Vec<Squares<M>> {
        let lanes = squares.iter().flat_map(|squares| {
            (0..M::LANES).map(|lane| [&squares.x, &squares.y, &squares.clear].map(|v| v.get(lane)))
        });
        self.pack(lanes.filter(|[.., clear]| *clear < MISS))
    }
}
