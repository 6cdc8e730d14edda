//! The ends of the spec's ranges, each against the reference tracer.

use glam::DVec3;
use quatfarm_scene::{Frame, Light, Precision, Scene};

use crate::support::*;

const SIZE: [u32; 2] = [300, 256];

fn eight_lights() -> Vec<Light> {
    let light = |index: u8| {
        let angle = f64::from(index) * 0.8;
        Light {
            position: [5.0 * angle.cos(), 5.0 * angle.sin(), 4.0],
            color: [1.0, f64::from(index) / 8.0, f64::from(index % 2)],
            intensity: 0.25,
            radius: 0.0,
            follows_camera: false,
        }
    };
    (0..8).map(light).collect()
}

#[test]
fn real_c() {
    for real in [-2.0, -1.0, 0.25, 0.4] {
        let edit = |scene: &mut Scene| {
            scene.fractal.iterations = if real == -2.0 { 4 } else { 7 };
            (scene.fractal.slice, scene.camera.position) = (0.05, [1.5, 1.0, 3.5]);
        };
        assert_all_agree(&frame([real, 0.0, 0.0, 0.0], SIZE, edit), 500);
    }
}

#[test]
fn c_along_each_imaginary_axis() {
    for c in [
        [-0.3, -0.7, 0.0, 0.0],
        [-0.3, 0.0, 0.7, 0.0],
        [-0.3, 0.0, 0.0, -0.7],
    ] {
        assert_all_agree(&frame(c, SIZE, |scene| scene.fractal.slice = 0.2), 5000);
    }
}

#[test]
fn few_iterations() {
    for iterations in 1..=5 {
        assert_all_agree(
            &frame(PAPER_2, SIZE, |scene| scene.fractal.iterations = iterations),
            10_000,
        );
    }
    assert_all_agree(
        &frame([2.0, 0.0, 0.0, 0.0], SIZE, |scene| {
            scene.fractal.iterations = 1
        }),
        10_000,
    );
}

#[test]
fn a_thousand_iterations() {
    for c in [PAPER_1, [-0.5, 0.2, 0.1, 0.3], [-1.0, 0.0, 0.0, 0.0]] {
        assert_all_agree(
            &frame(c, SIZE, |scene| scene.fractal.iterations = 1000),
            5000,
        );
    }
}

#[test]
fn far_cameras_keep_single_precision() {
    for distance in [1e3, 1e6, 1e10] {
        let far = frame(PAPER_1, SIZE, |scene| {
            scene.camera.position = (DVec3::new(2.0, -3.0, 6.0) / 7.0 * distance).into();
            scene.camera.fov = 2.0 * (1.4 / distance).atan().to_degrees();
            scene.lights[0].position = [4e11, -1e11, 8e11];
        });
        assert_eq!(far.precision(), Precision::Single);
        assert_all_agree(&far, 15_000);
    }
}

#[test]
fn cameras_inside_the_bounding_sphere() {
    for gap in [0.3, 0.01, 1e-4, 1e-7] {
        let near = frame(PAPER_1, SIZE, |scene| {
            let point = surface_point(&scene.fractal, DVec3::new(0.3, 0.2, 0.0));
            let back = (DVec3::from(scene.camera.position) - point).normalize();
            scene.camera.position = (point + back * gap).into();
            // Along the surface, so that the view holds both near and far parts.
            (scene.camera.look_at, scene.camera.fov) = ([1.0, 0.0, 0.0], 100.0);
        });
        assert_eq!(
            near.precision() == Precision::Single,
            gap > 1e-3,
            "at {gap}"
        );
        assert_all_agree(&near, 20_000);
    }
}

fn zoom(width: f64) -> Frame {
    zoom_on_surface(SIZE, width, |_| {})
}

#[test]
fn zooms_are_right_on_both_sides_of_the_change_of_precision() {
    assert_zooms_agree(zoom, 50_000);
}

#[test]
fn a_gpu_engine_traces_double_precision_on_its_cpu() {
    let zoom = zoom(1e-6);
    assert!(pixels(&GPU, &zoom) == pixels(&CPU, &zoom));
}

#[test]
fn wide_views() {
    for (fov, distance) in [(140.0, 1.3), (179.0, 1.0)] {
        let edit = |scene: &mut Scene| {
            (scene.camera.fov, scene.camera.position) = (fov, [0.0, 0.0, distance]);
        };
        assert_all_agree(&frame(PAPER_1, [500, 500], edit), 10_000);
    }
}

#[test]
fn in_the_widest_view_every_ray_is_within_a_pixel_of_the_solid() {
    let widest = frame(PAPER_1, [64, 64], |scene| {
        (scene.camera.fov, scene.camera.position) = (180f64.next_down(), [0.0, 0.0, 1.0]);
    });
    for engine in fast_engines().chain([&*REFERENCE]) {
        let covered = pixels(engine, &widest).chunks(3).all(|pixel| pixel[0] > 0);
        assert!(covered, "{}", engine.name());
    }
}

#[test]
fn lights_near_the_surface_or_in_the_solid() {
    for gap in [0.1, 0.01, -0.01] {
        let edit = |scene: &mut Scene| {
            let point = surface_point(&scene.fractal, DVec3::new(0.3, 0.2, 0.0));
            scene.lights[0].position = (point + DVec3::Z * gap).into();
            (scene.camera.look_at, scene.camera.fov) = (point.into(), 15.0);
        };
        assert_all_agree(&frame(PAPER_1, SIZE, edit), 50_000);
    }
}

#[test]
fn no_lights_or_eight_with_or_without_shadows() {
    for (lights, shadows) in [
        (Vec::new(), true),
        (eight_lights(), true),
        (eight_lights(), false),
    ] {
        let edit = |scene: &mut Scene| (scene.lights, scene.shading.shadows) = (lights, shadows);
        assert_all_agree(&frame(PAPER_2, SIZE, edit), 10_000);
    }
}

#[test]
fn extreme_materials() {
    for (shininess, bright) in [(1e-9, 1.0), (1e6, 1.0), (40.0, 1e6)] {
        let edit = |scene: &mut Scene| {
            (scene.material.shininess, scene.lights[0].intensity) = (shininess, bright);
            (scene.material.specular, scene.material.diffuse) = (bright, bright);
            scene.shading.background = [0.0, bright, 0.001];
        };
        assert_all_agree(&frame(PAPER_2, SIZE, edit), 10_000);
    }
}

#[test]
fn every_way_of_grouping_samples() {
    for samples in [2, 3, 4, 7, 8, 17] {
        let edit = |scene: &mut Scene| (scene.image.samples, scene.camera.fov) = (samples, 25.0);
        assert_all_agree(&frame(PAPER_2, [101, 67], edit), 2000);
    }
}

#[test]
fn tiny_and_odd_sizes() {
    for size in [[1, 1], [2, 1], [1, 2], [3, 5], [17, 15], [63, 65]] {
        let edit = |scene: &mut Scene| (scene.fractal.iterations, scene.camera.fov) = (4, 20.0);
        assert_all_agree(&frame(PAPER_1, size, edit), 1);
    }
}

#[test]
fn the_tallest_and_the_widest_image() {
    let tall = frame(PAPER_1, [1, 131_072], |_| {});
    assert_eq!(tall.precision(), Precision::Single);
    assert_all_agree(&tall, 50_000);
    assert_all_agree(
        &frame(PAPER_1, [131_072, 1], |scene| scene.camera.fov = 0.1),
        200,
    );
    assert_all_agree(
        &frame(PAPER_1, [131_072, 1], |scene| scene.camera.fov = 4e-4),
        50_000,
    );
}

/// Each of these pixels takes far more loop iterations than one dispatch may.
#[test]
fn the_heaviest_pixels_outlast_many_dispatches() {
    let heavy = frame(PAPER_1, [8, 8], |scene| {
        (scene.fractal.iterations, scene.image.samples) = (1000, 1024);
        (scene.lights, scene.camera.fov) = (eight_lights(), 25.0);
    });
    assert_all_agree(&heavy, 40);
}
