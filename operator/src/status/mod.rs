//! The next status of a resource, from its spec, its last status and how its job stands. No client.

mod conditions;
#[cfg(test)]
mod tests;

use k8s_openapi::{apimachinery::pkg::apis::meta::v1::Time, jiff::Timestamp};
use quatfarm_crd::{JuliaRenderStatus, Phase, Reason, RenderTotals};
use quatfarm_protocol::{Stored, Totals};
use quatfarm_scheduler::{JobStatus, Outcome, Wait};

use crate::record::{Spec, Valid};

/// Time for a stitcher to look at the store.
const FIRST_LOOK: std::time::Duration = std::time::Duration::from_secs(5);
const TRY_AGAIN: &str = "To try again with the finished tiles, run quatfarm retry.";

/// Where a render stands, in words.
struct Verdict {
    phase: Phase,
    reason: String,
    message: String,
}

fn verdict(phase: Phase, reason: Reason, message: impl Into<String>) -> Verdict {
    Verdict {
        phase,
        reason: reason.name().into(),
        message: message.into(),
    }
}

pub fn next(
    spec: &Spec,
    last: &JuliaRenderStatus,
    job_status: Option<&JobStatus>,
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
    let refused = last.reason() == Some(Reason::InvalidScene);
    if refused && last.observed_generation == spec.generation && spec.unsurveyed().is_some() {
        return JuliaRenderStatus {
            retry: spec.retry.clone(),
            ..last.clone()
        };
    }
    let is_same = (&last.scene_hash, last.frames) == (&hash, frames);
    let mut status = if is_same {
        last.clone()
    } else {
        JuliaRenderStatus::default()
    };
    let has_more_time = spec
        .render
        .as_ref()
        .is_ok_and(|valid| is_reprieved(&status, valid));
    if has_more_time || status.is_finished() && spec.retry.is_some() && status.retry != spec.retry {
        status = JuliaRenderStatus::default();
    }
    let verdict = match (&spec.render, final_verdict(&status)) {
        (Err(refusal), _) => verdict(Phase::Failed, Reason::InvalidScene, refusal),
        (Ok(valid), Some(_))
            if let Some(deadline) = valid.deadline_seconds
                && status.reason() == Some(Reason::DeadlineExceeded)
                && status.observed_generation != spec.generation =>
        {
            too_late(deadline, None)
        }
        (Ok(_), Some(verdict)) => verdict,
        (Ok(valid), None) if let Some(excess) = valid.excess() => {
            verdict(Phase::Failed, Reason::TooMuchWork, &excess)
        }
        (Ok(valid), None) => {
            let job_status = job_status.cloned().unwrap_or_default();
            // The image may have been stored in time while no operator ran.
            let may_be_stored = status.phase == Some(Phase::Rendering)
                && job_status.rows_done.is_none()
                && spec.read_at.elapsed() < FIRST_LOOK;
            let deadline = valid.deadline_seconds.filter(|_| !may_be_stored);
            advance(&mut status, valid, &job_status, deadline, now)
        }
    };
    (status.scene_hash, status.frames) = (hash, frames);
    (status.observed_generation, status.retry) = (spec.generation, spec.retry.clone());
    status.phase = Some(verdict.phase);
    status.conditions = conditions::of(&verdict, spec.generation, &last.conditions, now);
    if verdict.phase.is_finished() {
        status.completion_time.get_or_insert(Time(now));
        (status.seconds_left, status.time_left) = (None, None);
    }
    if verdict.phase == Phase::Failed {
        (status.workers, status.gpu_workers) = (Some(0), Some(0));
    }
    status
}

/// Of a render that has succeeded: where its image is now, if anywhere.
pub fn note_output(status: &mut JuliaRenderStatus, url: Option<String>, now: Timestamp) {
    if status.output != url {
        let verdict = match &url {
            Some(url) => verdict(
                Phase::Succeeded,
                Reason::Stored,
                format!("the image is at {url}"),
            ),
            None => verdict(
                Phase::Succeeded,
                Reason::Removed,
                "the image has been removed from the store; quatfarm retry renders it again",
            ),
        };
        status.conditions = conditions::of(
            &verdict,
            status.observed_generation,
            &status.conditions,
            now,
        );
        status.output = url;
    }
}

/// Of a render that has failed.
pub fn note_spent(status: &mut JuliaRenderStatus, totals: &Totals) {
    let times = status
        .start_time
        .as_ref()
        .zip(status.completion_time.as_ref());
    let seconds = times.map_or(0.0, |(start, end)| {
        end.0.duration_since(start.0).as_secs_f64()
    });
    status.totals = RenderTotals::of(totals, 0, false, seconds);
}

/// Whether it failed at its deadline, which now allows more time than it had.
fn is_reprieved(status: &JuliaRenderStatus, valid: &Valid) -> bool {
    let times = status
        .start_time
        .as_ref()
        .zip(status.completion_time.as_ref());
    let had = times.map_or(0, |(start, end)| end.0.as_second() - start.0.as_second());
    status.reason() == Some(Reason::DeadlineExceeded)
        && valid
            .deadline_seconds
            .is_none_or(|deadline| i64::from(deadline) > had)
}

fn too_late(deadline: u32, wait: Option<&Wait>) -> Verdict {
    let wait = wait
        .map(|wait| format!(", while {wait}"))
        .unwrap_or_default();
    let message = format!(
        "the render passed its activeDeadlineSeconds of {deadline}{wait}. To go on from the finished tiles, raise that past status.duration, or run quatfarm retry."
    );
    verdict(Phase::Failed, Reason::DeadlineExceeded, message)
}

/// As on a Job, an outcome is final. A refusal is not an outcome: the limit may have been raised.
fn final_verdict(status: &JuliaRenderStatus) -> Option<Verdict> {
    let phase = status.phase.filter(|phase| phase.is_finished())?;
    let summary = status
        .summary()
        .filter(|_| status.reason() != Some(Reason::TooMuchWork))?;
    Some(Verdict {
        phase,
        reason: summary.reason.clone(),
        message: summary.message.clone(),
    })
}

fn advance(
    status: &mut JuliaRenderStatus,
    valid: &Valid,
    job_status: &JobStatus,
    deadline: Option<u32>,
    now: Timestamp,
) -> Verdict {
    let suspended = valid.submission.policy.suspended;
    let moved = note_progress(status, valid, job_status);
    status.completion_time = None;
    if suspended && job_status.outcome.is_none() {
        status.start_time = None;
        return verdict(
            Phase::Suspended,
            Reason::Suspended,
            "set spec.suspend to false to go on",
        );
    }
    let seconds = now
        .duration_since(status.start_time.get_or_insert(Time(now)).0)
        .as_secs_f64();
    let overdue = deadline.filter(|deadline| seconds >= f64::from(*deadline));
    if moved || overdue.is_some() || job_status.outcome.is_some() {
        status.duration = Some(duration_text(seconds));
    }
    match (&job_status.outcome, overdue) {
        (Some(Outcome::Stored(stored)), _) => {
            status.totals =
                RenderTotals::of(&stored.totals, stored.bytes, job_status.shared, seconds);
            succeed(status, valid, stored)
        }
        (Some(Outcome::BadTile(cause)), _) => verdict(
            Phase::Failed,
            Reason::TileFailed,
            format!("{cause}. {TRY_AGAIN}"),
        ),
        (None, Some(deadline)) => too_late(deadline, job_status.wait.as_ref()),
        (None, None) => under_way(status, valid, job_status),
    }
}

/// Returns whether the count of tiles has changed.
fn note_progress(status: &mut JuliaRenderStatus, valid: &Valid, job_status: &JobStatus) -> bool {
    let film = &valid.submission.job.film;
    let total =
        i64::from(film.tile_count(film.tile_rows(valid.submission.policy.scheduling.tile_rows)));
    let before = status.tiles_done.unwrap_or(0);
    let done = match job_status.rows_done {
        Some(rows) => (total as u64 * u64::from(rows) / u64::from(film.reel().len())) as i64,
        None => {
            (before as u64 * total as u64 / status.tiles_total.unwrap_or(total).max(1) as u64)
                as i64
        }
    };
    (status.tiles_done, status.tiles_total) = (Some(done), Some(total));
    status.progress = Some(format!("{}%", 100 * done / total));
    status.workers = Some(job_status.workers.into());
    status.gpu_workers = Some(job_status.gpu_workers.into());
    status.namespace_workers = valid.submission.policy.namespace_workers.map(i64::from);
    status.seconds_left = job_status.seconds_left.map(|seconds| seconds as i64);
    status.time_left = job_status.seconds_left.map(whole_seconds_text);
    status.frames_done = (!film.is_still()).then(|| {
        format!(
            "{}/{}",
            done * i64::from(film.count()) / total,
            film.count()
        )
    });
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
    status.gpu_workers = Some(
        stored
            .totals
            .workers
            .values()
            .filter(|share| share.gpu)
            .count() as i64,
    );

    let what = if valid.submission.job.film.is_still() {
        "image"
    } else {
        "film"
    };
    if stored.empty {
        verdict(
            Phase::Succeeded,
            Reason::EmptyImage,
            valid.submission.job.film.first().why_empty(),
        )
    } else if valid.trial.is_some() {
        verdict(
            Phase::Succeeded,
            Reason::Timed,
            "the image was stored and, being a trial, thrown away",
        )
    } else if stored.found {
        verdict(
            Phase::Succeeded,
            Reason::AlreadyStored,
            format!("the {what} was already at {}", stored.url),
        )
    } else {
        verdict(
            Phase::Succeeded,
            Reason::Stored,
            format!("the {what} is at {}{}", stored.url, warning(valid)),
        )
    }
}

fn under_way(status: &JuliaRenderStatus, valid: &Valid, job_status: &JobStatus) -> Verdict {
    let begun = status.phase == Some(Phase::Rendering)
        || job_status.workers > 0
        || status.tiles_done > Some(0);
    let phase = if begun {
        Phase::Rendering
    } else {
        Phase::Pending
    };
    let (reason, mut message) = match &job_status.wait {
        _ if valid.survey.is_none() => (Reason::Checking, "checking every frame".into()),
        Some(wait) => (wait_reason(wait), wait.to_string()),
        None if status.tiles_done == status.tiles_total => {
            (Reason::Storing, "storing the image".into())
        }
        None if let Some(shortfall) = &job_status.shortfall => (
            Reason::MayNotFit,
            format!("the store may fill up: at this rate {shortfall}"),
        ),
        None if begun => (Reason::Tracing, "workers are tracing tiles".into()),
        None => (Reason::Starting, "handing out the first tiles".into()),
    };
    if let Some(asked) = valid.lowered_from {
        let allowed = valid.submission.policy.scheduling.priority;
        message += &format!(
            " (at priority {allowed}, the most that this namespace may have, not {asked})"
        );
    }
    verdict(phase, reason, message + &warning(valid))
}

fn warning(valid: &Valid) -> String {
    let warning = valid.survey.and_then(|survey| survey.warning());
    warning
        .map(|warning| format!(" (warning: {warning})"))
        .unwrap_or_default()
}

fn wait_reason(wait: &Wait) -> Reason {
    match wait {
        Wait::Nats(_) => Reason::WaitingForNats,
        Wait::OtherDispatcher => Reason::WaitingForDispatcher,
        Wait::Stitcher | Wait::StitcherUpgrade => Reason::WaitingForStitcher,
        Wait::Store(_) => Reason::WaitingForStore,
        Wait::Quota(_) => Reason::WaitingForQuota,
        Wait::Workers(_) | Wait::Upgrade => Reason::WaitingForWorkers,
        Wait::NoPool(_) => Reason::NoPool,
        Wait::Pools(_) => Reason::WaitingForPool,
        Wait::Turn => Reason::WaitingForTurn,
    }
}

fn duration_text(seconds: f64) -> String {
    if seconds < 10.0 {
        format!("{seconds:.1}s")
    } else {
        whole_seconds_text(seconds as u64)
    }
}

fn whole_seconds_text(seconds: u64) -> String {
    match seconds {
        whole @ ..60 => format!("{whole}s"),
        whole @ 60..3600 => format!("{}m{}s", whole / 60, whole % 60),
        whole => format!("{}h{}m", whole / 3600, whole % 3600 / 60),
    }
}
