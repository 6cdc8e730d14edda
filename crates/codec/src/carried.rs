//! The manifest that a picture carries.

use std::io::Cursor;

use quatfarm_scene::{Frame, Image, Render, ValidationError};
use serde_json::Value;

use crate::{MANIFEST_KEYWORD, exr};

const PNG_SIGNATURE: &[u8] = b"\x89PNG";
/// An IEND chunk's name and checksum.
const PNG_END: &[u8] = b"IEND\xae\x42\x60\x82";

#[derive(Debug, thiserror::Error)]
pub enum Unreadable {
    #[error(
        "the picture carries no manifest: Quatfarm did not make it, or an editor has dropped it"
    )]
    NoManifest,
    #[error("the picture's header is cut short")]
    CutShort,
    #[error(transparent)]
    Png(#[from] png::DecodingError),
    #[error(transparent)]
    Json(#[from] serde_json::Error),
    #[error(transparent)]
    Scene(#[from] ValidationError),
}

pub fn is_picture(start: &[u8]) -> bool {
    start.starts_with(PNG_SIGNATURE) || start.starts_with(exr::SIGNATURE)
}

/// `start` is the file up to its first pixels, or more.
pub fn manifest(start: &[u8]) -> Result<String, Unreadable> {
    if start.starts_with(exr::SIGNATURE) {
        let header = exr::Header::read(start).ok_or(Unreadable::CutShort)?;
        return Ok(header
            .text(MANIFEST_KEYWORD)
            .ok_or(Unreadable::NoManifest)?
            .into());
    }
    let reader = png::Decoder::new(Cursor::new(start)).read_info()?;
    let chunk = reader
        .info()
        .utf8_text
        .iter()
        .find(|chunk| chunk.keyword == MANIFEST_KEYWORD);
    Ok(chunk.ok_or(Unreadable::NoManifest)?.get_text()?)
}

/// What the picture shows.
pub fn frame(start: &[u8]) -> Result<Frame, Unreadable> {
    let manifest: Value = serde_json::from_str(&manifest(start)?)?;
    Ok(Render::from_spec(manifest["spec"].clone())?
        .film
        .first()
        .clone())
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
