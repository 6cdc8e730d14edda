//! Holds this processor's SIMD tracers to the reference tracer, with no GPU and no server. It is
//! what `tests/arm` runs under emulation.

use std::error::Error;

use quatfarm_engine::{Engine, Tracer, bench::BenchScene};
use quatfarm_scene::{Frame, Precision, Scene};
use quatfarm_tracer::{compare::Comparison, cpu::SimdLevel};

fn main() -> Result<(), Box<dyn Error>> {
    let scenes = BenchScene::PAPER.into_iter().chain(BenchScene::GALLERY);
    let mut frames: Vec<_> = scenes
        .map(|scene| (scene.name, scene.frame_to_check()))
        .collect();
    let mut scene = Scene::new([-0.5, 0.5, 0.3, 0.2]);
    (scene.image.width, scene.image.height) = (96, 96);
    (scene.fractal.power, scene.fractal.iterations) = (3, 5);
    frames.push(("cubic", Frame::new(scene.clone())?));
    // So wide a lens, so far away, needs 64 bits.
    (
        scene.camera.position,
        scene.camera.fov,
        scene.camera.aperture,
    ) = ([0.0, 0.0, 1e7], 1.5e-5, 3e5);
    let (_, far) = frames.push_mut(("64 bits", Frame::new(scene)?));
    assert_eq!(far.precision(), Precision::Double);

    let (reference, mut all_match) = (Engine::with_tracer(Tracer::Reference, None)?, true);
    for (name, frame) in &frames {
        let expected = reference.render_pixels(frame, None)?;
        for level in SimdLevel::available() {
            let picture =
                Engine::with_tracer(Tracer::Cpu(level), None)?.render_pixels(frame, None)?;
            let found = Comparison::new(frame, &picture, &expected);
            println!("{level}, {name}: {found}");
            all_match &= found.matches() && found.covered > 0;
        }
    }
    all_match.then_some(()).ok_or("a picture is wrong".into())
}
