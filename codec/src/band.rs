//! Whole rows of an image, compressed on their own.

use quatfarm_scene::{Format, Frame, Rows};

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
    /// Compresses `rows` of 8-bit RGB pixels.
    pub fn encode(rows: Rows, rgb: &[u8]) -> Band {
        Band::of_png_pixels(rows, rgb, 3)
    }

    /// Compresses `rows` of pixels that are laid out as the PNG has them.
    pub fn of_png_pixels(rows: Rows, pixels: &[u8], pixel_bytes: u32) -> Band {
        let row_bytes = pixels.len() / rows.len() as usize;
        Band::of_filtered(rows, &filter(pixels, row_bytes, pixel_bytes as usize))
    }

    pub fn of_exr_pixels(frame: &Frame, rows: Rows, pixels: &[exr::Pixel]) -> Band {
        let data = exr::scan_lines(&frame.image, rows, pixels);
        let adler = zlib_rs::adler32::adler32(EMPTY_ADLER, &data);
        Band { rows, adler, data }
    }

    /// Compresses `rows` that each have their filter's number in front. The first row's filter
    /// must not look at the row above.
    pub fn of_filtered(rows: Rows, filtered: &[u8]) -> Band {
        let mut data = Vec::new();
        chunk::append(&mut data, IDAT, |out| deflate(filtered, out));
        data.shrink_to_fit();
        let adler = zlib_rs::adler32::adler32(EMPTY_ADLER, filtered);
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
            let length = exr::line_bytes(&frame.image) * u64::from(self.rows.len());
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
