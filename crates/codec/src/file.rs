//! The bytes of a file before and after its bands.

use quatfarm_scene::{Format, Frame, Revision, Rows};

use crate::{exr, png_file};

/// The Adler-32 of no rows.
pub const EMPTY_ADLER: u32 = 1;

/// The name of the text chunk, or the attribute, that holds the manifest.
pub const MANIFEST_KEYWORD: &str = "quatfarm";

/// The same for the tracers' revision, in decimal.
pub(crate) const REVISION_KEYWORD: &str = "quatfarmRevision";
/// So much of a file's start is far more than its longest manifest.
pub const HEADER_BYTES: u64 = 64 << 10;

/// Everything before the first band.
pub fn file_start(name: &str, frame: &Frame) -> Vec<u8> {
    let texts = [
        (MANIFEST_KEYWORD, frame.manifest(name)),
        (REVISION_KEYWORD, Revision::NUMBER.to_string()),
    ];
    match frame.image.format {
        Format::Png => png_file::start(&frame.image, &texts),
        Format::Exr => exr::start(frame, &texts),
    }
}

/// The checksum of two runs of rows, the second right below the first.
pub fn join_adler(frame: &Frame, first: u32, second: u32, second_rows: Rows) -> u32 {
    let length = frame.image.line_bytes() * u64::from(second_rows.len());
    zlib_rs::adler32::adler32_combine(first, second, length)
}

/// Everything after the last band. `adler` is the checksum of all rows.
pub fn file_end(name: &str, frame: &Frame, adler: u32) -> Vec<u8> {
    match frame.image.format {
        Format::Png => png_file::end(adler),
        Format::Exr => {
            let of_start = zlib_rs::adler32::adler32(EMPTY_ADLER, &file_start(name, frame));
            exr::trailer(join_adler(frame, of_start, adler, frame.rows()))
        }
    }
}
