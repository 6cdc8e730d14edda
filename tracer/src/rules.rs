//! The numbers on which all tracers must agree to draw one picture.

use glam::DVec3;

/// Shadow rays start this many tolerances off the surface.
pub const SHADOW_OFFSET: f64 = 2.0;

/// Sets which way up a light's disc is. No light is likely to lie along it.
pub const LIGHT_UP: DVec3 = DVec3::new(0.36, 0.48, -0.8);

/// How often a sample asks the distance field for occlusion, and from how far off the surface at most.
pub const PROBES: u32 = 6;
pub const LONGEST_REACH: f64 = 2.0;
/// A probe is in the open if the estimate is this share of its height. Over flat ground it is a half.
pub const OPEN_SLOPE: f64 = 0.4;

/// Where a pixel's samples lie, as (right, down) from its top left corner.
///
/// Each sample has a column and a row of a `count` x `count` grid to itself, and the golden ratio
/// spreads them. One sample is the centre; four are the rotated grid.
pub fn sample_offsets(count: u32) -> Vec<[f64; 2]> {
    let golden = |column: &u32| (0.4 + f64::from(*column) * 0.618_033_988_749_895).fract();
    let middle = |cell: u32| (f64::from(cell) + 0.5) / f64::from(count);
    let mut columns: Vec<u32> = (0..count).collect();
    columns.sort_by(|a, b| golden(a).total_cmp(&golden(b)));
    (0..count)
        .zip(columns)
        .map(|(row, column)| [middle(column), middle(row)])
        .collect()
}

/// Linear light to an 8-bit sRGB value.
pub fn srgb_byte(linear: f64) -> u8 {
    (srgb(linear) * 255.0).round() as u8
}

/// Linear light to sRGB, from 0 to 1.
pub fn srgb(linear: f64) -> f64 {
    let linear = linear.clamp(0.0, 1.0);
    if linear <= 0.003_130_8 {
        12.92 * linear
    } else {
        1.055 * linear.powf(1.0 / 2.4) - 0.055
    }
}
