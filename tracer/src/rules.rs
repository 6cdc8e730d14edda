//! The numbers on which all tracers must agree to draw one picture.

/// Shadow rays start this many tolerances off the surface.
pub const SHADOW_OFFSET: f64 = 2.0;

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
    let linear = linear.clamp(0.0, 1.0);
    let encoded = if linear <= 0.003_130_8 {
        12.92 * linear
    } else {
        1.055 * linear.powf(1.0 / 2.4) - 0.055
    };
    (encoded * 255.0).round() as u8
}
