//! The rules against a model of a farm.

mod model;

use proptest::{prelude::*, test_runner::RngSeed};
use quatfarm_scene::{Backend, Scheduling};
use quatfarm_scheduler::Policy;

use self::model::{Model, submission};

fn policy() -> impl Strategy<Value = Policy> {
    let backend =
        prop::sample::select(&[Backend::Any, Backend::Any, Backend::Gpu, Backend::Cpu][..]);
    (backend, -1..2i32, prop::option::of(1..4u32)).prop_map(|(backend, priority, max_workers)| {
        Policy {
            scheduling: Scheduling {
                backend,
                priority,
                max_workers,
                tile_rows: None,
            },
            ..Policy::default()
        }
    })
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 60, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn every_job_finishes_and_no_cap_is_passed(
        jobs in prop::collection::vec((1..40u32, any::<bool>(), policy()), 1..8),
        mishaps in prop::collection::vec((0..12u8, 1..30u32), 0..120),
    ) {
        let mut model = Model::new(jobs.into_iter().enumerate().map(|(index, (tiles, capped, policy))| {
            let policy = Policy { namespace_workers: capped.then_some(2), ..policy };
            submission(index, if capped { "capped" } else { "free" }, tiles, policy)
        }));
        for (mishap, size) in mishaps {
            model.lose_results = mishap == 0;
            match mishap {
                1 | 2 => model.hire(mishap == 1, size),
                3 if !model.workers.is_empty() => drop(model.workers.remove(size as usize % model.workers.len())),
                4 => model.restart_dispatcher(),
                5 => model.done.clear(),
                _ => {}
            }
            model.step();
            model.assert_within_rules();
        }
        model.lose_results = false;
        model.hire(true, 1);
        model.hire(false, 1);
        for _ in 0..20_000 {
            if model.is_finished() {
                break;
            }
            model.step();
            model.assert_within_rules();
        }
        prop_assert!(model.is_finished());
    }
}

#[test]
fn a_job_that_was_capped_for_long_does_not_then_starve_its_equal() {
    let capped = Policy {
        scheduling: Scheduling {
            max_workers: Some(1),
            ..Default::default()
        },
        ..Default::default()
    };
    let [first, second] = [
        submission(0, "a", 100_000, capped),
        submission(1, "a", 100_000, Policy::default()),
    ];
    let (first_id, second_id) = (first.job.id, second.job.id);
    let mut model = Model::new([first, second]);
    (0..6).for_each(|_| model.hire(false, 2));
    (0..1000).for_each(|_| model.step());
    assert!(model.rows_done(second_id) > 4 * model.rows_done(first_id));

    model.submit(submission(0, "a", 100_000, Policy::default()));
    (0..60).for_each(|_| model.step());
    let before = model.rows_done(second_id);
    (0..100).for_each(|_| model.step());
    assert!(
        (130..170).contains(&(model.rows_done(second_id) - before)),
        "{}",
        model.rows_done(second_id) - before
    );
}

#[test]
fn a_crowd_of_one_namespace_s_jobs_does_not_keep_another_s_out() {
    let mut model =
        Model::new((0..300).map(|index| submission(index, "crowd", 1000, Policy::default())));
    model.hire(false, 1);
    (0..20).for_each(|_| model.step());
    assert!(model.farm.open_jobs().len() < 40);
    let latecomer = submission(300, "other", 5, Policy::default());
    let id = latecomer.job.id;
    model.submit(latecomer);
    (0..20).for_each(|_| model.step());
    assert_eq!(model.rows_done(id), 5);
}

#[test]
fn a_small_render_passes_its_own_namespace_s_posters() {
    let mut model =
        Model::new((0..60).map(|index| submission(index, "a", 100_000, Policy::default())));
    model.hire(false, 1);
    (0..20).for_each(|_| model.step());
    let preview = submission(60, "a", 2, Policy::default());
    let id = preview.job.id;
    model.submit(preview);
    (0..40).for_each(|_| model.step());
    assert_eq!(model.rows_done(id), 2);
}

#[test]
fn a_stream_of_small_renders_does_not_starve_a_large_one() {
    let large = submission(0, "a", 100_000, Policy::default());
    let id = large.job.id;
    let mut model = Model::new([large]);
    model.hire(false, 1);
    let mut rows_after = |renders: std::ops::Range<usize>| {
        for index in renders {
            (0..2).for_each(|twin| {
                model.submit(submission(2 * index + twin, "a", 1, Policy::default()))
            });
            model.step();
        }
        model.rows_done(id)
    };
    let (before, after) = (rows_after(1..500), rows_after(500..1100));
    // It is one of about thirty open jobs.
    assert!(after - before >= 10, "{before} and then {after}");
}

#[test]
fn a_lost_or_straggling_tile_is_traced_again_though_no_worker_is_idle() {
    for straggler in [false, true] {
        let [poster, preview] = [
            submission(0, "a", 100_000, Policy::default()),
            submission(1, "b", 30, Policy::default()),
        ];
        let id = preview.job.id;
        let mut model = Model::new([preview]);
        model.hire(false, 1);
        if straggler {
            model.hire(false, 100_000);
        }
        (0..5).for_each(|_| model.step());
        model.lose_results = !straggler;
        model.step();
        model.lose_results = false;
        model.submit(poster);
        (0..200).for_each(|_| model.step());
        assert_eq!(model.rows_done(id), 30);
    }
}

#[test]
fn a_quick_worker_takes_a_tile_whose_copy_went_to_another_straggler() {
    let render = submission(0, "a", 1, Policy::default());
    let id = render.job.id;
    let mut model = Model::new([render]);
    (0..2).for_each(|_| model.hire(false, 100_000));
    // It is not known to be slow, so a copy is made for it.
    model.workers[1].report.tile_seconds = None;
    (0..100).for_each(|_| model.step());
    assert_eq!(model.holders(id), 2);
    model.hire(false, 1);
    (0..40).for_each(|_| model.step());
    assert_eq!(model.rows_done(id), 1);
}

#[test]
fn a_straggler_loses_its_seat() {
    let capped = Policy {
        scheduling: Scheduling {
            max_workers: Some(1),
            ..Default::default()
        },
        ..Default::default()
    };
    let render = submission(0, "a", 50, capped);
    let id = render.job.id;
    let mut model = Model::new([render]);
    model.hire(false, 100);
    (0..5).for_each(|_| model.step());
    model.hire(false, 1);
    for _ in 0..200 {
        model.step();
        model.assert_within_rules();
    }
    assert_eq!(model.rows_done(id), 50);
}

#[test]
fn cpus_work_while_urgent_gpu_renders_fill_every_place() {
    let urgent = Scheduling {
        backend: Backend::Gpu,
        priority: 1,
        ..Default::default()
    };
    let urgent = Policy {
        scheduling: urgent,
        ..Default::default()
    };
    let mut model =
        Model::new((0..100).map(|index| submission(index, "a", 10_000, urgent.clone())));
    let humble = submission(100, "a", 20, Policy::default());
    let id = humble.job.id;
    model.submit(humble);
    model.hire(true, 1);
    model.hire(false, 1);
    (0..40).for_each(|_| model.step());
    assert_eq!(model.rows_done(id), 20);
}

#[test]
fn an_endless_tile_has_one_copy_which_makes_way_for_an_equal_and_both_for_a_higher_priority() {
    let endless = submission(0, "a", 1, Policy::default());
    let id = endless.job.id;
    let mut model = Model::new([endless]);
    (0..6).for_each(|_| model.hire(false, 1));
    model.endless = Some(id);
    (0..2000).for_each(|_| model.step());
    assert_eq!(model.holders(id), 2);

    for (index, priority, left) in [(1, 0, 1), (2, 100, 0)] {
        let scheduling = Scheduling {
            priority,
            ..Default::default()
        };
        model.submit(submission(
            index,
            "a",
            100_000,
            Policy {
                scheduling,
                ..Default::default()
            },
        ));
        (0..60).for_each(|_| model.step());
        assert_eq!(model.holders(id), left);
    }
}
