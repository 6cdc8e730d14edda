use std::collections::BTreeMap;

use proptest::{prelude::*, test_runner::RngSeed};
use quatfarm_scene::{Backend, Frame, Scene};
use quatfarm_sweep::{Report, Run, Series, WorkerShare, scaled};

fn run(workers: u32, seconds: f64) -> Run {
    let share = |index| WorkerShare {
        name: format!("w{index}"),
        adapter: "cpu".into(),
        tiles: 50,
        seconds: 5.0,
    };
    Run {
        seconds,
        workers_taking_part: workers,
        workers: (0..workers).map(share).collect(),
        stage_seconds: [("tracing".into(), 20.0)].into(),
        shared: false,
    }
}

fn series(backend: Backend, seconds: impl Fn(f64) -> f64, change: impl Fn(&mut Run)) -> Series {
    let runs =
        |workers: u32| [1.5, 1.0, 0.9].map(|luck| run(workers, luck * seconds(workers.into())));
    let mut runs: BTreeMap<u32, Vec<Run>> = [1, 2, 5]
        .map(|workers| (workers, runs(workers).into()))
        .into();
    runs.get_mut(&5).unwrap().iter_mut().for_each(change);
    Series::new(backend, runs, false)
}

fn frame() -> Frame {
    Frame::new(Scene::new([0.0; 4])).unwrap()
}

#[test]
fn each_doubt_is_named_and_a_clean_sweep_has_none() {
    let caveats = |alone: f64, change: fn(&mut Run)| {
        series(Backend::Cpu, |n| alone / n, change)
            .caveats
            .join("\n")
    };
    assert_eq!(caveats(20.0, |_| {}), "");
    let short = series(
        Backend::Cpu,
        |n| 20.0 / n,
        |run| run.workers_taking_part = 3,
    );
    assert!(short.caveats[0].contains("5 workers were asked for") && short.points.len() == 2);
    assert!(caveats(20.0, |run| run.workers[0].adapter = "other".into()).contains("unequal"));
    assert!(caveats(20.0, |run| run.workers[0].tiles = 2).contains("25.0 times as fast"));
    assert!(caveats(20.0, |run| run.shared = true).contains("shared with other renders"));
    assert!(
        caveats(20.0, |run| run.stage_seconds =
            [("tracing".into(), 50.0)].into())
        .contains("share cores")
    );
    assert!(caveats(0.3, |_| {}).contains("too short"));
}

#[test]
fn every_form_holds_the_same_figures() {
    let both = vec![
        series(Backend::Gpu, |n| 1.0 + 4.0 / n, |_| {}),
        series(Backend::Cpu, |n| 90.0 / n, |_| {}),
    ];
    let report = Report::new("a<b", &frame(), false, both);
    assert_eq!((report.gpu_to_cpu[&1], report.gpu_to_cpu[&5]), (18.0, 10.0));
    assert!(
        report
            .csv()
            .contains("\nGPU,5,5,1.8000,1.6200,2.7000,2.7778,0.5556,0.2000,,20.0000,"),
        "{}",
        report.csv()
    );
    let text = report
        .to_string()
        .split_whitespace()
        .collect::<Vec<_>>()
        .join(" ");
    assert!(
        text.contains("5 1.80 1.62 - 2.70 2.78 56% 0.200")
            && text.contains("cpu: w0, w1, w2, w3, w4"),
        "{text}"
    );
    assert!(
        [">2.78<", ">5.00<", ">ideal<", "a&lt;b"]
            .iter()
            .all(|part| report.svg().contains(part))
    );
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn the_serial_fraction_of_amdahl_s_law_is_found_again(serial in 0.0..1.0f64, alone in 0.1..1000.0f64) {
        let series = series(Backend::Cpu, |n| alone * (serial + (1.0 - serial) / n), |_| {});
        for point in &series.points[1..] {
            prop_assert!((point.serial_fraction.unwrap() - serial).abs() < 1e-9);
        }
    }

    #[test]
    fn scaling_gives_the_rays_asked_for(exponent in -3.0..5.0f64) {
        let rays = |frame: &Frame| f64::from(frame.image.width) * f64::from(frame.image.height) * f64::from(frame.image.samples);
        let factor = 10f64.powf(exponent);
        prop_assert!((rays(&scaled(&frame(), factor).unwrap()) / rays(&frame()) / factor - 1.0).abs() < 0.06);
    }
}
