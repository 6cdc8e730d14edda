//! Motion blur, and counts of iterations that fade into each other.

use quatfarm_codec::{Band, Inspection, Verdict};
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
        let [sharp, blended] = [&still, &barely_moving].map(|frame| pixels(&CPU, frame));
        let mean = |picture: &[u8]| {
            picture.iter().map(|level| f64::from(*level)).sum::<f64>() / picture.len() as f64
        };
        assert!(
            (mean(&sharp) - mean(&blended)).abs() < 1.0 && noise(&blended, &sharp) < 12.0,
            "{}",
            noise(&blended, &sharp)
        );
        assert!(CPU.render_pixels(&barely_moving, Some(5)).unwrap() == blended);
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
