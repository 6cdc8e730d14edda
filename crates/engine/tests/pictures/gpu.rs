//! How well the GPU tracer would fill a real card. All of it is counted, and none of it timed.

use std::time::Duration;

use quatfarm_engine::{Backend, Engine, GpuChoice, Options, Tracer, bench::BenchScene};
use quatfarm_scene::{Frame, Region};
use quatfarm_tracer::gpu::{Shader, Submissions};

use crate::support::*;

/// On a GPU that seems fast, since its submissions may take as long as they like.
fn submissions(frame: &Frame) -> Submissions {
    let mut gpu = open_gpu(Shader::Tuned);
    gpu.submission_time = Duration::from_secs(60);
    let engine = Engine::with_tracer(Tracer::on_gpu(gpu), None).unwrap();
    pixels(&engine, frame);
    engine.tracer().gpus()[0].take_submissions()
}

#[test]
fn tide_and_any_frame_with_1024_samples_put_250_000_threads_in_a_dispatch() {
    let tide = BenchScene::GALLERY
        .into_iter()
        .find(|scene| scene.name == "tide");
    let tide = edited(&tide.unwrap().frame(131_072), |scene| {
        scene.image.region = Some(Region {
            left: 1400,
            top: 1000,
            width: 640,
            height: 160,
        });
    });
    let small = frame(PAPER_2, [40, 40], |scene| {
        (scene.image.samples, scene.image.noise, scene.camera.fov) = (1024, 0.0, 10.0);
    });
    let paths = edited(&crate::physical::with_every_look(1024), |scene| {
        (scene.image.width, scene.image.height, scene.image.noise) = (20, 16, 0.0);
    });
    for frame in [tide, small, paths] {
        let log = submissions(&frame);
        assert!(log.most_threads >= 250_000 && log.cut_short == 0, "{log:?}");
    }
}

#[test]
fn under_auto_the_cpu_and_the_gpu_share_a_picture_without_a_seam() {
    let options = Options {
        backend: Backend::Auto,
        gpus: GpuChoice::All,
        allow_software_gpu: true,
        ..Options::default()
    };
    let engine = Engine::new(options).unwrap();
    assert!(engine.name().contains(&GPU.name()) && engine.name().ends_with(&CPU.name()));
    let frame = frame(PAPER_1, [300, 300], |scene| scene.image.samples = 4);
    let picture = engine.render_pixels(&frame, Some(4)).unwrap();
    assert_alike("shared", &frame, &picture, &pixels(&CPU, &frame), |found| {
        found.close > 0.995 && found.bias.abs() < 0.25
    });

    // The CPU has every frame that needs 64 bits, whoever else is there.
    let deep = zoom_on_surface([16, 256], 1e-6, |_| {});
    assert!(pixels(&engine, &deep) == pixels(&CPU, &deep));
}
