//! The manifest that a picture carries.

use std::io::Cursor;

use anyhow::Context;
use quatfarm_codec::MANIFEST_KEYWORD;

const PNG_SIGNATURE: &[u8] = b"\x89PNG";
/// An IEND chunk's name and checksum.
const PNG_END: &[u8] = b"IEND\xae\x42\x60\x82";

pub fn is_picture(start: &[u8]) -> bool {
    start.starts_with(PNG_SIGNATURE)
}

/// `start` is the file up to its first pixels, or more.
pub fn manifest(start: &[u8]) -> anyhow::Result<String> {
    let reader = png::Decoder::new(Cursor::new(start)).read_info()?;
    let chunk = reader
        .info()
        .utf8_text
        .iter()
        .find(|chunk| chunk.keyword == MANIFEST_KEYWORD);
    Ok(chunk.context("the picture carries no manifest: Quatfarm did not make it, or an editor has dropped it")?.get_text()?)
}

/// Whether a file that ends so was written to its end.
pub fn is_whole(end: &[u8]) -> bool {
    end.ends_with(PNG_END)
}
