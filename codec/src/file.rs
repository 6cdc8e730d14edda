//! The bytes of a PNG before and after its bands.

use quatfarm_scene::{Frame, Rows};

use crate::chunk::{self, IDAT};

/// The Adler-32 of no rows.
pub const EMPTY_ADLER: u32 = 1;

/// The keyword of the text chunk that holds the manifest.
pub const MANIFEST_KEYWORD: &str = "quatfarm";

pub const SIGNATURE: &[u8] = b"\x89PNG\r\n\x1a\n";
const ZLIB_HEADER: [u8; 2] = [0x78, 0x01];
const EMPTY_FINAL_BLOCK: [u8; 2] = [0x03, 0x00];

/// Everything before the first band.
pub fn file_start(name: &str, frame: &Frame) -> Vec<u8> {
    let mut out = SIGNATURE.to_vec();
    chunk::append(&mut out, b"IHDR", |out| {
        out.extend(frame.image.width.to_be_bytes());
        out.extend(frame.image.height.to_be_bytes());
        // 8 bits, RGB, deflate, per-row filters, not interlaced.
        out.extend([8, 2, 0, 0, 0]);
    });
    chunk::append(&mut out, b"sRGB", |out| out.push(0));
    chunk::append(&mut out, b"iTXt", |out| {
        out.extend(MANIFEST_KEYWORD.as_bytes());
        // End of keyword, uncompressed (two bytes), no language, no translated keyword.
        out.extend([0; 5]);
        out.extend(frame.manifest(name).as_bytes());
    });
    chunk::append(&mut out, IDAT, |out| out.extend(ZLIB_HEADER));
    out
}

/// The checksum of two runs of rows, the second right below the first.
pub fn join_adler(frame: &Frame, first: u32, second: u32, second_rows: Rows) -> u32 {
    let filtered_row = 1 + 3 * u64::from(frame.image.width);
    let length = filtered_row * u64::from(second_rows.end - second_rows.start);
    zlib_rs::adler32::adler32_combine(first, second, length)
}

/// Everything after the last band. `adler` is the checksum of all rows.
pub fn file_end(adler: u32) -> Vec<u8> {
    let mut out = Vec::new();
    chunk::append(&mut out, IDAT, |out| {
        out.extend(EMPTY_FINAL_BLOCK);
        out.extend(adler.to_be_bytes());
    });
    chunk::append(&mut out, b"IEND", |_| {});
    out
}
