//! A GPU's first work: a small frame with looks, which it must draw as the CPU does.

use std::sync::atomic::AtomicBool;

use quatfarm_codec::{Band, decode, file_end, file_start};
use quatfarm_scene::{Cut, Frame, Occlusion, Palette, Scene, ToneCurve};
use quatfarm_tracer::{
    compare::Comparison,
    cpu::{self, SimdLevel},
    gpu::{Adapter, Batches, Gpu, NoGpu, Shader},
};

/// Opens the adapter, unless its driver gets the frame wrong or `goes_on` turns false.
pub fn open_checked(
    adapter: &Adapter,
    level: SimdLevel,
    goes_on: &dyn Fn() -> bool,
) -> Result<Gpu, NoGpu> {
    let gpu = Gpu::open(adapter, Shader::Tuned)?;
    let name = gpu.name().into();
    match compare(&gpu, level, goes_on) {
        Ok(found) if found.matches() => Ok(gpu),
        Ok(found) => Err(format!("its driver draws a test picture wrongly ({found}); update the driver, or use --backend cpu")),
        Err(error) => Err(error.to_string()),
    }
    .map_err(|reason| NoGpu::Unusable { name, reason })
}

fn compare(
    gpu: &Gpu,
    level: SimdLevel,
    goes_on: &dyn Fn() -> bool,
) -> Result<Comparison, crate::EngineError> {
    let frame = test_frame();
    let lines = Batches::new(gpu)
        .trace(&[(&frame, frame.rows())], goes_on)?
        .remove(0);
    let band = Band::of_lines(&frame.image, frame.rows(), lines.bytes);
    let file = [
        file_start("check", &frame),
        band.data,
        file_end("check", &frame, band.adler),
    ]
    .concat();
    let expected = cpu::trace(level, &frame, frame.rows(), &AtomicBool::new(false))?;
    Ok(Comparison::new(&frame, &decode(&file)?, &expected.bytes))
}

/// It goes through every pass, and through more than one round of samples.
fn test_frame() -> Frame {
    let mut scene = Scene::new([-0.8, 0.2, 0.3, 0.0]);
    (scene.image.width, scene.image.height, scene.image.samples) = (48, 32, 2);
    (scene.fractal.iterations, scene.fractal.rotation) = (14, [0.0, 0.0, 10.0]);
    scene.fractal.cuts = vec![Cut {
        material: None,
        normal: [1.0, 0.0, 1.0],
        offset: 0.5,
    }];
    (scene.camera.fov, scene.camera.aperture) = (22.0, 0.02);
    scene.material.palette = Some(Palette::default());
    (scene.material.ambient, scene.lights[0].radius) = (0.3, 2.0);
    scene.shading.occlusion = Some(Occlusion::default());
    scene.shading.tone_curve = ToneCurve::Filmic;
    Frame::new(scene).expect("the scene is valid")
}
