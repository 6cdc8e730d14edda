//! A pixel depends on the scene and its own position, not on how the work was shared out.

use std::{io::Write, sync::atomic::AtomicBool, thread};

use quatfarm_codec::decode;
use quatfarm_engine::{Backend, Engine};
use quatfarm_scene::{Frame, Rows};

use crate::support::*;

static NEVER: AtomicBool = AtomicBool::new(false);

fn sample_frame(samples: u32) -> Frame {
    frame(PAPER_2, [139, 83], |scene| {
        (scene.image.samples, scene.camera.fov) = (samples, 25.0);
        scene.shading.background = [0.2, 0.3, 0.4];
    })
}

fn assert_tiling_is_invisible(backend: Backend, frames: &[Frame]) {
    let (alone, crowd) = (engine(backend, 1), engine(backend, 5));
    for frame in frames {
        let whole = alone
            .render_pixels(frame, Some(frame.image.height))
            .unwrap();
        for (engine, rows) in [
            (&crowd, 1),
            (&alone, 3),
            (&crowd, 7),
            (&alone, 16),
            (&crowd, 70),
        ] {
            let tiled = engine.render_pixels(frame, Some(rows)).unwrap();
            assert_alike(&format!("{rows} rows"), frame, &tiled, &whole, |_| {
                tiled == whole
            });
        }
    }
}

#[test]
fn on_the_cpu() {
    // The last is wide enough to be cut into several patches and strips.
    let wide = frame(PAPER_2, [3001, 90], |scene| scene.camera.fov = 1.5);
    let frames = [1, 2, 4, 8, 20].map(sample_frame);
    assert_tiling_is_invisible(Backend::Cpu, &[frames.as_slice(), &[wide]].concat());
}

#[test]
fn on_the_gpu() {
    // The last takes several dispatches.
    let deep = frame(PAPER_1, [50, 40], |scene| {
        (scene.fractal.iterations, scene.image.samples) = (1000, 3)
    });
    assert_tiling_is_invisible(Backend::Gpu, &[sample_frame(1), sample_frame(4), deep]);
}

#[test]
fn in_the_reference() {
    assert_tiling_is_invisible(Backend::Reference, &[sample_frame(1)]);
}

#[test]
fn processors_with_fused_multiply_add_give_the_same_pixels() {
    let frame = sample_frame(4);
    let fused: Vec<_> = CPUS
        .iter()
        .filter(|engine| !engine.name().contains("sse2"))
        .collect();
    for engine in &fused {
        assert!(
            pixels(engine, &frame) == pixels(fused[0], &frame),
            "{}",
            engine.name()
        );
    }
}

#[test]
fn different_frames_can_share_a_submission() {
    let frames: Vec<_> = (1..=6).map(sample_frame).collect();
    let apart: Vec<_> = frames.iter().map(|frame| pixels(&GPU, frame)).collect();
    thread::scope(|scope| {
        for (frame, expected) in frames.iter().zip(&apart) {
            scope.spawn(move || assert!(GPU.render_pixels(frame, Some(2)).unwrap() == *expected));
        }
    });
}

#[test]
fn alternating_gpu_and_cpu_tiles_show_no_seam() {
    for (iterations, samples) in [(10, 1), (10, 4), (200, 4)] {
        let frame = frame(PAPER_1, [400, 400], |scene| {
            (scene.fractal.iterations, scene.image.samples) = (iterations, samples);
            (scene.camera.fov, scene.shading.background) = (40.0, [0.21, 0.33, 0.47]);
        });
        let tiles = frame
            .rows()
            .tiles(5)
            .zip([&*GPU, &*CPU].into_iter().cycle());
        let bands = tiles.map(|(rows, engine)| engine.render(&frame, rows, &NEVER).unwrap().band);
        let mixed = decode(&stitch(&frame, bands)).unwrap();
        // Half of the rows are equal, so the other half may be off by under one level on average.
        assert_alike(
            &format!("{iterations} {samples}"),
            &frame,
            &mixed,
            &pixels(&CPU, &frame),
            |found| {
                let same_background = mixed.chunks(3 * 400).all(|row| row[..3] == mixed[..3]);
                same_background
                    && found.in_both > 0.999
                    && found.close > 0.995
                    && found.bias.abs() < 0.25
            },
        );
    }
}

#[test]
fn a_tile_says_whether_its_own_rays_hit() {
    let frame = frame(PAPER_1, [64, 64], |scene| scene.image.samples = 2);
    for engine in [&*CPU, &*GPU, &*REFERENCE] {
        let picture = pixels(engine, &frame);
        for (y, row) in (0..).zip(picture.chunks(3 * 64)) {
            let tile = engine.render(&frame, Rows::new(y, y + 1), &NEVER).unwrap();
            assert_eq!(
                (tile.hit, tile.rays),
                (row.iter().any(|&value| value > 0), 128),
                "row {y}"
            );
        }
    }
}

#[test]
fn a_whole_picture_reports_its_progress_and_its_hits() {
    let render = |engine: &Engine, frame: &Frame| {
        let (mut file, mut heard) = (Vec::new(), Vec::new());
        let summary = engine.render_files("test", [frame.clone()].into_iter(), 8, &NEVER, |part| {
            heard.push((part.rows.end, part.is_last));
            file.write_all(&part.bytes)
        });
        let summary = summary.unwrap();
        assert_eq!(heard, [(8, false), (16, false), (20, true)]);
        assert_eq!(summary.rays, 600);
        (
            summary.hit,
            decode(&file).unwrap().iter().any(|&value| value > 0),
        )
    };
    for engine in [&*CPU, &*GPU, &*REFERENCE] {
        assert_eq!(
            render(engine, &frame(PAPER_1, [30, 20], |_| {})),
            (true, true)
        );
        let sliced_away = frame(PAPER_1, [30, 20], |scene| scene.fractal.slice = 100.0);
        assert_eq!(render(engine, &sliced_away), (false, false));
        let looking_away = frame(PAPER_1, [30, 20], |scene| {
            scene.camera.look_at = [0.0, 0.0, 9.0]
        });
        assert_eq!(render(engine, &looking_away), (false, false));
    }
}
