//! What samples, looks and 64-bit floats cost on one CPU thread, and how much noise is left.

use std::{num::NonZeroUsize, sync::atomic::AtomicBool, time::Duration};

use quatfarm_engine::{Backend, Engine, Options};
use quatfarm_scene::{
    Cut, Floor, Frame, Model, Occlusion, Palette, Precision, Scene, Sky, row_cost,
};

type Edit = fn(&mut Scene);

const SIZE: u32 = 640;
/// The fastest counts, since other programs only ever slow one down.
const RUNS: usize = 5;
const LOOKS: &[(&str, Edit)] = &[
    ("plain", |_| {}),
    ("1 sample", |scene| scene.image.samples = 1),
    ("4 samples", |scene| scene.image.samples = 4),
    ("64 samples", |scene| scene.image.samples = 64),
    ("256 samples", |scene| scene.image.samples = 256),
    ("noise 0", |scene| scene.image.noise = 0.0),
    ("noise 4", |scene| scene.image.noise = 4.0),
    ("no shadows", |scene| scene.shading.shadows = false),
    ("three lights", |scene| {
        scene.lights = vec![scene.lights[0].clone(); 3]
    }),
    ("100 iterations", |scene| scene.fractal.iterations = 100),
    ("1000 iterations", |scene| scene.fractal.iterations = 1000),
    ("palette", palette),
    ("rotation", |scene| scene.fractal.rotation[2] = 10.0),
    ("a cut", |scene| {
        scene.fractal.cuts = vec![Cut {
            material: None,
            normal: [0.0, 0.0, 1.0],
            offset: 0.3,
        }]
    }),
    ("cubic", |scene| scene.fractal.power = 3),
    ("occlusion", occlusion),
    ("soft shadows", soft_shadows),
    ("depth of field", |scene| scene.camera.aperture = 0.1),
    ("palette, occlusion, soft shadows", usual_looks),
    ("physical, 0 bounces", |scene| physical(scene, 0)),
    ("physical, 1 bounce", |scene| physical(scene, 1)),
    ("physical, 4 bounces", |scene| physical(scene, 4)),
    ("physical, 64 bounces", |scene| physical(scene, 64)),
    ("physical, 4 bounces, no light", |scene| {
        physical(scene, 4);
        scene.lights.clear();
    }),
    ("physical, 4 bounces, floor", on_a_floor),
    ("the same, 128 samples", |scene| {
        on_a_floor(scene);
        scene.image.samples = 128;
    }),
];

fn palette(scene: &mut Scene) {
    scene.material.palette = Some(Palette::default());
}

fn occlusion(scene: &mut Scene) {
    scene.shading.occlusion = Some(Occlusion::default());
}

fn soft_shadows(scene: &mut Scene) {
    scene.lights[0].radius = 2.0;
}

fn physical(scene: &mut Scene, bounces: u32) {
    let shading = &mut scene.shading;
    (shading.model, shading.bounces, shading.sky) = (
        Model::Physical,
        Some(bounces),
        Some(Sky {
            intensity: 0.4,
            ..Sky::default()
        }),
    );
}

fn on_a_floor(scene: &mut Scene) {
    physical(scene, 4);
    scene.shading.floor = Some(Floor::default());
}

fn usual_looks(scene: &mut Scene) {
    for look in [palette, occlusion, soft_shadows] {
        look(scene);
    }
}

fn frame(samples: u32, edit: impl FnOnce(&mut Scene)) -> Frame {
    let mut scene = Scene::new([-0.162, 0.163, 0.56, -0.599]);
    (scene.image.width, scene.image.height, scene.image.samples) = (SIZE, SIZE, samples);
    scene.camera.fov = 30.0;
    edit(&mut scene);
    Frame::new(scene).expect("the scene is valid")
}

/// Two views of the surface that differ by next to nothing but their precision.
fn across_the_change_of_precision(look: Edit) -> [Frame; 2] {
    let zoom = |fov: f64| {
        frame(4, |scene| {
            look(scene);
            (scene.fractal.iterations, scene.camera.fov) = (200, fov);
            scene.camera.look_at = [0.3, 0.2, 0.0];
            scene.lights[0].position = [0.5, 0.5, 4.0];
        })
    };
    let (mut single, mut double) = (1.0, 1e-3);
    for _ in 0..40 {
        let middle = (single + double) / 2.0;
        match zoom(middle).precision() {
            Precision::Single => single = middle,
            Precision::Double => double = middle,
        }
    }
    [single, double].map(zoom)
}

/// The frames take turns, so that a busy spell slows all alike.
fn seconds(engine: &Engine, frames: &[Frame]) -> anyhow::Result<Vec<f64>> {
    let mut fastest = vec![Duration::MAX; frames.len()];
    for _ in 0..RUNS {
        for (frame, fastest) in frames.iter().zip(&mut fastest) {
            let timings = engine
                .render(frame, frame.rows(), &AtomicBool::new(false))?
                .timings;
            *fastest = (timings.tracing + timings.encoding).min(*fastest);
        }
    }
    Ok(fastest.iter().map(Duration::as_secs_f64).collect())
}

/// The root mean square difference from 256 samples, in 8-bit levels, over the solid's pixels.
fn noise(engine: &Engine, look: Edit) -> anyhow::Result<f64> {
    let few = engine.render_pixels(&frame(16, look), None)?;
    let converged = |scene: &mut Scene| {
        look(scene);
        (scene.image.samples, scene.image.noise) = (256, 0.0);
    };
    let many = engine.render_pixels(&frame(256, converged), None)?;
    let covered = few.iter().zip(&many).filter(|(_, many)| **many > 0);
    let squares: Vec<_> = covered
        .map(|(a, b)| f64::from(a.abs_diff(*b)).powi(2))
        .collect();
    Ok((squares.iter().sum::<f64>() / squares.len() as f64).sqrt())
}

pub fn run() -> anyhow::Result<()> {
    let engine = Engine::new(Options {
        backend: Backend::Cpu,
        threads: Some(NonZeroUsize::MIN),
        ..Options::default()
    })?;
    println!("{}, {SIZE} x {SIZE}, 16 samples", engine.name());
    println!("{:34}{:>7}{:>9}{:>7}", "", "time", "planned", "noise");
    let frames: Vec<_> = LOOKS.iter().map(|(_, look)| frame(16, look)).collect();
    let times = seconds(&engine, &frames)?;
    for (index, &(name, look)) in LOOKS.iter().enumerate() {
        let time = times[index] / times[0];
        let planned = row_cost(&frames[index]) as f64 / row_cost(&frames[0]) as f64;
        println!(
            "{name:34}{time:7.2}{planned:9.2}{:7.1}",
            noise(&engine, look)?
        );
    }
    for (name, look) in [LOOKS[0], ("the usual looks", usual_looks)] {
        let times = seconds(&engine, &across_the_change_of_precision(look))?;
        println!(
            "{name}: 64 bits run at {:.2} of the rate of 32",
            times[0] / times[1]
        );
    }
    Ok(())
}
