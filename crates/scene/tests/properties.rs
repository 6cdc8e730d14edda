//! Hashes, row sets and tile plans.

use proptest::{prelude::*, test_runner::RngSeed};
use quatfarm_scene::{Frame, Render, RowSet, Rows, Scene, tile_rows};
use serde_json::{Value, json};

fn hash(spec: Value) -> String {
    Render::from_spec(spec).unwrap().film.hash()
}

/// These name users' stored images. If this test fails, fix the code and not the test.
#[test]
fn hashes_are_pinned() {
    assert_eq!(
        hash(json!({"fractal": {"c": [-0.162, 0.163, 0.56, -0.599]}})),
        "3ca1812db32a7a69"
    );
    assert_eq!(
        hash(json!({
            "fractal": {"c": [-0.2, 0.6, 0.2, 0.2], "iterations": 8, "slice": 0.25},
            "camera": {"position": [2, 1.5, 2.5], "fov": 40},
            "image": {"width": 701, "samples": 1},
            "material": {"specular": 0.8},
            "lights": [{}, {"position": [-4, 1, 5], "intensity": 0.4}],
            "shading": {"shadows": false},
        })),
        "f32c0b20c89858e0"
    );
}

#[test]
fn only_the_picture_changes_the_hash() {
    let c = json!({"c": [0.1, 0, 0, 0]});
    let plain = hash(json!({"fractal": c}));
    let spelt_out = json!({
        "fractal": {"c": [0.1, -0.0, 0, 0], "iterations": 10, "slice": -0.0},
        "lights": [{"intensity": 1}],
        "scheduling": {"priority": 5, "tileRows": 3},
        "suspend": true,
    });
    assert_eq!(hash(spelt_out), plain);
    assert_ne!(hash(json!({"fractal": c, "lights": []})), plain);
    assert_ne!(hash(json!({"fractal": c, "lights": [{}, {}]})), plain);
    assert_ne!(
        hash(json!({"fractal": c, "image": {"width": 9}})),
        hash(json!({"fractal": c, "image": {"height": 9}}))
    );
}

#[test]
fn an_empty_picture_is_explained() {
    let why = |change: fn(&mut Scene)| {
        let mut scene = Scene::new([0.0; 4]);
        change(&mut scene);
        Frame::new(scene).unwrap().why_empty()
    };
    assert!(why(|scene| scene.fractal.slice = 3.0).contains("past -2 or 2"));
    assert!(why(|scene| scene.camera.look_at = [0.0, 0.0, 9.0]).contains("looks away"));
    assert!(why(|scene| scene.camera.position = [0.0, 0.0, 1e5]).contains("a pixel wide"));
}

fn rows() -> impl Strategy<Value = Rows> {
    (0..60u32, 1..12u32).prop_map(|(start, len)| Rows::new(start, start + len))
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn a_row_set_acts_as_a_set_of_rows(runs in prop::collection::vec(rows(), 0..12), probe in rows()) {
        let set: RowSet = runs.iter().copied().collect();
        let has = |row| runs.iter().any(|run| (run.start..run.end).contains(&row));
        prop_assert_eq!(set.len() as usize, (0..80).filter(|row| has(*row)).count());
        prop_assert_eq!(set.covers(probe), (probe.start..probe.end).all(has));
        prop_assert_eq!(set.overlaps(probe), (probe.start..probe.end).any(has));
        let in_gaps: Vec<u32> = set.gaps(probe).flat_map(|gap| gap.start..gap.end).collect();
        prop_assert_eq!(in_gaps, (probe.start..probe.end).filter(|row| !has(*row)).collect::<Vec<_>>());
    }

    #[test]
    fn tiles_cover_the_image_once_and_fit_in_memory(
        width in 1..=131_072u32,
        height in 1..=5000u32,
        samples in 1..=1024u32,
        requested in prop::option::of(1..=131_072u32),
    ) {
        let mut scene = Scene::new([0.0; 4]);
        (scene.image.width, scene.image.height, scene.image.samples) = (width, height, samples);
        let frame = Frame::new(scene).unwrap();
        let mut next = 0;
        for tile in frame.rows().tiles(tile_rows(&frame, requested)) {
            prop_assert_eq!(tile.start, next);
            prop_assert!(u64::from(tile.len()) * u64::from(width) * 3 <= 4 << 20);
            next = tile.end;
        }
        prop_assert_eq!(next, height);
    }

    #[test]
    fn a_frame_crosses_the_wire_bit_for_bit(c in prop::array::uniform4(-1.0..1.0f64)) {
        let frame = Frame::new(Scene::new(c)).unwrap();
        let sent: Frame = serde_json::from_str(&serde_json::to_string(&frame).unwrap()).unwrap();
        prop_assert_eq!(sent, frame);
    }
}
