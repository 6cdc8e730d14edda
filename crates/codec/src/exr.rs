//! OpenEXR in uncompressed scan lines. The table of their offsets comes before them, and only so
//! does it follow from the scene alone, which lets a file be written without seeking.

use quatfarm_scene::{Channel, Frame, Image, Rows};

/// The magic number, and version 2 with no flags: one part, in scan lines.
pub const SIGNATURE: &[u8] = b"\x76\x2f\x31\x01\x02\0\0\0";
const OFFSET_BYTES: u64 = 8;
const TRAILER_MARK: &[u8] = b"quatfarm sum";
pub const TRAILER_BYTES: usize = TRAILER_MARK.len() + 4;

/// A channel's name, and the format's number for halves or for floats.
fn name_and_kind(channel: Channel) -> (&'static str, u32) {
    match channel {
        Channel::Red => ("R", 1),
        Channel::Green => ("G", 1),
        Channel::Blue => ("B", 1),
        Channel::Alpha => ("A", 1),
        Channel::Depth => ("Z", 2),
        Channel::NormalX => ("N.X", 1),
        Channel::NormalY => ("N.Y", 1),
        Channel::NormalZ => ("N.Z", 1),
        Channel::AlbedoRed => ("albedo.R", 1),
        Channel::AlbedoGreen => ("albedo.G", 1),
        Channel::AlbedoBlue => ("albedo.B", 1),
    }
}

/// The header and the table of offsets.
pub(crate) fn start(frame: &Frame, texts: &[(&str, String)]) -> Vec<u8> {
    let (image, output) = (&frame.image, frame.image.output());
    let mut channel_list = Vec::new();
    for (name, kind) in image.channels().map(name_and_kind) {
        channel_list.extend(name.bytes().chain([0]));
        // No hint on perception, and one sample in every column and row.
        channel_list.extend([kind, 0, 1, 1].map(u32::to_le_bytes).as_flattened());
    }
    channel_list.push(0);
    let window = |left: u32, top: u32, [width, height]: [u32; 2]| {
        [left, top, left + width - 1, top + height - 1].map(u32::to_le_bytes)
    };
    let data = window(output.left, output.top, [output.width, output.height]);

    let mut out = SIGNATURE.to_vec();
    let mut attribute = |name: &str, kind: &str, value: &[u8]| {
        out.extend(format!("{name}\0{kind}\0").bytes());
        out.extend((value.len() as u32).to_le_bytes());
        out.extend(value);
    };
    attribute("channels", "chlist", &channel_list);
    attribute("compression", "compression", &[0]);
    attribute("dataWindow", "box2i", data.as_flattened());
    attribute(
        "displayWindow",
        "box2i",
        window(0, 0, image.size()).as_flattened(),
    );
    attribute("lineOrder", "lineOrder", &[0]);
    attribute("pixelAspectRatio", "float", &1f32.to_le_bytes());
    attribute("screenWindowCenter", "v2f", &[0; 8]);
    attribute("screenWindowWidth", "float", &1f32.to_le_bytes());
    for (name, matrix) in ["worldToCamera", "worldToNDC"]
        .into_iter()
        .zip(frame.camera_matrices())
    {
        // OpenEXR's vectors are rows, so its rows are our columns.
        let numbers = matrix.as_mat4().to_cols_array().map(f32::to_le_bytes);
        attribute(name, "m44f", numbers.as_flattened());
    }
    if let Some(dpi) = image.dpi {
        attribute("xDensity", "float", &(dpi as f32).to_le_bytes());
    }
    for (keyword, text) in texts {
        attribute(keyword, "string", text.as_bytes());
    }
    out.push(0);

    let rows = u64::from(output.height);
    let first_line = out.len() as u64 + rows * OFFSET_BYTES;
    out.extend((0..rows).flat_map(|row| (first_line + row * image.line_bytes()).to_le_bytes()));
    out
}

/// A line holds one channel after another, where `pixels` holds one pixel after another.
pub(crate) fn scan_lines(image: &Image, rows: Rows, pixels: &[u8]) -> Vec<u8> {
    let mut out = Vec::with_capacity(image.line_bytes() as usize * rows.len() as usize);
    let lines = pixels.chunks(image.row_bytes() as usize);
    for (row, line) in (image.output().top + rows.start..).zip(lines) {
        out.extend(row.to_le_bytes());
        out.extend((image.row_bytes() as u32).to_le_bytes());
        let mut start = 0;
        for channel in image.channels() {
            let end = start + image.channel_bytes(channel) as usize;
            for pixel in line.chunks(image.pixel_bytes() as usize) {
                out.extend(&pixel[start..end]);
            }
            start = end;
        }
    }
    out
}

/// The format has no checksum, so the Adler-32 of the file follows its last line, where no reader looks.
pub(crate) fn trailer(adler: u32) -> Vec<u8> {
    [TRAILER_MARK, &adler.to_le_bytes()].concat()
}

pub(crate) fn checksum_in(trailer: &[u8]) -> Option<u32> {
    Some(u32::from_le_bytes(
        trailer.strip_prefix(TRAILER_MARK)?.try_into().ok()?,
    ))
}

/// What the start of a file says.
pub struct Header<'a> {
    attributes: Vec<(&'a [u8], &'a [u8])>,
    length: u64,
}

impl<'a> Header<'a> {
    /// None unless `start` holds a whole header.
    pub fn read(start: &'a [u8]) -> Option<Self> {
        let (mut rest, mut attributes) = (start.strip_prefix(SIGNATURE)?, Vec::new());
        while *rest.first()? != 0 {
            let mut parts = rest.splitn(3, |&byte| byte == 0);
            let name = parts.next()?;
            let (size, after) = parts.nth(1)?.split_first_chunk()?;
            let (value, after) = after.split_at_checked(u32::from_le_bytes(*size) as usize)?;
            attributes.push((name, value));
            rest = after;
        }
        let length = (start.len() - rest.len() + 1) as u64;
        Some(Self { attributes, length })
    }

    pub fn text(&self, keyword: &str) -> Option<&'a str> {
        let found = self
            .attributes
            .iter()
            .find(|(name, _)| *name == keyword.as_bytes());
        str::from_utf8(found?.1).ok()
    }

    /// The size of the file up to its trailer, if this crate wrote it for `image`.
    pub fn file_bytes(&self, image: &Image) -> u64 {
        self.length + u64::from(image.output().height) * (OFFSET_BYTES + image.line_bytes())
    }
}
