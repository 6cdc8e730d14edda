use quatfarm_scene::{Frame, Scene, ValidationError};

/// The scene's own limits.
const MOST_SAMPLES: f64 = 1024.0;
const LONGEST_SIDE: f64 = 131_072.0;

/// The same view with about `factor` times the rays. Samples change first, since they leave the
/// file's size, and so the farm's own work, as it is. No pixel stops early, or the work would not follow.
pub fn scaled(frame: &Frame, factor: f64) -> Result<Frame, ValidationError> {
    let mut scene = Scene::clone(frame);
    let image = &mut scene.image;
    let wanted = f64::from(image.samples) * factor;
    let samples = wanted.round().clamp(1.0, MOST_SAMPLES);
    (image.samples, image.noise) = (samples as u32, 0.0);
    // Rounding a few samples can miss by a third, which the size makes up for.
    if (wanted / samples - 1.0).abs() > 0.05 {
        let before = [image.width, image.height];
        for side in [&mut image.width, &mut image.height] {
            *side = (f64::from(*side) * (wanted / samples).sqrt())
                .round()
                .clamp(1.0, LONGEST_SIDE) as u32;
        }
        if let Some(region) = &mut image.region {
            (region.left, region.width) =
                stretched(region.left, region.width, before[0], image.width);
            (region.top, region.height) =
                stretched(region.top, region.height, before[1], image.height);
        }
    }
    Frame::new(scene)
}

/// The start and length of a stretch of a side, once that side has gone from `before` to `after` pixels.
fn stretched(start: u32, length: u32, before: u32, after: u32) -> (u32, u32) {
    let scale = |pixels| (u64::from(pixels) * u64::from(after) / u64::from(before)) as u32;
    (scale(start), scale(length).max(1))
}
