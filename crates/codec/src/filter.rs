//! PNG's row filters, which turn smooth shading into small numbers and flat areas into zeros.

use fearless_simd::{Level, dispatch};

const SUB: u8 = 1;
const PAETH: u8 = 4;

/// Each row as its filter's number and its residuals. The first row uses Sub, because the row
/// above it is another band's. The rest use Paeth: choosing per row saves only 2 to 7%.
pub fn filter(rgb: &[u8], row_bytes: usize, pixel_bytes: usize) -> Vec<u8> {
    let mut filtered = vec![0; rgb.len() + rgb.len() / row_bytes];
    dispatch!(Level::new(), _ => filter_rows(rgb, row_bytes, pixel_bytes, &mut filtered));
    filtered
}

#[inline(always)]
fn filter_rows(rgb: &[u8], row_bytes: usize, pixel_bytes: usize, filtered: &mut [u8]) {
    let mut previous: Option<&[u8]> = None;
    for (row, out) in rgb
        .chunks_exact(row_bytes)
        .zip(filtered.chunks_exact_mut(row_bytes + 1))
    {
        let (head, out) = out.split_at_mut(1 + pixel_bytes);
        let count = out.len();
        let (left, here) = (&row[..count], &row[pixel_bytes..][..count]);
        if let Some(previous) = previous {
            head[0] = PAETH;
            for i in 0..pixel_bytes {
                head[1 + i] = row[i].wrapping_sub(previous[i]);
            }
            let (corner, above) = (&previous[..count], &previous[pixel_bytes..][..count]);
            for i in 0..count {
                out[i] = here[i].wrapping_sub(paeth(left[i], above[i], corner[i]));
            }
        } else {
            head[0] = SUB;
            head[1..].copy_from_slice(&row[..pixel_bytes]);
            for i in 0..count {
                out[i] = here[i].wrapping_sub(left[i]);
            }
        }
        previous = Some(row);
    }
}

/// The neighbour nearest to left + above - corner, in 8-bit operations that vectorise.
#[inline(always)]
fn paeth(left: u8, above: u8, corner: u8) -> u8 {
    let (to_left, to_above) = (above.abs_diff(corner), left.abs_diff(corner));
    // With both on one side of the corner, it is the farthest of the three.
    let same_side = (above >= corner) == (left >= corner);
    let to_corner = if same_side {
        u8::MAX
    } else {
        to_left.abs_diff(to_above)
    };
    let nearer = if to_left <= to_above { left } else { above };
    if to_left.min(to_above) <= to_corner {
        nearer
    } else {
        corner
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn paeth_is_the_standards_for_all_neighbours() {
        for [left, above, corner, _] in (0..1u32 << 24).map(u32::to_le_bytes) {
            let guess = i32::from(left) + i32::from(above) - i32::from(corner);
            let error = |neighbour: &u8| guess.abs_diff(i32::from(*neighbour));
            let first_nearest = [left, above, corner].into_iter().min_by_key(error);
            assert_eq!(Some(super::paeth(left, above, corner)), first_nearest);
        }
    }
}
