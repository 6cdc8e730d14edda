//! Whole rows of an image, compressed on their own.

use quatfarm_scene::{Frame, Rows};

use crate::chunk::{self, IDAT};
use crate::{EMPTY_ADLER, join_adler};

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
        let row_bytes = rgb.len() / (rows.end - rows.start) as usize;
        let mut filtered = Vec::new();
        for row in rgb.chunks(row_bytes) {
            filtered.push(1);
            filtered.extend(&row[..3]);
            filtered.extend(row[3..].iter().zip(row).map(|(a, b)| a.wrapping_sub(*b)));
        }
        let mut deflate = zlib_rs::Deflate::new(2, false, 15);
        let mut packed = vec![0; zlib_rs::compress_bound(filtered.len()) + 64];
        deflate
            .compress(&filtered, &mut packed, zlib_rs::DeflateFlush::SyncFlush)
            .expect("the output has room");
        let mut data = Vec::new();
        chunk::append(&mut data, IDAT, |out| {
            out.extend(&packed[..deflate.total_out() as usize])
        });
        let adler = zlib_rs::adler32::adler32(EMPTY_ADLER, &filtered);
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
        while let Some(after) = chunk::skip_idat(rest) {
            if after.is_empty() {
                return true;
            }
            rest = after;
        }
        false
    }
}
