//! A manifest keeps its pixels from release to release, so tuning must not move one of them.

use quatfarm_scene::{Frame, Precision, short_digest};

use crate::support::*;

fn frames() -> Vec<Frame> {
    let plain = |iterations, samples| {
        frame(PAPER_2, [150, 100], |scene| {
            (scene.fractal.iterations, scene.image.samples) = (iterations, samples)
        })
    };
    let deep = zoom_on_surface([64, 256], 1e-6, |_| {});
    assert_eq!(deep.precision(), Precision::Double);
    // Orbits run four iterations and then three at a time, so these end at each place in a run.
    let mut frames = Vec::from([1, 3, 4, 5, 6, 7, 10, 200].map(|count| plain(count, 1)));
    frames.extend([plain(10, 4), plain(11, 20), deep]);
    frames.push(frame(PAPER_1, [96, 64], |scene| {
        every_look(scene);
        scene.image.samples = 4;
    }));
    frames
}

#[test]
fn the_cpu_draws_the_pixels_of_the_first_release() {
    let frames = frames();
    for engine in &*CPUS {
        let drawn: Vec<_> = frames.iter().map(|frame| pixels(engine, frame)).collect();
        assert!(drawn.iter().all(|rgb| rgb.iter().any(|&value| value > 100)));
        let pinned = match engine.name().contains("sse2") {
            true => "9ca71cb647374f16",
            false => "3ebdd14b17dfef68",
        };
        assert_eq!(
            short_digest(&format!("{drawn:?}")),
            pinned,
            "{}",
            engine.name()
        );
    }
}
