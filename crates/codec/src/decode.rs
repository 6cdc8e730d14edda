//! Reads a PNG back with other people's decoders, to check what this crate wrote.

use std::io::{self, Cursor};

use crate::chunk::{self, IDAT};
use crate::png_file::SIGNATURE;

/// The pixels of a PNG whose CRCs and Adler-32 are right.
pub fn decode(file: &[u8]) -> io::Result<Vec<u8>> {
    let mut reader = png::Decoder::new(Cursor::new(file)).read_info()?;
    let mut pixels = vec![
        0;
        reader
            .output_buffer_size()
            .ok_or(io::ErrorKind::OutOfMemory)?
    ];
    reader.next_frame(&mut pixels)?;
    reader.finish()?;

    // `png` stops inflating after the last row. Even when told to, it never checks an Adler-32
    // that lies in a later chunk, as ours does.
    let (mut rest, mut stream) = (&file[SIGNATURE.len()..], Vec::new());
    while let Some((kind, payload, after)) = chunk::split_first(rest) {
        if kind == IDAT {
            stream.extend(payload);
        }
        rest = after;
    }
    let mut filtered = vec![0; reader.info().raw_bytes()];
    match zlib_rs::decompress_slice(&mut filtered, &stream, Default::default()) {
        (_, zlib_rs::ReturnCode::Ok) => Ok(pixels),
        (_, code) => Err(io::Error::new(
            io::ErrorKind::InvalidData,
            format!("zlib finds a {code:?}"),
        )),
    }
}
