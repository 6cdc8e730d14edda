//! The `image` field: the picture's size and its file. Doc comments on fields are what `kubectl explain` prints.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Refusal;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Image {
    /// Pixels across, 1 to 131072.
    #[schemars(range(min = 1, max = 131_072))]
    pub width: u32,
    /// Pixels down, 1 to 131072.
    #[schemars(range(min = 1, max = 131_072))]
    pub height: u32,
    /// Rays per pixel, 1 to 1024. More gives smoother edges.
    #[schemars(range(min = 1, max = 1024))]
    pub samples: u32,
    /// png, in sRGB, or exr: linear OpenEXR in 16-bit floats, with no tone curve.
    pub format: Format,
    /// Bits in each channel of a PNG: 8 or 16.
    #[schemars(range(min = 8, max = 16), extend("enum" = [8, 16]))]
    pub bit_depth: u32,
    /// Leaves the background out, and adds an alpha channel: straight in a PNG, premultiplied in an EXR.
    pub alpha: bool,
    /// What an EXR holds besides colour: depth (channel Z), normal (N.X, N.Y and N.Z), or both.
    #[schemars(length(max = 2))]
    pub layers: Vec<Layer>,
    /// The print resolution to note in the file, in dots per inch. It changes no pixel.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 1, max = 100_000))]
    pub dpi: Option<u32>,
    /// Renders only this rectangle, with the pixels that the whole picture has there.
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
pub enum Layer {
    Depth,
    Normal,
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

impl Default for Image {
    fn default() -> Self {
        Self {
            width: 1280,
            height: 1280,
            samples: 4,
            format: Format::Png,
            bit_depth: 8,
            alpha: false,
            layers: Vec::new(),
            dpi: None,
            region: None,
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
    pub fn extension(&self) -> &'static str {
        self.format.extension()
    }

    /// The part of the picture that the file holds. Tiles count their rows from its top.
    pub fn output(&self) -> Region {
        self.region.unwrap_or(Region {
            left: 0,
            top: 0,
            width: self.width,
            height: self.height,
        })
    }

    /// A pixel's size in the file, before compression.
    pub fn pixel_bytes(&self) -> u32 {
        let colors = 3 + u32::from(self.alpha);
        let has = |layer| u32::from(self.layers.contains(&layer));
        match self.format {
            Format::Png => colors * self.bit_depth / 8,
            Format::Exr => 2 * colors + 4 * has(Layer::Depth) + 6 * has(Layer::Normal),
        }
    }

    pub fn row_bytes(&self) -> u64 {
        u64::from(self.pixel_bytes()) * u64::from(self.output().width)
    }

    /// The rules that span fields.
    pub(crate) fn check(&self) -> Result<(), Refusal> {
        let output = self.output();
        let (right, bottom) = (output.left + output.width, output.top + output.height);
        if right > self.width || bottom > self.height {
            let message = format!(
                "reaches to {right} x {bottom}, outside the picture's {} x {} pixels",
                self.width, self.height
            );
            return Err(Refusal::of("spec.image.region", message));
        }
        if self.format == Format::Png && !self.layers.is_empty() {
            return Err(Refusal::of(
                "spec.image.layers",
                "needs image.format: exr, because a PNG has no layers",
            ));
        }
        Ok(())
    }
}
