//! What must end in an error, and never in a band.

use std::{
    io,
    sync::atomic::{AtomicBool, Ordering},
    thread,
    time::Duration,
};

use quatfarm_engine::{Backend, Engine, EngineError, Options, Rendered, TraceError};
use quatfarm_scene::{Frame, Rows};

use crate::support::*;

/// One row of 134 million rays, all on the solid, which would take minutes.
fn endless_row() -> Frame {
    frame(PAPER_1, [131_072, 1], |scene| {
        (
            scene.fractal.iterations,
            scene.image.samples,
            scene.camera.fov,
        ) = (1000, 1024, 1.5e-4);
        scene.image.noise = 0.0;
    })
}

/// Starts `frame`, and runs `meanwhile` once it is well under way.
fn interrupted(
    engine: &Engine,
    frame: &Frame,
    meanwhile: impl FnOnce(&AtomicBool),
) -> Result<Rendered, EngineError> {
    let cancel = AtomicBool::new(false);
    thread::scope(|scope| {
        let render = scope.spawn(|| engine.render(frame, frame.rows(), &cancel));
        thread::sleep(Duration::from_millis(100));
        meanwhile(&cancel);
        render.join().unwrap()
    })
}

/// Takes the GPU many dispatches, each short.
fn long_on_the_gpu() -> Frame {
    frame(PAPER_1, [1024, 1024], |scene| {
        (scene.fractal.iterations, scene.image.samples) = (1000, 16_384);
        scene.image.noise = 0.0;
    })
}

#[test]
fn a_tile_is_cancelled_in_the_middle_and_the_engine_goes_on() {
    let small = frame(PAPER_1, [32, 32], |_| {});
    let cases = [
        (Backend::Cpu, endless_row()),
        (Backend::Reference, endless_row()),
        (Backend::Gpu, long_on_the_gpu()),
    ];
    for (backend, long) in cases {
        let engine = engine(backend, 2);
        let before = pixels(&engine, &small);
        let result = interrupted(&engine, &long, |cancel| {
            cancel.store(true, Ordering::Relaxed)
        });
        assert!(
            matches!(result, Err(EngineError::Trace(TraceError::Cancelled))),
            "{backend:?}: {result:?}"
        );
        assert!(pixels(&engine, &small) == before);
    }
}

#[test]
fn a_cancelled_flag_stops_even_an_empty_tile() {
    let empty = frame(PAPER_1, [32, 32], |scene| scene.fractal.slice = 3.0);
    for engine in [&*CPU, &*GPU, &*REFERENCE] {
        let result = engine.render(&empty, empty.rows(), &AtomicBool::new(true));
        assert!(
            matches!(result, Err(EngineError::Trace(TraceError::Cancelled))),
            "{result:?}"
        );
    }
}

fn destroy_device(engine: &Engine) {
    engine.tracer().gpus()[0].destroy_device();
}

fn assert_lost_for_good(engine: &Engine) {
    let small = frame(PAPER_1, [32, 32], |_| {});
    for _ in 0..3 {
        let result = engine.render(&small, small.rows(), &AtomicBool::new(false));
        assert!(
            matches!(result, Err(EngineError::Trace(TraceError::DeviceLost(_)))),
            "{result:?}"
        );
    }
}

#[test]
fn a_device_lost_in_the_middle_of_a_tile_fails_it() {
    let engine = engine(Backend::Gpu, 1);
    let result = interrupted(&engine, &long_on_the_gpu(), |_| destroy_device(&engine));
    assert!(
        matches!(result, Err(EngineError::Trace(TraceError::DeviceLost(_)))),
        "{result:?}"
    );
    assert_lost_for_good(&engine);
}

#[test]
fn a_device_lost_while_idle_does_not_hand_back_its_last_picture() {
    let engine = engine(Backend::Gpu, 1);
    pixels(&engine, &frame(PAPER_1, [32, 32], |_| {}));
    destroy_device(&engine);
    assert_lost_for_good(&engine);
}

#[test]
fn a_software_adapter_is_taken_only_when_asked_for() {
    let gpu = &GPU.tracer().gpus()[0];
    assert_eq!(engine(Backend::Auto, 1).is_gpu(), !gpu.is_software());
    match Engine::new(Options {
        backend: Backend::Gpu,
        ..Options::default()
    }) {
        Ok(_) => assert!(!gpu.is_software()),
        Err(refusal) => {
            assert!(gpu.is_software());
            for hint in [
                gpu.name(),
                "--allow-software-gpu",
                "NVIDIA_DRIVER_CAPABILITIES",
            ] {
                assert!(refusal.to_string().contains(hint), "{refusal}");
            }
        }
    }
}

#[test]
fn rows_outside_the_image_are_refused() {
    let frame = frame(PAPER_1, [8, 8], |_| {});
    for rows in [Rows::new(4, 9), Rows::new(3, 3), Rows::new(5, 2)] {
        let result = GPU.render(&frame, rows, &AtomicBool::new(false));
        assert!(
            matches!(result, Err(EngineError::NoSuchRows { .. })),
            "{result:?}"
        );
    }
}

#[test]
fn a_full_disk_ends_the_render() {
    let frame = frame(PAPER_1, [256, 256], |_| {});
    let mut disk = io::Cursor::new([0; 4000]);
    let (frames, never) = ([frame].into_iter(), AtomicBool::new(false));
    let result = CPU.render_files("test", frames, 4, &never, |part| {
        io::Write::write_all(&mut disk, &part.bytes)
    });
    assert!(matches!(result, Err(EngineError::Write(_))), "{result:?}");
}
