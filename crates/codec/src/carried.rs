//! The manifest that a picture carries.

use std::io::Cursor;

use anyhow::Context;
use quatfarm_codec::{MANIFEST_KEYWORD, exr};
use quatfarm_scene::Image;

const PNG_SIGNATURE: &[u8] = b"\x89PNG";
/// An IEND chunk's name and checksum.
const PNG_END: &[u8] = b"IEND\xae\x42\x60\x82";
const NO_MANIFEST: &str =
    "the picture carries no manifest: Quatfarm did not make it, or an editor has dropped it";

pub fn is_picture(start: &[u8]) -> bool {
    start.starts_with(PNG_SIGNATURE) || start.starts_with(exr::SIGNATURE)
}

/// `start` is the file up to its first pixels, or more.
pub fn manifest(start: &[u8]) -> anyhow::Result<String> {
    if start.starts_with(exr::SIGNATURE) {
        let header = exr::Header::read(start).context("the picture's header is cut short")?;
        return Ok(header.text(MANIFEST_KEYWORD).context(NO_MANIFEST)?.into());
    }
    let reader = png::Decoder::new(Cursor::new(start)).read_info()?;
    let chunk = reader
        .info()
        .utf8_text
        .iter()
        .find(|chunk| chunk.keyword == MANIFEST_KEYWORD);
    Ok(chunk.context(NO_MANIFEST)?.get_text()?)
}

/// Whether a picture with these ends was cut short too early to tell whose it is.
pub fn ends_before_its_manifest(start: &[u8], end: &[u8]) -> bool {
    if start.starts_with(exr::SIGNATURE) {
        return exr::Header::read(start).is_none();
    }
    start.starts_with(PNG_SIGNATURE) && !end.ends_with(PNG_END) && manifest(start).is_err()
}

/// Whether a file of `image`, with these ends and this length, was written to its end.
pub fn is_whole(image: &Image, start: &[u8], end: &[u8], length: u64) -> bool {
    match exr::Header::read(start) {
        Some(header) => length == header.file_bytes(image),
        None => end.ends_with(PNG_END),
    }
}
