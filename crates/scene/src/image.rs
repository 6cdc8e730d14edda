//! The `image` field: the picture's size and its file. Doc comments on fields are what `kubectl explain` prints.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Model, ValidationError};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Image {
    /// Pixels across, 1 to 131072.
    #[schemars(range(min = 1, max = 131_072))]
    pub width: u32,
    /// Pixels down, 1 to 131072.
    #[schemars(range(min = 1, max = 131_072))]
    pub height: u32,
    /// The most samples that a pixel gets, 1 to 16384. More gives smoother edges and less grain. Unset,
    /// it is 4, or 256 in the physical model.
    #[serde(skip_serializing_if = "is_unset")]
    #[schemars(range(min = 1, max = 16_384))]
    pub samples: u32,
    /// The error, in 8-bit levels, at which a pixel may stop taking samples. 0 never stops early.
    #[schemars(range(min = 0, max = 255))]
    pub noise: f64,
    /// box averages each pixel's own square. smooth reaches into its neighbours, which softens
    /// bright edges.
    pub filter: Filter,
    /// Renders a smaller copy that has the full size's surface, to preview it. Above 0, and at most 1.
    #[schemars(range(max = 1), extend("exclusiveMinimum" = 0))]
    pub scale: f64,
    /// png, in sRGB, or exr: linear OpenEXR in 16-bit floats, with no tone curve.
    pub format: Format,
    /// Bits in each channel of a PNG: 8 or 16.
    #[schemars(range(min = 8, max = 16), extend("enum" = [8, 16]))]
    pub bit_depth: u32,
    /// Leaves the background out, and adds an alpha channel: straight in a PNG, premultiplied in an EXR.
    pub alpha: bool,
    /// What an EXR holds besides colour: any of depth (channel Z), normal (N.X, N.Y and N.Z) and albedo
    /// (albedo.R, albedo.G and albedo.B).
    #[schemars(length(max = 3))]
    pub layers: Vec<Layer>,
    /// The print resolution to note in the file, in dots per inch. It changes no pixel.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 1, max = 100_000))]
    pub dpi: Option<u32>,
    /// Renders only this rectangle of the full size, with the pixels that the whole picture has there.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub region: Option<Region>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Format {
    Png,
    Exr,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Filter {
    Box,
    Smooth,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Layer {
    Depth,
    Normal,
    Albedo,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Region {
    /// The first column, counted from 0.
    #[schemars(range(min = 0, max = 131_071))]
    pub left: u32,
    /// The first row, counted from 0.
    #[schemars(range(min = 0, max = 131_071))]
    pub top: u32,
    /// Pixels across.
    #[schemars(range(min = 1, max = 131_072))]
    pub width: u32,
    /// Pixels down.
    #[schemars(range(min = 1, max = 131_072))]
    pub height: u32,
}

/// One number of a pixel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Channel {
    Red,
    Green,
    Blue,
    Alpha,
    Depth,
    NormalX,
    NormalY,
    NormalZ,
    AlbedoRed,
    AlbedoGreen,
    AlbedoBlue,
}

impl Channel {
    pub const COUNT: usize = Self::AlbedoBlue as usize + 1;
}

/// No manifest can ask for this, and a film replaces it by its model's number.
const UNSET: u32 = 0;

fn is_unset(samples: &u32) -> bool {
    *samples == UNSET
}

impl Default for Image {
    fn default() -> Self {
        Self {
            width: 1280,
            height: 1280,
            samples: UNSET,
            noise: 1.0,
            filter: Filter::Box,
            scale: 1.0,
            format: Format::Png,
            bit_depth: 8,
            alpha: false,
            layers: Vec::new(),
            dpi: None,
            region: None,
        }
    }
}

impl Filter {
    /// How far samples lie from their pixel's middle, across and down, in pixels.
    pub fn radius(self) -> f64 {
        match self {
            Self::Box => 0.5,
            Self::Smooth => 1.25,
        }
    }
}

impl Format {
    pub fn extension(self) -> &'static str {
        match self {
            Self::Png => "png",
            Self::Exr => "exr",
        }
    }

    pub fn content_type(self) -> &'static str {
        match self {
            Self::Png => "image/png",
            Self::Exr => "image/x-exr",
        }
    }

    pub fn of_extension(extension: &str) -> Option<Self> {
        [Self::Png, Self::Exr]
            .into_iter()
            .find(|format| format.extension() == extension)
    }
}

impl Image {
    pub(crate) const PHONG_SAMPLES: u32 = 4;
    const PHYSICAL_SAMPLES: u32 = 256;

    pub(crate) fn for_model(self, model: Model) -> Self {
        let samples = match (self.samples, model) {
            (UNSET, Model::Phong) => Self::PHONG_SAMPLES,
            (UNSET, Model::Physical) => Self::PHYSICAL_SAMPLES,
            (given, _) => given,
        };
        Self { samples, ..self }
    }

    pub fn extension(&self) -> &'static str {
        self.format.extension()
    }

    /// The whole picture's width and height, after `scale`.
    pub fn size(&self) -> [u32; 2] {
        [self.width, self.height].map(|side| ((f64::from(side) * self.scale).round() as u32).max(1))
    }

    /// The part of the scaled picture that the file holds. Tiles count their rows from its top.
    pub fn output(&self) -> Region {
        let (region, [width, height]) = (self.full_size_region(), self.size());
        let scaled = |start: u32, length: u32, full: u32, side: u32| {
            let (full, side) = (u64::from(full).max(1), u64::from(side));
            let first = u64::from(start) * side / full;
            let end = ((u64::from(start) + u64::from(length)) * side).div_ceil(full);
            (first as u32, (end - first) as u32)
        };
        let (left, width) = scaled(region.left, region.width, self.width, width);
        let (top, height) = scaled(region.top, region.height, self.height, height);
        Region {
            left,
            top,
            width,
            height,
        }
    }

    fn full_size_region(&self) -> Region {
        self.region.unwrap_or(Region {
            left: 0,
            top: 0,
            width: self.width,
            height: self.height,
        })
    }

    /// The file's channels in its own order, which for an EXR is that of their names.
    pub fn channels(&self) -> impl Iterator<Item = Channel> + Clone {
        use Channel::*;
        let order: &[Channel] = match self.format {
            Format::Png => &[Red, Green, Blue, Alpha],
            Format::Exr => &[
                Alpha,
                Blue,
                Green,
                NormalX,
                NormalY,
                NormalZ,
                Red,
                Depth,
                AlbedoBlue,
                AlbedoGreen,
                AlbedoRed,
            ],
        };
        order.iter().copied().filter(|channel| match channel {
            Red | Green | Blue => true,
            Alpha => self.alpha,
            Depth => self.layers.contains(&Layer::Depth),
            NormalX | NormalY | NormalZ => self.layers.contains(&Layer::Normal),
            AlbedoRed | AlbedoGreen | AlbedoBlue => self.layers.contains(&Layer::Albedo),
        })
    }

    pub fn channel_bytes(&self, channel: Channel) -> u32 {
        match (self.format, channel) {
            (Format::Png, _) => self.bit_depth / 8,
            (Format::Exr, Channel::Depth) => 4,
            (Format::Exr, _) => 2,
        }
    }

    /// A pixel's size in the file, before compression.
    pub fn pixel_bytes(&self) -> u32 {
        (self.channels().map(|channel| self.channel_bytes(channel))).sum()
    }

    pub fn row_bytes(&self) -> u64 {
        u64::from(self.pixel_bytes()) * u64::from(self.output().width)
    }

    /// A row with what stands before it: a PNG's filter, or an EXR's row number and size.
    pub fn line_bytes(&self) -> u64 {
        self.row_bytes()
            + match self.format {
                Format::Png => 1,
                Format::Exr => 8,
            }
    }

    /// The rules that span fields.
    pub(crate) fn check(&self) -> Result<(), ValidationError> {
        let region = self.full_size_region();
        let (right, bottom) = (region.left + region.width, region.top + region.height);
        if right > self.width || bottom > self.height {
            let message = format!(
                "reaches to {right} x {bottom}, outside the picture's {} x {} pixels",
                self.width, self.height
            );
            return Err(ValidationError::of("spec.image.region", message));
        }
        if self.format == Format::Png && !self.layers.is_empty() {
            return Err(ValidationError::of(
                "spec.image.layers",
                "needs image.format: exr, because a PNG has no layers",
            ));
        }
        Ok(())
    }
}
