//! The scenes that the benchmark traces.

use quatfarm_scene::{Frame, Scene, read_manifests};

const PAPER_1: [f64; 4] = [-0.162, 0.163, 0.56, -0.599];
const PAPER_2: [f64; 4] = [-0.8, 0.2, 0.3, 0.0];

#[derive(Clone, Copy)]
pub struct BenchScene {
    pub name: &'static str,
    source: Source,
}

#[derive(Clone, Copy)]
enum Source {
    /// An edit of the paper's first scene.
    Paper(fn(&mut Scene)),
    Manifest(&'static str),
}

macro_rules! example {
    ($name:literal) => {
        BenchScene {
            name: $name,
            source: Source::Manifest(include_str!(concat!(
                "../../../../examples/",
                $name,
                ".yaml"
            ))),
        }
    };
}

impl BenchScene {
    pub const PAPER: [Self; 2] = [
        Self::paper("paper-1", |_| {}),
        Self::paper("paper-2", |scene| scene.fractal.c = PAPER_2),
    ];
    pub const VARIANTS: [Self; 3] = [
        // Every ray hits.
        Self::paper("close-up", |scene| scene.camera.fov = 12.0),
        Self::paper("16-samples", |scene| scene.image.samples = 16),
        Self::paper("200-iterations", |scene| scene.fractal.iterations = 200),
    ];
    /// Those that 32-bit floats can trace. One stands for the physical model, whose pictures take long.
    pub const GALLERY: [Self; 6] = [
        example!("turntable"),
        example!("morph"),
        example!("poster"),
        example!("tide"),
        example!("cut-away"),
        example!("gold"),
    ];

    const fn paper(name: &'static str, edit: fn(&mut Scene)) -> Self {
        Self {
            name,
            source: Source::Paper(edit),
        }
    }

    /// The paper's scenes are `size` pixels square, from 1 to 131072. A manifest keeps its shape and
    /// its samples, and is cut down until it has as many samples in all as such a square with 16.
    pub fn frame(self, size: u32) -> Frame {
        let mut scene = self.scene();
        let image = &mut scene.image;
        let factor = match self.source {
            Source::Paper(_) => f64::from(size),
            Source::Manifest(_) => {
                let samples = f64::from(image.width * image.height) * f64::from(image.samples);
                (f64::from(size) * (16.0 / samples).sqrt()).min(1.0)
            }
        };
        [image.width, image.height] =
            [image.width, image.height].map(|side| (f64::from(side) * factor).ceil() as u32);
        Frame::new(scene).expect("the size is in range")
    }

    /// Small enough for the reference tracer, and with the flat background that the rule for a match needs.
    pub fn frame_to_check(self) -> Frame {
        let mut scene = self.scene();
        let (size, samples) = match self.source {
            Source::Paper(_) => (400, 1),
            Source::Manifest(_) => (96, 4),
        };
        (scene.image.width, scene.image.height, scene.image.samples) = (size, size, samples);
        (
            scene.image.bit_depth,
            scene.shading.gradient,
            scene.shading.background,
        ) = (8, None, [0.0; 3]);
        Frame::new(scene).expect("the size is in range")
    }

    fn scene(self) -> Scene {
        match self.source {
            Source::Paper(edit) => {
                let mut scene = Scene::new(PAPER_1);
                (scene.image.width, scene.image.height, scene.image.samples) = (1, 1, 1);
                edit(&mut scene);
                scene
            }
            Source::Manifest(text) => {
                let manifests = read_manifests(text.as_bytes()).expect("the examples are valid");
                Scene::clone(manifests[0].render.film.first())
            }
        }
    }
}
