use proptest::{prelude::*, test_runner::RngSeed};
use quatfarm_scene::{Film, Frame, Render, Rows, read_manifests_with, row_cost};
use serde_json::{Value, json};

const C: [f64; 4] = [-0.8, 0.2, 0.3, 0.0];

fn try_film(animation: Value) -> Result<Film, String> {
    let render = Render::from_spec(json!({"fractal": {"c": C}, "animation": animation}))
        .map_err(|error| error.to_string())?;
    render.survey().map_err(|error| error.to_string())?;
    Ok(render.film)
}

fn film(animation: Value) -> Film {
    try_film(animation).unwrap()
}

fn still(spec: Value) -> Frame {
    Render::from_spec(spec).unwrap().film.first().clone()
}

#[test]
fn cost_tiles_and_precision_follow_all_frames() {
    let surveyed = |camera: Value| {
        let mut film = film(json!({"frames": 50, "keyframes": [{"frame": 1, "camera": camera}]}));
        film.adopt(film.survey().unwrap());
        film
    };
    let [sharp, blurred, zoomed] = [
        json!({"fov": 40}),
        json!({"aperture": 0.1}),
        json!({"fov": 1e-3}),
    ]
    .map(surveyed);
    let of_frames = |film: &Film| {
        let costs = film
            .numbers()
            .map(|number| Film::from(film.frame(number).unwrap()).cost());
        costs.sum::<f64>()
    };
    for film in [&sharp, &blurred, &zoomed] {
        assert!((film.cost() / of_frames(film) - 1.0).abs() < 1e-9);
    }
    assert!(blurred.cost() > 4.0 * sharp.cost());
    let costliest_tile = u64::from(blurred.tile_rows(None)) * row_cost(&blurred.frame(1).unwrap());
    assert!(costliest_tile <= 1 << 22);
    assert!(sharp.share_in_f64() == 0.0 && zoomed.share_in_f64() > 0.98);
}

fn morph(interpolation: &str) -> Value {
    json!({"frames": 241, "interpolation": interpolation, "keyframes": [
        {"frame": 0, "fractal": {"c": [-0.7, 0.2, 0.3, 0]}},
        {"frame": 240, "fractal": {"c": [-0.2, 0.6, 0.2, 0.2], "slice": 0.3}, "camera": {"position": [2, 1, 3], "fov": 0.45},
            "lights": [{"intensity": 3}]},
    ]})
}

#[test]
fn a_keyed_frame_is_the_still_with_those_values() {
    for interpolation in ["linear", "smooth"] {
        let film = film(morph(interpolation));
        assert_eq!(
            film.frame(0).unwrap(),
            still(json!({"fractal": {"c": [-0.7, 0.2, 0.3, 0]}}))
        );
        let mut last = morph(interpolation)["keyframes"][1].clone();
        last.as_object_mut().unwrap().remove("frame");
        assert_eq!(film.frame(240).unwrap(), still(last));
        let middle = film.frame(120).unwrap();
        assert_eq!(
            (middle.camera.position, middle.lights[0].intensity),
            ([1.0, 0.5, 3.5], 2.0)
        );
        let even = if interpolation == "linear" {
            (45.0 + 0.45) / 2.0
        } else {
            4.5
        };
        assert!((middle.camera.fov - even).abs() < 1e-12);
    }
}

#[test]
fn a_turntable_takes_even_steps_and_loops() {
    let film = film(json!({"frames": 8, "turntable": 1}));
    assert_eq!(film.frame(0).unwrap(), still(json!({"fractal": {"c": C}})));
    let apart = |a: [f64; 3], b: [f64; 3]| {
        a.iter()
            .zip(b)
            .map(|(a, b)| (a - b).powi(2))
            .sum::<f64>()
            .sqrt()
    };
    for number in 0..8 {
        let [this, next] = [number, (number + 1) % 8].map(|number| film.frame(number).unwrap());
        assert!(
            (apart(this.camera.position, next.camera.position) - 8.0 * 22.5f64.to_radians().sin())
                .abs()
                < 1e-12
        );
        assert!(
            (apart(this.camera.position, this.lights[0].position) - 68f64.sqrt()).abs() < 1e-12
        );
    }
}

/// The pinned one names users' stored films. If this test fails, fix the code and not the test.
#[test]
fn the_hash_names_the_film_and_not_its_range_or_spelling() {
    let mut part = morph("linear");
    part["range"] = json!([10, 19]);
    part["keyframes"].as_array_mut().unwrap().reverse();
    let (whole, part) = (film(morph("linear")), film(part));
    assert_eq!([whole.hash(), part.hash()], ["c5214c6bd056cca1"; 2]);
    assert_eq!(
        (part.count(), part.first()),
        (10, &whole.frame(10).unwrap())
    );
    assert_ne!(film(morph("smooth")).hash(), whole.hash());
    assert_ne!(
        film(json!({"frames": 1})).hash(),
        still(json!({"fractal": {"c": C}})).hash()
    );
    assert_eq!(serde_json::from_value::<Film>(json!(part)).unwrap(), part);
}

#[test]
fn a_bad_animation_is_refused_by_field_and_frame() {
    let keyed = |keyframes: Value| json!({"frames": 100, "keyframes": keyframes});
    let through_a_sphere = json!([
        {"frame": 0, "fractal": {"c": [0, 0, 0, 0]}, "camera": {"position": [0, 0, 4.5], "lookAt": [0, 0, -9]}},
        {"frame": 9, "camera": {"position": [0, 0, -4.5]}},
    ]);
    for (animation, words) in [
        (
            keyed(through_a_sphere),
            "spec.camera.position: in frame 4: is inside the solid",
        ),
        (
            keyed(json!([{"frame": 100}])),
            "keyframes[0].frame: is past the last frame, 99",
        ),
        (
            keyed(json!([{"camera": {}}])),
            "keyframes[0].frame: is required",
        ),
        (
            keyed(json!([{"frame": 1, "fractal": {"power": 3}}])),
            "keyframes[0].fractal.power: cannot be keyed",
        ),
        (
            keyed(json!([{"frame": 1, "camera": {"fov": 200}}])),
            "keyframes[0].camera.fov: must be below 180",
        ),
        (
            keyed(json!([{"frame": 1, "lights": [{}, {"intensity": 2}]}])),
            "keyframes[0].lights[1].intensity: the scene itself",
        ),
        (
            keyed(json!([{"frame": 1, "camera": {"fov": 2}}, {"frame": 1, "camera": {"fov": 3}}])),
            "given twice",
        ),
        (
            json!({"frames": 100, "range": [5, 100]}),
            "spec.animation.range",
        ),
        (
            json!({"frames": 100, "interpolation": "cubic"}),
            "one of linear, smooth",
        ),
        (json!({"frames": 100_001}), "at most 100000"),
    ] {
        let message = try_film(animation).unwrap_err();
        assert!(message.contains(words), "{words:?} is not in: {message}");
    }
}

#[test]
fn any_field_can_be_set_from_the_command_line() {
    let manifest = still(json!({"fractal": {"c": C}})).manifest("a");
    let with = |fields: &[&str]| {
        let overrides: Vec<_> = fields.iter().map(|field| field.parse().unwrap()).collect();
        read_manifests_with(manifest.as_bytes(), &overrides)
            .map(|mut all| all.remove(0).render.film)
            .map_err(|error| error.to_string())
    };
    let fields = [
        "image.width=20000",
        "spec.camera=null",
        "camera.position[0]=1",
        "lights.1.color=[1, 0, 0]",
        "animation.frames=3",
    ];
    let film = with(&fields).unwrap();
    let frame = film.first();
    assert_eq!(
        (
            frame.image.width,
            frame.camera.position,
            frame.lights[1].color,
            film.count()
        ),
        (20_000, [1.0, 0.0, 4.0], [1.0, 0.0, 0.0], 3)
    );
    assert!(
        ["image.samples=", "material.color=#ff0000", "image.width"]
            .iter()
            .all(|field| field.parse::<quatfarm_scene::Override>().is_err())
    );
    assert!(
        with(&["image.widht=9"])
            .unwrap_err()
            .contains("spec.image.widht: unknown field")
    );
    assert!(
        with(&["lights[5].intensity=1"])
            .unwrap_err()
            .contains("spec.lights: has no part")
    );
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn a_smooth_value_meets_its_keys_and_never_turns_back_between_them(
        keys in prop::collection::btree_map(0..40u32, 0.0..1.0f64, 1..7),
    ) {
        let keyframes: Vec<Value> = keys.iter().map(|(frame, value)| json!({"frame": frame, "material": {"ambient": value}})).collect();
        let film = film(json!({"frames": 40, "interpolation": "smooth", "keyframes": keyframes}));
        let values: Vec<f64> = (0..40).map(|number| film.frame(number).unwrap().material.ambient).collect();
        let mut from = 0;
        for (&to, &value) in &keys {
            let stretch = &values[from..=to as usize];
            prop_assert_eq!(values[to as usize], value);
            prop_assert!(stretch.is_sorted() || stretch.iter().rev().is_sorted());
            from = to as usize;
        }
        prop_assert!(values[from..].iter().all(|value| *value == values[from]));
    }

    #[test]
    fn tiles_of_a_reel_stay_within_their_frames(start in 0..5000u32, len in 1..5000u32, tile_rows in 1..2000u32) {
        let film = film(json!({"frames": 20, "range": [3, 12]}));
        let mut next = start;
        for tile in film.tiles(Rows::new(start, start + len), tile_rows) {
            prop_assert!(tile.start == next && tile.len() <= tile_rows);
            prop_assert!(film.rows_of(film.number_at(tile.start)).covers(tile));
            next = tile.end;
        }
        prop_assert_eq!(next, start + len);
        prop_assert_eq!(film.tiles(film.reel(), tile_rows).count() as u32, film.tile_count(tile_rows));
    }
}
