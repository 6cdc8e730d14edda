//! Whole rows of an image, compressed on their own.

use quatfarm_scene::{Format, Frame, Image, Rows};

use crate::chunk::{self, IDAT};
use crate::{EMPTY_ADLER, deflate::deflate, exr, filter::filter, join_adler};

/// Compressed rows that depend on no other rows.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Band {
    pub rows: Rows,
    /// Adler-32 of a PNG's filtered rows, or of an EXR's `data`.
    pub adler: u32,
    /// Whole IDAT chunks of raw deflate, which ends in a sync flush. For an EXR, whole scan lines.
    pub data: Vec<u8>,
}

impl Band {
    /// Encodes `rows` of pixels, each of which holds its channels as the file has them.
    pub fn of_pixels(image: &Image, rows: Rows, pixels: &[u8]) -> Band {
        let (row_bytes, pixel_bytes) = (image.row_bytes() as usize, image.pixel_bytes() as usize);
        let lines = match image.format {
            Format::Png => filter(pixels, row_bytes, pixel_bytes),
            Format::Exr => exr::scan_lines(image, rows, pixels),
        };
        Band::of_lines(image, rows, lines)
    }

    /// `lines` are an EXR's scan lines, or a PNG's rows that each have their filter's number in
    /// front. The first row's filter must not look at the row above.
    pub fn of_lines(image: &Image, rows: Rows, lines: Vec<u8>) -> Band {
        let adler = zlib_rs::adler32::adler32(EMPTY_ADLER, &lines);
        let data = match image.format {
            Format::Png => {
                let mut data = Vec::new();
                chunk::append(&mut data, IDAT, |out| deflate(&lines, out));
                data.shrink_to_fit();
                data
            }
            Format::Exr => lines,
        };
        Band { rows, adler, data }
    }

    /// Adds the band right below this one.
    pub fn append(&mut self, frame: &Frame, below: &Band) {
        assert_eq!(self.rows.end, below.rows.start, "bands must be adjacent");
        self.rows.end = below.rows.end;
        self.adler = join_adler(frame, self.adler, below.adler, below.rows);
        self.data.extend(&below.data);
    }

    /// Whether `data` is whole, by its checksums.
    pub fn is_intact(&self, frame: &Frame) -> bool {
        if frame.image.format == Format::Exr {
            let length = frame.image.line_bytes() * u64::from(self.rows.len());
            return self.data.len() as u64 == length
                && zlib_rs::adler32::adler32(EMPTY_ADLER, &self.data) == self.adler;
        }
        let mut rest = self.data.as_slice();
        while let Some((IDAT, _, after)) = chunk::split_first(rest) {
            if after.is_empty() {
                return true;
            }
            rest = after;
        }
        false
    }
}
