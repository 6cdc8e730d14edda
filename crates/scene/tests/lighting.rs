//! The fields of the physical model: their defaults, hashes, refusals and keyframes.

use quatfarm_scene::{Film, Render, row_cost};
use serde_json::{Value, json};

/// The unit ball in that model, with each field at a path such as `shading.sky` set.
fn film(model: &str, fields: &[(&str, Value)]) -> Result<Film, String> {
    let mut spec = json!({"fractal": {"c": [0, 0, 0, 0]}, "shading": {"model": model}});
    for (path, value) in fields {
        *path
            .split('.')
            .fold(&mut spec, |parent, name| &mut parent[name]) = value.clone();
    }
    Render::from_spec(spec)
        .map(|render| render.film)
        .map_err(|refusal| refusal.to_string())
}

fn physical(fields: &[(&str, Value)]) -> Film {
    film("physical", fields).unwrap()
}

fn own_fields() -> [(&'static str, Value); 8] {
    [
        ("material.preset", json!("gold")),
        ("material.metallic", json!(1)),
        ("material.roughness", json!(0)),
        ("material.coat", json!(1)),
        (
            "fractal.cuts",
            json!([{"normal": [0, 0, 1], "material": {"preset": "clay"}}]),
        ),
        ("shading.bounces", json!(0)),
        ("shading.sky", json!({})),
        ("shading.floor", json!({})),
    ]
}

#[test]
fn each_field_changes_the_hash_and_phong_refuses_it() {
    let mut hashes = vec![film("phong", &[]).unwrap().hash(), physical(&[]).hash()];
    for field in own_fields().chunks(1) {
        assert!(!hashes.contains(&physical(field).hash()), "{field:?}");
        hashes.push(physical(field).hash());
        let refusal = film("phong", field).unwrap_err();
        assert!(
            refusal.contains(field[0].0) && refusal.contains("shading.model: physical"),
            "{refusal}"
        );
    }
}

#[test]
fn refusals_name_the_field() {
    for (path, value, named) in [
        ("material.ambient", json!(0.7), "material.ambient"),
        ("material.shininess", json!(7), "material.shininess"),
        ("shading.occlusion", json!({}), "shading.occlusion"),
        ("shading.shadows", json!(false), "shading.shadows"),
        ("material.color", json!([2, 0, 0]), "material.color"),
        ("shading.bounces", json!(65), "shading.bounces"),
        ("image.samples", json!(0), "image.samples"),
        ("image.samples", json!(16_385), "image.samples"),
        (
            "shading.floor.normal",
            json!([0, 0, 0]),
            "shading.floor.normal",
        ),
        ("shading.floor.height", json!(0.5), "camera.position"),
    ] {
        let refusal = film("physical", &[(path, value)]).unwrap_err();
        assert!(refusal.contains(named), "{refusal}");
    }
}

#[test]
fn the_usual_samples_and_light_follow_the_model_and_the_sky() {
    let samples = |film: Film| film.first().image.samples;
    assert_eq!(
        [
            film("phong", &[]).unwrap(),
            physical(&[]),
            physical(&[("image.samples", json!(4))])
        ]
        .map(samples),
        [4, 256, 4]
    );
    let lights = |name| {
        physical(&[("shading.sky.name", json!(name))])
            .first()
            .lights
            .len()
    };
    assert_eq!(["uniform", "studio"].map(lights), [1, 0]);
}

#[test]
fn the_solid_rests_on_the_floor_which_stays_still_through_a_film() {
    let height = |film: &Film, number| {
        let frame = film.frame(number).unwrap();
        frame.shading.floor.unwrap().height_under(&frame.fractal)
    };
    let floor = ("shading.floor", json!({}));
    let cut = (
        "fractal.cuts",
        json!([{"normal": [0, -1, 0], "offset": 0.5}]),
    );
    assert!((height(&physical(std::slice::from_ref(&floor)), 0) + 1.0).abs() < 0.01);
    assert!((height(&physical(&[floor.clone(), cut]), 0) + 0.5).abs() < 0.01);

    // The slice through the ball is widest in the middle of the film.
    let keyframes = json!([
        {"frame": 0, "fractal": {"slice": -0.8}, "material": {"roughness": 0}},
        {"frame": 8, "fractal": {"slice": 0.8}, "material": {"roughness": 1}},
    ]);
    let film = physical(&[
        floor,
        ("material.roughness", json!(0)),
        ("animation", json!({"frames": 9, "keyframes": keyframes})),
    ]);
    assert!(
        (height(&film, 0) + 1.0).abs() < 0.01
            && (1..9).all(|number| height(&film, number) == height(&film, 0))
    );
    assert_eq!(film.frame(4).unwrap().material.roughness, Some(0.5));
}

#[test]
fn bounces_cost_more() {
    let costs =
        [0, 1, 4].map(|bounces| row_cost(physical(&[("shading.bounces", json!(bounces))]).first()));
    assert!(costs.is_sorted_by(|a, b| a < b), "{costs:?}");
}
