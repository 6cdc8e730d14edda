//! One number's way through its keys.

/// A frame and the value there, in order of frame.
pub type Keys = [(u32, f64)];

/// The index of the last key at or before `frame`, and how far `frame` is on the way to the next.
/// The first key is at frame 0.
fn locate(keys: &Keys, frame: u32) -> (usize, Option<f64>) {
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

/// A cubic that is monotone between keys, so it stays in the range that the keys were checked against.
/// It is drawn through `warp` of the values, which `unwarp` undoes.
pub fn smooth(keys: &Keys, frame: u32, warp: fn(f64) -> f64, unwarp: fn(f64) -> f64) -> f64 {
    let (index, Some(t)) = locate(keys, frame) else {
        return linear(keys, frame);
    };
    let rate = |from: usize| {
        let (start, end) = (keys.get(from)?, keys.get(from + 1)?);
        Some((warp(end.1) - warp(start.1)) / f64::from(end.0 - start.0))
    };
    // The harmonic mean is at most twice the smaller rate, which keeps the curve monotone.
    let slope = |key: usize| match key.checked_sub(1).and_then(rate).zip(rate(key)) {
        Some((before, after)) if before * after > 0.0 => 2.0 * before * after / (before + after),
        _ => 0.0,
    };
    let ((start, from), (end, to)) = (keys[index], keys[index + 1]);
    let bend =
        f64::from(end - start) * t * (1.0 - t) * (slope(index) * (1.0 - t) - slope(index + 1) * t);
    let value = unwarp(warp(from) + (warp(to) - warp(from)) * t * t * (3.0 - 2.0 * t) + bend);
    value.clamp(from.min(to), from.max(to))
}
