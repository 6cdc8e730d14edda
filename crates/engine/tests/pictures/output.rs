//! What the file holds: regions, alpha, 16 bits, exposure and gradients.

use quatfarm_scene::{Frame, Gradient, GradientShape, Region, Scene, ToneCurve};

use crate::support::*;

/// Each channel from 0 to 1.
fn deep_values(bytes: &[u8]) -> Vec<f64> {
    let value = |pair: &[u8; 2]| f64::from(u16::from_be_bytes(*pair)) / 65535.0;
    bytes.as_chunks().0.iter().map(value).collect()
}

#[test]
fn a_region_has_the_print_s_own_pixels() {
    let plain = frame(PAPER_2, [131, 90], |scene| scene.camera.fov = 25.0);
    let smooth = edited(&plain, |scene| scene.image.samples = 3);
    for print in [edited(&plain, every_look), smooth, plain] {
        for engine in [&*CPU, &*GPU, &*REFERENCE] {
            let whole = pixels(engine, &print);
            for [left, top, width, height] in [[37, 21, 53, 30], [65, 47, 1, 1], [95, 3, 36, 87]] {
                let region = Region {
                    left,
                    top,
                    width,
                    height,
                };
                let proof = edited(&print, |scene| scene.image.region = Some(region));
                let rows = whole
                    .chunks(3 * 131)
                    .skip(top as usize)
                    .take(height as usize);
                let crop = rows.flat_map(|row| &row[3 * left as usize..][..3 * width as usize]);
                let picture = engine.render_pixels(&proof, Some(7)).unwrap();
                assert!(picture.iter().eq(crop), "{}: {region:?}", engine.name());
            }
        }
    }
}

#[test]
fn a_region_of_the_largest_print_is_right() {
    let (left, top) = (70_001, 60_003);
    let proof = frame(PAPER_1, [131_072; 2], |scene| {
        scene.image.region = Some(Region {
            left,
            top,
            width: 60,
            height: 50,
        });
    });
    assert_all_agree(&proof, 3000);
}

#[test]
fn straight_alpha_over_the_background_gives_the_opaque_picture() {
    let opaque = frame(PAPER_2, [80, 60], |scene| {
        (scene.image.samples, scene.image.bit_depth) = (8, 16);
        (scene.shading.background, scene.material.specular) = ([0.0, 0.2, 0.9], 0.0);
    });
    let cut_out = edited(&opaque, |scene| scene.image.alpha = true);
    for engine in [&*CPU, &*GPU, &*REFERENCE] {
        let [opaque_values, values] =
            [&opaque, &cut_out].map(|frame| deep_values(&pixels(engine, frame)));
        let mut edges = 0;
        for (pixel, expected) in values.chunks(4).zip(opaque_values.chunks(3)) {
            let alpha = pixel[3];
            edges += usize::from(alpha > 0.0 && alpha < 1.0);
            for (channel, behind) in opaque.shading.background.into_iter().enumerate() {
                let over = linear(pixel[channel]) * alpha + behind * (1.0 - alpha);
                assert!(
                    (over - linear(expected[channel])).abs() < 1e-4,
                    "{}",
                    engine.name()
                );
            }
        }
        assert!(edges > 100, "{edges}");
    }
}

#[test]
fn sixteen_bits_refine_eight() {
    let shallow = frame(PAPER_2, [160, 120], |scene| scene.image.alpha = true);
    let deep = deep_values(&pixels(
        &CPU,
        &edited(&shallow, |scene| scene.image.bit_depth = 16),
    ));
    for (value, byte) in deep.iter().zip(pixels(&CPU, &shallow)) {
        assert!((value * 255.0 - f64::from(byte)).abs() < 0.53);
    }
    let mut shades = deep;
    shades.sort_by(f64::total_cmp);
    shades.dedup();
    assert!(shades.len() > 2000, "{}", shades.len());
}

/// Nothing but background.
fn empty(size: [u32; 2], edit: impl FnOnce(&mut Scene)) -> Frame {
    frame(PAPER_1, size, |scene| {
        scene.fractal.slice = 3.0;
        edit(scene);
    })
}

#[test]
fn exposure_is_in_stops_and_the_curves_keep_highlights() {
    for (curve, expected) in [
        (ToneCurve::Clip, [0.04, 0.18, 1.0]),
        (ToneCurve::Soft, [0.04, 0.18, 0.875]),
        (ToneCurve::Filmic, [0.026, 0.18, 0.865]),
    ] {
        let frame = empty([1, 1], |scene| {
            (scene.shading.background, scene.shading.exposure) = ([0.01, 0.045, 0.5], 2.0);
            (scene.shading.tone_curve, scene.image.bit_depth) = (curve, 16);
        });
        for (value, expected) in deep_values(&pixels(&CPU, &frame)).into_iter().zip(expected) {
            assert!(
                (linear(value) - expected).abs() < 1e-3,
                "{curve:?}: {}",
                linear(value)
            );
        }
    }
}

#[test]
fn a_gradient_over_a_few_levels_has_no_bands() {
    let gradient = |shape, bit_depth| {
        let frame = empty([256, 256], |scene| {
            let to = [0.014; 3];
            (scene.shading.background, scene.image.bit_depth) = ([0.01; 3], bit_depth);
            scene.shading.gradient = Some(Gradient { to, shape });
        });
        pixels(&CPU, &frame)
    };
    for (shape, start) in [
        (GradientShape::Vertical, 0),
        (GradientShape::Radial, 128 * 257),
    ] {
        let (bytes, exact) = (gradient(shape, 8), deep_values(&gradient(shape, 16)));
        assert!((linear(exact[3 * start]) - 0.01).abs() < 5e-5);
        assert!((linear(exact[exact.len() - 1]) - 0.014).abs() < 5e-5);
        // Plain rounding would be off by up to half a level over whole stretches.
        for (bytes, exact) in bytes.chunks(3 * 64).zip(exact.chunks(3 * 64)) {
            let errors = bytes
                .iter()
                .zip(exact)
                .map(|(byte, exact)| f64::from(*byte) - exact * 255.0);
            assert!((errors.sum::<f64>() / 192.0).abs() < 0.1, "{shape:?}");
        }
    }
}
