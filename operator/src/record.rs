//! What the operator keeps of one resource.
//!
//! Resources are watched untyped and read one by one, so one that cannot be read stops no other.

use std::time::{Duration, Instant};

use k8s_openapi::jiff::{SignedDuration, Timestamp};
use kube::{ResourceExt, api::DynamicObject};
use quatfarm_crd::{JuliaRenderStatus, Phase, Reason};
use quatfarm_protocol::{FarmId, Job, JobId};
use quatfarm_scene::{Render, Revision, Survey, ValidationError};
use quatfarm_scheduler::Submission;

use crate::{Limits, limits};

/// Names one resource. A new resource of an old name is another one.
#[derive(Clone, Debug, PartialEq)]
pub struct Identity {
    pub uid: String,
    pub namespace: String,
    pub name: String,
}

/// One generation of a resource's spec, checked.
pub struct Spec {
    pub generation: i64,
    pub retry: Option<String>,
    /// The refusal's text, if the spec is not valid.
    pub render: Result<Valid, String>,
    ttl_seconds: Option<i64>,
    pub read_at: Instant,
    /// A finished render's status is looked at again only once for each spec.
    pub is_new: bool,
}

pub struct Valid {
    pub submission: Submission,
    pub hash: String,
    /// Unknown while the frames of a long film are being checked.
    pub survey: Option<Survey>,
    /// The title of a render that is only being timed.
    pub trial: Option<String>,
    pub deadline_seconds: Option<u32>,
    max_gpu_seconds: f64,
    /// The priority that it asked for, if the namespace may not have it.
    pub lowered_from: Option<i32>,
}

pub struct Record {
    pub identity: Identity,
    pub created: Option<Timestamp>,
    pub arrival: u64,
    pub spec: Spec,
    pub keep_workers: u32,
    pub is_over_quota: bool,
    /// The operator is the only writer, so this is the truth, and `written` follows it.
    pub status: JuliaRenderStatus,
    pub written: JuliaRenderStatus,
    pub next_write: Instant,
    pub in_flight: bool,
    /// The last call failed, so even an outcome waits for `next_write`.
    pub backing_off: bool,
    /// Its last warning, and when that was.
    pub warned: Option<(Option<Reason>, Instant)>,
}

/// A film of more frames is checked beside the operator's loop, so that it holds up no other.
const QUICKLY_SURVEYED: u32 = 100;

/// A small render is done by then, and gets one write in all.
const FIRST_WRITE: Duration = Duration::from_millis(400);

/// The pods that an annotation asks to be kept warm. Anything but a number asks for none.
pub fn keep_workers(object: &DynamicObject) -> u32 {
    let count = object.annotations().get(quatfarm_crd::KEEP_WORKERS);
    count.and_then(|count| count.parse().ok()).unwrap_or(0)
}

fn trial_title(object: &DynamicObject) -> Option<&String> {
    let title = object.annotations().get(quatfarm_crd::TRIAL);
    title.filter(|title| !quatfarm_crd::says_no(title))
}

impl Identity {
    pub fn of(object: &DynamicObject) -> Option<Self> {
        let metadata = &object.metadata;
        Some(Self {
            uid: metadata.uid.clone()?,
            namespace: metadata.namespace.clone()?,
            name: metadata.name.clone()?,
        })
    }
}

impl Valid {
    /// Why it is past the installer's limit, if it is. That is known once all frames are checked.
    pub fn excess(&self) -> Option<String> {
        self.survey?;
        limits::excess(&self.submission.job.film, self.max_gpu_seconds)
    }
}

impl Spec {
    pub fn read(
        farm: FarmId,
        identity: &Identity,
        object: &DynamicObject,
        limits: &Limits,
    ) -> Self {
        let (spec, status) = (&object.data["spec"], &object.data["status"]);
        let valid = |render: Render| {
            let policy = limits.policy(&identity.namespace, &render);
            let asked = render.scheduling.priority;
            let trial = trial_title(object).cloned();
            let job = Job {
                id: JobId::new(farm, &identity.uid, &render.film, trial.is_some()),
                was_under_way: ["Rendering", "Suspended"]
                    .map(Some)
                    .contains(&status["phase"].as_str())
                    && status["sceneHash"] == render.film.hash(),
                namespace: identity.namespace.clone(),
                name: identity.name.clone(),
                film: render.film,
                revision: Revision,
            };
            Valid {
                hash: job.film.hash(),
                survey: None,
                trial,
                deadline_seconds: render.active_deadline_seconds,
                max_gpu_seconds: limits.max_gpu_seconds,
                lowered_from: (asked != policy.scheduling.priority).then_some(asked),
                submission: Submission { job, policy },
            }
        };
        let mut read = Self {
            generation: object.metadata.generation.unwrap_or_default(),
            retry: quatfarm_crd::retry_of(object),
            render: Render::from_spec(spec.clone())
                .map(valid)
                .map_err(|refusal| refusal.to_string()),
            ttl_seconds: spec["ttlSecondsAfterFinished"].as_i64(),
            is_new: true,
            read_at: Instant::now(),
        };
        if let Some(film) = read
            .unsurveyed()
            .map(|job| &job.film)
            .filter(|film| film.count() <= QUICKLY_SURVEYED)
        {
            read.note_survey(film.survey());
        }
        read
    }

    /// An annotation changes no generation.
    pub fn is_of(&self, object: &DynamicObject) -> bool {
        let trial = self.render.as_ref().map(|valid| valid.trial.as_ref());
        object.metadata.generation == Some(self.generation)
            && self.retry == quatfarm_crd::retry_of(object)
            && !trial.is_ok_and(|trial| trial != trial_title(object))
    }

    pub fn unsurveyed(&self) -> Option<&Job> {
        let valid = self
            .render
            .as_ref()
            .ok()
            .filter(|valid| valid.survey.is_none());
        valid.map(|valid| &valid.submission.job)
    }

    pub fn note_survey(&mut self, survey: Result<Survey, ValidationError>) {
        self.is_new = true;
        if let Ok(valid) = &mut self.render {
            match survey
                .and_then(|survey| survey.check_backend(valid.submission.policy.scheduling.backend))
            {
                Ok(survey) => {
                    valid.submission.job.film.adopt(survey);
                    valid.survey = Some(survey);
                }
                Err(refusal) => self.render = Err(refusal.to_string()),
            }
        }
    }

    /// An edit that leaves the film as it is does not check it again.
    pub fn replace(&mut self, mut new: Self) {
        if let (Ok(old), Some(job)) = (&self.render, new.unsurveyed())
            && let Some(survey) = old.survey.filter(|_| old.submission.job.id == job.id)
        {
            new.note_survey(Ok(survey));
        }
        *self = new;
    }
}

impl Record {
    pub fn new(identity: Identity, object: &DynamicObject, arrival: u64, spec: Spec) -> Self {
        let status = JuliaRenderStatus::of(object);
        Self {
            spec,
            identity,
            created: object
                .metadata
                .creation_timestamp
                .as_ref()
                .map(|time| time.0),
            arrival,
            keep_workers: keep_workers(object),
            is_over_quota: false,
            written: status.clone(),
            status,
            next_write: Instant::now() + FIRST_WRITE,
            in_flight: false,
            backing_off: false,
            warned: None,
        }
    }

    /// Another operator may have written it: one that has since been replaced, or that this one waits for.
    /// A success is written again over the first's word, and taken from the second. Returns whether it was taken.
    pub fn heed_status(&mut self, object: &DynamicObject) -> bool {
        let found = JuliaRenderStatus::of(object);
        let has_succeeded = |status: &JuliaRenderStatus| status.phase == Some(Phase::Succeeded);
        let is_taken = has_succeeded(&found)
            && (found.observed_generation, &found.retry)
                == (self.spec.generation, &self.spec.retry)
            && self.status.reason() == Some(Reason::WaitingForDispatcher);
        if is_taken {
            self.status = found.clone();
        }
        if is_taken || has_succeeded(&self.written) && !has_succeeded(&found) {
            self.written = found;
        }
        is_taken
    }

    /// While workers may trace it.
    pub fn submission(&self) -> Option<&Submission> {
        let valid = self.spec.render.as_ref().ok()?;
        (!self.status.is_finished() && !self.is_over_quota).then_some(&valid.submission)
    }

    /// One that is being checked, waits for room or may be tried again is kept as suspended, so that its segments are not swept up.
    pub fn wanted(&self) -> Option<Submission> {
        let mut submission = self.spec.render.as_ref().ok()?.submission.clone();
        submission.policy.suspended |=
            self.spec.unsurveyed().is_some() || self.submission().is_none();
        (!self.status.is_finished() || self.status.can_resume()).then_some(submission)
    }

    /// Whether `ttlSecondsAfterFinished` has run out.
    pub fn is_expired(&self, now: Timestamp) -> bool {
        let finished = self.status.completion_time.as_ref();
        (finished.zip(self.spec.ttl_seconds))
            .is_some_and(|(at, ttl)| now.duration_since(at.0) >= SignedDuration::from_secs(ttl))
    }
}
