//! The benchmark measures what it says it does. Nothing here depends on how fast that is.

use std::time::Duration;

use quatfarm_engine::{
    GpuChoice,
    bench::{self, BenchScene, Plan},
};

use crate::support::*;

const BRIEF: Plan = Plan {
    size: 48,
    threads: None,
    gpus: GpuChoice::Best,
    time_per_scene: Duration::ZERO,
    time_limit: Duration::from_secs(600),
};

#[test]
fn it_checks_and_measures_every_tracer() {
    let mut heard = 0;
    let report = bench::run(&BRIEF, |_| {
        heard += 1;
        Ok(())
    })
    .unwrap();
    assert_eq!((report.no_gpu, report.cut_short), (None, false));
    let unpaced = usize::from(GPU.tracer().gpus()[0].is_software());
    assert_eq!([heard, report.tracers.len()], [CPUS.len() + 4 + unpaced; 2]);
    let lanes = &report.simulated_busy_lanes;
    println!("{lanes:?}");
    assert!(lanes.len() == 6 && lanes.iter().all(|lanes| (0.5..1.0).contains(&lanes.share)));
    for tracer in &report.tracers {
        let expected = match tracer.tracer.as_str() {
            "reference" => (5, 0),
            "gpu-unpaced" => (1, 1),
            "gpu-textbook" | "gpu-with-checks" => (2, 2),
            "cpu-sse2" if CPUS.len() > 1 => (5, 2),
            _ => (11, 8),
        };
        let matching = tracer.checks.iter().filter(|check| check.matches).count();
        assert_eq!((tracer.scenes.len(), matching), expected, "{tracer:#?}");
        assert_eq!(
            tracer.software_adapter,
            tracer.hardware.contains("llvmpipe")
        );
        assert_eq!(
            tracer.arithmetic.is_some(),
            tracer.tracer.starts_with("cpu")
        );
        for row in &tracer.scenes {
            let samples = match row.scene {
                "16-samples" | "turntable" | "morph" | "poster" => 16,
                "cut-away" => 32,
                "tide" => 192,
                "gold" => 256,
                _ => 1,
            };
            assert_eq!(
                (row.rays_per_second * row.seconds).round() as u32,
                row.size * row.height * samples
            );
            assert!(
                row.tracing_seconds > 0.0 && row.encoding_seconds > 0.0,
                "{row:?}"
            );
            assert_eq!(
                [row.read_back_seconds > 0.0, row.gpu.is_some()],
                [tracer.tracer.starts_with("gpu"); 2]
            );
        }
    }
}

#[test]
fn it_stops_at_its_time_limit() {
    let endless = Plan {
        size: 131_072,
        time_limit: Duration::ZERO,
        ..BRIEF
    };
    let report = bench::run(&endless, |_| Ok(())).unwrap();
    assert!(report.cut_short && report.tracers.iter().all(|tracer| tracer.scenes.is_empty()));
}

#[test]
fn the_close_up_fills_the_frame() {
    let picture = pixels(&CPU, &BenchScene::VARIANTS[0].frame(300));
    assert!(picture.chunks(3).all(|pixel| pixel[0] > 0));
}
