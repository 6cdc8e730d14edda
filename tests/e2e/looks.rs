//! Looks and richer files, through the farm and as OpenImageIO reads them.

use std::{fs, path::Path};

use quatfarm_tests::{
    built, in_repository,
    picture::Picture,
    process::Program,
    rig::{Render, Rig},
};
use serde_json::json;

pub fn with_every_look(name: &str) -> Render {
    let stops = json!([{"at": 0, "color": [0.1, 0.2, 0.9]}, {"at": 1, "color": [1, 0.6, 0.1]}]);
    Render::new(name, 60, 20)
        .with("spec.image.samples", 4)
        .with("spec.fractal.power", 3)
        .with("spec.fractal.rotation", [10, 20, 30])
        .with(
            "spec.fractal.cuts",
            json!([{"normal": [0, 1, 1], "offset": 0.3}]),
        )
        .with("spec.camera", json!({"fov": 40, "aperture": 0.05}))
        .with(
            "spec.material.palette",
            json!({"stops": stops, "trap": "axis"}),
        )
        .with("spec.lights", json!([{"radius": 2}]))
        .with("spec.shading.occlusion", json!({}))
        .with("spec.shading.gradient.to", [0.1, 0.2, 0.3])
        .with("spec.shading.exposure", 0.5)
        .with("spec.shading.toneCurve", "filmic")
}

pub fn in_physical_light(name: &str) -> Render {
    let shading =
        json!({"model": "physical", "sky": {"name": "studio"}, "floor": {"color": [0.5, 0.25, 0]}});
    with_every_look(name)
        .with("spec.image.samples", 32)
        .with("spec.material.coat", 1)
        .with("spec.shading", shading)
}

pub fn as_exr(render: Render) -> Render {
    render
        .with("spec.image.format", "exr")
        .with("spec.image.alpha", true)
        .with("spec.image.layers", ["depth", "normal"])
}

fn render_to(path: &Path, flags: &str) -> Program {
    let program = Program::new(built("quatfarm")).args("render - -o");
    program.arg(path).args(flags)
}

/// OpenImageIO's description of the file, and each pixel's channels in the order that it names.
fn read_with_oiio(path: &Path) -> (String, Vec<Vec<f64>>) {
    let dump = Program::new("oiiotool")
        .args("--info -v --dumpdata")
        .arg(path)
        .succeed("");
    let (pixels, info): (Vec<_>, Vec<_>) = dump.lines().partition(|line| line.contains("Pixel ("));
    let values = |line: &&str| {
        let words = line.split_once(':').unwrap().1.split_whitespace();
        words.map_while(|word| word.parse().ok()).collect()
    };
    (info.join("\n"), pixels.iter().map(values).collect())
}

#[test]
fn looks_and_every_kind_of_file_come_through_the_farm() {
    let rig = Rig::start();
    let _daemons = (rig.operator(""), rig.stitcher(), rig.worker(""));
    let print = with_every_look("print")
        .with("spec.image.bitDepth", 16)
        .with("spec.image.alpha", true)
        .with("spec.image.dpi", 300);
    let region = json!({"left": 13, "top": 9, "width": 31, "height": 17});
    let proof = Render::new("proof", 60, 20).with("spec.image.region", region.clone());
    let layers = as_exr(with_every_look("layers"))
        .with("spec.image.region", region)
        .with("spec.animation", json!({"frames": 2, "turntable": 1}));
    let zoom = Render::new("zoom", 60, 20)
        .with("spec.camera", json!({"lookAt": [0.3, 0.2, 0], "fov": 1e-7}))
        .with("spec.shading.occlusion", json!({}));
    let pictures = [with_every_look("looks"), print, proof, zoom];
    pictures
        .iter()
        .chain([&layers])
        .for_each(|render| rig.apply(render));

    let [looks, print, proof, _] = pictures.map(|render| {
        let status = rig.assert_comes_whole(&render);
        let precision = if render.name() == "zoom" {
            "f64"
        } else {
            "f32"
        };
        assert_eq!(status.precision.as_deref(), Some(precision));
        // The server's defaults must not change the hash.
        let local = quatfarm_scene::read_manifests(render.text().as_bytes()).unwrap();
        assert_eq!(status.scene_hash, Some(local[0].render.film.hash()));
        rig.s3.read(&status.output.unwrap())
    });
    assert_eq!(Picture::decode(&looks).width, 60);
    assert_eq!(Picture::decode(&proof).rgb.len(), 3 * 31 * 17);
    fs::write(rig.path("print.png"), print).unwrap();
    // A PNG counts whole pixels to the metre.
    let (info, _) = read_with_oiio(&rig.path("print.png"));
    assert!(
        info.contains("4 channel, uint16") && info.contains("XResolution: 299.999"),
        "{info}"
    );

    let folder = rig.wait_for_success(&layers).output.unwrap();
    render_to(&rig.path("local"), "--backend cpu").succeed(&layers.text());
    for name in ["frame-00000.exr", "frame-00001.exr"] {
        let local = rig.path("local").join(name);
        assert!(rig.s3.read(&format!("{folder}{name}")) == fs::read(&local).unwrap());
        assert_eq!(read_with_oiio(&local).1.len(), 31 * 17);
    }
}

#[test]
fn an_exr_s_layers_are_those_of_a_ball_and_line_up_in_every_tracer() {
    let home = tempfile::tempdir().unwrap();
    let path = home.path().join("ball.exr");
    // One iteration of z^3 leaves the ball of radius cbrt(2). Flat light shows that nothing is clipped.
    let (radius, size) = (2f64.cbrt(), 64.0);
    let ball = as_exr(Render::new("ball", 64, 32))
        .with(
            "spec.fractal",
            json!({"c": [0, 0, 0, 0], "iterations": 1, "power": 3}),
        )
        .with("spec.camera.fov", 45)
        .with(
            "spec.material",
            json!({"color": [3, 0.5, 0.25], "ambient": 1}),
        )
        .with("spec.lights", json!([]))
        .with(
            "spec.shading",
            json!({"exposure": 1, "toneCurve": "filmic"}),
        );
    for backend in ["cpu", "gpu --allow-software-gpu", "reference"] {
        render_to(&path, &format!("--backend {backend}")).succeed(&ball.text());
        let (info, pixels) = read_with_oiio(&path);
        assert!(
            info.contains("R (half), G (half), B (half), A (half), Z (float), N.X"),
            "{info}"
        );
        let mut covered = 0;
        for (index, pixel) in (0..).zip(&pixels) {
            let &[red, green, blue, alpha, depth, x, y, z] = pixel.as_slice() else {
                panic!("{pixel:?}");
            };
            if alpha == 0.0 {
                assert_eq!(
                    [red, depth, x, y, z],
                    [0.0, f64::from(1e13f32), 0.0, 0.0, 0.0]
                );
                continue;
            }
            covered += 1;
            assert_eq!([red, green, blue, alpha], [6.0, 1.0, 0.5, 1.0]);
            // The point that the depth gives must be the one that the normal points to.
            let aside = |place: u32| {
                (f64::from(place) + 0.5 - size / 2.0) * 2.0 * 22.5f64.to_radians().tan() / size
            };
            let point = [
                aside(index % 64) * depth,
                -aside(index / 64) * depth,
                4.0 - depth,
            ];
            for (part, normal) in point.into_iter().zip([x, y, z]) {
                assert!(
                    (part - radius * normal).abs() < 3e-3,
                    "{backend}: {pixel:?}"
                );
            }
        }
        // Its outline has a radius of 25.6 pixels.
        assert!((2040..2090).contains(&covered), "{backend}: {covered}");
    }
}

#[test]
fn the_farm_fills_in_the_physical_model_s_defaults_as_a_local_render_does() {
    let rig = Rig::start();
    let _daemons = (rig.operator(""), rig.stitcher(), rig.worker(""));
    let render = Render::new("gold", 24, 8)
        .with("spec.image", json!({"width": 24, "height": 16}))
        .with("spec.material.preset", "gold")
        .with(
            "spec.shading",
            json!({"model": "physical", "sky": {"name": "studio"}, "floor": {}}),
        );
    rig.apply(&render);
    let local = quatfarm_scene::read_manifests(render.text().as_bytes()).unwrap();
    assert_eq!(local[0].render.film.first().image.samples, 256);
    assert_eq!(
        rig.assert_comes_whole(&render).scene_hash,
        Some(local[0].render.film.hash())
    );
}

#[test]
fn an_exr_has_the_albedo_and_the_camera_s_matrices() {
    let home = tempfile::tempdir().unwrap();
    let path = home.path().join("out.exr");
    let render = in_physical_light("guides")
        .with("spec.fractal", json!({"c": [0, 0, 0, 0]}))
        .with("spec.camera", json!({"fov": 90}))
        .with("spec.material", json!({"color": [0.125, 0.25, 1]}))
        .with("spec.shading.floor.radius", 0)
        .with(
            "spec.image",
            json!({"width": 33, "height": 33, "samples": 4, "format": "exr", "layers": ["albedo"]}),
        );
    for backend in ["cpu", "gpu --allow-software-gpu", "reference"] {
        render_to(&path, &format!("--backend {backend}")).succeed(&render.text());
        let (info, pixels) = read_with_oiio(&path);
        let albedos = [0, 16 * 33 + 16, 32 * 33].map(|index| &pixels[index][3..]);
        assert_eq!(
            albedos,
            [[0.0; 3], [0.125, 0.25, 1.0], [0.5, 0.25, 0.0]],
            "{backend}"
        );
        let matrix = |name: &str| -> Vec<f64> {
            let line = info
                .lines()
                .find_map(|line| line.trim().strip_prefix(name))
                .expect(&info);
            line.split([' ', ',', ':'])
                .filter_map(|word| word.parse().ok())
                .collect()
        };
        // The last row is where the origin goes: 4 in front of the camera, and to the picture's middle.
        assert_eq!(matrix("worldToCamera")[12..], [0.0, 0.0, 4.0, 1.0]);
        assert_eq!(matrix("worldToNDC")[12..], [2.0, 2.0, 3.0, 4.0]);
    }
}

#[test]
fn an_exr_of_a_region_knows_its_place_and_its_depth_survives_resizing() {
    let home = tempfile::tempdir().unwrap();
    let path = home.path().join("out.exr");
    let render = |name: &str, backend: &str| {
        let manifest = fs::read_to_string(in_repository(&format!("tests/hard-scenes/{name}.yaml")));
        render_to(&path, &format!("--allow-software-gpu --backend {backend}"))
            .succeed(&manifest.unwrap());
    };
    for backend in ["cpu", "gpu"] {
        render("window", backend);
        let (info, pixels) = read_with_oiio(&path);
        let windows = ["origin: x=60, y=40", "display size: 200 x 200"];
        assert!(
            pixels.len() == 80 * 50 && windows.iter().all(|text| info.contains(text)),
            "{info}"
        );

        render("depth", backend);
        let resized = Program::new("oiiotool")
            .arg(&path)
            .args("--ch Z --resize 50% --printstats");
        let statistics = resized.succeed("");
        assert!(statistics.contains("FiniteCount: 10000"), "{statistics}");
    }
}

#[test]
fn every_example_comes_through_cpu_and_gpu_workers_as_it_does_locally() {
    let rig = Rig::start();
    let _daemons = (rig.operator(""), rig.stitcher(), rig.worker(""));
    let gpu_worker = rig.quatfarm("worker --backend gpu --allow-software-gpu");
    let _gpu_worker = rig.launch("worker", gpu_worker);
    for entry in fs::read_dir(in_repository("examples")).unwrap() {
        let example = Render::read(entry.unwrap().path().to_str().unwrap()).still();
        let width = example.0["spec"]["image"]["width"]
            .as_f64()
            .unwrap_or(1280.0);
        let example = example.with("spec.image.scale", 40.0 / width);
        let in_64_bits = example.name() == "deep-zoom";
        for backend in ["CPU", if in_64_bits { "Any" } else { "GPU" }] {
            let name = format!("{}-{}", example.name(), backend.to_lowercase());
            let render = (example.clone().with("metadata.name", name))
                .with("spec.scheduling.backend", backend);
            rig.apply(&render);
            let stored = rig.s3.read(&rig.wait_for_success(&render).output.unwrap());
            let locally =
                Program::new(built("quatfarm")).args("render - -o - --allow-software-gpu");
            let expected = Picture::decode(&locally.run(render.text().as_bytes()).stdout);
            assert!(Picture::decode(&stored) == expected, "{}", render.name());
        }
    }
}

#[test]
fn an_exr_carries_its_manifest_and_a_film_of_them_resumes() {
    let home = tempfile::tempdir().unwrap();
    let film = as_exr(with_every_look("film"))
        .with("spec.animation", json!({"frames": 3, "turntable": 1}));
    let render = || render_to(home.path(), "--backend cpu").succeed(&film.text());
    let path = |number| home.path().join(format!("frame-0000{number}.exr"));
    let written = |number| path(number).metadata().unwrap().modified().unwrap();
    render();
    let (kept, whole) = (written(0), fs::read(path(1)).unwrap());
    let last_length = path(2).metadata().unwrap().len();
    fs::write(path(1), &whole[..whole.len() - 1]).unwrap();
    fs::write(path(2), &whole[..100]).unwrap();
    render();
    assert_eq!(path(2).metadata().unwrap().len(), last_length);
    assert!(written(0) == kept && fs::read(path(1)).unwrap() == whole);

    let again = Program::new(built("quatfarm")).args("render -o - --backend cpu");
    assert!(again.arg(path(1)).run(b"").stdout == whole);

    let foreign = Program::new("oiiotool").args("--create 4x4 3 -o");
    foreign.arg(path(2)).succeed("");
    let refusal = render_to(home.path(), "").fail(1, &film.text());
    assert!(refusal.contains("is not a frame of this film"), "{refusal}");
}
