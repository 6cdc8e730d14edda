//! Motion blur, and counts of iterations that fade into each other.

use std::{iter::repeat_n, sync::atomic::AtomicBool};

use half::f16;
use quatfarm_codec::{Band, Inspection, Verdict};
use quatfarm_engine::Engine;
use quatfarm_scene::{Film, Frame, Render};
use serde_json::{Value, json};

use crate::support::*;

fn film(spec: Value) -> Film {
    Render::from_spec(spec).unwrap().film
}

/// A ball of radius 1 that shines with `light`, and passes 0.8 to the left in each frame.
fn passing_ball(light: f64, shutter: f64) -> Film {
    film(json!({
        "fractal": {"c": [0, 0, 0, 0], "iterations": 20},
        "camera": {"position": [-0.8, 0, 400], "lookAt": [-0.8, 0, 0], "fov": 2.0 * 0.005f64.atan().to_degrees()},
        "image": {"width": 80, "height": 80},
        "material": {"color": [1, 1, 1], "ambient": light},
        "lights": [],
        "shading": {"background": [0, 0, 0]},
        "animation": {"frames": 3, "shutter": shutter, "keyframes": [
            {"frame": 2, "camera": {"position": [0.8, 0, 400], "lookAt": [0.8, 0, 0]}},
        ]},
    }))
}

#[test]
fn a_passing_ball_covers_each_pixel_for_its_share_of_the_time_in_linear_light() {
    for (light, shutter, number) in [(0.8, 1.0, 1), (0.8, 0.5, 0), (4.0, 1.0, 2)] {
        let frame = passing_ball(light, shutter).frame(number).unwrap();
        for engine in [&*REFERENCE, &*CPU, &*GPU] {
            let picture = pixels(engine, &frame);
            for column in 0..80 {
                let x = (column as f64 - 39.5) / 20.0 + 0.8 * (f64::from(number) - 1.0);
                let covered = ((1.0 - x.abs()) / (0.8 * shutter) + 0.5).clamp(0.0, 1.0);
                let seen = linear(f64::from(picture[3 * (40 * 80 + column)]) / 255.0);
                assert!(
                    (seen - (light * covered).min(1.0)).abs() < 0.05 * light,
                    "{} shows {seen} at {x} in frame {number}, where it covers {covered}",
                    engine.name()
                );
            }
        }
    }
}

#[test]
fn a_blend_keeps_every_look_and_no_tile_height_changes_it() {
    let mut looks = json!(*frame(PAPER_1, [64, 48], every_look));
    let mut paths = json!(*crate::physical::with_every_look(16));
    (looks["image"]["samples"], paths["image"]["alpha"]) = (8.into(), true.into());
    for mut spec in [looks, paths] {
        let still = film(spec.clone()).first().clone();
        spec["animation"] = json!({"frames": 100_000, "shutter": 0.5, "keyframes": [{"frame": 99_999, "camera": {"fov": 60}}]});
        let barely_moving = film(spec).first().clone();
        assert_eq!(barely_moving.exposures().len(), 2);
        for engine in [&*CPU, &*GPU] {
            let [sharp, blended] = [&still, &barely_moving].map(|frame| pixels(engine, frame));
            let mean = |picture: &[u8]| {
                picture.iter().map(|level| f64::from(*level)).sum::<f64>() / picture.len() as f64
            };
            assert!(
                (mean(&sharp) - mean(&blended)).abs() < 1.0 && noise(&blended, &sharp) < 12.0,
                "{}",
                noise(&blended, &sharp)
            );
            assert!(engine.render_pixels(&barely_moving, Some(5)).unwrap() == blended);
        }
    }
}

#[test]
fn moments_that_share_the_samples_give_edges_as_smooth_as_a_still_s() {
    // A ball that turns stays as it is.
    let film = film(json!({
        "fractal": {"c": [0, 0, 0, 0], "iterations": 20},
        "image": {"width": 200, "height": 200, "samples": 16, "noise": 0, "format": "exr", "alpha": true},
        "animation": {"frames": 3, "shutter": 0.5, "keyframes": [{"frame": 2, "fractal": {"rotation": [40, 0, 0]}}]},
    }));
    let blend = film.frame(1).unwrap();
    assert!(blend.exposures().len() >= 4 && blend.exposures()[0].frame.image.samples == 4);
    let coverage = |engine: &Engine, frame: &Frame| planes(engine, frame).remove(0);
    for engine in [&*CPU, &*GPU] {
        let still = |samples| {
            coverage(
                engine,
                &edited(&blend, |scene| scene.image.samples = samples),
            )
        };
        let exact = still(256);
        let error = |found: Vec<f32>| {
            found
                .iter()
                .zip(&exact)
                .map(|(a, b)| (a - b).abs())
                .sum::<f32>()
        };
        let [blended, few, all] = [coverage(engine, &blend), still(4), still(16)].map(error);
        assert!(
            blended < 1.2 * all && blended < 0.5 * few,
            "{blended} against {all} and {few}"
        );
    }
}

/// It turns, speeds up, and gains iterations and a soft light.
fn busy_film(image: Value) -> Film {
    film(json!({
        "fractal": {"c": PAPER_1, "iterations": 5},
        "image": image,
        "lights": [{"position": [5, 5, 5]}],
        "shading": {"exposure": 0.7, "background": [0.1, 0.2, 0.3]},
        "animation": {"frames": 9, "shutter": 1, "interpolation": "smooth", "keyframes": [
            {"frame": 2, "lights": [{"radius": 0}]},
            {"frame": 8, "fractal": {"iterations": 8, "rotation": [120, 0, 90]}, "lights": [{"radius": 1}]},
        ]},
    }))
}

/// Each channel of an EXR's lines.
fn planes(engine: &Engine, frame: &Frame) -> Vec<Vec<f32>> {
    let (image, never) = (&frame.image, AtomicBool::new(false));
    let lines = engine
        .render(frame, frame.rows(), &never)
        .unwrap()
        .band
        .data;
    let mut planes = vec![Vec::new(); image.channels().count()];
    for line in lines.chunks(image.line_bytes() as usize) {
        let mut rest = &line[8..];
        for (plane, channel) in planes.iter_mut().zip(image.channels()) {
            let size = image.channel_bytes(channel) as usize;
            let values = rest
                .split_off(..size * image.output().width as usize)
                .unwrap();
            plane.extend(values.chunks(size).map(|bytes| match *bytes {
                [low, high] => f16::from_le_bytes([low, high]).into(),
                _ => f32::from_le_bytes(bytes.try_into().unwrap()).min(5.0),
            }));
        }
    }
    planes
}

#[test]
fn every_tracer_blends_colours_and_layers_as_the_reference_does() {
    let region = json!({"left": 9, "top": 6, "width": 53, "height": 47});
    let mut image = json!({"width": 70, "height": 60, "samples": 4, "noise": 0, "region": region});
    assert_all_agree(&busy_film(image.clone()).frame(5).unwrap(), 500);

    (image["format"], image["alpha"]) = ("exr".into(), true.into());
    image["layers"] = json!(["depth", "normal", "albedo"]);
    let frame = busy_film(image).frame(5).unwrap();
    assert!(frame.exposures().len() >= 6);
    let expected = planes(&REFERENCE, &frame);
    for engine in fast_engines() {
        let both = planes(engine, &frame).into_iter().zip(&expected);
        for (channel, (plane, expected)) in frame.image.channels().zip(both) {
            let error: f32 = plane.iter().zip(expected).map(|(a, b)| (a - b).abs()).sum();
            let scale: f32 = expected
                .iter()
                .map(|value| (value - expected[0]).abs())
                .sum();
            assert!(
                error < 0.04 * scale,
                "{}: {channel:?} is off by {}",
                engine.name(),
                error / scale
            );
        }
    }
}

#[test]
fn blends_that_share_a_gpu_s_batches_equal_those_traced_alone() {
    let (film, never) = (
        busy_film(json!({"width": 24, "height": 20, "samples": 2})),
        AtomicBool::new(false),
    );
    let frames = Vec::from_iter(film.numbers().map(|number| film.frame(number).unwrap()));
    let tiles = (frames.iter()).flat_map(|frame| repeat_n((frame.rows(), frame.clone()), 4));
    let mut bands = Vec::new();
    GPU.render_tiles(tiles, &never, |_, tile| {
        bands.push(tile.band);
        Ok(())
    })
    .unwrap();
    for (frame, bands) in frames.iter().zip(bands.chunks(4)) {
        let alone = GPU.render(frame, frame.rows(), &never).unwrap().band;
        assert!(bands.iter().all(|band| *band == alone));
    }
}

#[test]
fn keyed_iterations_change_evenly_and_a_keyed_frame_is_the_still() {
    let film = film(json!({
        "fractal": {"c": PAPER_1, "iterations": 4},
        "image": {"width": 96, "height": 96},
        "animation": {"frames": 21, "keyframes": [{"frame": 20, "fractal": {"iterations": 6}}]},
    }));
    let pictures: Vec<_> = film
        .numbers()
        .map(|number| pixels(&CPU, &film.frame(number).unwrap()))
        .collect();
    let change = |a: &[u8], b: &[u8]| {
        let light = |level: &u8| linear(f64::from(*level) / 255.0);
        a.iter()
            .zip(b)
            .map(|(a, b)| (light(a) - light(b)).abs())
            .sum::<f64>()
    };
    for (number, pair) in pictures.windows(2).enumerate() {
        let pop = change(
            &pictures[number / 10 * 10],
            &pictures[number / 10 * 10 + 10],
        );
        assert!(change(&pair[0], &pair[1]) < 0.15 * pop, "at frame {number}");
    }
    let still = edited(film.first(), |scene| scene.fractal.iterations = 6);
    assert!(pictures[20] == pixels(&CPU, &still));
}

#[test]
fn a_blurred_frame_reaches_workers_whole_and_is_not_taken_for_a_sharp_one() {
    let frames = [0.0, 0.5, 1.0].map(|shutter| passing_ball(1.0, shutter).frame(1).unwrap());
    for made in &frames {
        assert_eq!(serde_json::from_value::<Frame>(json!(made)).unwrap(), *made);
        let file = stitch(
            made,
            [Band::of_pixels(
                &made.image,
                made.rows(),
                &pixels(&CPU, made),
            )],
        );
        let mut inspection = Inspection::new(file.len() as u64);
        inspection.feed(&file);
        for wanted in &frames {
            assert_eq!(
                matches!(inspection.verdict(wanted), Verdict::Whole { .. }),
                wanted == made
            );
        }
    }
}

#[test]
fn a_cut_is_not_smeared_and_what_stands_still_is_no_blend() {
    let film = film(json!({
        "fractal": {"c": PAPER_1},
        "animation": {"frames": 4, "shutter": 1, "keyframes": [
            {"frame": 1, "camera": {"position": [0, 0, 4]}},
            {"frame": 2, "camera": {"position": [4, 0, 0]}},
        ]},
    }));
    assert!(
        film.numbers()
            .all(|number| film.frame(number).unwrap().blend().is_none())
    );
}
