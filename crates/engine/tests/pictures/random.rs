//! Scenes that nobody chose, against the reference tracer. `PROPTEST_CASES` runs more of them.

use glam::{DVec3, DVec4};
use proptest::{array::*, collection::vec, prelude::*, test_runner::RngSeed};
use quatfarm_scene::{Frame, Light, Scene};
use quatfarm_tracer::compare::Comparison;

use crate::support::*;

prop_compose! {
    fn lights()(position in uniform3(-5.0..5.0), color in uniform3(0.2..1.0)) -> Light {
        Light { position, color, intensity: 0.8, ..Light::default() }
    }
}

prop_compose! {
    fn scenes()(
        c in uniform4(-1.0..1.0), c_length in 0.0..1.3f64,
        iterations in prop_oneof![3 => 1..13u32, 1 => 13..60u32], slice in -0.5..0.5,
        side in uniform3(-1.0..1.0), distance in 1.2..6.0f64, look_at in uniform3(-0.4..0.4),
        up in uniform3(-1.0..1.0), fov in 15.0..70.0,
        width in 120..200u32, height in 120..200u32, samples in 1..3u32,
        lights in vec(lights(), 1..3), shadows in prop::bool::weighted(0.8), shininess in 1.0..80.0,
    ) -> Scene {
        let mut scene = Scene::new((DVec4::from(c).normalize() * c_length).into());
        (scene.fractal.iterations, scene.fractal.slice) = (iterations, slice);
        scene.camera.position = (DVec3::from(side).normalize() * distance).into();
        (scene.camera.look_at, scene.camera.up, scene.camera.fov) = (look_at, up, fov);
        (scene.image.width, scene.image.height, scene.image.samples) = (width, height, samples);
        (scene.lights, scene.shading.shadows, scene.material.shininess) = (lights, shadows, shininess);
        scene
    }
}

fn config() -> ProptestConfig {
    let default = ProptestConfig::default();
    ProptestConfig {
        cases: if std::env::var_os("PROPTEST_CASES").is_some() {
            default.cases
        } else {
            60
        },
        rng_seed: RngSeed::Fixed(7),
        failure_persistence: None,
        // Each step of shrinking is a render, and the failing pictures are saved anyway.
        max_shrink_iters: 0,
        ..default
    }
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn the_fast_tracers_agree_with_the_reference(scene in scenes()) {
        let frame = Frame::new(scene);
        prop_assume!(frame.is_ok(), "the camera is inside the solid");
        let frame = frame.unwrap();
        let expected = pixels(&REFERENCE, &frame);
        prop_assume!(Comparison::new(&frame, &expected, &expected).covered >= 1000);
        for engine in [&*CPU, &*GPU] {
            assert_alike(&engine.name(), &frame, &pixels(engine, &frame), &expected, agrees);
        }
    }
}
