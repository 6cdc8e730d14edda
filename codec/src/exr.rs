//! OpenEXR in uncompressed scan lines. The table of their offsets comes before them, and only so
//! does it follow from the scene alone, which lets a file be written without seeking.

use half::f16;
use quatfarm_scene::{Image, Layer, Rows};

use crate::MANIFEST_KEYWORD;

/// The magic number, and version 2 with no flags: one part, in scan lines.
pub const SIGNATURE: &[u8] = b"\x76\x2f\x31\x01\x02\0\0\0";
const OFFSET_BYTES: u64 = 8;
/// A line starts with its row's number and its pixels' size.
const LINE_HEAD_BYTES: u64 = 8;

/// Red, green, blue, alpha, depth, and the normal's x, y and z.
pub type Pixel = [f32; 8];

#[derive(Clone, Copy)]
enum Kind {
    Half = 1,
    Float = 2,
}

/// Each channel's name, place in a [`Pixel`] and kind, in the order of names that the format demands.
fn channels(image: &Image) -> impl Iterator<Item = (&'static str, usize, Kind)> + Clone {
    let [depth, normal] = [Layer::Depth, Layer::Normal].map(|layer| image.layers.contains(&layer));
    [
        (image.alpha, ("A", 3, Kind::Half)),
        (true, ("B", 2, Kind::Half)),
        (true, ("G", 1, Kind::Half)),
        (normal, ("N.X", 5, Kind::Half)),
        (normal, ("N.Y", 6, Kind::Half)),
        (normal, ("N.Z", 7, Kind::Half)),
        (true, ("R", 0, Kind::Half)),
        (depth, ("Z", 4, Kind::Float)),
    ]
    .into_iter()
    .filter_map(|(present, channel)| present.then_some(channel))
}

pub(crate) fn line_bytes(image: &Image) -> u64 {
    LINE_HEAD_BYTES + image.row_bytes()
}

/// The header and the table of offsets.
pub(crate) fn start(image: &Image, manifest: &str) -> Vec<u8> {
    let output = image.output();
    let mut channel_list = Vec::new();
    for (name, _, kind) in channels(image) {
        channel_list.extend(name.bytes().chain([0]));
        // No hint on perception, and one sample in every column and row.
        channel_list.extend([kind as u32, 0, 1, 1].map(u32::to_le_bytes).as_flattened());
    }
    channel_list.push(0);
    let window = [0, 0, output.width - 1, output.height - 1].map(u32::to_le_bytes);

    let mut out = SIGNATURE.to_vec();
    let mut attribute = |name: &str, kind: &str, value: &[u8]| {
        out.extend(format!("{name}\0{kind}\0").bytes());
        out.extend((value.len() as u32).to_le_bytes());
        out.extend(value);
    };
    attribute("channels", "chlist", &channel_list);
    attribute("compression", "compression", &[0]);
    attribute("dataWindow", "box2i", window.as_flattened());
    attribute("displayWindow", "box2i", window.as_flattened());
    attribute("lineOrder", "lineOrder", &[0]);
    attribute("pixelAspectRatio", "float", &1f32.to_le_bytes());
    attribute("screenWindowCenter", "v2f", &[0; 8]);
    attribute("screenWindowWidth", "float", &1f32.to_le_bytes());
    if let Some(dpi) = image.dpi {
        attribute("xDensity", "float", &(dpi as f32).to_le_bytes());
    }
    attribute(MANIFEST_KEYWORD, "string", manifest.as_bytes());
    out.push(0);

    let rows = u64::from(output.height);
    let first_line = out.len() as u64 + rows * OFFSET_BYTES;
    out.extend((0..rows).flat_map(|row| (first_line + row * line_bytes(image)).to_le_bytes()));
    out
}

pub(crate) fn scan_lines(image: &Image, rows: Rows, pixels: &[Pixel]) -> Vec<u8> {
    let mut out = Vec::with_capacity(line_bytes(image) as usize * rows.len() as usize);
    for (row, line) in (rows.start..).zip(pixels.chunks(image.output().width as usize)) {
        out.extend(row.to_le_bytes());
        out.extend((image.row_bytes() as u32).to_le_bytes());
        for (_, place, kind) in channels(image) {
            let values = line.iter().map(|pixel| pixel[place]);
            // An infinite colour would spread through every filter that touches it.
            let half = |value: f32| f16::from_f32(value.min(f16::MAX.to_f32())).to_le_bytes();
            match kind {
                Kind::Half => out.extend(values.flat_map(half)),
                Kind::Float => out.extend(values.flat_map(f32::to_le_bytes)),
            }
        }
    }
    out
}

/// What the start of a file says.
pub struct Header<'a> {
    pub manifest: Option<&'a str>,
    length: u64,
}

impl<'a> Header<'a> {
    /// None unless `start` holds a whole header.
    pub fn read(start: &'a [u8]) -> Option<Self> {
        let (mut rest, mut manifest) = (start.strip_prefix(SIGNATURE)?, None);
        while *rest.first()? != 0 {
            let mut parts = rest.splitn(3, |&byte| byte == 0);
            let name = parts.next()?;
            let (size, after) = parts.nth(1)?.split_first_chunk()?;
            let (value, after) = after.split_at_checked(u32::from_le_bytes(*size) as usize)?;
            if name == MANIFEST_KEYWORD.as_bytes() {
                manifest = str::from_utf8(value).ok();
            }
            rest = after;
        }
        let length = (start.len() - rest.len() + 1) as u64;
        Some(Self { manifest, length })
    }

    /// The size of the whole file, if this crate wrote it for `image`.
    pub fn file_bytes(&self, image: &Image) -> u64 {
        self.length + u64::from(image.output().height) * (OFFSET_BYTES + line_bytes(image))
    }
}
