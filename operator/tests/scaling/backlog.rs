//! Which renders count as work that can run now.

use quatfarm_operator::scaling::{Unfinished, demands};
use quatfarm_protocol::Job;
use quatfarm_scene::{Render, row_cost};
use quatfarm_scheduler::{JobStatus, Policy, Submission, Wait};
use serde_json::json;

use super::*;

fn submission() -> Submission {
    let spec = json!({"fractal": {"c": [0, 0, 0, 0]}, "image": {"height": 100}, "scheduling": {"tileRows": 10}});
    let Render {
        film, scheduling, ..
    } = Render::from_spec(spec).unwrap();
    Submission {
        job: Job {
            revision: Default::default(),
            was_under_way: false,
            id: JobId::new(Default::default(), "uid", &film, false),
            namespace: "art".into(),
            name: "a".into(),
            film,
        },
        policy: Policy {
            scheduling,
            ..Policy::default()
        },
    }
}

fn render(submission: &Submission, rows_done: Option<u32>, wait: Option<Wait>) -> Unfinished<'_> {
    let job_status = JobStatus {
        rows_done,
        wait,
        ..JobStatus::default()
    };
    Unfinished {
        submission,
        job_status,
        waited: Duration::from_secs(60),
        keep: 0,
    }
}

#[test]
fn a_render_asks_for_its_rows_left_and_no_more_seats_than_tiles_or_its_cap() {
    let mut submission = submission();
    let asked = demands(&[render(&submission, Some(70), Some(Wait::Turn))]);
    assert_eq!(
        (asked[0].cost, asked[0].seats),
        (30.0 * row_cost(submission.job.film.first()) as f64, 3)
    );
    submission.policy.scheduling.max_workers = Some(2);
    assert_eq!(demands(&[render(&submission, Some(0), None)])[0].seats, 2);
}

#[test]
fn suspended_blocked_and_traced_renders_ask_only_for_what_they_keep() {
    let (running, mut suspended) = (submission(), submission());
    suspended.policy.suspended = true;
    let blocked = [
        Wait::Stitcher,
        Wait::Store("full".into()),
        Wait::Nats("away".into()),
        Wait::OtherDispatcher,
    ];
    let mut renders = Vec::from(blocked.map(|wait| render(&running, Some(0), Some(wait))));
    renders.extend([
        render(&running, Some(100), None),
        render(&suspended, Some(0), None),
    ]);
    assert_eq!(demands(&renders), []);
    renders[5].keep = 2;
    let asked = demands(&renders);
    assert_eq!((asked.len(), asked[0].cost, asked[0].keep), (1, 0.0, 2));
}

#[test]
fn a_render_that_may_be_stored_counts_only_once_it_is_queued_behind_real_work() {
    let submission = submission();
    let mut renders = vec![render(&submission, None, None)];
    assert_eq!(demands(&renders), []);
    renders.push(render(&submission, Some(0), None));
    assert_eq!(demands(&renders).len(), 2);
    renders[0].waited = Duration::ZERO;
    assert_eq!(demands(&renders).len(), 1);
}
