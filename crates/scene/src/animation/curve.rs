//! One number's way through its keys.

/// A frame and the value there, in order of frame. The first is at frame 0.
pub type Keys = [(u32, f64)];

/// The index of the last key at or before `frame`, and how far `frame` is on the way to the next.
pub fn locate(keys: &Keys, frame: u32) -> (usize, Option<f64>) {
    let index = keys.partition_point(|(at, _)| *at <= frame) - 1;
    let (start, value) = keys[index];
    let next = keys
        .get(index + 1)
        .filter(|(_, next)| frame != start && *next != value);
    (
        index,
        next.map(|(end, _)| f64::from(frame - start) / f64::from(end - start)),
    )
}

pub fn linear(keys: &Keys, frame: u32) -> f64 {
    match locate(keys, frame) {
        (index, Some(share)) => keys[index].1 + (keys[index + 1].1 - keys[index].1) * share,
        (index, None) => keys[index].1,
    }
}

#[derive(Clone, Copy)]
pub struct Cubic {
    /// It is drawn through the values' logarithms.
    pub by_factors: bool,
    /// Whether it is already moving at its first key, and still moving at its last.
    pub flying: [bool; 2],
}

impl Cubic {
    /// It is monotone between keys, so it stays in the range that the keys were checked against.
    pub fn at(self, keys: &Keys, frame: u32) -> f64 {
        let (index, Some(t)) = locate(keys, frame) else {
            return linear(keys, frame);
        };
        let warp = |value| {
            if self.by_factors {
                libm::log(value)
            } else {
                value
            }
        };
        let rate = |from: usize| {
            let (start, end) = (keys.get(from)?, keys.get(from + 1)?);
            Some((warp(end.1) - warp(start.1)) / f64::from(end.0 - start.0))
        };
        // The harmonic mean is at most twice the smaller rate, which keeps the curve monotone.
        let slope = |key: usize| match (key.checked_sub(1).and_then(rate), rate(key)) {
            (Some(before), Some(after)) if before * after > 0.0 => {
                2.0 * before * after / (before + after)
            }
            (None, Some(after)) if self.flying[0] => after,
            (Some(before), None) if self.flying[1] => before,
            _ => 0.0,
        };
        let ((start, from), (end, to)) = (keys[index], keys[index + 1]);
        let bend = f64::from(end - start)
            * t
            * (1.0 - t)
            * (slope(index) * (1.0 - t) - slope(index + 1) * t);
        let warped = warp(from) + (warp(to) - warp(from)) * t * t * (3.0 - 2.0 * t) + bend;
        let value = if self.by_factors {
            libm::exp(warped)
        } else {
            warped
        };
        value.clamp(from.min(to), from.max(to))
    }
}

/// The angle that differs from `degrees` by whole turns and is nearest to `near`. A tie goes the way of `heading`.
pub fn nearest_turn(degrees: f64, near: f64, heading: f64) -> f64 {
    degrees + 360.0 * ((near - degrees) / 360.0 + 1e-9f64.copysign(heading)).round()
}

/// Three rounds of a loop of `frames`, so that the middle one has neighbours at both ends. An angle closes by the shorter way.
pub fn unrolled(keys: &Keys, frames: u32, is_an_angle: bool) -> Vec<(u32, f64)> {
    let (first, last) = (keys[0].1, keys[keys.len() - 1].1);
    let gain = if is_an_angle {
        nearest_turn(first, last, last - first) - first
    } else {
        0.0
    };
    let round = |round: u32| {
        keys.iter().map(move |(frame, value)| {
            (
                frame + round * frames,
                value + (f64::from(round) - 1.0) * gain,
            )
        })
    };
    (0..4).flat_map(round).take(3 * keys.len() + 1).collect()
}
