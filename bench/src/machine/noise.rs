//! Comparing renderers at the same noise.

use std::path::Path;

use quatfarm_tests::rig::Render;

use crate::harness::Local;

const NOISES: [f64; 6] = [3.0, 2.0, 1.4, 1.0, 0.7, 0.5];
const SAMPLES: [u32; 20] = [
    4, 6, 8, 10, 12, 14, 16, 20, 24, 28, 32, 40, 48, 64, 80, 96, 128, 160, 192, 256,
];

impl Local {
    /// The CPU seconds, and the picture.
    pub fn draw(&self, render: &Render, threads: u32) -> (f64, Vec<f32>) {
        (
            self.render(render, threads).cpu_seconds,
            levels(&self.output()),
        )
    }
}

/// In 8-bit levels.
pub fn levels(file: &Path) -> Vec<f32> {
    let picture = image::open(file).unwrap().into_rgb32f();
    picture.iter().map(|value| 255.0 * value).collect()
}

pub fn difference(a: &[f32], b: &[f32]) -> f64 {
    let squares = a.iter().zip(b).map(|(a, b)| f64::from(a - b).powi(2));
    (squares.sum::<f64>() / a.len() as f64).sqrt()
}

/// For each of a few values of `image.noise`, it finds the fewest samples that come within `limit` of
/// the converged picture. The quickest of those counts.
pub fn quickest_within(build: &Local, render: &Render, converged: &[f32], limit: f64) -> Render {
    let with = |samples: u32, noise: f64| {
        render
            .clone()
            .with("spec.image.samples", samples)
            .with("spec.image.noise", noise)
    };
    let mut best = (f64::INFINITY, with(1024, 0.0));
    for noise in NOISES {
        for trial in SAMPLES.map(|samples| with(samples, noise)) {
            match build.draw(&trial, 1) {
                (seconds, _) if seconds > best.0 => break,
                (seconds, picture) if difference(&picture, converged) <= limit => {
                    best = (seconds, trial)
                }
                _ => {}
            }
        }
    }
    best.1
}
