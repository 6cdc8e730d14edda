use k8s_openapi::jiff::Timestamp;
use quatfarm_crd::{JuliaRenderStatus, Phase};
use quatfarm_protocol::{Stored, Totals};
use quatfarm_scheduler::{JobStatus, Outcome, Wait};
use serde_json::{Value, json};

use super::next;
use crate::{
    Limits,
    record::{Identity, Spec},
};

fn spec_under(max_gpu_seconds: f64, generation: i64, mut spec: Value) -> Spec {
    spec["fractal"] = json!({"c": [0, 0, 0, 0]});
    let object = json!({"metadata": {"name": "a", "namespace": "art", "uid": "u", "generation": generation}, "spec": spec});
    let object = serde_json::from_value(object).unwrap();
    let limits = Limits {
        max_priority: "art=5, 0".parse().unwrap(),
        max_workers: Default::default(),
        quota_gigabytes: Default::default(),
        max_gpu_seconds,
    };
    Spec::read(
        Default::default(),
        &Identity::of(&object).unwrap(),
        &object,
        &limits,
    )
}

fn spec(generation: i64, spec: Value) -> Spec {
    spec_under(1e9, generation, spec)
}

fn at(second: i64) -> Timestamp {
    Timestamp::from_second(second).unwrap()
}

fn tracing(rows: u32) -> JobStatus {
    JobStatus {
        rows_done: Some(rows),
        workers: 2,
        ..JobStatus::default()
    }
}

fn stored() -> JobStatus {
    let stored = Stored {
        url: "s3://b/a.png".into(),
        bytes: 9,
        empty: false,
        found: false,
        totals: Totals::default(),
    };
    JobStatus {
        outcome: Some(Outcome::Stored(stored)),
        ..tracing(1280)
    }
}

fn reason(status: &JuliaRenderStatus) -> &str {
    &status.summary().unwrap().reason
}

fn started() -> JuliaRenderStatus {
    next(
        &spec(1, json!({})),
        &JuliaRenderStatus::default(),
        Some(&tracing(640)),
        at(0),
    )
}

#[test]
fn a_status_changes_only_with_its_render() {
    let waiting = JobStatus {
        wait: Some(Wait::Stitcher),
        ..JobStatus::default()
    };
    let pending = next(
        &spec(1, json!({})),
        &JuliaRenderStatus::default(),
        Some(&waiting),
        at(0),
    );
    assert_eq!(
        (pending.phase, reason(&pending)),
        (Some(Phase::Pending), "WaitingForStitcher")
    );
    assert_eq!(
        next(&spec(1, json!({})), &pending, Some(&waiting), at(500)),
        pending
    );
}

#[test]
fn success_outlasts_every_edit_but_the_scene_s() {
    let done = next(&spec(1, json!({})), &started(), Some(&stored()), at(75));
    assert_eq!(
        (done.progress.as_deref(), done.duration.as_deref()),
        (Some("100%"), Some("1m15s"))
    );

    let edit = json!({"suspend": true, "activeDeadlineSeconds": 1, "scheduling": {"tileRows": 1}});
    let same = next(&spec_under(0.0, 2, edit), &done, None, at(99));
    assert_eq!(
        (same.phase, &same.output, &same.completion_time),
        (done.phase, &done.output, &done.completion_time)
    );
    assert_eq!(same.summary().unwrap().observed_generation, Some(2));

    let again = next(
        &spec(3, json!({"image": {"width": 9}})),
        &done,
        None,
        at(99),
    );
    assert_eq!(
        (again.phase, again.output, again.completion_time),
        (Some(Phase::Pending), None, None)
    );
    assert_eq!(again.tiles_done, Some(0));
}

#[test]
fn suspending_resets_the_deadline_and_a_missed_one_stands_until_it_is_raised() {
    let with_deadline = |suspend| spec(2, json!({"activeDeadlineSeconds": 10, "suspend": suspend}));
    let paused = next(&with_deadline(true), &started(), None, at(9));
    assert_eq!(
        (paused.phase, paused.progress.as_deref()),
        (Some(Phase::Suspended), Some("50%"))
    );
    let resumed = next(&with_deadline(false), &paused, None, at(100));
    assert_eq!(
        next(&with_deadline(false), &resumed, None, at(109)).phase,
        Some(Phase::Rendering)
    );
    let unheard = next(&with_deadline(false), &resumed, None, at(110));
    assert_eq!(
        next(&with_deadline(false), &unheard, Some(&stored()), at(111)).phase,
        Some(Phase::Succeeded)
    );
    let failed = next(
        &with_deadline(false),
        &resumed,
        Some(&tracing(700)),
        at(110),
    );
    assert_eq!(reason(&failed), "DeadlineExceeded");
    let after_edit = |edit| next(&spec(3, edit), &failed, None, at(500));
    assert_eq!(
        reason(&after_edit(json!({"activeDeadlineSeconds": 10}))),
        "DeadlineExceeded"
    );
    for edit in [json!({}), json!({"activeDeadlineSeconds": 11})] {
        assert_eq!(reason(&after_edit(edit)), "Starting");
    }
}

#[test]
fn a_refusal_lasts_as_long_as_its_cause() {
    let invalid = next(
        &spec(2, json!({"camera": {"position": [0, 0, 0.5]}})),
        &started(),
        None,
        at(1),
    );
    assert_eq!(
        (invalid.phase, reason(&invalid)),
        (Some(Phase::Failed), "InvalidScene")
    );
    assert_eq!(
        next(&spec(3, json!({})), &invalid, None, at(2)).phase,
        Some(Phase::Pending)
    );

    let refused = next(
        &spec_under(0.0, 1, json!({})),
        &JuliaRenderStatus::default(),
        None,
        at(1),
    );
    assert_eq!(
        next(&spec_under(0.0, 1, json!({})), &refused, None, at(2)),
        refused
    );
    let allowed = next(&spec(1, json!({})), &refused, None, at(2));
    assert_eq!(
        (allowed.phase, allowed.completion_time),
        (Some(Phase::Pending), None)
    );
}

#[test]
fn a_film_is_too_much_work_by_all_its_frames_once_they_are_checked() {
    let film = |aperture: f64| {
        let key = json!({"frame": 1, "camera": {"aperture": aperture}});
        spec_under(
            2.0,
            1,
            json!({"animation": {"frames": 200, "keyframes": [key]}}),
        )
    };
    let phases = [0.0, 0.1].map(|aperture| {
        let mut spec = film(aperture);
        let phase = |spec: &Spec| next(spec, &JuliaRenderStatus::default(), None, at(1)).phase;
        assert_eq!(phase(&spec), Some(Phase::Pending));
        spec.note_survey(spec.unsurveyed().unwrap().film.survey());
        phase(&spec)
    });
    assert_eq!(phases, [Phase::Pending, Phase::Failed].map(Some));
}

#[test]
fn a_capped_priority_is_lowered_and_the_status_says_so() {
    let spec = spec(1, json!({"scheduling": {"priority": 50}}));
    assert_eq!(
        spec.render
            .as_ref()
            .unwrap()
            .submission
            .policy
            .scheduling
            .priority,
        5
    );
    let status = next(&spec, &JuliaRenderStatus::default(), None, at(0));
    assert!(status.summary().unwrap().message.contains("at priority 5"));
}
