//! What a point's orbit says of its normal and its colour. A quaternion's real part is `x`.

use glam::{DVec3, DVec4, Vec4Swizzles};
use quatfarm_scene::{Fractal, Palette, Solid, Stop};

/// The product ab + ba.
fn anticommutator(a: DVec4, b: DVec4) -> DVec4 {
    let real = a.x * b.x - a.yzw().dot(b.yzw());
    2.0 * (a.x * b + b.x * a).with_x(real)
}

/// How z^2 or z^3 changes when z changes by d: zd + dz, or zzd + zdz + dzz.
fn change_of_power(power: u32, z: DVec4, d: DVec4) -> DVec4 {
    let of_square = anticommutator(z, d);
    match power {
        2 => of_square,
        _ => (anticommutator(z, of_square) + anticommutator(anticommutator(z, z) / 2.0, d)) / 2.0,
    }
}

/// The direction in which |z|^2 grows fastest, where the orbit ends.
pub fn gradient(fractal: &Fractal, solid: &Solid, point: DVec3) -> DVec3 {
    let mut z = solid.start(point);
    let mut derivatives = [0, 1, 2].map(|axis| solid.rotation.col(axis));
    for next in solid.orbit(point).skip(1) {
        derivatives = derivatives.map(|derivative| change_of_power(fractal.power, z, derivative));
        // Only the direction matters, and a thousand factors would leave the range of a float.
        let scale: f64 = derivatives.iter().map(|d| d.abs().max_element()).sum();
        derivatives = derivatives.map(|derivative| derivative / scale.max(f64::MIN_POSITIVE));
        z = next;
    }
    derivatives.map(|derivative| derivative.dot(z)).into()
}

pub fn color(solid: &Solid, palette: &Palette, point: DVec3) -> DVec3 {
    let place = palette.offset + palette.scale * palette.nearest(solid.orbit(point));
    between_stops(&palette.colors(), 1.0 - (place.rem_euclid(2.0) - 1.0).abs())
}

fn between_stops(stops: &[Stop], place: f64) -> DVec3 {
    let (before, after) = stops.split_at(stops.partition_point(|stop| stop.at < place));
    match (before.last(), after.first()) {
        (Some(from), Some(to)) => {
            DVec3::from(from.color).lerp(to.color.into(), (place - from.at) / (to.at - from.at))
        }
        (last, first) => last.or(first).expect("a palette has a stop").color.into(),
    }
}
