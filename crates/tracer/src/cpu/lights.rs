//! The sky and the emitters. Twin of lights.wgsl, and of reference/lights.rs, which explains it.

use std::f64::consts::PI;

use glam::DVec2;

use super::{
    lanes::{Lanes, Machine, Mask},
    material::Material,
    ray::MISS,
    triple::Triple,
};
use crate::{
    lighting::{Emitter, Lighting, mean},
    rules::{BOX_GAIN, CORE_GLOW, GROUND_BAND},
};

/// Over this, a ratio's square would overflow.
const LONGEST_ODDS: f64 = 1e15;

/// A shadow ray, and the light that comes if it gets through.
#[derive(Clone, Copy)]
pub struct Aim<M: Machine> {
    pub direction: Triple<M>,
    pub reach: Lanes<M>,
    pub reward: Triple<M>,
}

/// An emitter in each lane.
#[derive(Clone, Copy)]
struct Emitters<M: Machine> {
    position: Triple<M>,
    color: Triple<M>,
    half: [Lanes<M>; 2],
    first: Lanes<M>,
    chance: Lanes<M>,
    is_box: Mask<M>,
}

struct Facing<M: Machine> {
    axis: Triple<M>,
    distance: Lanes<M>,
    sides: [Triple<M>; 2],
    half: [Lanes<M>; 2],
    area: Lanes<M>,
}

impl<M: Machine> Emitters<M> {
    #[inline(always)]
    fn new(machine: M, emitter: &Emitter) -> Self {
        Self {
            position: machine.splat3(emitter.position),
            color: machine.splat3(emitter.color),
            half: [machine.splat(emitter.half.x), machine.splat(emitter.half.y)],
            first: machine.splat(emitter.first),
            chance: machine.splat(emitter.chance.max(1e-20)),
            is_box: machine.first(usize::from(emitter.is_box) * M::LANES),
        }
    }

    #[inline(always)]
    fn when(self, mask: Mask<M>, other: Self) -> Self {
        Self {
            position: self.position.when(mask, other.position),
            color: self.color.when(mask, other.color),
            half: [
                self.half[0].when(mask, other.half[0]),
                self.half[1].when(mask, other.half[1]),
            ],
            first: self.first.when(mask, other.first),
            chance: self.chance.when(mask, other.chance),
            is_box: (self.is_box & mask) | (other.is_box & !mask),
        }
    }

    #[inline(always)]
    fn facing(&self, point: Triple<M>, up: Triple<M>) -> Facing<M> {
        let way = self.position - point;
        let distance = way.dot(way).max(1e-30).sqrt();
        let (axis, per_distance) = (way * distance.recip(), distance.recip());
        let half = [
            (self.half[0] * per_distance).min(1e4),
            (self.half[1] * per_distance).min(1e4),
        ];
        let area = half[0] * half[1] * distance.like(4.0).when(self.is_box, PI);
        Facing {
            axis,
            distance,
            sides: axis.basis(up),
            half,
            area,
        }
    }

    #[inline(always)]
    fn flux(&self, facing: &Facing<M>, [x, y]: [Lanes<M>; 2]) -> Triple<M> {
        let (x, y) = (x.squared().min(2.0), y.squared().min(2.0));
        let of_a_box = (-x.squared().squared() + 1.0).max(0.0)
            * (-y.squared().squared() + 1.0).max(0.0)
            * BOX_GAIN;
        let profile = of_a_box.when(self.is_box, x.like(1.0).when((x + y).le(1.0), 0.0));
        self.color * (profile * (facing.half[0] * facing.half[1]).mul_add(PI, PI))
    }
}

/// There is an emitter.
#[inline(always)]
pub fn aim<M: Machine>(
    machine: M,
    lighting: &Lighting,
    point: Triple<M>,
    material: &Material<M>,
    [pick, turn]: [Lanes<M>; 2],
) -> Aim<M> {
    let mut emitter = Emitters::new(machine, &lighting.emitters[0]);
    for other in &lighting.emitters[1..] {
        emitter = Emitters::new(machine, other).when(pick.ge(other.first), emitter);
    }
    let facing = emitter.facing(point, machine.splat3(lighting.emitter_up));
    let within = ((pick - emitter.first) / emitter.chance).min(1.0);
    // A hair within the rim, which the rough sine could otherwise pass.
    let ([cosine, sine], radius) = ((turn - 0.5).cosine_and_sine(), (within * 0.999).sqrt());
    let spot = [
        (turn.mul_add(4.0, -2.0).abs() - 1.0).when(emitter.is_box, cosine * radius),
        within
            .mul_add(2.0, -1.0)
            .when(emitter.is_box, sine * radius),
    ];
    let aside = facing.sides[0].mul_add(
        spot[0] * facing.half[0],
        facing.sides[1] * (spot[1] * facing.half[1]),
    );
    let (direction, length) = (facing.axis + aside).direction_and_length();
    let (share, density) = material.reflect(direction);
    let per_area = (emitter.chance * (length.squared() * length).max(1.0)).recip();
    let odds = (density * facing.area * per_area).min(LONGEST_ODDS);
    let reward = share.times(emitter.flux(&facing, spot)) * (per_area / odds.mul_add(odds, 1.0));
    Aim {
        direction,
        reach: facing.distance * length,
        reward,
    }
}

#[inline(always)]
pub fn emitted<M: Machine>(
    machine: M,
    lighting: &Lighting,
    [origin, direction]: [Triple<M>; 2],
    [way, density]: [Lanes<M>; 2],
    is_the_camera: bool,
) -> Triple<M> {
    let (dome, none) = (&lighting.dome, Triple::grey(machine.splat(0.0)));
    let rise = direction.dot(machine.splat3(lighting.zenith));
    let (lowness, nearness) = (
        -rise.max(0.0) + 1.0,
        direction
            .dot(machine.splat3(lighting.glow_axis))
            .mul_add(0.5, 0.5),
    );
    let mut above = machine
        .splat3(dome.low)
        .mul_add(lowness, machine.splat3(dome.zenith));
    // Smaller numbers would underflow, which is slow.
    above = machine
        .splat3(dome.haze)
        .mul_add(lowness.max(0.01).squared().squared().squared(), above);
    let sixteenth = |value: Lanes<M>| value.max(0.1).squared().squared().squared().squared();
    let glow = sixteenth(nearness);
    above = machine
        .splat3(dome.glow)
        .mul_add(sixteenth(glow).mul_add(CORE_GLOW, glow), above);
    let mut light = above
        .lerp(
            machine.splat3(dome.ground),
            (rise * -GROUND_BAND.recip()).saturate(),
        )
        .when(way.ge(MISS), none);
    for given in &lighting.emitters {
        if given.half == DVec2::ZERO || is_the_camera && !given.is_in_the_sky {
            continue;
        }
        let emitter = Emitters::new(machine, given);
        let facing = emitter.facing(origin, machine.splat3(lighting.emitter_up));
        let cosine = facing.axis.dot(direction);
        let is_seen = cosine.gt(0.0) & facing.distance.lt(way * cosine) & facing.area.gt(1e-20);
        let spot = [
            facing.sides[0].dot(direction) / (facing.half[0] * cosine),
            facing.sides[1].dot(direction) / (facing.half[1] * cosine),
        ];
        let odds = (density * facing.area * cosine.squared() * cosine / emitter.chance)
            .min(LONGEST_ODDS)
            .squared();
        light = light
            + (emitter.flux(&facing, spot) * (odds / (odds + 1.0) / facing.area))
                .when(is_seen, none);
    }
    light
}

/// What a catcher would show at this point with no solid.
#[inline(always)]
pub fn open_light<M: Machine>(machine: M, lighting: &Lighting, point: Triple<M>) -> Lanes<M> {
    let floor = lighting.floor.unwrap_or_default();
    let mut light = machine.splat(floor.dome_light);
    for emitter in &lighting.emitters {
        let rise = (machine.splat3(emitter.position) - point)
            .unit()
            .dot(machine.splat3(floor.normal));
        light = rise.max(0.0).mul_add(mean(emitter.color), light);
    }
    light.max(1e-20)
}
