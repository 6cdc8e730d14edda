//! Compressed bands of rows that join into one PNG or OpenEXR file without decoding.
//!
//! A file is [`file_start`], the `data` of each [`Band`] from top to bottom, and [`file_end`]
//! with the bands' checksums folded by [`join_adler`].

mod band;
pub mod carried;
mod chunk;
mod decode;
mod deflate;
mod exr;
mod file;
mod filter;
mod glimpse;
mod huffman;
mod inspection;
mod png_file;

pub use band::Band;
pub use decode::decode;
pub use deflate::deflate;
pub use file::{EMPTY_ADLER, HEADER_BYTES, MANIFEST_KEYWORD, file_end, file_start, join_adler};
pub use filter::filter;
pub use glimpse::plain_png;
pub use inspection::{Inspection, Verdict};
