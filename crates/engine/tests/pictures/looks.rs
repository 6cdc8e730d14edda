//! Each look against the reference tracer, and against what geometry says.

use quatfarm_scene::{
    Cut, Frame, Light, Occlusion, Palette, PaletteName, Precision, Scene, Stop, Trap,
};

use crate::support::*;

const SIZE: [u32; 2] = [160, 128];

/// Smooth enough that most detail is larger than a pixel.
fn coarse(edit: impl FnOnce(&mut Scene)) -> Frame {
    frame(PAPER_2, SIZE, |scene| {
        (scene.fractal.iterations, scene.image.samples) = (6, 2);
        (scene.camera.position, scene.camera.fov) = ([1.0, 1.5, 3.5], 32.0);
        scene.material.ambient = 0.3;
        edit(scene);
    })
}

fn mean_difference(a: &[u8], b: &[u8]) -> f64 {
    let differences = a.iter().zip(b).map(|(a, b)| f64::from(a.abs_diff(*b)));
    differences.sum::<f64>() / a.len() as f64
}

/// Every fast tracer must be far nearer the reference than a picture without the look is.
#[track_caller]
fn assert_look_agrees(look: impl FnOnce(&mut Scene)) {
    let frame = coarse(look);
    let expected = pixels(&REFERENCE, &frame);
    let effect = mean_difference(&expected, &pixels(&CPU, &coarse(|_| {})));
    for engine in fast_engines() {
        let picture = pixels(engine, &frame);
        let error = mean_difference(&expected, &picture);
        let label = format!("{}, off by {error:.3} of {effect:.3}", engine.name());
        assert_alike(&label, &frame, &picture, &expected, |found| {
            agrees(found) && error < effect / 8.0
        });
    }
}

fn cut(normal: [f64; 3], offset: f64) -> Cut {
    Cut {
        material: None,
        normal,
        offset,
    }
}

#[test]
fn every_trap_and_named_palette() {
    use {PaletteName::*, Trap::*};
    for (name, trap, first_iteration) in [
        (Ember, Origin, 1),
        (Lagoon, Axis, 0),
        (Orchid, Plane, 2),
        (Porcelain, Sphere, 3),
        (Verdigris, Origin, 5),
    ] {
        assert_look_agrees(|scene| {
            scene.material.palette = Some(Palette {
                name,
                trap,
                first_iteration,
                scale: 1.5,
                offset: -0.2,
                ..Palette::default()
            });
        });
    }
}

#[test]
fn one_stop_or_sixteen_with_hard_edges() {
    let stop = |index: u8| Stop {
        at: 0.1 + f64::from(index / 2) / 9.0,
        color: [index % 2, index % 3, index % 5].map(|part| 0.1 + f64::from(part) / 5.0),
    };
    for count in [1, 16] {
        assert_look_agrees(|scene| {
            scene.material.palette = Some(Palette {
                stops: (0..count).map(stop).collect(),
                ..Palette::default()
            });
        });
    }
}

#[test]
fn occlusion() {
    assert_look_agrees(|scene| scene.shading.occlusion = Some(Occlusion::default()));
}

#[test]
fn soft_shadows() {
    assert_look_agrees(|scene| scene.lights[0].radius = 6.0);
}

#[test]
fn depth_of_field() {
    assert_look_agrees(|scene| scene.camera.aperture = 0.1);
    assert_look_agrees(|scene| (scene.camera.aperture, scene.camera.focus) = (0.15, 2.5));
}

#[test]
fn a_wide_lens_far_away_takes_double_precision() {
    let frame = coarse(|scene| {
        (scene.camera.position, scene.camera.fov) = ([0.0, 0.0, 1e7], 1.5e-5);
        (scene.camera.aperture, scene.image.samples) = (3e5, 1);
    });
    assert_eq!(frame.precision(), Precision::Double);
    assert_all_agree(&frame, 4000);
}

#[test]
fn cuts() {
    assert_look_agrees(|scene| scene.fractal.cuts = vec![cut([0.0, 2.0, 0.0], 0.1)]);
    assert_look_agrees(|scene| {
        scene.fractal.cuts = vec![
            cut([0.0, 0.0, 1.0], 0.0),
            cut([1.0, 0.2, 0.0], 0.6),
            cut([0.0, -1.0, 0.0], 0.4),
            cut([-1.0, 1.0, 1.0], 0.5),
        ];
    });
}

#[test]
fn a_camera_can_stand_in_what_is_cut_away() {
    assert_look_agrees(|scene| {
        (scene.fractal.c, scene.fractal.cuts) = ([0.0; 4], vec![cut([0.0, 0.0, 1.0], 0.0)]);
        (scene.camera.position, scene.camera.fov) = ([0.0, 0.0, 0.9], 110.0);
    });
}

#[test]
fn rotation_of_the_slice() {
    assert_look_agrees(|scene| {
        (scene.fractal.rotation, scene.fractal.slice) = ([20.0, -35.0, 50.0], 0.2);
    });
}

#[test]
fn the_cubic_set() {
    for iterations in [1, 4, 5] {
        assert_look_agrees(|scene| {
            (scene.fractal.power, scene.fractal.iterations) = (3, iterations);
            (scene.fractal.c, scene.camera.fov) = ([-0.5, 0.5, 0.3, 0.2], 40.0);
        });
    }
}

#[test]
fn all_together_with_or_without_shadows() {
    for shadows in [true, false] {
        assert_look_agrees(|scene| {
            every_look(scene);
            scene.shading.shadows = shadows;
        });
    }
}

#[test]
fn the_heaviest_pixels_outlast_many_dispatches() {
    for (iterations, samples) in [(1000, 24), (4, 1024)] {
        let frame = frame([-0.3, 0.3, 0.0, 0.0], [6, 5], |scene| {
            every_look(scene);
            (scene.fractal.iterations, scene.image.samples) = (iterations, samples);
            scene.lights.resize(
                8,
                Light {
                    intensity: 0.1,
                    radius: 1.0,
                    ..Light::default()
                },
            );
        });
        let expected = pixels(&REFERENCE, &frame);
        for engine in [&*CPU, &*GPU] {
            let error = mean_difference(&pixels(engine, &frame), &expected);
            assert!(error < 1.0, "{} is off by {error}", engine.name());
        }
    }
}

#[test]
fn no_tile_height_shows() {
    for samples in [1, 9] {
        let frame = frame(PAPER_2, [45, 37], |scene| {
            every_look(scene);
            scene.image.samples = samples;
        });
        for engine in [&*CPU, &*GPU, &*REFERENCE] {
            let whole = engine.render_pixels(&frame, Some(37)).unwrap();
            for rows in [1, 3, 16] {
                let tiled = engine.render_pixels(&frame, Some(rows)).unwrap();
                assert!(tiled == whole, "{} in tiles of {rows}", engine.name());
            }
        }
    }
}

#[test]
fn plain_frames_and_frames_with_looks_can_wait_for_the_gpu_together() {
    let frames = [coarse(|_| {}), coarse(every_look)];
    let alone = frames.each_ref().map(|frame| pixels(&GPU, frame));
    std::thread::scope(|scope| {
        for (frame, alone) in frames.iter().zip(&alone) {
            scope.spawn(move || assert!(GPU.render_pixels(frame, Some(4)).unwrap() == *alone));
        }
    });
}

/// The root mean square difference from 256 samples, in 8-bit levels, over the pixels of the solid.
fn noise_at_16_samples(look: fn(&mut Scene)) -> f64 {
    let [few, many] = [16, 256].map(|samples| {
        let edit = |scene: &mut Scene| {
            (scene.image.samples, scene.camera.fov) = (samples, 12.0);
            if samples == 256 {
                scene.image.noise = 0.0;
            }
            look(scene);
        };
        pixels(&CPU, &coarse(edit))
    });
    noise(&few, &many)
}

#[test]
fn sixteen_samples_are_clean() {
    let noise = [
        noise_at_16_samples(|_| {}),
        noise_at_16_samples(|scene| scene.shading.occlusion = Some(Occlusion::default())),
        noise_at_16_samples(|scene| scene.lights[0].radius = 2.0),
        noise_at_16_samples(|scene| scene.camera.aperture = 0.3),
    ];
    println!("plain, occlusion, soft shadows, depth of field: {noise:.2?}");
    assert!(noise.iter().all(|&levels| levels < 1.2), "{noise:?}");
}

#[test]
fn occlusion_leaves_a_ball_and_its_cut_face_alone() {
    let ball = |strength| {
        frame([0.0; 4], SIZE, |scene| {
            (scene.fractal.cuts, scene.image.samples) = (vec![cut([1.0, 0.0, 1.0], 0.7)], 4);
            scene.shading.occlusion = Some(Occlusion {
                strength,
                reach: 0.3,
            });
        })
    };
    assert!(pixels(&CPU, &ball(1.0)) == pixels(&CPU, &ball(0.0)));
}

#[test]
fn a_quarter_turn_swaps_an_axis_with_the_fourth() {
    let turned = coarse(|scene| {
        (scene.fractal.c, scene.fractal.rotation) = ([-0.8, 0.2, 0.0, 0.3], [0.0, 0.0, 90.0]);
    });
    let (picture, expected) = (pixels(&CPU, &turned), pixels(&CPU, &coarse(|_| {})));
    assert_alike("turned", &turned, &picture, &expected, agrees);
}

#[test]
fn a_lens_is_sharp_in_focus_and_blurs_by_its_geometry_elsewhere() {
    // What is left of the ball is a thin disc, 4 from the camera, in flat light.
    let edge_pixels = |aperture, focus| {
        let disc = frame([0.0; 4], [400, 1], |scene| {
            scene.fractal.cuts = vec![cut([0.0, 0.0, 1.0], 0.0), cut([0.0, 0.0, -1.0], 0.001)];
            (scene.camera.aperture, scene.camera.focus) = (aperture, focus);
            scene.camera.fov = 2.0 * (0.005f64 / 4.0).atan().to_degrees();
            (scene.material.color, scene.material.ambient) = ([1.0; 3], 1.0);
            (scene.lights, scene.image.samples) = (Vec::new(), 1024);
        });
        let row = pixels(&CPU, &disc);
        row.iter()
            .step_by(3)
            .filter(|red| (1..255).contains(*red))
            .count()
            / 2
    };
    assert!(edge_pixels(0.1, 0.0) <= 1);
    // At twice the distance in focus the blur is as wide as the lens: 20 pixels of 0.01.
    assert!((18..=21).contains(&edge_pixels(0.1, 2.0)));
}

fn zoom(width: f64) -> Frame {
    // With occlusion it has the surface of 1080 rows, so the same tolerance takes a wider view.
    let width = width * 1080.0 / 256.0;
    zoom_on_surface([128, 256], width, |scene| {
        scene.lights[0].radius = width;
        scene.shading.occlusion = Some(Occlusion {
            strength: 0.5,
            reach: 0.05,
        });
        scene.material.palette = Some(Palette {
            first_iteration: 6,
            offset: 0.5,
            ..Palette::default()
        });
    })
}

#[test]
fn zooms_keep_their_looks_down_to_a_billionth() {
    assert_zooms_agree(zoom, 20_000);
}

#[test]
fn a_zoom_does_not_jump_where_it_changes_precision() {
    let (mut double, mut single) = (2e-3, 3e-3);
    for _ in 0..30 {
        let middle = (double + single) / 2.0;
        match zoom(middle).precision() {
            Precision::Double => double = middle,
            Precision::Single => single = middle,
        }
    }
    let without_looks = |frame: &Frame| {
        let mut scene = Scene::clone(frame);
        (scene.shading.occlusion, scene.material.palette) = (None, None);
        scene.lights[0].radius = 0.0;
        (scene.image.width, scene.image.height, scene.image.scale) = (540, 1080, 256.0 / 1080.0);
        Frame::new(scene).unwrap()
    };
    let frames = [single, double, single * 1.01].map(zoom);
    for frames in [frames.each_ref().map(without_looks), frames] {
        let [before, after, earlier] = frames.each_ref().map(|frame| pixels(&CPU, frame));
        let (jump, motion) = (
            mean_difference(&before, &after),
            mean_difference(&before, &earlier),
        );
        println!("the change of precision: {jump:.3} levels; a step of 1%: {motion:.3}");
        assert!(jump < 1.5 && jump < motion / 4.0);
    }
}
