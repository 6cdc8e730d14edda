//! When two pictures match. Tracers round differently, so their bytes are never all equal.

use std::fmt;

use quatfarm_scene::Frame;

use crate::film::srgb_byte;

/// How a picture differs from a reference, over the pixels that the solid covers in either.
#[derive(Clone, Copy, Debug)]
pub struct Comparison {
    pub covered: usize,
    /// The share that is covered in both.
    pub in_both: f64,
    /// The share whose channels all differ by 24 or less.
    pub close: f64,
    pub median_difference: u8,
    /// The mean of the signed differences: how much brighter the picture is.
    pub bias: f64,
    /// Background pixels where the reference covers the pixel and its eight neighbours.
    pub holes: usize,
}

impl Comparison {
    /// Both are 8-bit RGB pictures of the whole of `frame`.
    pub fn new(frame: &Frame, picture: &[u8], reference: &[u8]) -> Self {
        let output = frame.image.output();
        let (width, height) = (output.width as usize, output.height as usize);
        let (picture, reference) = (picture.as_chunks().0, reference.as_chunks().0);
        assert_eq!([picture.len(), reference.len()], [width * height; 2]);
        let difference =
            |a: [u8; 3], b: [u8; 3]| (0..3).fold(0, |most, i| a[i].abs_diff(b[i]).max(most));
        let background = frame.shading.background.map(srgb_byte);
        let covers = |pixel| difference(pixel, background) > 1;
        let surrounded = |index: usize| {
            let (x, y) = (index % width, index / width);
            (1..width - 1).contains(&x)
                && (1..height - 1).contains(&y)
                && [index - width, index, index + width].iter().all(|middle| {
                    reference[middle - 1..=middle + 1]
                        .iter()
                        .copied()
                        .all(covers)
                })
        };
        let brightness = |pixel: [u8; 3]| pixel.map(f64::from).iter().sum::<f64>() / 3.0;

        let mut differences = Vec::new();
        let (mut in_both, mut holes, mut brighter) = (0, 0, 0.0);
        for (index, (&ours, &theirs)) in picture.iter().zip(reference).enumerate() {
            if covers(ours) || covers(theirs) {
                differences.push(difference(ours, theirs));
                brighter += brightness(ours) - brightness(theirs);
                in_both += usize::from(covers(ours) && covers(theirs));
                holes += usize::from(!covers(ours) && surrounded(index));
            }
        }
        differences.sort_unstable();
        let covered = differences.len();
        let share = |count: usize| {
            if covered == 0 {
                1.0
            } else {
                count as f64 / covered as f64
            }
        };
        Self {
            covered,
            in_both: share(in_both),
            close: share(differences.partition_point(|&difference| difference <= 24)),
            median_difference: differences.get(covered / 2).copied().unwrap_or(0),
            bias: brighter / covered.max(1) as f64,
            holes,
        }
    }

    /// The rule for pictures whose detail is mostly larger than a pixel.
    pub fn matches(&self) -> bool {
        self.in_both >= 0.985
            && self.close >= 0.92
            && self.median_difference <= 3
            && self.holes <= 10
    }
}

impl fmt::Display for Comparison {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "of {} covered pixels, {:.2}% are covered in both and {:.2}% are close; median difference {}, bias {:+.2}, {} holes",
            self.covered,
            100.0 * self.in_both,
            100.0 * self.close,
            self.median_difference,
            self.bias,
            self.holes
        )
    }
}
