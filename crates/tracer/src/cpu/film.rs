//! Sums to bytes, a vector at a time. Twin of [`crate::film`], which explains it.

use fearless_simd::prelude::*;
use quatfarm_scene::{Channel, GradientShape, ToneCurve};

use super::{
    Kernel,
    blocks::{Blocks, Pixel},
    lanes::{Lanes, Machine, Mask, lanes_of, vectorized},
    ray::MISS,
    triple::Triple,
};
use crate::{
    film::DITHER,
    patch::Patch,
    rules::{FILMIC_CONTRAST, LEAST_HITS, MIDDLE_GREY, NO_DEPTH},
    sampling::{BLOCK, member_at},
};

/// sRGB's curve as a polynomial in the light's root, to a fiftieth of an 8-bit level.
const SRGB_BY_ROOT: [f64; 8] = [
    1.843_896,
    -7.557_264,
    12.843_139,
    -11.812_181,
    6.528_081,
    -2.425_737,
    1.623_92,
    -0.043_783,
];

impl<M: Machine> Kernel<'_, M> {
    #[inline(never)]
    pub(super) fn fill_background(&self, patch: &mut Patch) {
        let (machine, film) = (self.machine, &self.scene.film);
        if let Some(pixel) = film.flat_background() {
            return patch.fill(&pixel);
        }
        vectorized!(machine, {
            let (nothing, lanes) = (Pixel::new(machine.splat(MISS)), machine.counting());
            for (y, line) in (patch.top..).zip(&mut patch.lines) {
                let parts = line.chunks_mut(M::LANES * film.pixel_bytes);
                for (x, part) in (patch.left..).step_by(M::LANES).zip(parts) {
                    let place = [lanes + f64::from(x), machine.splat(y.into())];
                    let values = self.develop(place, &nothing, 1, machine.first(M::LANES));
                    let outs = part.chunks_exact_mut(film.pixel_bytes);
                    if film.pixel_bytes == 3 {
                        let packed = pack_rgb(&values);
                        for (lane, out) in outs.enumerate() {
                            out.copy_from_slice(&packed.low_bits(lane).to_le_bytes()[..3]);
                        }
                    } else {
                        outs.enumerate()
                            .for_each(|(lane, out)| self.store(&values, lane, out));
                    }
                }
            }
        });
    }

    /// Writes the pixels of these blocks that were hit, and says whether any is in the patch.
    #[inline(never)]
    pub(super) fn write(
        &mut self,
        blocks: &Blocks<M>,
        done: Mask<M>,
        taken: u32,
        patch: &mut Patch,
    ) -> bool {
        let film = &self.scene.film;
        let to_corner = film.size / 2.0 - 0.5;
        vectorized!(self.machine, {
            let (mut hit, [x, y]) = (false, blocks.middle_of(0));
            let (x, y) = (x + to_corner.x, y + to_corner.y);
            let mut places = [[x, y]; BLOCK as usize];
            for (step, place) in (0..).zip(&mut places) {
                *place = [x + f64::from(step), y + f64::from(step)];
            }
            let (left, right) = (x.like(patch.left.into()), x.like(patch.right.into()));
            let (top, bottom) = (x.like(patch.top.into()), x.like(patch.bottom().into()));
            for (member, pixel) in blocks.pixels.iter().enumerate() {
                let [across, down] = member_at(member);
                let (x, y) = (places[across as usize][0], places[down as usize][1]);
                let inside = x.ge(left) & x.lt(right) & y.ge(top) & y.lt(bottom);
                let wanted = done & inside & pixel.hits.gt(0.0);
                if !wanted.any_true() {
                    continue;
                }
                hit = true;
                let values = self.develop([x, y], pixel, taken, wanted);
                let place = [x - left, y - top];
                match &mut self.exposed {
                    Some(exposed) => exposed.add(place, &values, wanted),
                    None => self.put(place, &values, wanted, patch),
                }
            }
            hit
        })
    }

    /// The place counts from the patch's corner.
    #[inline(always)]
    pub(super) fn put(
        &self,
        [x, y]: [Lanes<M>; 2],
        values: &[Lanes<M>; Channel::COUNT],
        wanted: Mask<M>,
        patch: &mut Patch,
    ) {
        let pixel_bytes = self.scene.film.pixel_bytes;
        let (byte, line) = (
            (x * pixel_bytes as f64).round_in_place(),
            y.round_in_place(),
        );
        let packed = pack_rgb(values);
        for lane in lanes_of::<M>(wanted.to_bitmask()) {
            let out = &mut patch.lines[line.rounded_lane(lane)][byte.rounded_lane(lane)..];
            match pixel_bytes {
                3 => out[..3].copy_from_slice(&packed.low_bits(lane).to_le_bytes()[..3]),
                _ => self.store(values, lane, out),
            }
        }
    }

    #[inline(always)]
    fn store(&self, values: &[Lanes<M>; Channel::COUNT], lane: usize, out: &mut [u8]) {
        let film = &self.scene.film;
        match film.linear {
            true => film.store(|channel| values[channel as usize].get(lane), out),
            false => film.store(
                |channel| (values[channel as usize].rounded_lane(lane) as u32).into(),
                out,
            ),
        }
    }

    /// A PNG's levels are as by [`Lanes::round_in_place`].
    #[inline(always)]
    pub(super) fn develop(
        &self,
        [x, y]: [Lanes<M>; 2],
        pixel: &Pixel<M>,
        taken: u32,
        wanted: Mask<M>,
    ) -> [Lanes<M>; Channel::COUNT] {
        let (machine, scene, film) = (self.machine, self.scene, &self.scene.film);
        let coverage = (pixel.hits * f64::from(taken).recip()).min(1.0);
        let mut mixed = pixel.color * (film.gain / f64::from(taken));
        let (mut background, is_partial) = (mixed, wanted & pixel.hits.lt(f64::from(taken)));
        if is_partial.any_true() {
            let uncovered = (-pixel.hits + f64::from(taken)).max(0.0) * f64::from(taken).recip();
            background = self.background(x, y);
            mixed = background.mul_add(uncovered, mixed);
        }
        let depth = (pixel.depth + scene.clear).min(NO_DEPTH);
        if film.linear {
            let (turned, _) = pixel.normal.direction_and_length();
            let albedo = pixel.albedo * f64::from(taken).recip();
            let mut values = [
                mixed.0, mixed.1, mixed.2, coverage, depth, depth, depth, depth, albedo.0,
                albedo.1, albedo.2,
            ];
            for axis in 0..3 {
                values[5 + axis] = machine.splat3(scene.to_world.row(axis)).dot(turned);
            }
            return values;
        }
        let mut toned = self.tone(mixed);
        let on_outline = pixel.hits.gt(0.0) & is_partial;
        if on_outline.any_true() && (film.alpha || !film.is_streaked) {
            let solid = self.tone(pixel.color * (pixel.hits.max(LEAST_HITS).recip() * film.gain));
            let blur = (depth.recip() - film.focus.recip())
                .abs()
                .when(depth.lt(NO_DEPTH), 0.0)
                * film.blur;
            let sharp = self.tone(background).lerp(solid, coverage);
            let outline = if film.alpha {
                solid
            } else {
                sharp.lerp(toned, blur.min(1.0))
            };
            toned = outline.when(on_outline, toned);
        }
        let dither = match film.gradient {
            Some(_) => ((x * DITHER[0]).fract() + (y * DITHER[1]).fract()).fract() - 127.0 / 256.0,
            None => machine.splat(0.0),
        };
        let mut values = [(coverage * film.white).round_in_place(); Channel::COUNT];
        let lights = [toned.0, toned.1, toned.2];
        let mut curves = lights;
        if film.white > 255.0 {
            for curve in &mut curves {
                *curve = (curve.log2() * (1.0 / 2.4)).exp2().mul_add(1.055, -0.055);
            }
        } else {
            for curve in &mut curves {
                *curve = curve.sqrt().polynomial(SRGB_BY_ROOT);
            }
        }
        for k in 0..3 {
            let level = curves[k]
                .min(1.0)
                .when(lights[k].gt(0.003_130_8), lights[k] * 12.92);
            values[k] = level.mul_add(film.white, dither).max(0.0).round_in_place();
        }
        values
    }

    #[inline(always)]
    fn background(&self, x: Lanes<M>, y: Lanes<M>) -> Triple<M> {
        let (machine, film) = (self.machine, &self.scene.film);
        let share = match film.gradient {
            None => machine.splat(0.0),
            Some(GradientShape::Vertical) => (y + 0.5) * film.size.y.recip(),
            Some(GradientShape::Radial) => {
                let (x, y) = (
                    x.mul_add(2.0, 1.0 - film.size.x),
                    y.mul_add(2.0, 1.0 - film.size.y),
                );
                let out = (x.mul_add(x, y * y) * film.size.length_squared().recip()).sqrt();
                out * out * out.mul_add(-2.0, 3.0)
            }
        };
        let root = (machine.splat3(film.roots[0])).lerp(machine.splat3(film.roots[1]), share);
        root.times(root)
    }

    #[inline(always)]
    fn tone(&self, color: Triple<M>) -> Triple<M> {
        let mut channels = [color.0, color.1, color.2];
        for light in &mut channels {
            *light = match self.scene.film.curve {
                ToneCurve::Clip => light.min(1.0),
                ToneCurve::Soft => light
                    .recip()
                    .mul_add(-0.25, 1.0)
                    .when(light.gt(0.5), *light),
                ToneCurve::Filmic => {
                    let relative = light.min(1e9).max(0.0) * MIDDLE_GREY.recip();
                    let response = (relative.log2() * FILMIC_CONTRAST).exp2();
                    response / (response + (1.0 - MIDDLE_GREY) / MIDDLE_GREY)
                }
            };
        }
        Triple(channels[0], channels[1], channels[2])
    }
}

/// The usual pixel's three bytes in one number, for [`Lanes::low_bits`] to read.
#[inline(always)]
fn pack_rgb<M: Machine>(levels: &[Lanes<M>; Channel::COUNT]) -> Lanes<M> {
    levels[0].join_bytes(levels[1].join_bytes(levels[2]))
}
