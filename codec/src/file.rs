//! The bytes of a file before and after its bands.

use quatfarm_scene::{Format, Frame, Rows};

use crate::{exr, png_file};

/// The Adler-32 of no rows.
pub const EMPTY_ADLER: u32 = 1;

/// The name of the text chunk, or the attribute, that holds the manifest.
pub const MANIFEST_KEYWORD: &str = "quatfarm";

/// Everything before the first band.
pub fn file_start(name: &str, frame: &Frame) -> Vec<u8> {
    let manifest = frame.manifest(name);
    match frame.image.format {
        Format::Png => png_file::start(&frame.image, &manifest),
        Format::Exr => exr::start(&frame.image, &manifest),
    }
}

/// The checksum of two runs of rows, the second right below the first.
pub fn join_adler(frame: &Frame, first: u32, second: u32, second_rows: Rows) -> u32 {
    let checked_row = match frame.image.format {
        Format::Png => 1 + frame.image.row_bytes(),
        Format::Exr => exr::line_bytes(&frame.image),
    };
    zlib_rs::adler32::adler32_combine(first, second, checked_row * u64::from(second_rows.len()))
}

/// Everything after the last band. `adler` is the checksum of all rows.
pub fn file_end(frame: &Frame, adler: u32) -> Vec<u8> {
    match frame.image.format {
        Format::Png => png_file::end(adler),
        Format::Exr => Vec::new(),
    }
}
