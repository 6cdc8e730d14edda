//! A step towards a point of the surface, with the iterations, the palette and the light that suit the new scale.
//!
//! Iterating blows a small view up until it is as large as the set. The count at which that happens is the view's
//! *depth*. A view looks as rich as the whole set did when it has as many iterations beyond its depth.

use anyhow::Context;
use glam::{DVec2, DVec3};
use quatfarm_scene::{Fractal, Frame, Light, Scene};

use crate::{
    probe::{Eye, Probe, lattice},
    stage::{Stage, significant},
};

/// Ten steps are a millionfold.
const STEP: f64 = 0.25;
const MOST_ITERATIONS: u32 = 1000;
const LEAST_BEYOND: u32 = 8;
/// A view that is wider than this shows the whole set, and keeps the user's own palette.
const WHOLE_SET: f64 = 0.5;
/// Beside the camera, and then at it for a narrow cleft.
const HEADLAMPS: [[f64; 3]; 2] = [[-1.0, 1.2, 4.0], [0.0, 0.0, 4.0]];
const ENOUGH_LIT: f64 = 0.5;

pub fn towards(stage: &Stage, click: DVec2, with_detail: bool) -> anyhow::Result<Scene> {
    let (eye, origin) = (stage.eye, stage.eye.view.origin);
    let clicked = eye
        .hit(&stage.probe, click)
        .context("There is no surface there.");
    if !with_detail {
        return clicked.and_then(|hit| stage.moved(hit.lerp(origin, STEP), hit));
    }
    let (target, iterations, depth) = detail_near(stage, click).map_or_else(
        || clicked.map(|hit| (hit, stage.written.fractal.iterations, 0)),
        Ok,
    )?;
    let mut scene = stage
        .with_iterations(iterations)
        .moved(target.lerp(origin, STEP), target)?;
    if target.distance(origin) * STEP * eye.size.y < WHOLE_SET {
        suit_the_look(&mut scene, depth)?;
    }
    Ok(scene)
}

/// The count of iterations after which a view of this width is as large as the set, if it comes to that.
fn depth_at(probe: &Probe, power: u32, point: DVec3, width: f64) -> Option<u32> {
    let bounded = probe.solid.orbit(point).take_while(|z| z.length() <= 2.0);
    let mut widths = bounded.scan(width, |width, z| {
        Some(std::mem::replace(
            width,
            *width * f64::from(power) * z.length().powi(power as i32 - 1),
        ))
    });
    widths
        .position(|width| width >= 1.0)
        .map(|depth| depth as u32)
}

/// The nearest point to the click that still has detail after the step, with its iterations and its depth. A cut's
/// face has none away from its edge.
fn detail_near(stage: &Stage, click: DVec2) -> Option<(DVec3, u32, u32)> {
    let (eye, fractal) = (stage.eye, &stage.written.fractal);
    let width_at = |point: DVec3| point.distance(eye.view.origin) * eye.size.y;
    let target = DVec3::from(stage.frame.camera.look_at);
    let present = depth_at(&stage.probe, fractal.power, target, width_at(target)).unwrap_or(0);
    let beyond = fractal.iterations.saturating_sub(present).max(LEAST_BEYOND);
    let probe_with = |iterations: u32| {
        Probe::new(&Fractal {
            iterations: iterations.min(MOST_ITERATIONS),
            ..fractal.clone()
        })
    };

    // A sunflower's spiral, from the click outwards.
    let around = (0..400).map(|index| {
        let index = f64::from(index);
        click + DVec2::from_angle(2.4 * index) * index / 800.0 * eye.size.y / eye.size
    });
    around
        .filter(|point| point.cmpge(DVec2::ZERO).all() && point.cmple(DVec2::ONE).all())
        .find_map(|point| {
            // More iterations make the surface give way, so the point is found again until they are enough for it.
            let mut iterations = fractal.iterations;
            let first = eye.hit(&stage.probe, point)?;
            for _ in 0..6 {
                let probe = probe_with(iterations);
                let hit =
                    probe.march(eye.view.origin, eye.direction(point), eye.tolerance * STEP)?;
                if hit.distance(first) > 0.25 * first.distance(eye.view.origin) {
                    return None;
                }
                match depth_at(&probe, fractal.power, hit, STEP * width_at(hit)) {
                    Some(depth) if iterations >= (depth + beyond).min(MOST_ITERATIONS) => {
                        return Some((hit, iterations, depth));
                    }
                    Some(depth) => iterations = (depth + beyond).min(MOST_ITERATIONS),
                    None => iterations = (iterations + beyond / 2).min(MOST_ITERATIONS),
                }
            }
            None
        })
}

/// Spreads the palette over what is in view, and brings a light along if the scene's own do not reach in.
fn suit_the_look(scene: &mut Scene, depth: u32) -> anyhow::Result<()> {
    let placed = |scene: &Scene| {
        let mut scene = scene.clone();
        scene.camera.aperture = 0.0;
        scene.place_camera_and_lights();
        scene
    };
    let (eye, probe) = (
        Eye::of(&Frame::new(placed(scene))?),
        Probe::new(&scene.fractal),
    );
    let points: Vec<DVec3> = lattice(20)
        .filter_map(|point| eye.hit(&probe, point))
        .collect();
    if let Some(palette) = scene
        .material
        .palette
        .as_mut()
        .filter(|_| points.len() >= 20)
    {
        palette.first_iteration = depth.max(1);
        let mut distances: Vec<f64> = points
            .iter()
            .map(|point| palette.nearest(probe.solid.orbit(*point)))
            .collect();
        distances.sort_by(f64::total_cmp);
        let [low, high] = [1, 19].map(|twentieths| distances[distances.len() * twentieths / 20]);
        palette.scale = significant((high - low).recip().min(400.0));
        palette.offset = significant((-low * palette.scale).rem_euclid(2.0));
    }
    let is_lit = |scene: &Scene| {
        let lights = placed(scene).lights;
        let reaches = |point: DVec3, light: &Light| {
            let start = point.lerp(eye.view.origin, 0.01);
            let way = DVec3::from(light.position) - start;
            probe
                .march(start, way.normalize(), eye.tolerance)
                .is_none_or(|hit| hit.distance(start) > way.length())
        };
        let lit = points
            .iter()
            .step_by(3)
            .filter(|point| lights.iter().any(|light| reaches(**point, light)));
        3.0 * lit.count() as f64 >= ENOUGH_LIT * points.len() as f64
    };
    for position in HEADLAMPS {
        if !is_lit(scene) {
            let first = scene.lights.first().cloned().unwrap_or_default();
            let lamp = Light {
                position,
                radius: first.radius.min(0.2),
                follows_camera: true,
                ..first
            };
            scene.lights.splice(..scene.lights.len().min(1), [lamp]);
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use quatfarm_engine::{Backend, Engine, Options};
    use serde_json::json;

    use crate::{
        gesture::{Gesture, tests::perform},
        view::View,
    };

    #[test]
    fn clicks_alone_dive_a_millionfold_and_end_on_no_flat_wall() {
        let engine = Engine::new(Options {
            backend: Backend::Cpu,
            ..Options::default()
        })
        .unwrap();
        let cut = json!([{"normal": [0, 0, 1]}]);
        let fractals = [
            json!({"c": [-0.162, 0.163, 0.56, -0.599]}),
            json!({"c": [-0.8, 0.2, 0.3, 0]}),
            json!({"c": [-0.123, 0.745, 0, 0], "iterations": 20, "cuts": cut}),
            json!({"c": [-0.8, 0.156, 0, 0], "iterations": 60, "cuts": cut}),
            json!({"c": [0.4, 0.3, 0.3, 0.2], "power": 3}),
        ];
        for (index, fractal) in fractals.into_iter().enumerate() {
            let spec = json!({"fractal": fractal, "image": {"width": 120, "height": 90, "samples": 1}, "material": {"palette": {}}});
            let (mut view, mut clicks) = (View { spec, frame: 0 }, 0);
            while view.frame().unwrap().camera.distance() > 4e-6 {
                perform(
                    &mut view,
                    Gesture::Dive {
                        at: [0.53, 0.45],
                        detail: true,
                    },
                )
                .unwrap();
                clicks += 1;
                assert!(clicks <= 14, "{}", view.spec);
            }
            let mut counts = BTreeMap::new();
            for pixel in engine
                .render_pixels(&view.frame().unwrap(), None)
                .unwrap()
                .chunks(3)
            {
                *counts
                    .entry(Vec::from_iter(pixel.iter().map(|level| level / 16)))
                    .or_insert(0) += 1;
            }
            let commonest = f64::from(*counts.values().max().unwrap()) / (120.0 * 90.0);
            assert!(
                counts.len() > 25 && commonest < 0.75,
                "{index}: {} colours, {commonest}: {}",
                counts.len(),
                view.spec
            );
        }
    }
}
