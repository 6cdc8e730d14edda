//! The four pictures in tests/reference, which another, slower program drew.

use std::{fs, path::Path};

use quatfarm_codec::decode;
use quatfarm_engine::{Engine, Tracer};
use quatfarm_scene::{Frame, Precision, read_manifests};
use quatfarm_tracer::{compare::Comparison, gpu::Shader};

use crate::support::*;

pub fn load(name: &str) -> (Frame, Vec<u8>) {
    let stem = Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("../../tests/reference")
        .join(name);
    let read = |extension| fs::read(stem.with_extension(extension)).unwrap();
    let frame = read_manifests(&read("yaml"))
        .unwrap()
        .remove(0)
        .render
        .film
        .first()
        .clone();
    (frame, decode(&read("png")).unwrap())
}

fn assert_every_tracer_draws(name: &str) {
    let (frame, expected) = load(name);
    assert_eq!(frame.precision(), Precision::Single);
    for engine in fast_engines().chain([&*REFERENCE]) {
        assert_alike(
            &engine.name(),
            &frame,
            &pixels(engine, &frame),
            &expected,
            Comparison::matches,
        );
    }
}

#[test]
fn paper_1() {
    assert_every_tracer_draws("paper-1");
}

#[test]
fn paper_2() {
    assert_every_tracer_draws("paper-2");
}

#[test]
fn close_up() {
    assert_every_tracer_draws("close-up");
}

#[test]
fn sliced_two_lights() {
    assert_every_tracer_draws("sliced-two-lights");
}

#[test]
fn the_benchmarks_other_shaders_draw_the_same_picture() {
    let (frame, expected) = load("sliced-two-lights");
    for shader in [Shader::Textbook, Shader::Checked] {
        let tracer = Tracer::on_gpu(open_gpu(shader));
        let picture = pixels(&Engine::with_tracer(tracer, None).unwrap(), &frame);
        assert_alike(
            &format!("{shader:?}"),
            &frame,
            &picture,
            &expected,
            Comparison::matches,
        );
    }
}

#[test]
fn the_rule_refuses_wrong_pictures() {
    let (frame, expected) = load("close-up");
    let matches = |picture: &[u8]| Comparison::new(&frame, picture, &expected).matches();
    assert!(matches(&expected));

    let mut scene = (*frame).clone();
    scene.fractal.iterations += 1;
    assert!(
        !matches(&pixels(&CPU, &Frame::new(scene).unwrap())),
        "one iteration more"
    );
    let brighter = |&value: &u8| {
        if value > 0 {
            value.saturating_add(4)
        } else {
            0
        }
    };
    assert!(
        !matches(&expected.iter().map(brighter).collect::<Vec<_>>()),
        "brighter"
    );
    let mut holed = expected.clone();
    holed
        .chunks_mut(3)
        .step_by(5003)
        .for_each(|pixel| pixel.fill(0));
    assert!(!matches(&holed), "holes");
}
