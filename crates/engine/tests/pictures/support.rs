use std::{collections::HashSet, fs, num::NonZeroUsize, path::Path, sync::LazyLock};

use glam::DVec3;
use quatfarm_codec::{Band, EMPTY_ADLER, file_end, file_start, join_adler};
use quatfarm_engine::{Backend, Engine, Options, Tracer};
use quatfarm_scene::{
    Cut, Fractal, Frame, Gradient, GradientShape, Light, Occlusion, Palette, Precision, Scene,
    ToneCurve,
};
use quatfarm_tracer::{
    compare::Comparison,
    cpu::SimdLevel,
    gpu::{self, Gpu, Shader},
};

pub const PAPER_1: [f64; 4] = [-0.162, 0.163, 0.56, -0.599];
pub const PAPER_2: [f64; 4] = [-0.8, 0.2, 0.3, 0.0];

pub static REFERENCE: LazyLock<Engine> = LazyLock::new(|| engine(Backend::Reference, 0));
pub static GPU: LazyLock<Engine> = LazyLock::new(|| engine(Backend::Gpu, 0));
pub static CPU: LazyLock<Engine> = LazyLock::new(|| engine(Backend::Cpu, 0));
/// One for each instruction set that this processor has.
pub static CPUS: LazyLock<Vec<Engine>> = LazyLock::new(|| {
    let engine = |level| Engine::with_tracer(Tracer::Cpu(level), None).unwrap();
    SimdLevel::available().into_iter().map(engine).collect()
});

/// Zero threads means the default.
pub fn engine(backend: Backend, threads: usize) -> Engine {
    let threads = NonZeroUsize::new(threads);
    Engine::new(Options {
        backend,
        threads,
        allow_software_gpu: true,
        ..Options::default()
    })
    .unwrap()
}

pub fn open_gpu(shader: Shader) -> Gpu {
    Gpu::open(&gpu::find(&Default::default(), true).unwrap()[0], shader).unwrap()
}

pub fn fast_engines() -> impl Iterator<Item = &'static Engine> {
    CPUS.iter().chain([&*GPU])
}

/// The default scene around `c` with one sample, after `edit`.
pub fn frame(c: [f64; 4], [width, height]: [u32; 2], edit: impl FnOnce(&mut Scene)) -> Frame {
    let mut scene = Scene::new(c);
    (scene.image.width, scene.image.height, scene.image.samples) = (width, height, 1);
    edit(&mut scene);
    Frame::new(scene).unwrap()
}

pub fn edited(frame: &Frame, edit: impl FnOnce(&mut Scene)) -> Frame {
    let mut scene = Scene::clone(frame);
    edit(&mut scene);
    Frame::new(scene).unwrap()
}

pub fn linear(srgb: f64) -> f64 {
    match srgb <= 0.04045 {
        true => srgb / 12.92,
        false => ((srgb + 0.055) / 1.055).powf(2.4),
    }
}

/// The root mean square difference, in 8-bit levels, where `converged` is not black.
pub fn noise(picture: &[u8], converged: &[u8]) -> f64 {
    let covered = picture
        .iter()
        .zip(converged)
        .filter(|(_, level)| **level > 0);
    let squares: Vec<f64> = covered
        .map(|(a, b)| f64::from(a.abs_diff(*b)).powi(2))
        .collect();
    (squares.iter().sum::<f64>() / squares.len() as f64).sqrt()
}

/// Where the default camera's ray towards `target` meets the solid.
pub fn surface_point(fractal: &Fractal, target: DVec3) -> DVec3 {
    let mut point = DVec3::new(0.0, 0.0, 4.0);
    let direction = (target - point).normalize();
    let solid = fractal.solid();
    for _ in 0..10_000 {
        point += direction * solid.distance(point).clamp(0.0, 0.1);
    }
    assert!(point.length() < 2.0);
    point
}

/// A view `width` wide of a point on a detailed surface, lit from the camera.
pub fn zoom_on_surface(size: [u32; 2], width: f64, edit: impl FnOnce(&mut Scene)) -> Frame {
    frame(PAPER_1, size, |scene| {
        scene.fractal.iterations = 200;
        let point = surface_point(&scene.fractal, DVec3::new(0.3, 0.2, 0.0));
        scene.camera.look_at = point.into();
        scene.camera.fov = (width / point.distance(scene.camera.position.into())).to_degrees();
        scene.lights[0].position = scene.camera.position;
        edit(scene);
    })
}

/// Checks `zoom`'s views on both sides of the change of precision, and a billionth wide.
#[track_caller]
pub fn assert_zooms_agree(zoom: impl Fn(f64) -> Frame, least_covered: usize) {
    for (width, precision) in [
        (3e-3, Precision::Single),
        (2e-3, Precision::Double),
        (1e-9, Precision::Double),
    ] {
        let zoom = zoom(width);
        assert_eq!(zoom.precision(), precision, "at {width}");
        let shades: HashSet<u8> = pixels(&CPU, &zoom).into_iter().step_by(3).collect();
        assert!(
            shades.len() > 50,
            "there is no detail to compare at {width}"
        );
        assert_all_agree(&zoom, least_covered);
    }
}

pub fn every_look(scene: &mut Scene) {
    (scene.fractal.power, scene.fractal.rotation) = (3, [10.0, 20.0, 30.0]);
    scene.fractal.cuts = vec![Cut {
        material: None,
        normal: [0.0, 1.0, 1.0],
        offset: 0.3,
    }];
    scene.camera.aperture = 0.05;
    scene.material.palette = Some(Palette::default());
    scene.lights[0].radius = 2.0;
    scene.lights.push(Light {
        position: [-5.0, 1.0, 3.0],
        intensity: 0.4,
        ..Light::default()
    });
    scene.shading.occlusion = Some(Occlusion::default());
    scene.shading.gradient = Some(Gradient {
        to: [0.1, 0.2, 0.3],
        shape: GradientShape::Radial,
    });
    (scene.shading.exposure, scene.shading.tone_curve) = (0.5, ToneCurve::Filmic);
}

pub fn pixels(engine: &Engine, frame: &Frame) -> Vec<u8> {
    engine.render_pixels(frame, None).unwrap()
}

pub fn stitch(frame: &Frame, bands: impl IntoIterator<Item = Band>) -> Vec<u8> {
    let mut file = file_start("test", frame);
    let mut adler = EMPTY_ADLER;
    for band in bands {
        adler = join_adler(frame, adler, band.adler, band.rows);
        file.extend(band.data);
    }
    file.extend(file_end("test", frame, adler));
    file
}

/// Fails, and saves both pictures, unless they compare as `rule` demands.
#[track_caller]
pub fn assert_alike(
    label: &str,
    frame: &Frame,
    picture: &[u8],
    expected: &[u8],
    rule: impl Fn(&Comparison) -> bool,
) {
    let comparison = Comparison::new(frame, picture, expected);
    println!("{label}: {comparison}");
    if rule(&comparison) {
        return;
    }
    let test = std::thread::current().name().unwrap_or_default().to_owned();
    let name = format!("{test}-{label}").replace(|c: char| !c.is_ascii_alphanumeric(), "-");
    let stem = Path::new(env!("CARGO_TARGET_TMPDIR")).join(name);
    for (suffix, rgb) in [("got.png", picture), ("expected.png", expected)] {
        let file = stitch(frame, [Band::of_pixels(&frame.image, frame.rows(), rgb)]);
        fs::write(stem.with_extension(suffix), file).unwrap();
    }
    panic!(
        "{label}: {comparison}; see {}.{{got,expected}}.png",
        stem.display()
    );
}

/// The spec's rule, and no drift in brightness, which would show as a seam.
pub fn agrees(comparison: &Comparison) -> bool {
    comparison.matches() && comparison.bias.abs() < 1.5
}

/// Checks every fast tracer against the reference, which must cover at least `least_covered` pixels.
#[track_caller]
pub fn assert_all_agree(frame: &Frame, least_covered: usize) {
    let expected = pixels(&REFERENCE, frame);
    for engine in fast_engines() {
        let rule = |found: &Comparison| agrees(found) && found.covered >= least_covered;
        assert_alike(
            &engine.name(),
            frame,
            &pixels(engine, frame),
            &expected,
            rule,
        );
    }
}
