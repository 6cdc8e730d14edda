//! The next status of a resource, from its spec, its last status and its job's standing. No client.

mod conditions;
#[cfg(test)]
mod tests;
pub mod totals;

use k8s_openapi::{apimachinery::pkg::apis::meta::v1::Time, jiff::Timestamp};
use quatfarm_crd::{JuliaRenderStatus, Phase};
use quatfarm_dispatch::{Outcome, Standing, Stored, Wait};

use crate::record::{Spec, Valid};

pub const INVALID: &str = "InvalidScene";
pub const TOO_MUCH_WORK: &str = "TooMuchWork";
pub const EMPTY_IMAGE: &str = "EmptyImage";
/// Time for a stitcher to look at the store.
const FIRST_LOOK: std::time::Duration = std::time::Duration::from_secs(5);
const TRY_AGAIN: &str = "To try again, edit the scene or create the resource anew.";

/// Where a render stands, in words.
struct Verdict {
    phase: Phase,
    reason: String,
    message: String,
}

fn verdict(phase: Phase, reason: &str, message: impl Into<String>) -> Verdict {
    Verdict {
        phase,
        reason: reason.into(),
        message: message.into(),
    }
}

pub fn next(
    spec: &Spec,
    last: &JuliaRenderStatus,
    standing: Option<&Standing>,
    now: Timestamp,
) -> JuliaRenderStatus {
    let hash = spec.render.as_ref().ok().map(|valid| valid.hash.clone());
    let film = spec
        .render
        .as_ref()
        .ok()
        .map(|valid| &valid.submission.job.film);
    let frames = film
        .filter(|film| !film.is_still())
        .map(|film| film.numbers().into_inner());
    let frames = frames.map(|(first, last)| [first.into(), last.into()]);
    // A film that an earlier operator refused is not checked again.
    let refused = last
        .summary()
        .is_some_and(|summary| summary.reason == INVALID);
    if refused && last.observed_generation == spec.generation && spec.unsurveyed().is_some() {
        return last.clone();
    }
    let is_same = (&last.scene_hash, last.frames) == (&hash, frames);
    let mut status = if is_same {
        last.clone()
    } else {
        JuliaRenderStatus::default()
    };
    let verdict = match (&spec.render, final_verdict(&status)) {
        (Err(refusal), _) => verdict(Phase::Failed, INVALID, refusal),
        (Ok(_), Some(verdict)) => verdict,
        (Ok(valid), None) if let Some(excess) = valid.excess() => {
            verdict(Phase::Failed, TOO_MUCH_WORK, &excess)
        }
        (Ok(valid), None) => {
            let standing = standing.cloned().unwrap_or_default();
            // The image may have been stored in time while no operator ran.
            let may_be_stored = status.phase == Some(Phase::Rendering)
                && standing.rows_done.is_none()
                && spec.read_at.elapsed() < FIRST_LOOK;
            let deadline = valid.deadline_seconds.filter(|_| !may_be_stored);
            advance(&mut status, valid, &standing, deadline, now)
        }
    };
    (status.scene_hash, status.frames) = (hash, frames);
    status.observed_generation = spec.generation;
    status.phase = Some(verdict.phase);
    status.conditions = conditions::of(&verdict, spec.generation, &last.conditions, now);
    if verdict.phase.is_finished() {
        status.completion_time.get_or_insert(Time(now));
        status.seconds_left = None;
    }
    if verdict.phase == Phase::Failed {
        status.workers = Some(0);
    }
    status
}

/// As on a Job, an outcome is final. A refusal is not an outcome: the limit may have been raised.
fn final_verdict(status: &JuliaRenderStatus) -> Option<Verdict> {
    let phase = status.phase.filter(|phase| phase.is_finished())?;
    let summary = status
        .summary()
        .filter(|summary| summary.reason != TOO_MUCH_WORK)?;
    Some(verdict(phase, &summary.reason, &summary.message))
}

fn advance(
    status: &mut JuliaRenderStatus,
    valid: &Valid,
    standing: &Standing,
    deadline: Option<u32>,
    now: Timestamp,
) -> Verdict {
    let suspended = valid.submission.policy.suspended;
    let moved = note_progress(status, valid, standing);
    status.completion_time = None;
    if suspended && standing.outcome.is_none() {
        status.start_time = None;
        return verdict(
            Phase::Suspended,
            "Suspended",
            "set spec.suspend to false to go on",
        );
    }
    let seconds = now
        .duration_since(status.start_time.get_or_insert(Time(now)).0)
        .as_secs_f64();
    let overdue = deadline.filter(|deadline| seconds >= f64::from(*deadline));
    if moved || overdue.is_some() || standing.outcome.is_some() {
        status.duration = Some(duration_text(seconds));
    }
    match (&standing.outcome, overdue) {
        (Some(Outcome::Stored(stored)), _) => {
            status.totals = totals::of(stored, standing.shared, seconds);
            succeed(status, valid, stored)
        }
        (Some(Outcome::BadTile(cause)), _) => {
            verdict(Phase::Failed, "TileFailed", format!("{cause}. {TRY_AGAIN}"))
        }
        (None, Some(deadline)) => {
            let wait = standing
                .wait
                .as_ref()
                .map(|wait| format!(", while {wait}"))
                .unwrap_or_default();
            let message = format!(
                "the render passed its activeDeadlineSeconds of {deadline}{wait}. {TRY_AGAIN}"
            );
            verdict(Phase::Failed, "DeadlineExceeded", message)
        }
        (None, None) => under_way(status, valid, standing),
    }
}

/// Returns whether the count of tiles has changed.
fn note_progress(status: &mut JuliaRenderStatus, valid: &Valid, standing: &Standing) -> bool {
    let film = &valid.submission.job.film;
    let total =
        i64::from(film.tile_count(film.tile_rows(valid.submission.policy.scheduling.tile_rows)));
    let before = status.tiles_done.unwrap_or(0);
    let done = match standing.rows_done {
        Some(rows) => (total as u64 * u64::from(rows) / u64::from(film.reel().len())) as i64,
        None => {
            (before as u64 * total as u64 / status.tiles_total.unwrap_or(total).max(1) as u64)
                as i64
        }
    };
    (status.tiles_done, status.tiles_total) = (Some(done), Some(total));
    status.progress = Some(format!("{}%", 100 * done / total));
    status.workers = Some(standing.workers.into());
    status.seconds_left = standing.seconds_left.map(|seconds| seconds as i64);
    status.precision = valid.survey.map(|survey| match survey.frames_in_f64 {
        0 => "f32".into(),
        frames if frames == film.count() => "f64".into(),
        frames => format!("f32, and f64 in {frames} frames"),
    });
    done != before
}

fn succeed(status: &mut JuliaRenderStatus, valid: &Valid, stored: &Stored) -> Verdict {
    status.output = valid.trial.is_none().then(|| stored.url.clone());
    status.workers = Some(stored.totals.workers.len() as i64);

    let what = if valid.submission.job.film.is_still() {
        "image"
    } else {
        "film"
    };
    if stored.empty {
        verdict(
            Phase::Succeeded,
            EMPTY_IMAGE,
            valid.submission.job.film.first().why_empty(),
        )
    } else if valid.trial.is_some() {
        verdict(
            Phase::Succeeded,
            "Timed",
            "the image was stored and, being a trial, thrown away",
        )
    } else if stored.found {
        verdict(
            Phase::Succeeded,
            "AlreadyStored",
            format!("the {what} was already at {}", stored.url),
        )
    } else {
        verdict(
            Phase::Succeeded,
            "Stored",
            format!("the {what} is at {}", stored.url),
        )
    }
}

fn under_way(status: &JuliaRenderStatus, valid: &Valid, standing: &Standing) -> Verdict {
    let begun = status.phase == Some(Phase::Rendering)
        || standing.workers > 0
        || status.tiles_done > Some(0);
    let phase = if begun {
        Phase::Rendering
    } else {
        Phase::Pending
    };
    let (reason, mut message) = match &standing.wait {
        _ if valid.survey.is_none() => ("Checking", "checking every frame".into()),
        Some(wait) => (wait_reason(wait), wait.to_string()),
        None if status.tiles_done == status.tiles_total => ("Storing", "storing the image".into()),
        None if begun => ("Tracing", "workers are tracing tiles".into()),
        None => ("Starting", "handing out the first tiles".into()),
    };
    if let Some(asked) = valid.lowered_from {
        let allowed = valid.submission.policy.scheduling.priority;
        message += &format!(
            " (at priority {allowed}, the most that this namespace may have, not {asked})"
        );
    }
    verdict(phase, reason, message)
}

fn wait_reason(wait: &Wait) -> &'static str {
    match wait {
        Wait::Nats(_) => "WaitingForNats",
        Wait::OtherDispatcher => "WaitingForDispatcher",
        Wait::Stitcher => "WaitingForStitcher",
        Wait::Store(_) => "WaitingForStore",
        Wait::Workers(_) | Wait::Upgrade => "WaitingForWorkers",
        Wait::NoPool(_) => "NoPool",
        Wait::Pools(_) => "WaitingForPool",
        Wait::Turn => "WaitingForTurn",
    }
}

fn duration_text(seconds: f64) -> String {
    match seconds as u64 {
        ..10 => format!("{seconds:.1}s"),
        whole @ 10..60 => format!("{whole}s"),
        whole @ 60..3600 => format!("{}m{}s", whole / 60, whole % 60),
        whole => format!("{}h{}m", whole / 3600, whole % 3600 / 60),
    }
}
