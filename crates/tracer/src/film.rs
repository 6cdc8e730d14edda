//! From what a pixel's samples found to its bytes: background, exposure, tone curve and rounding.
//! This is the definition. cpu/film.rs and film.wgsl are its twins.

use glam::{DVec2, DVec3};
use half::f16;
use quatfarm_scene::{Blend, Channel, Format, Frame, GradientShape, ToneCurve};

use crate::rules::{FILMIC_CONTRAST, LEAST_HITS, MIDDLE_GREY, NO_DEPTH};

/// The dither's threshold moves by this much from one pixel to the next, across and down. Any few
/// neighbours then average out, and 32-bit floats compute it exactly.
pub const DITHER: [f64; 2] = [97.0 / 128.0, 73.0 / 128.0];

/// What a pixel's samples found.
#[derive(Clone, Copy)]
pub struct Sums {
    /// Over the samples that hit, and so are the next two.
    pub color: DVec3,
    pub normal: DVec3,
    pub albedo: DVec3,
    /// A fading floor, and a shadow that it catches, count as a part of one.
    pub hits: f64,
    /// Of the nearest hit, along the view.
    pub depth: f64,
}

impl Sums {
    pub const NOTHING: Sums = Sums {
        color: DVec3::ZERO,
        normal: DVec3::ZERO,
        albedo: DVec3::ZERO,
        hits: 0.0,
        depth: NO_DEPTH,
    };

    /// Adds a developed pixel of a blend's exposure. The total is then developed as one sample.
    pub fn expose(&mut self, values: [f64; Channel::COUNT], weight: f64) {
        let vector = |first: Channel| DVec3::from_slice(&values[first as usize..]) * weight;
        self.color += vector(Channel::Red);
        self.normal += vector(Channel::NormalX);
        self.albedo += vector(Channel::AlbedoRed);
        self.hits += values[Channel::Alpha as usize] * weight;
        self.depth = self.depth.min(values[Channel::Depth as usize]);
    }
}

pub struct Film {
    pub size: DVec2,
    pub gain: f64,
    pub curve: ToneCurve,
    /// The roots of the exposed background's first and last colour, which are about even to the eye.
    pub roots: [DVec3; 2],
    pub gradient: Option<GradientShape>,
    pub alpha: bool,
    /// An EXR's light is linear, and is neither toned nor rounded.
    pub linear: bool,
    /// A PNG's highest level.
    pub white: f64,
    /// At depth d the lens blurs by `blur` * |1 / d - 1 / `focus`| pixels.
    pub blur: f64,
    pub focus: f64,
    /// Motion blurs every outline.
    pub is_streaked: bool,
    pub channels: Vec<Channel>,
    pub pixel_bytes: usize,
}

impl Film {
    pub fn new(frame: &Frame) -> Self {
        let (image, shading, view) = (&frame.image, &frame.shading, frame.view());
        let gain = shading.exposure.exp2();
        let gradient = shading.gradient.filter(|_| !image.alpha);
        let first = if image.alpha {
            [0.0; 3]
        } else {
            shading.background
        };
        let last = gradient.map_or(first, |gradient| gradient.to);
        Self {
            size: image.size().map(f64::from).into(),
            // A blend's exposures have had theirs.
            gain: frame.blend().map_or(gain, |_| 1.0),
            curve: shading.tone_curve,
            roots: [first, last].map(|color| (DVec3::from(color) * gain).map(f64::sqrt)),
            // A sky that shows is dithered as a gradient is.
            gradient: gradient
                .map(|gradient| gradient.shape)
                .or(shading.shows_sky().then_some(GradientShape::Vertical)),
            alpha: image.alpha,
            linear: image.format == Format::Exr,
            white: f64::from((1u32 << image.bit_depth) - 1),
            blur: view.aperture / view.pixel,
            focus: view.focus,
            is_streaked: frame.blend().is_some_and(Blend::is_blurred),
            channels: image.channels().collect(),
            pixel_bytes: image.pixel_bytes() as usize,
        }
    }

    /// The pixel's value in each [`Channel`].
    pub fn develop(&self, pixel: DVec2, sums: &Sums, samples: u32) -> [f64; Channel::COUNT] {
        let coverage = (sums.hits / f64::from(samples)).min(1.0);
        let solid = sums.color * self.gain / sums.hits.max(LEAST_HITS);
        let background = self.background(pixel);
        let mixed = background.lerp(solid, coverage);
        if self.linear {
            let normal = sums.normal.normalize_or_zero();
            let ([red, green, blue], [x, y, z]) = (mixed.into(), normal.into());
            let albedo = sums.albedo / f64::from(samples);
            return [
                red, green, blue, coverage, sums.depth, x, y, z, albedo.x, albedo.y, albedo.z,
            ];
        }
        // A sharp outline is mixed after the curve, or its brighter side would fill the pixel. A
        // blurred one is mixed before, as a lens does it.
        let blur = self.blur
            * (sums.depth.recip() - self.focus.recip()).abs()
            * f64::from(sums.depth < NO_DEPTH);
        let toned = match self.alpha {
            true => self.tone(solid),
            false if self.is_streaked || coverage >= 1.0 || coverage == 0.0 => self.tone(mixed),
            false => (self.tone(background).lerp(self.tone(solid), coverage))
                .lerp(self.tone(mixed), blur.min(1.0)),
        };
        // A gradient is dithered: rounding it plainly would leave bands.
        let rounding = match self.gradient {
            Some(_) => pixel.dot(DITHER.into()).fract() + 1.0 / 256.0,
            None => 0.5,
        };
        let [red, green, blue] = (toned.map(srgb) * self.white + rounding).into();
        let alpha = coverage * self.white + 0.5;
        [red, green, blue, alpha, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0]
    }

    fn background(&self, pixel: DVec2) -> DVec3 {
        let share = match self.gradient {
            None => 0.0,
            Some(GradientShape::Vertical) => (pixel.y + 0.5) / self.size.y,
            Some(GradientShape::Radial) => {
                // Eased, or the middle would be a peak.
                let out = (2.0 * pixel + 1.0 - self.size).length() / self.size.length();
                out * out * (3.0 - 2.0 * out)
            }
        };
        let root = self.roots[0].lerp(self.roots[1], share);
        root * root
    }

    fn tone(&self, color: DVec3) -> DVec3 {
        color.map(|light| match self.curve {
            ToneCurve::Soft if light > 0.5 => 1.0 - 0.25 / light,
            ToneCurve::Clip | ToneCurve::Soft => light.min(1.0),
            ToneCurve::Filmic => {
                let response = (light.max(0.0) / MIDDLE_GREY).powf(FILMIC_CONTRAST);
                response / (response + (1.0 - MIDDLE_GREY) / MIDDLE_GREY)
            }
        })
    }

    /// The bytes of every pixel that no ray hits, if they are all alike. All tracers use these, so
    /// their backgrounds meet without a seam.
    pub fn flat_background(&self) -> Option<Vec<u8>> {
        self.gradient.is_none().then(|| {
            let values = self.develop(DVec2::ZERO, &Sums::NOTHING, 1);
            let mut bytes = vec![0; self.pixel_bytes];
            self.store(|channel| values[channel as usize], &mut bytes);
            bytes
        })
    }

    /// Writes one pixel's channels in the file's order and number format.
    #[inline]
    pub fn store(&self, value: impl Fn(Channel) -> f64, mut out: &mut [u8]) {
        let mut put = |bytes: &[u8]| {
            let place = out.split_off_mut(..bytes.len()).expect("a pixel has room");
            place.copy_from_slice(bytes);
        };
        for &channel in &self.channels {
            let value = value(channel);
            match channel {
                Channel::Depth => put(&(value as f32).to_le_bytes()),
                // An infinite colour would spread through every filter that touches it.
                _ if self.linear => {
                    put(&f16::from_f32((value as f32).min(f16::MAX.into())).to_le_bytes());
                }
                _ if self.white > 255.0 => put(&(value as u16).to_be_bytes()),
                _ => put(&[value as u8]),
            }
        }
    }
}

/// Linear light to sRGB, from 0 to 1.
fn srgb(linear: f64) -> f64 {
    if linear <= 0.003_130_8 {
        12.92 * linear
    } else {
        1.055 * linear.powf(1.0 / 2.4) - 0.055
    }
}

/// Linear light to an 8-bit sRGB value.
pub fn srgb_byte(linear: f64) -> u8 {
    (srgb(linear) * 255.0).round() as u8
}
