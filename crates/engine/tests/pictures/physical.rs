//! The physical model against Mitsuba's pictures, against the reference tracer, and against physics.

use quatfarm_engine::Engine;
use quatfarm_scene::{Frame, Precision, Region, ToneCurve, read_manifests};

use crate::{references::load, support::*};

const SET: &str = "fractal: {c: [-0.2, 0.8, 0, 0], iterations: 7}";
/// The unit ball.
const BALL: &str = "fractal: {c: [0, 0, 0, 0], iterations: 20}";
const WHITE: &str = "material: {color: [1, 1, 1], specular: 0}, lights: []";

/// `fields` are the rest of the spec, in YAML's flow style.
pub fn physical(samples: u32, fields: &str, shading: &str) -> Frame {
    let text = format!(
        "{{apiVersion: quatfarm.dev/v1alpha1, kind: JuliaRender, metadata: {{name: test}}, spec: {{
            image: {{width: 64, height: 48, samples: {samples}}}, {fields}, shading: {{model: physical, {shading}}}}}}}"
    );
    read_manifests(text.as_bytes()).unwrap()[0]
        .render
        .film
        .first()
        .clone()
}

fn every_engine() -> impl Iterator<Item = &'static Engine> {
    fast_engines().chain([&*REFERENCE])
}

fn light(picture: &[u8]) -> impl Iterator<Item = f64> {
    picture
        .iter()
        .map(|level| linear(f64::from(*level) / 255.0))
}

/// The mean of the 8 x 8 blocks' largest differences, and the least that holds 95% of them.
fn block_differences(frame: &Frame, picture: &[u8], expected: &[u8]) -> (f64, u8) {
    let (width, channels) = (
        frame.image.output().width as usize,
        frame.image.channels().count(),
    );
    let blocks = |picture: &[u8]| {
        let mut sums = vec![0.0; picture.len() / 64];
        for (index, value) in light(picture).enumerate() {
            let (x, y) = (index / channels % width, index / channels / width);
            sums[(y / 8 * (width / 8) + x / 8) * channels + index % channels] += value / 64.0;
        }
        let levels: Vec<f64> = (0..255)
            .map(|level| linear((f64::from(level) + 0.5) / 255.0))
            .collect();
        sums.into_iter()
            .map(move |sum| levels.partition_point(|bound| *bound < sum) as u8)
    };
    let differences: Vec<u8> = blocks(picture)
        .zip(blocks(expected))
        .map(|(a, b)| a.abs_diff(b))
        .collect();
    let mut largest: Vec<u8> = differences
        .chunks(channels)
        .map(|block| *block.iter().max().unwrap())
        .collect();
    largest.sort_unstable();
    let mean = largest.iter().copied().map(f64::from).sum::<f64>() / largest.len() as f64;
    (mean, largest[largest.len() * 95 / 100])
}

fn matches((mean, most): (f64, u8)) -> bool {
    mean <= 2.0 && most <= 8
}

#[track_caller]
fn assert_matches(engine: &Engine, frame: &Frame, expected: &[u8]) {
    let picture = pixels(engine, frame);
    let differences = block_differences(frame, &picture, expected);
    let label = format!("{} {differences:.2?}", engine.name());
    assert_alike(&label, frame, &picture, expected, |_| matches(differences));
}

#[track_caller]
fn assert_tracers_match(frame: &Frame) {
    let expected = pixels(&REFERENCE, frame);
    assert!(
        noise(&expected[3..], &expected) > 4.0,
        "the picture is flat"
    );
    fast_engines().for_each(|engine| assert_matches(engine, frame, &expected));
}

#[test]
fn every_tracer_draws_mitsuba_s_pictures() {
    for name in ["matte-sphere", "matte-set", "gold-set"] {
        let (frame, expected) = load(&format!("physical/{name}"));
        // A block then has 1,024, which is enough for the rule.
        let frame = edited(&frame, |scene| scene.image.samples = 16);
        every_engine().for_each(|engine| assert_matches(engine, &frame, &expected));
    }
}

#[test]
fn the_rule_refuses_one_bounce_in_place_of_four() {
    let (frame, expected) = load("physical/matte-set");
    let frame = edited(&frame, |scene| {
        (scene.image.samples, scene.shading.bounces) = (16, Some(1))
    });
    assert!(!matches(block_differences(
        &frame,
        &pixels(&CPU, &frame),
        &expected
    )));
}

#[test]
fn each_sky_and_kind_of_surface() {
    for (material, sky) in [
        (
            "preset: chrome",
            "name: sunset, rotation: -100, visible: true",
        ),
        ("preset: copper", "name: studio, intensity: 1.5"),
        (
            "preset: porcelain",
            "name: overcast, visible: true, color: [1, 0.8, 0.6]",
        ),
        (
            "metallic: 0.5, coat: 0.5, roughness: 0.8, specular: 3",
            "intensity: 0.2",
        ),
    ] {
        let fields = format!("{SET}, material: {{{material}}}");
        assert_tracers_match(&physical(
            32,
            &fields,
            &format!("sky: {{{sky}}}, floor: {{}}"),
        ));
    }
}

pub fn with_every_look(samples: u32) -> Frame {
    let fields = "fractal: {c: [0.42, 0.6, 0.2, 0], power: 3, iterations: 6, rotation: [10, 20, 30],
            cuts: [{normal: [0, 1, 1], offset: 0.3, material: {preset: gold}}, {normal: [1, 0, 0], offset: 0.6}]},
        camera: {position: [1, 1, 4], aperture: 0.1}, material: {coat: 1, palette: {name: lagoon}},
        lights: [{position: [2, 2, 2], radius: 0.5}, {position: [-5, 3, 1], intensity: 0.4}]";
    physical(
        samples,
        fields,
        "sky: {name: studio}, floor: {normal: [0.2, 1, 0], roughness: 0.1}, toneCurve: filmic",
    )
}

#[test]
fn palettes_cuts_the_lens_and_lamps() {
    assert_tracers_match(&with_every_look(32));
}

#[test]
fn a_deep_zoom_in_64_bits() {
    let lit = physical(
        16,
        &format!("{SET}, material: {{preset: clay}}"),
        "sky: {name: studio}, floor: {height: -2}",
    );
    let zoom = zoom_on_surface([64, 48], 1e-6, |scene| {
        (scene.image.samples, scene.material, scene.shading) =
            (16, lit.material.clone(), lit.shading.clone());
    });
    assert_eq!(zoom.precision(), Precision::Double);
    assert_tracers_match(&zoom);
}

#[test]
fn no_tile_height_or_region_changes_a_pixel() {
    let frame = with_every_look(40);
    let region = Region {
        left: 0,
        top: 21,
        width: 64,
        height: 10,
    };
    for engine in [&*CPU, &*GPU] {
        let whole = engine.render_pixels(&frame, Some(48)).unwrap();
        for rows in [3, 16] {
            assert!(
                engine.render_pixels(&frame, Some(rows)).unwrap() == whole,
                "{rows} rows"
            );
        }
        let proof = edited(&frame, |scene| scene.image.region = Some(region));
        assert!(pixels(engine, &proof) == whole[21 * 64 * 3..31 * 64 * 3]);
    }
}

/// A NaN, acne or a lost path would darken it.
#[test]
fn a_white_solid_vanishes_under_a_uniform_sky() {
    let shading = "bounces: 64, sky: {color: [0.5, 0.5, 0.5]}, background: [0.5, 0.5, 0.5]";
    for fractal in [
        SET,
        BALL,
        "fractal: {c: [-0.162, 0.163, 0.56, -0.599], iterations: 30}",
    ] {
        let frame = physical(
            32,
            &format!("{fractal}, {WHITE}, camera: {{fov: 18}}"),
            shading,
        );
        for engine in every_engine() {
            let picture = pixels(engine, &frame);
            let mean = light(&picture).sum::<f64>() / picture.len() as f64;
            assert!(
                (mean / 0.5 - 1.0).abs() < 0.01,
                "{}, {fractal}: {mean}",
                engine.name()
            );
        }
    }
}

#[test]
fn white_that_faces_a_light_shows_its_intensity_with_no_acne() {
    for radius in [0, 10] {
        let fields = format!(
            "{BALL}, material: {{color: [1, 1, 1], specular: 0}}, camera: {{fov: 2}},
            lights: [{{position: [0, 0, 100], intensity: 0.5, radius: {radius}}}]"
        );
        for engine in every_engine() {
            let picture = pixels(engine, &physical(16, &fields, "bounces: 0"));
            assert!(
                light(&picture).all(|value| (value - 0.5).abs() < 0.012),
                "{}, {radius}",
                engine.name()
            );
        }
    }
}

#[test]
fn no_light_gets_through_a_sheet_far_thinner_than_a_pixel() {
    let sheet = |side: i32| {
        let fields = format!(
            "fractal: {{c: [0, 0, 0, 0], iterations: 20, cuts: [{{normal: [0, 0, 1], offset: 0.0005}}, {{normal: [0, 0, -1], offset: 0.0005}}]}},
            camera: {{fov: 15}}, lights: [{{position: [0, 0, {}], radius: 3, intensity: 100}}]",
            9 * side
        );
        physical(8, &fields, "bounces: 8")
    };
    for engine in every_engine() {
        assert!(pixels(engine, &sheet(1)).iter().all(|level| *level == 255));
        assert!(
            pixels(engine, &sheet(-1)).iter().all(|level| *level == 0),
            "{}",
            engine.name()
        );
    }
}

#[test]
fn a_catcher_leaves_only_its_shadow_and_paper_can_be_white_under_every_curve() {
    let fields =
        format!("{BALL}, camera: {{position: [0, 3, 9]}}, lights: [{{position: [-30, 40, 0]}}]");
    let frame = physical(
        16,
        &fields,
        "floor: {shadowsOnly: true}, background: [1000, 1000, 1000]",
    );
    let cut_out = edited(&frame, |scene| scene.image.alpha = true);
    // In the open, in the ball, and in its shadow.
    let [open, ball, shadow] = [[5, 40], [32, 22], [39, 29]].map(|[x, y]| y * 64 + x);
    for engine in every_engine() {
        let picture = pixels(engine, &cut_out);
        let picture = picture.as_chunks::<4>().0;
        assert_eq!(
            (picture[open][3], picture[ball][3], picture[shadow]),
            (0, 255, [0, 0, 0, 255])
        );
        for curve in [ToneCurve::Clip, ToneCurve::Soft, ToneCurve::Filmic] {
            let picture = pixels(
                engine,
                &edited(&frame, |scene| scene.shading.tone_curve = curve),
            );
            assert_eq!(picture.as_chunks().0[open], [255; 3], "{curve:?}");
        }
    }
}
