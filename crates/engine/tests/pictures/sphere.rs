//! With c = 0 the solid is a ball of radius 2^(2^-N), so the picture is known without marching.

use glam::DVec3;
use quatfarm_scene::Frame;

use crate::support::*;

/// The mean of a fine grid over each pixel, or its centre with one sample.
fn exact_picture(frame: &Frame) -> Vec<u8> {
    let grid = if frame.image.samples == 1 { 1 } else { 16 };
    let spots = || (0..grid).map(|cell| (f64::from(cell) + 0.5) / f64::from(grid));
    let srgb = |linear: f64| match linear.min(1.0) {
        dark @ ..0.0031308 => 12.92 * dark,
        bright => 1.055 * bright.powf(1.0 / 2.4) - 0.055,
    };
    let mut rgb = Vec::new();
    for y in (0..frame.image.height).map(f64::from) {
        for x in (0..frame.image.width).map(f64::from) {
            let spots = spots().flat_map(|down| spots().map(move |right| (x + right, y + down)));
            let sum: DVec3 = spots.map(|(i, j)| exact_color(frame, i, j)).sum();
            let mean = sum / f64::from(grid * grid);
            rgb.extend(
                mean.to_array()
                    .map(|linear| (255.0 * srgb(linear)).round() as u8),
            );
        }
    }
    rgb
}

fn exact_color(frame: &Frame, i: f64, j: f64) -> DVec3 {
    let (view, material) = (frame.view(), &frame.material);
    let across = view.right * (i - f64::from(frame.image.width) / 2.0);
    let upward = view.up * (f64::from(frame.image.height) / 2.0 - j);
    let ray = (view.forward + (across + upward) * view.pixel).normalize();
    let radius = 0.5f64.powi(frame.fractal.iterations as i32).exp2();
    let closest = view.origin.reject_from_normalized(ray);
    let inside = radius.powi(2) - frame.fractal.slice.powi(2) - closest.length_squared();
    if inside < 0.0 || view.origin.dot(ray) > 0.0 {
        return frame.shading.background.into();
    }
    let point = closest - ray * inside.sqrt();
    let (normal, color) = (point.normalize(), DVec3::from(material.color));
    let lit = frame.lights.iter().filter_map(|light| {
        let to_light = (DVec3::from(light.position) - point).normalize();
        let highlight = ray
            .reflect(normal)
            .dot(to_light)
            .max(0.0)
            .powf(material.shininess);
        let facing = normal.dot(to_light);
        let reflected = color * material.diffuse * facing + material.specular * highlight;
        (facing > 0.0).then_some(DVec3::from(light.color) * light.intensity * reflected)
    });
    color * material.ambient + lit.sum::<DVec3>()
}

fn assert_exact(frame: &Frame) {
    let expected = exact_picture(frame);
    for engine in fast_engines().chain([&*REFERENCE]) {
        assert_alike(
            &engine.name(),
            frame,
            &pixels(engine, frame),
            &expected,
            |found| {
                let outline = found.covered > 100 && found.in_both > 0.99 && found.holes == 0;
                outline && found.close > 0.99 && found.median_difference <= 1
            },
        );
    }
}

#[test]
fn its_radius_follows_from_the_iterations_and_the_slice() {
    for (iterations, slice) in [(1, 0.0), (2, 0.7), (3, 0.0), (10, -0.4), (1000, 0.0)] {
        assert_exact(&frame([0.0; 4], [281, 256], |scene| {
            (scene.fractal.iterations, scene.fractal.slice) = (iterations, slice);
            scene.shading.background = [0.1, 0.2, 0.6];
        }));
    }
}

#[test]
fn samples_are_averaged_in_linear_light_before_clamping() {
    for samples in [64, 1024] {
        assert_exact(&frame([0.0; 4], [24, 24], |scene| {
            scene.image.samples = samples;
            scene.camera.fov = 25.0;
            scene.lights[0].intensity = 3.0;
            scene.shading.background = [0.0, 0.0, 0.3];
        }));
    }
}

#[test]
fn it_is_right_from_any_distance() {
    for distance in [1.01, 1.5, 1e3, 1e6, 1e9] {
        assert_exact(&frame([0.0; 4], [256, 256], |scene| {
            scene.camera.position = (DVec3::new(2.0, 3.0, 6.0) / 7.0 * distance).into();
            scene.camera.fov = 2.0 * (1.3 / distance).atan().to_degrees();
        }));
    }
}
