//! The scenes that the benchmark traces.

use quatfarm_scene::{Frame, Scene};

const PAPER_1: [f64; 4] = [-0.162, 0.163, 0.56, -0.599];
const PAPER_2: [f64; 4] = [-0.8, 0.2, 0.3, 0.0];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BenchScene {
    Paper1,
    Paper2,
    /// Every ray hits.
    CloseUp,
    SixteenSamples,
    TwoHundredIterations,
}

impl BenchScene {
    pub const ALL: [Self; 5] = [
        Self::Paper1,
        Self::Paper2,
        Self::CloseUp,
        Self::SixteenSamples,
        Self::TwoHundredIterations,
    ];
    pub const PAPER: [Self; 2] = [Self::Paper1, Self::Paper2];

    pub fn name(self) -> &'static str {
        match self {
            Self::Paper1 => "paper-1",
            Self::Paper2 => "paper-2",
            Self::CloseUp => "close-up",
            Self::SixteenSamples => "16-samples",
            Self::TwoHundredIterations => "200-iterations",
        }
    }

    /// `size` pixels square, with shadows. It is from 1 to 131072.
    pub fn frame(self, size: u32) -> Frame {
        let mut scene = Scene::new(PAPER_1);
        (scene.image.width, scene.image.height, scene.image.samples) = (size, size, 1);
        match self {
            Self::Paper1 => {}
            Self::Paper2 => scene.fractal.c = PAPER_2,
            Self::CloseUp => scene.camera.fov = 12.0,
            Self::SixteenSamples => scene.image.samples = 16,
            Self::TwoHundredIterations => scene.fractal.iterations = 200,
        }
        Frame::new(scene).expect("the size is in range")
    }
}
