//! Tells whether a file is a whole picture of a frame, as its bytes pass by.

use std::io;

use quatfarm_scene::Frame;

use crate::{
    EMPTY_ADLER, HEADER_BYTES,
    carried::{Carried, is_picture},
    exr, png_file,
};

/// An IEND chunk's name and checksum.
const PNG_END: &[u8] = b"IEND\xae\x42\x60\x82";
/// What stands between two chunks' payloads: a checksum, a length and a name.
const JOINT_BYTES: usize = 12;

#[derive(Debug, PartialEq)]
pub enum Verdict {
    Whole {
        revision: u32,
    },
    /// Cut short or changed, so nothing is lost if it is made again.
    Damaged,
    /// Someone's own file, or a picture of another scene. The text says how that is known.
    Foreign(String),
}

pub struct Inspection {
    length: u64,
    position: u64,
    start: Vec<u8>,
    end: Vec<u8>,
    has_gap: bool,
    chunks: Chunks,
    adler: u32,
}

impl Inspection {
    /// So much of a file's end must be fed after [`Inspection::skip_to`].
    pub const END_BYTES: u64 = exr::TRAILER_BYTES as u64;

    pub fn new(length: u64) -> Self {
        Self {
            length,
            position: 0,
            start: Vec::new(),
            end: Vec::new(),
            has_gap: false,
            chunks: Chunks::new(),
            adler: EMPTY_ADLER,
        }
    }

    pub fn feed(&mut self, bytes: &[u8]) {
        let up_to = |limit: u64| {
            &bytes[..bytes
                .len()
                .min(limit.saturating_sub(self.position) as usize)]
        };
        let before_end = up_to(self.length.saturating_sub(Self::END_BYTES));
        self.start.extend(up_to(HEADER_BYTES));
        self.end.extend(&bytes[before_end.len()..]);
        if exr::SIGNATURE.first() == self.start.first() {
            self.adler = zlib_rs::adler32::adler32(self.adler, before_end);
        } else {
            self.chunks.feed(bytes);
        }
        self.position += bytes.len() as u64;
    }

    /// Takes the middle on trust, after [`HEADER_BYTES`] of the start.
    pub fn skip_to(&mut self, position: u64) {
        (self.position, self.has_gap) = (position, true);
    }

    /// For a file of which nothing is known but the manifest that it carries.
    pub fn verdict_alone(&self) -> Verdict {
        Carried::read(&self.start[..])
            .and_then(|carried| carried.frame())
            .map_or(Verdict::Damaged, |frame| self.verdict(&frame))
    }

    pub fn verdict(&self, wanted: &Frame) -> Verdict {
        let start = &self.start[..];
        let signature = &start[..start.len().min(png_file::SIGNATURE.len())];
        let stubs = [png_file::SIGNATURE, exr::SIGNATURE, &[0; 8]];
        if !stubs.iter().any(|stub| stub.starts_with(signature)) {
            return Verdict::Foreign("it is not a picture".into());
        }
        let (is_intact, has_its_size) = match exr::Header::read(start) {
            // Release 0.1.0 wrote no trailer.
            Some(header) => match exr::checksum_in(&self.end) {
                Some(adler) => (
                    self.has_gap || adler == self.adler,
                    header.file_bytes(&wanted.image) + Self::END_BYTES == self.length,
                ),
                None => (true, header.file_bytes(&wanted.image) == self.length),
            },
            None => (
                self.end.ends_with(PNG_END) && (self.has_gap || self.chunks.are_whole()),
                true,
            ),
        };
        let is_intact = is_intact && is_picture(start) && self.position == self.length;
        match Carried::read(start)
            .and_then(|carried| Ok((carried.shows(wanted)?, carried.revision)))
        {
            Ok((false, _)) => Verdict::Foreign("it shows another scene".into()),
            Ok((_, revision)) if is_intact && has_its_size => Verdict::Whole { revision },
            Err(cause) if is_intact => Verdict::Foreign(cause.to_string()),
            _ => Verdict::Damaged,
        }
    }
}

impl io::Write for Inspection {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.feed(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Follows a PNG's chunks, and checks each one's CRC.
struct Chunks {
    payload_left: usize,
    crc: crc32fast::Hasher,
    joint: Vec<u8>,
    seen: u64,
    are_right: bool,
}

impl Chunks {
    /// The signature's halves stand where a payload and its checksum would.
    fn new() -> Self {
        Self {
            payload_left: png_file::SIGNATURE.len() / 2,
            crc: crc32fast::Hasher::new(),
            joint: Vec::new(),
            seen: 0,
            are_right: true,
        }
    }

    fn feed(&mut self, mut bytes: &[u8]) {
        while !bytes.is_empty() {
            let (payload, rest) = bytes.split_at(bytes.len().min(self.payload_left));
            self.crc.update(payload);
            self.payload_left -= payload.len();
            let (joint, rest) = rest.split_at(rest.len().min(JOINT_BYTES - self.joint.len()));
            self.joint.extend(joint);
            if let (&[checksum, length, name], []) = self.joint.as_chunks::<4>() {
                let crc = std::mem::take(&mut self.crc).finalize();
                self.are_right &= self.seen == 0 || crc.to_be_bytes() == checksum;
                self.payload_left = u32::from_be_bytes(length) as usize;
                self.crc.update(&name);
                self.seen += 1;
                self.joint.clear();
            }
            bytes = rest;
        }
    }

    fn are_whole(&self) -> bool {
        self.are_right && self.joint == self.crc.clone().finalize().to_be_bytes()
    }
}
