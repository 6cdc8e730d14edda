//! A stored run of bands. Its name says all that joining it needs, so it is never parsed.

use quatfarm_scene::Rows;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Segment {
    pub rows: Rows,
    pub adler: u32,
    pub hit: bool,
    pub bytes: u64,
    /// The CRC-32 of its bytes, set when it is written. Segments are not synced to disk, so a power
    /// failure may damage one.
    pub crc: u32,
}

impl Segment {
    pub fn name(&self) -> String {
        let Self {
            rows: Rows { start, end },
            adler,
            hit,
            crc,
            ..
        } = self;
        format!("{start:06}-{end:06}-{adler:08x}-{hit}-{crc:08x}")
    }

    pub fn parse(name: &str, bytes: u64) -> Option<Self> {
        let [start, end, adler, hit, crc] = name.split('-').collect::<Vec<_>>().try_into().ok()?;
        Some(Self {
            rows: Rows::new(start.parse().ok()?, end.parse().ok()?),
            adler: u32::from_str_radix(adler, 16).ok()?,
            hit: hit.parse().ok()?,
            bytes,
            crc: u32::from_str_radix(crc, 16).ok()?,
        })
    }
}
