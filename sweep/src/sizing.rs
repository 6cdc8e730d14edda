use quatfarm_scene::{Frame, Refusal, Scene};

/// The scene's own limits.
const MOST_SAMPLES: f64 = 1024.0;
const LONGEST_SIDE: f64 = 131_072.0;

/// The same view with about `factor` times the rays. Samples change first, since they leave the
/// file's size, and so the farm's own work, as it is.
pub fn scaled(frame: &Frame, factor: f64) -> Result<Frame, Refusal> {
    let mut scene = Scene::clone(frame);
    let image = &mut scene.image;
    let wanted = f64::from(image.samples) * factor;
    let samples = wanted.round().clamp(1.0, MOST_SAMPLES);
    image.samples = samples as u32;
    // Rounding a few samples can miss by a third, which the size makes up for.
    if (wanted / samples - 1.0).abs() > 0.05 {
        for side in [&mut image.width, &mut image.height] {
            *side = (f64::from(*side) * (wanted / samples).sqrt())
                .round()
                .clamp(1.0, LONGEST_SIDE) as u32;
        }
    }
    Frame::new(scene)
}
