//! From what the rays gathered to the file's values: background, exposure, tone curve and rounding.
//! All tracers share this code, so it cannot leave a seam between them.

use bytemuck::{Pod, Zeroable};
use glam::{DVec2, DVec3, Vec3};
use quatfarm_scene::{Frame, GradientShape, Rows, ToneCurve};

use crate::{rules, sampling};

/// What a pixel's samples found. Twin of `Gathered` in general.wgsl.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
pub struct Gathered {
    /// Summed over the samples that hit, and so is `normal`.
    pub color: [f32; 3],
    pub hits: f32,
    pub normal: [f32; 3],
    /// Of the nearest hit, along the view. It means nothing without hits.
    pub depth: f32,
}

/// The filmic curve's contrast, and the grey that it leaves as it is.
const FILMIC_CONTRAST: f64 = 1.4;
const MIDDLE_GREY: f64 = 0.18;

/// `rows` as a PNG has them: sRGB, with straight alpha, and the high byte first.
pub fn for_png(frame: &Frame, rows: Rows, gathered: &[Gathered]) -> Vec<u8> {
    let (image, shading) = (&frame.image, &frame.shading);
    let (film, white) = (Film::new(frame), f64::from((1u32 << image.bit_depth) - 1));
    let mut bytes = Vec::with_capacity(gathered.len() * image.pixel_bytes() as usize);
    let mut push = |level: f64| match image.bit_depth {
        8 => bytes.push(level as u8),
        _ => bytes.extend((level as u16).to_be_bytes()),
    };
    for ((x, y), pixel) in places(frame, rows).zip(gathered) {
        let (mut light, coverage) = film.expose(x, y, pixel);
        if image.alpha && coverage > 0.0 {
            light /= coverage;
        }
        // A gradient is dithered: rounding it plainly would leave bands.
        let rounding = match shading.gradient {
            Some(_) if !image.alpha => f64::from(sampling::scatter(x, y)) / 2f64.powi(32),
            _ => 0.5,
        };
        for channel in light.to_array() {
            push(rules::srgb(tone(shading.tone_curve, channel)) * white + rounding);
        }
        if image.alpha {
            push(coverage * white + 0.5);
        }
    }
    bytes
}

/// Linear red, green and blue, premultiplied; then alpha, depth, and the unit normal.
pub fn for_exr(frame: &Frame, rows: Rows, gathered: &[Gathered]) -> Vec<[f32; 8]> {
    let film = Film::new(frame);
    let develop = |((x, y), pixel): (_, &Gathered)| {
        let (light, coverage) = film.expose(x, y, pixel);
        let (light, normal) = (
            light.as_vec3(),
            Vec3::from(pixel.normal).normalize_or_zero(),
        );
        let depth = if coverage > 0.0 {
            pixel.depth
        } else {
            f32::INFINITY
        };
        let alpha = coverage as f32;
        [
            light.x, light.y, light.z, alpha, depth, normal.x, normal.y, normal.z,
        ]
    };
    places(frame, rows).zip(gathered).map(develop).collect()
}

/// Where each pixel of these rows of the file lies in the whole picture.
fn places(frame: &Frame, rows: Rows) -> impl Iterator<Item = (u32, u32)> {
    let output = frame.image.output();
    (rows.start..rows.end)
        .flat_map(move |row| (0..output.width).map(move |x| (output.left + x, output.top + row)))
}

struct Film<'a> {
    frame: &'a Frame,
    gain: f64,
}

impl<'a> Film<'a> {
    fn new(frame: &'a Frame) -> Self {
        let gain = frame.shading.exposure.exp2();
        Self { frame, gain }
    }

    /// The pixel's light, and the share of it that the solid covers.
    fn expose(&self, x: u32, y: u32, pixel: &Gathered) -> (DVec3, f64) {
        let samples = f64::from(self.frame.sight_rays());
        let coverage = f64::from(pixel.hits) / samples;
        let mut light = Vec3::from(pixel.color).as_dvec3() / samples;
        if !self.frame.image.alpha && coverage < 1.0 {
            light += self.background(x, y) * (1.0 - coverage);
        }
        (light * self.gain, coverage)
    }

    fn background(&self, x: u32, y: u32) -> DVec3 {
        let (image, shading) = (&self.frame.image, &self.frame.shading);
        let from = DVec3::from(shading.background);
        let Some(gradient) = shading.gradient else {
            return from;
        };
        let size = DVec2::new(image.width.into(), image.height.into());
        let place = DVec2::new(x.into(), y.into()) + 0.5;
        let share = match gradient.shape {
            GradientShape::Vertical => place.y / size.y,
            GradientShape::Radial => {
                // Eased, or the middle would be a peak.
                let out = (2.0 * place - size).length() / size.length();
                out * out * (3.0 - 2.0 * out)
            }
        };
        // Square roots of light are about even to the eye.
        let root = (from.map(f64::sqrt)).lerp(DVec3::from(gradient.to).map(f64::sqrt), share);
        root * root
    }
}

fn tone(curve: ToneCurve, light: f64) -> f64 {
    match curve {
        ToneCurve::Soft if light > 0.5 => 1.0 - 0.25 / light,
        ToneCurve::Clip | ToneCurve::Soft => light,
        ToneCurve::Filmic => {
            let response = (light.max(0.0) / MIDDLE_GREY).powf(FILMIC_CONTRAST);
            response / (response + (1.0 - MIDDLE_GREY) / MIDDLE_GREY)
        }
    }
}
