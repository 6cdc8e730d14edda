//! Whole rows of an image, compressed on their own.

use quatfarm_scene::{Frame, Rows};

use crate::chunk::{self, IDAT};
use crate::{EMPTY_ADLER, deflate::deflate, filter::filter, join_adler};

/// Compressed rows that depend on no other rows.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Band {
    pub rows: Rows,
    /// Adler-32 of the filtered rows.
    pub adler: u32,
    /// Whole IDAT chunks of raw deflate, which ends in a sync flush.
    pub data: Vec<u8>,
}

impl Band {
    /// Compresses `rows` of 8-bit RGB pixels.
    pub fn encode(rows: Rows, rgb: &[u8]) -> Band {
        Band::of_filtered(rows, &filter(rgb, rgb.len() / rows.len() as usize))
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

    /// Whether `data` is one or more whole IDAT chunks with the right CRCs.
    pub fn is_intact(&self) -> bool {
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
