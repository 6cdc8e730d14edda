//! The fields of looks and output: their hashes, refusals and keyframes.

use quatfarm_scene::{Film, Render, read_manifests, row_cost};
use serde_json::{Value, json};

/// The default scene, with each field at a path such as `image.dpi` set.
fn render(fields: &[(&str, Value)]) -> Result<Render, String> {
    let mut spec = json!({"fractal": {"c": [0, 0, 0, 0]}});
    for (path, value) in fields {
        *path
            .split('.')
            .fold(&mut spec, |parent, name| &mut parent[name]) = value.clone();
    }
    Render::from_spec(spec).map_err(|refusal| refusal.to_string())
}

fn film(fields: &[(&str, Value)]) -> Film {
    render(fields).unwrap().film
}

#[test]
fn each_look_has_a_hash_of_its_own() {
    let mut hashes = vec![film(&[]).hash()];
    for look in [
        ("fractal.power", json!(3)),
        ("fractal.rotation", json!([0, 1, 0])),
        ("fractal.cuts", json!([{"normal": [0, 0, 1]}])),
        ("camera.aperture", json!(0.1)),
        ("material.palette", json!({})),
        ("material.palette.name", json!("lagoon")),
        ("lights", json!([{"radius": 1}])),
        ("shading.occlusion", json!({})),
        ("shading.gradient", json!({"to": [0, 0, 0]})),
        ("shading.exposure", json!(1)),
        ("shading.toneCurve", json!("soft")),
        ("image.bitDepth", json!(16)),
        ("image.alpha", json!(true)),
        ("image.format", json!("exr")),
        ("image.noise", json!(0)),
        ("image.filter", json!("smooth")),
        ("image.scale", json!(0.5)),
    ] {
        let film = film(std::slice::from_ref(&look));
        assert!(!hashes.contains(&film.hash()), "{look:?}");
        hashes.push(film.hash());
    }
}

#[test]
fn refusals_name_the_field() {
    let stops = json!([{"at": 0.5, "color": [1, 1, 1]}, {"at": 0.4, "color": [0, 0, 0]}]);
    let region = json!({"left": 1000, "top": 0, "width": 281, "height": 1});
    for (path, value, words) in [
        ("fractal.power", json!(4), ": must be at most 3"),
        (
            "fractal.cuts",
            json!([{"normal": [0, 0, 0]}]),
            "[0].normal: must not be zero",
        ),
        (
            "camera.aperture",
            json!(5),
            ": must be at most the distance in focus, 4",
        ),
        ("camera.aperture", json!(3), ": the lens is too wide"),
        (
            "material.palette.name",
            json!("x"),
            ": must be one of ember, lagoon",
        ),
        ("material.palette.stops", stops, "[1].at: must not be less"),
        ("image.bitDepth", json!(12), ": must be 8 or 16, not 12"),
        (
            "image.layers",
            json!(["depth"]),
            ": needs image.format: exr",
        ),
        ("image.region", region, ": reaches to 1281 x 1, outside"),
    ] {
        let refusal = render(&[(path, value)]).unwrap_err();
        assert!(
            refusal.starts_with(&format!("spec.{path}{words}")),
            "{refusal}"
        );
    }
}

#[test]
fn looks_can_be_keyed() {
    let at = |offset: f64| {
        vec![
            (
                "fractal.cuts",
                json!([{"normal": [0, 0, 1], "offset": offset}]),
            ),
            ("material.palette.offset", json!(offset)),
            ("shading.occlusion.strength", json!(offset)),
        ]
    };
    let key = json!({
        "frame": 2, "fractal": {"cuts": [{"offset": 1}]},
        "material": {"palette": {"offset": 1}}, "shading": {"occlusion": {"strength": 1}},
    });
    let animation = ("animation", json!({"frames": 3, "keyframes": [key]}));
    let moving = film(&[at(0.0), vec![animation]].concat());
    assert_eq!(moving.frame(1).unwrap(), *film(&at(0.5)).first());
}

#[test]
fn a_region_s_size_decides_the_work() {
    let region = json!({"left": 7, "top": 9, "width": 128, "height": 50});
    let proof = film(&[("image.region", region), ("animation.frames", json!(3))]);
    assert_eq!((proof.reel().len(), proof.tile_count(16)), (150, 12));
    // The first tile ends where a block of the whole picture does.
    let tiles = proof.tiles(proof.rows_of(1), 16).map(|tile| tile.len());
    assert_eq!(tiles.collect::<Vec<_>>(), [15, 16, 16, 3]);
    assert_eq!(proof.first().rays(), 128 * 50 * 4);
    assert!((10 * row_cost(proof.first())).abs_diff(row_cost(film(&[]).first())) <= 5);
}

#[test]
fn every_example_is_a_valid_manifest() {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples");
    let paths: Vec<_> = std::fs::read_dir(folder)
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .collect();
    assert!(!paths.is_empty());
    for path in paths {
        if let Err(error) = read_manifests(&std::fs::read(&path).unwrap()) {
            panic!("{}: {error}", path.display());
        }
    }
}
