//! A frame that is a weighted sum of sharp pictures, its *exposures*, in linear light. That gives
//! motion blur, and a fade from one count of iterations to the next.

use glam::{DVec3, DVec4};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{Format, Frame, Layer, Scene, hash, short_digest};

/// Copies that are no more pixels apart than this look like one streak.
const WIDEST_GAP: f64 = 1.5;
const MOST_MOMENTS: u32 = 32;
/// Moments share the frame's samples in groups of this many, each of which is spread over the pixel.
const SAMPLE_GROUP: u32 = 4;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Blend {
    /// The scenes as the shutter opens and as it closes. The frame's own lies halfway.
    pub(crate) ends: Option<Box<[Scene; 2]>>,
    /// It need not be whole.
    pub(crate) iterations: f64,
}

pub struct Exposure {
    pub weight: f64,
    /// In linear light, with its depth, and its coverage unless a sky fills it.
    pub frame: Frame,
}

/// An exposure's place in time. Each moment has its own random numbers and places in the pixel, so that the sum is as smooth as one picture with all their samples.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Moment {
    pub number: u32,
    pub count: u32,
}

impl Moment {
    pub const ONLY: Self = Self {
        number: 0,
        count: 1,
    };
}

impl Blend {
    pub fn is_blurred(&self) -> bool {
        self.ends.is_some()
    }

    /// Tells frames apart whose own scenes are the same.
    pub fn digest(&self) -> String {
        let ends = self
            .ends
            .iter()
            .flat_map(|ends| ends.iter().map(hash::of_scene));
        short_digest(&format!(
            "{}{:x}",
            String::from_iter(ends),
            self.iterations.to_bits()
        ))
    }

    /// Each count of iterations, with its weight.
    fn counts(&self) -> Vec<(u32, f64)> {
        let (fewer, share) = (self.iterations as u32, self.iterations.fract());
        let both = [(fewer, 1.0 - share), (fewer + 1, share)];
        both.into_iter()
            .filter(|(_, weight)| *weight > 0.0)
            .collect()
    }

    fn moments(&self, middle: &Frame) -> u32 {
        self.ends.as_ref().map_or(1, |ends| {
            let streak = pixels_moved(middle, &ends[0]) + pixels_moved(middle, &ends[1]);
            ((streak / WIDEST_GAP).ceil() as u32).clamp(2, MOST_MOMENTS)
        })
    }

    /// How many exposures there are, and a scene that costs as much as each.
    pub(crate) fn shares(&self, middle: &Frame) -> (u32, Scene) {
        let (moments, mut scene) = (self.moments(middle), Scene::clone(middle));
        let image = &mut scene.image;
        image.samples = (image
            .samples
            .div_ceil(moments)
            .next_multiple_of(SAMPLE_GROUP))
        .min(image.samples);
        image.format = Format::Exr;
        image.alpha = !scene.shading.shows_sky();
        let is_wanted =
            |layer: &Layer| *layer == Layer::Depth || middle.image.layers.contains(layer);
        image.layers = [Layer::Depth, Layer::Normal, Layer::Albedo]
            .into_iter()
            .filter(is_wanted)
            .collect();
        (moments * self.counts().len() as u32, scene)
    }

    pub(crate) fn exposures(&self, middle: &Frame) -> Vec<Exposure> {
        let (moments, (_, still)) = (self.moments(middle), self.shares(middle));
        let at = |moment: u32| {
            let time = f64::from(2 * moment + 1) / f64::from(moments) - 1.0;
            let end = self
                .ends
                .as_ref()
                .map(|ends| &ends[usize::from(time > 0.0)]);
            let scene = end.map_or_else(|| still.clone(), |end| between(middle, end, time.abs()));
            Scene {
                image: still.image.clone(),
                ..scene
            }
        };
        let expose = |moment: u32, (iterations, weight): (u32, f64)| {
            let mut scene = at(moment);
            scene.fractal.iterations = iterations;
            let moment = Moment {
                number: moment,
                count: moments,
            };
            // Between two good frames the camera may brush the solid.
            let frame =
                Frame::exposure(scene, moment).or_else(|_| Frame::exposure(still.clone(), moment));
            Exposure {
                weight: weight / f64::from(moments),
                frame: frame.expect("only its file differs from the frame's own scene"),
            }
        };
        let pairs = (0..moments)
            .flat_map(|moment| self.counts().into_iter().map(move |count| (moment, count)));
        pairs.map(|(moment, count)| expose(moment, count)).collect()
    }
}

/// Every continuous value, `share` of the way. A negative share goes as far the other way.
pub(crate) fn between(from: &Scene, to: &Scene, share: f64) -> Scene {
    fn mix(from: &mut Value, to: &Value, share: f64) {
        match from {
            Value::Object(fields) => fields
                .iter_mut()
                .for_each(|(name, field)| mix(field, &to[name], share)),
            Value::Array(items) => (items.iter_mut().enumerate())
                .for_each(|(index, item)| mix(item, &to[index], share)),
            _ => {
                if let Some((start, end)) = from.as_f64().zip(to.as_f64()).filter(|_| from.is_f64())
                {
                    *from = (start + (end - start) * share).into();
                }
            }
        }
    }
    let (mut mixed, mut to) = (json!(from), to.clone());
    // A turntable's sky wraps around.
    if let Some((near, sky)) = from.shading.sky.zip(to.shading.sky.as_mut()) {
        sky.rotation -= 360.0 * ((sky.rotation - near.rotation) / 360.0).round();
    }
    mix(&mut mixed, &json!(to), share);
    Scene::deserialize(mixed).expect("only numbers were changed")
}

/// About how far the picture's parts move on the way to the other scene.
fn pixels_moved(frame: &Frame, other: &Scene) -> f64 {
    let ([width, height], view) = (frame.image.size().map(f64::from), frame.view());
    let (camera, target) = (&frame.camera, DVec3::from(frame.camera.look_at));
    let turn = (camera.axes().into_iter().zip(other.camera.axes())).map(|(a, b)| a.distance(b));
    let zoom = other.camera.distance() * other.camera.fov / (camera.distance() * camera.fov) - 1.0;
    let (fractal, next) = (&frame.fractal, &other.fractal);
    let cuts = (fractal.cuts.iter().zip(&next.cuts)).map(|(a, b)| (a.offset - b.offset).abs());
    let in_the_world = target.distance(other.camera.look_at.into())
        + DVec4::from(fractal.c).distance(next.c.into())
        + (fractal.slice - next.slice).abs()
        + DVec3::from(fractal.rotation)
            .distance(next.rotation.into())
            .to_radians()
        + cuts.fold(0.0, f64::max);
    (turn.fold(0.0, f64::max) + zoom.abs()) * width.max(height) / 2.0
        + in_the_world / (view.pixel * camera.distance())
}
