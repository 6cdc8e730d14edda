//! Orbits, lights that follow the camera, flights and loops.

use glam::DVec3;
use proptest::{array::uniform3, prelude::*, test_runner::RngSeed};
use quatfarm_scene::{Film, Frame, Render};
use serde_json::{Value, json};

/// Of a small ball, with the other fields of `spec`.
fn try_film(mut spec: Value) -> Result<Film, String> {
    spec["fractal"] = json!({"c": [0, 0, 0, 0], "cuts": [{"normal": [0, 0, 1]}]});
    let render = Render::from_spec(spec).map_err(|refusal| refusal.to_string())?;
    render.survey().map_err(|refusal| refusal.to_string())?;
    Ok(render.film)
}

fn still(spec: Value) -> Frame {
    try_film(spec).unwrap().first().clone()
}

fn keyed(interpolation: &str, frames: u32, camera: Value, keys: &[(u32, Value)]) -> Value {
    let keyframes: Vec<_> = keys
        .iter()
        .map(|(frame, camera)| json!({"frame": frame, "camera": camera}))
        .collect();
    json!({"camera": camera, "animation": {"frames": frames, "interpolation": interpolation, "keyframes": keyframes}})
}

fn frames(spec: Value) -> Vec<Frame> {
    let film = try_film(spec).unwrap();
    film.numbers()
        .map(|number| film.frame(number).unwrap())
        .collect()
}

fn warning(spec: Value) -> Option<String> {
    try_film(spec).unwrap().survey().unwrap().warning()
}

fn distance(frame: &Frame) -> f64 {
    frame.view().origin.distance(frame.camera.look_at.into())
}

fn degrees_turned(from: &Frame, to: &Frame) -> f64 {
    let [from, to] = [from, to].map(Frame::view);
    from.right
        .angle_between(to.right)
        .max(from.forward.angle_between(to.forward))
        .to_degrees()
}

#[track_caller]
fn assert_near(found: impl Into<DVec3>, expected: [f64; 3]) {
    let found = found.into();
    assert!(
        found.abs_diff_eq(expected.into(), 1e-9),
        "{found} is not {expected:?}"
    );
}

#[test]
fn an_orbit_places_the_camera() {
    let view = |camera: Value| still(json!({"camera": camera})).view();
    assert_eq!(
        still(json!({"camera": {"orbit": {}}})).hash(),
        still(json!({})).hash()
    );
    assert_near(
        view(json!({"orbit": {"azimuth": 90, "distance": 3}, "lookAt": [0, 1, 0]})).origin,
        [3.0, 1.0, 0.0],
    );
    let from_above = view(json!({"orbit": {"elevation": 90}}));
    assert_near(from_above.origin, [0.0, 4.0, 0.0]);
    assert_near(from_above.right, [1.0, 0.0, 0.0]);
    assert_near(view(json!({"orbit": {"roll": 90}})).up, [-1.0, 0.0, 0.0]);
    assert_near(
        view(json!({"orbit": {}, "up": [0, 0, 1]})).origin,
        [0.0, -4.0, 0.0],
    );

    let both = try_film(json!({"camera": {"orbit": {}, "position": [1, 2, 3]}}));
    let keyed_twice = try_film(keyed(
        "linear",
        2,
        json!({"orbit": {}}),
        &[(1, json!({"position": [1, 2, 3]}))],
    ));
    for refusal in [both, keyed_twice].map(Result::unwrap_err) {
        assert!(
            refusal.contains("camera.orbit") && refusal.contains("camera.position"),
            "{refusal}"
        );
    }
}

#[test]
fn a_light_keeps_its_place_in_the_picture() {
    let lights = json!([{"position": [2, 4, 4], "radius": 1, "followsCamera": true}, {}]);
    let frame = still(json!({"camera": {"position": [8, 0, 0]}, "lights": lights}));
    assert_near(frame.lights[0].position, [8.0, 8.0, -4.0]);
    assert_eq!(
        (frame.lights[0].radius, frame.lights[1].position),
        (2.0, [4.0, 6.0, 8.0])
    );

    let mut film = keyed(
        "flight",
        9,
        json!({"orbit": {"elevation": 30}}),
        &[(8, json!({"orbit": {"distance": 40}}))],
    );
    (film["lights"], film["animation"]["turntable"]) = (
        json!([{"position": [0, 0, 4], "followsCamera": true}]),
        json!(1),
    );
    for frame in frames(film) {
        assert_near(frame.lights[0].position, frame.camera.position);
        assert!(frame.view().right.y.abs() < 1e-9, "the horizon leans");
    }
}

#[test]
fn a_flight_zooms_by_even_factors_and_keeps_its_destination_in_view() {
    let (end, start) = (DVec3::new(1.06, 0.19, 0.0), json!({"position": [0, 0, 3]}));
    let near = json!({"position": [end.x, end.y, 3e-6], "lookAt": end.to_array()});
    // The second comes to rest before the film ends.
    for count in [60, 70] {
        let dive =
            |interpolation| keyed(interpolation, count, start.clone(), &[(59, near.clone())]);
        let flight = frames(dive("flight"));
        for pair in flight.windows(2) {
            assert!((1.0..1.4).contains(&(distance(&pair[0]) / distance(&pair[1]))));
            let seen = pair[1].camera_matrices()[1].project_point3(end);
            assert!(
                (0.0..1.0).contains(&seen.x) && (0.0..1.0).contains(&seen.y),
                "{seen}"
            );
        }
        assert_eq!(flight[59], still(json!({"camera": near})));
        assert!(warning(dive("smooth")).is_some_and(|warning| warning.contains("flight")));
    }
}

#[test]
fn a_flight_holds_its_distance_and_a_loop_neither_stops_nor_repeats() {
    let keys = [
        (10, [4, 0, 0]),
        (20, [0, 0, -4]),
        (30, [-4, 0, 0]),
        (40, [0, 0, 4]),
    ]
    .map(|(frame, position)| (frame, json!({"position": position})));
    let looping = |mut spec: Value| {
        spec["animation"]["loop"] = true.into();
        spec
    };
    let mut closed = frames(looping(keyed("flight", 40, json!({}), &keys[..3])));
    closed.push(closed[0].clone());
    for circle in [frames(keyed("flight", 41, json!({}), &keys)), closed] {
        for pair in circle.windows(2) {
            assert!(
                (distance(&pair[1]) - 4.0).abs() < 1e-9
                    && (degrees_turned(&pair[0], &pair[1]) - 9.0).abs() < 1e-6
            );
        }
    }
    let refusal = try_film(looping(keyed("flight", 41, json!({}), &keys))).unwrap_err();
    assert!(refusal.contains("frame 40 repeats frame 0"), "{refusal}");

    // Frame 0 lies on the way from the last key to the next, so the value runs through it.
    let swing = frames(looping(keyed(
        "smooth",
        40,
        json!({"fov": 40}),
        &[(10, json!({"fov": 80})), (30, json!({"fov": 20}))],
    )));
    let [before, after] = [
        swing[0].camera.fov / swing[39].camera.fov,
        swing[1].camera.fov / swing[0].camera.fov,
    ];
    assert!(
        before > 1.05 && (after / before - 1.0).abs() < 1e-9,
        "{before}, {after}"
    );
}

#[test]
fn a_flight_over_the_top_does_not_flip_and_other_films_are_warned() {
    let over = |interpolation, frame| {
        keyed(
            interpolation,
            40,
            json!({"position": [0, 4, 2]}),
            &[(frame, json!({"position": [0, 4, -2]}))],
        )
    };
    assert!(
        frames(over("flight", 39))
            .windows(2)
            .all(|pair| degrees_turned(&pair[0], &pair[1]) < 5.0)
    );
    assert!(warning(over("linear", 39)).unwrap().contains("frame 20"));
    let quick_turntable = json!({"animation": {"frames": 3, "turntable": 1}});
    assert_eq!(
        [over("flight", 39), over("linear", 1), quick_turntable].map(warning),
        [None, None, None]
    );
}

#[test]
fn a_target_and_a_position_with_keys_of_their_own_move_without_a_jolt() {
    let keys = [
        (20, json!({"lookAt": [1, 0, 0]})),
        (30, json!({"position": [3, 1, 3]})),
        (60, json!({"lookAt": [0, 1, 0], "position": [4, 0, -2]})),
    ];
    let places: Vec<DVec3> = frames(keyed("flight", 61, json!({}), &keys))
        .iter()
        .map(|frame| frame.view().origin)
        .collect();
    for run in places.windows(3) {
        assert!((run[0] + run[2] - 2.0 * run[1]).length() < 0.03, "{run:?}");
    }
}

#[test]
fn flights_and_loops_are_in_the_hash_and_the_rate_is_not() {
    let hash = |field: &str, value: Value| {
        try_film(json!({"animation": {"frames": 3, field: value}}))
            .unwrap()
            .hash()
    };
    let plain = hash("fps", json!(30));
    assert!(
        plain == hash("fps", json!(24))
            && plain != hash("loop", json!(true))
            && plain != hash("interpolation", json!("flight"))
    );
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn any_flight_meets_its_keys_and_never_jumps(poses in uniform3((uniform3(-1.0..1.0), uniform3(-1.0..1.0), 2.0..200.0))) {
        let cameras = poses.map(|(way, up, far): (_, [f64; 3], f64)| json!({"position": (DVec3::from(way).normalize() * far).to_array(), "up": up}));
        let flight = frames(keyed("flight", 81, cameras[0].clone(), &[(40, cameras[1].clone()), (80, cameras[2].clone())]));
        prop_assert_eq!(&flight[40], &still(json!({"camera": cameras[1]})));
        for pair in flight.windows(2) {
            prop_assert!(degrees_turned(&pair[0], &pair[1]) < 15.0 && (distance(&pair[0]) / distance(&pair[1])).ln().abs() < 0.2);
        }
    }
}
