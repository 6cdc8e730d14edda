//! The manifests in tests/hard-scenes, each of which invites one kind of wrong picture.

use std::{fs, path::Path};

use quatfarm_engine::{Engine, EngineError, TraceError};
use quatfarm_scene::{Filter, Frame, Region, Scene, read_manifests};

use crate::support::*;

fn hard(name: &str, edit: impl FnOnce(&mut Scene)) -> Frame {
    let path =
        Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("../../tests/hard-scenes/{name}.yaml"));
    let manifests = read_manifests(&fs::read(path).unwrap()).unwrap();
    edited(manifests[0].render.film.first(), edit)
}

fn both() -> [&'static Engine; 2] {
    [&CPU, &GPU]
}

fn light(byte: u8) -> f64 {
    linear(f64::from(byte) / 255.0)
}

fn mean_light(engine: &Engine, frame: &Frame) -> f64 {
    let picture = pixels(engine, frame);
    picture.iter().map(|&byte| light(byte)).sum::<f64>() / picture.len() as f64
}

#[track_caller]
fn assert_within_3_percent(found: f64, expected: f64) {
    println!("{found} against {expected}");
    assert!((found / expected - 1.0).abs() < 0.03);
}

#[test]
fn occlusion_takes_as_much_light_at_any_size() {
    let at = |size| {
        hard("preview", |scene| {
            (scene.image.width, scene.image.height) = (size, size)
        })
    };
    let large = mean_light(&CPU, &at(2560));
    for engine in both() {
        assert_within_3_percent(mean_light(engine, &at(640)), large);
    }
}

#[test]
fn a_scaled_copy_has_the_light_of_the_full_size() {
    let full = mean_light(&CPU, &hard("fine-detail", |_| {}));
    for engine in both() {
        let preview = hard("fine-detail", |scene| scene.image.scale = 0.125);
        assert_eq!(preview.image.size(), [400, 400]);
        assert_within_3_percent(mean_light(engine, &preview), full);
    }
}

#[test]
fn no_ray_slips_through_dust() {
    let frame = hard("pinhole", |_| {});
    let expected = pixels(&REFERENCE, &frame);
    for engine in fast_engines() {
        let picture = pixels(engine, &frame);
        let alphas = picture.iter().zip(&expected).skip(3).step_by(4);
        let holes = alphas.filter(|(found, expected)| found < expected).count();
        assert_eq!(
            (holes, picture[4 * (300 * 121 + 39) + 3]),
            (0, 255),
            "{}",
            engine.name()
        );
    }
}

#[test]
fn occlusion_leaves_no_specks_on_a_wall() {
    for engine in both() {
        let picture = pixels(engine, &hard("pepper", |_| {}));
        let at = |x: usize, y: usize| i32::from(picture[3 * (100 * y + x)]);
        let inner = (1..79).flat_map(|y| (1..99).map(move |x| (x, y)));
        let dip = |(x, y): (usize, usize)| {
            at(x - 1, y)
                .min(at(x + 1, y))
                .min(at(x, y - 1))
                .min(at(x, y + 1))
                - at(x, y)
        };
        let deepest = inner.map(dip).max().unwrap();
        assert!(deepest <= 16, "{}: {deepest}", engine.name());
    }
}

#[test]
fn a_penumbra_gets_cleaner_with_every_doubling() {
    let with = |samples| {
        hard("weave", |scene| {
            (scene.image.samples, scene.image.noise) = (samples, 0.0)
        })
    };
    let converged = pixels(&CPU, &with(1024));
    for engine in both() {
        let noise =
            [8, 16, 32, 64, 128].map(|samples| noise(&pixels(engine, &with(samples)), &converged));
        println!("{noise:.2?}");
        assert!(noise.windows(2).all(|pair| pair[1] < 0.85 * pair[0]));
    }
}

#[test]
fn stopping_early_is_not_visible_in_a_penumbra_or_on_a_thin_rim() {
    for name in ["weave", "jaggies"] {
        let all = hard(name, |scene| {
            (scene.image.samples, scene.image.noise) = (256, 0.0)
        });
        let early = hard(name, |scene| scene.image.samples = 256);
        for engine in both() {
            let (all, early) = (pixels(engine, &all), pixels(engine, &early));
            let worst = all
                .iter()
                .zip(&early)
                .map(|(a, b)| a.abs_diff(*b))
                .max()
                .unwrap();
            println!(
                "{name}: {:.2} levels, and {worst} at worst",
                noise(&early, &all)
            );
            assert!(noise(&early, &all) < 1.0 && (1..=24).contains(&worst));
        }
    }
}

#[test]
fn an_outline_against_a_blinding_background_is_that_of_a_larger_picture_scaled_down() {
    let large = pixels(
        &CPU,
        &hard("edges", |scene| {
            (scene.image.width, scene.image.height) = (768, 768)
        }),
    );
    let scaled_down = |index: usize| {
        let corner = 3 * 8 * (index / 288 * 768 + index / 3 % 96) + index % 3;
        let parts = (0..64).map(|part| light(large[corner + 3 * (part / 8 * 768 + part % 8)]));
        let mean = parts.sum::<f64>() / 64.0;
        (0..=255)
            .min_by(|a, b| {
                (light(*a) - mean)
                    .abs()
                    .total_cmp(&(light(*b) - mean).abs())
            })
            .unwrap()
    };
    let expected: Vec<u8> = (0..3 * 96 * 96).map(scaled_down).collect();
    // Beside the solid's dark side, one sample in 64 is itself 13 levels.
    for (samples, most_past_10, limit) in [(64, 1, 14), (128, 0, 10)] {
        for engine in [&*CPU, &*GPU, &*REFERENCE] {
            let picture = pixels(
                engine,
                &hard("edges", |scene| scene.image.samples = samples),
            );
            let errors: Vec<_> = picture
                .iter()
                .zip(&expected)
                .map(|(a, b)| a.abs_diff(*b))
                .collect();
            let past_10 = errors
                .chunks(3)
                .filter(|pixel| pixel.iter().any(|&error| error > 10));
            assert!(past_10.count() <= most_past_10, "{}", engine.name());
            assert!(
                errors.iter().all(|&error| error <= limit),
                "{}",
                engine.name()
            );
        }
    }
}

#[test]
fn a_bright_speck_out_of_focus_keeps_its_light() {
    // A ball about 3 pixels across and 20 times brighter than white, which the lens spreads over 25.
    let speck = |aperture, brightness| {
        frame([0.0; 4], [48, 48], |scene| {
            (
                scene.camera.position[2],
                scene.camera.focus,
                scene.camera.aperture,
            ) = (40.0, 20.0, aperture);
            (scene.material.color, scene.material.ambient, scene.lights) =
                ([brightness; 3], 1.0, Vec::new());
            scene.image.samples = 256;
        })
    };
    for engine in both() {
        let unclipped = 20.0 * mean_light(engine, &speck(0.0, 1.0));
        assert_within_3_percent(mean_light(engine, &speck(8.0, 20.0)), unclipped);
    }
}

#[test]
fn the_smooth_filter_softens_a_bright_rim_and_has_no_seam() {
    let with = |filter| {
        hard("jaggies", |scene| {
            (scene.image.samples, scene.image.filter) = (128, filter)
        })
    };
    // Stairs are high where a pixel differs much from the mean of its two neighbours.
    let roughness = |picture: &[u8]| {
        let bends = picture
            .windows(7)
            .map(|run| f64::from(run[0]) - 2.0 * f64::from(run[3]) + f64::from(run[6]));
        (bends.enumerate().filter(|(index, _)| index % 300 < 294))
            .map(|(_, bend)| bend * bend)
            .sum::<f64>()
            .sqrt()
    };
    for engine in both() {
        let smooth = pixels(engine, &with(Filter::Smooth));
        let ratio = roughness(&smooth) / roughness(&pixels(engine, &with(Filter::Box)));
        assert!(ratio < 0.7, "{}: {ratio}", engine.name());
        assert!(
            engine
                .render_pixels(&with(Filter::Smooth), Some(3))
                .unwrap()
                == smooth
        );
    }
}

#[test]
fn rays_that_run_along_a_surface_end_where_the_reference_s_do() {
    let region = Region {
        left: 60,
        top: 60,
        width: 24,
        height: 24,
    };
    for name in ["slow-shadow", "slow-zoom"] {
        let frame = hard(name, |scene| scene.image.region = Some(region));
        assert_all_agree(&frame, 100);
    }
}

#[test]
fn a_ray_that_would_never_end_fails_its_own_picture_and_no_other() {
    let needle = hard("needle", |_| {});
    let error = CPU.render_pixels(&needle, None).unwrap_err();
    assert!(
        matches!(error, EngineError::Trace(TraceError::TooManySteps(_))),
        "{error}"
    );
    let farther_off = hard("needle", |scene| {
        [scene.camera.position[1], scene.camera.look_at[1]] = [1e-5; 2]
    });
    assert_eq!(pixels(&CPU, &farther_off), [0; 3]);
}
