//! The chunks of a PNG before and after its bands.

use quatfarm_scene::Image;

use crate::chunk::{self, IDAT};

pub const SIGNATURE: &[u8] = b"\x89PNG\r\n\x1a\n";
const RGB: u8 = 2;
const RGBA: u8 = 6;
const PER_METRE: u8 = 1;
const METRES_PER_INCH: f64 = 0.0254;
/// The end of a keyword, uncompressed (two bytes), no language, no translated keyword.
const PLAIN_TEXT: &[u8] = &[0; 5];
const ZLIB_HEADER: [u8; 2] = [0x78, 0x01];
const EMPTY_FINAL_BLOCK: [u8; 2] = [0x03, 0x00];

pub fn start(image: &Image, texts: &[(&str, String)]) -> Vec<u8> {
    let mut out = SIGNATURE.to_vec();
    chunk::append(&mut out, b"IHDR", |out| {
        out.extend(image.output().width.to_be_bytes());
        out.extend(image.output().height.to_be_bytes());
        out.extend([image.bit_depth as u8, if image.alpha { RGBA } else { RGB }]);
        // Deflate, per-row filters, not interlaced.
        out.extend([0; 3]);
    });
    chunk::append(&mut out, b"sRGB", |out| out.push(0));
    if let Some(dpi) = image.dpi {
        let density = (f64::from(dpi) / METRES_PER_INCH).round() as u32;
        chunk::append(&mut out, b"pHYs", |out| {
            out.extend(density.to_be_bytes().repeat(2));
            out.push(PER_METRE);
        });
    }
    for (keyword, text) in texts {
        chunk::append(&mut out, b"iTXt", |out| {
            out.extend([keyword.as_bytes(), PLAIN_TEXT, text.as_bytes()].concat());
        });
    }
    chunk::append(&mut out, IDAT, |out| out.extend(ZLIB_HEADER));
    out
}

pub fn end(adler: u32) -> Vec<u8> {
    let mut out = Vec::new();
    chunk::append(&mut out, IDAT, |out| {
        out.extend(EMPTY_FINAL_BLOCK);
        out.extend(adler.to_be_bytes());
    });
    chunk::append(&mut out, b"IEND", |_| {});
    out
}
