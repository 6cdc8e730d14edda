//! The manifest and the tracers' revision that a picture carries.

use std::io::{self, Read};

use quatfarm_scene::{BLEND_ANNOTATION, Blend, Frame, Render, Revision, ValidationError};
use serde_json::Value;

use crate::{HEADER_BYTES, MANIFEST_KEYWORD, exr, file::REVISION_KEYWORD, png_file};

#[derive(Debug, thiserror::Error)]
pub enum Unreadable {
    #[error(
        "the picture carries no manifest: Quatfarm did not make it, or an editor has dropped it"
    )]
    NoManifest,
    #[error("the picture's header is cut short")]
    CutShort,
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error(transparent)]
    Png(#[from] png::DecodingError),
    #[error(transparent)]
    Json(#[from] serde_json::Error),
    #[error(transparent)]
    Scene(#[from] ValidationError),
}

pub struct Carried {
    pub manifest: String,
    pub revision: u32,
}

pub fn is_picture(start: &[u8]) -> bool {
    start.starts_with(png_file::SIGNATURE) || start.starts_with(exr::SIGNATURE)
}

impl Carried {
    /// Reads no further than it must. An image tool may have moved a PNG's texts behind its pixels.
    pub fn read(mut picture: impl Read) -> Result<Self, Unreadable> {
        let mut next = || {
            let mut bytes = Vec::new();
            let read = picture.by_ref().take(HEADER_BYTES).read_to_end(&mut bytes);
            read.map(|_| bytes)
        };
        let mut bytes = next()?;
        if bytes.starts_with(exr::SIGNATURE) {
            let header = exr::Header::read(&bytes).ok_or(Unreadable::CutShort)?;
            return Self::among(|keyword| header.text(keyword).map(str::to_owned));
        }
        let mut decoder = png::StreamingDecoder::new();
        while !bytes.is_empty() {
            let (mut rest, mut fault) = (&bytes[..], None);
            while !rest.is_empty() && fault.is_none() {
                match decoder.update(rest, None) {
                    Ok((_, png::Decoded::ChunkComplete(png::chunk::IEND))) => {
                        fault = Some(Unreadable::NoManifest)
                    }
                    Ok((taken, _)) => rest = &rest[taken..],
                    Err(error) => fault = Some(error.into()),
                }
            }
            match (
                Self::among(|keyword| png_text(decoder.info()?, keyword)),
                fault,
            ) {
                (Ok(carried), _) => return Ok(carried),
                (_, Some(fault)) => return Err(fault),
                _ => bytes = next()?,
            }
        }
        Err(Unreadable::NoManifest)
    }

    fn among(text: impl Fn(&str) -> Option<String>) -> Result<Self, Unreadable> {
        let revision = text(REVISION_KEYWORD).and_then(|number| number.parse().ok());
        Ok(Self {
            manifest: text(MANIFEST_KEYWORD).ok_or(Unreadable::NoManifest)?,
            revision: revision.unwrap_or(Revision::FIRST),
        })
    }

    /// The still that its manifest describes.
    pub fn frame(&self) -> Result<Frame, Unreadable> {
        let manifest: Value = serde_json::from_str(&self.manifest)?;
        Ok(Render::from_spec(manifest["spec"].clone())?
            .film
            .first()
            .clone())
    }

    pub fn shows(&self, wanted: &Frame) -> Result<bool, Unreadable> {
        let manifest: Value = serde_json::from_str(&self.manifest)?;
        let blend = manifest["metadata"]["annotations"][BLEND_ANNOTATION].as_str();
        Ok(*self.frame()? == **wanted && blend == wanted.blend().map(Blend::digest).as_deref())
    }
}

/// From an iTXt, tEXt or zTXt chunk.
fn png_text(info: &png::Info, keyword: &str) -> Option<String> {
    let utf8 = info.utf8_text.iter().find(|chunk| chunk.keyword == keyword);
    let plain = (info.uncompressed_latin1_text.iter()).find(|chunk| chunk.keyword == keyword);
    let packed = (info.compressed_latin1_text.iter()).find(|chunk| chunk.keyword == keyword);
    (utf8.and_then(|chunk| chunk.get_text().ok()))
        .or_else(|| Some(plain?.text.clone()))
        .or_else(|| packed?.get_text().ok())
}
