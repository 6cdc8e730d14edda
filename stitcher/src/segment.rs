//! A stored run of bands. Its name says all that joining it needs, so it is never parsed.

use quatfarm_scene::Rows;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Segment {
    pub rows: Rows,
    pub adler: u32,
    pub hit: bool,
    pub bytes: u64,
}

impl Segment {
    /// The length is in the name too, so that a file cut short by a power failure is not trusted.
    pub fn name(&self) -> String {
        let Self {
            rows: Rows { start, end },
            adler,
            hit,
            bytes,
        } = self;
        format!("{start:06}-{end:06}-{adler:08x}-{hit}-{bytes}")
    }

    pub fn parse(name: &str, stored_bytes: u64) -> Option<Self> {
        let [start, end, adler, hit, bytes] =
            name.split('-').collect::<Vec<_>>().try_into().ok()?;
        let segment = Self {
            rows: Rows::new(start.parse().ok()?, end.parse().ok()?),
            adler: u32::from_str_radix(adler, 16).ok()?,
            hit: hit.parse().ok()?,
            bytes: bytes.parse().ok()?,
        };
        (segment.bytes == stored_bytes).then_some(segment)
    }
}
