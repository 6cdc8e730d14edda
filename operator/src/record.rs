//! What the operator keeps of one resource.
//!
//! Resources are watched untyped and read one by one, so one that cannot be read stops no other.

use std::time::{Duration, Instant};

use k8s_openapi::jiff::{SignedDuration, Timestamp};
use kube::{ResourceExt, api::DynamicObject};
use quatfarm_crd::JuliaRenderStatus;
use quatfarm_protocol::{Job, JobId};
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
    /// The operator is the only writer, so this is the truth, and `written` follows it.
    pub status: JuliaRenderStatus,
    pub written: JuliaRenderStatus,
    pub next_write: Instant,
    pub in_flight: bool,
    /// The last call failed, so even an outcome waits for `next_write`.
    pub backing_off: bool,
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
    pub fn read(identity: &Identity, object: &DynamicObject, limits: &Limits) -> Self {
        let spec = &object.data["spec"];
        let valid = |render: Render| {
            let policy = limits.policy(&identity.namespace, &render);
            let asked = render.scheduling.priority;
            let trial = object.annotations().get(quatfarm_crd::TRIAL).cloned();
            let job = Job {
                id: JobId::new(&identity.uid, &render.film),
                namespace: identity.namespace.clone(),
                name: identity.name.clone(),
                film: render.film,
                revision: Revision,
                trial: trial.is_some(),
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
    pub fn new(identity: Identity, object: &DynamicObject, arrival: u64, limits: &Limits) -> Self {
        let status: JuliaRenderStatus =
            serde_json::from_value(object.data["status"].clone()).unwrap_or_default();
        Self {
            spec: Spec::read(&identity, object, limits),
            identity,
            created: object
                .metadata
                .creation_timestamp
                .as_ref()
                .map(|time| time.0),
            arrival,
            keep_workers: keep_workers(object),
            written: status.clone(),
            status,
            next_write: Instant::now() + FIRST_WRITE,
            in_flight: false,
            backing_off: false,
        }
    }

    pub fn submission(&self) -> Option<&Submission> {
        let valid = self.spec.render.as_ref().ok()?;
        (!self.status.is_finished()).then_some(&valid.submission)
    }

    /// A film that is being checked is kept as suspended, so that its segments are not swept up.
    pub fn wanted(&self) -> Option<Submission> {
        let mut submission = self.submission()?.clone();
        submission.policy.suspended |= self.spec.unsurveyed().is_some();
        Some(submission)
    }

    /// Whether `ttlSecondsAfterFinished` has run out.
    pub fn is_expired(&self, now: Timestamp) -> bool {
        let finished = self.status.completion_time.as_ref();
        (finished.zip(self.spec.ttl_seconds))
            .is_some_and(|(at, ttl)| now.duration_since(at.0) >= SignedDuration::from_secs(ttl))
    }
}
