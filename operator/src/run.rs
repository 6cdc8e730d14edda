//! The operator's loop: follow the resources, tell the dispatcher what is wanted, and write status.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    time::{Duration, Instant},
};

use futures::StreamExt;
use k8s_openapi::jiff::Timestamp;
use kube::{Client, api::DynamicObject, runtime::watcher::Event};
use prometheus::Registry;
use quatfarm_crd::{Download, JuliaRenderStatus};
use quatfarm_dispatcher::{Dispatcher, Snapshot, Wanted};
use quatfarm_protocol::{FarmId, ResultId, Tickets};
use quatfarm_queue::Queue;
use quatfarm_scheduler::Wait;
use tokio::{
    sync::watch,
    task::JoinSet,
    time::{error::Elapsed, sleep, timeout},
};
use tokio_util::{sync::CancellationToken, task::AbortOnDropHandle};

use crate::{
    Limits,
    audit::{Agenda, Auditor, Findings},
    history::export::HistoryExport,
    metrics::Metrics,
    pools::Pools,
    record::{Identity, Record, Spec, keep_workers},
    status,
    surveys::Surveys,
    watch::{farm_id, watch_renders},
    writer::{Writer, notice},
};

/// A resource's status is written at most this often, but an outcome is written at once.
const WRITE_GAP: Duration = Duration::from_secs(1);
/// A store or a link that comes and goes raises a warning no more often than this.
const WARNING_GAP: Duration = Duration::from_secs(10);
const CALLS_AT_ONCE: usize = 16;
const CALL_TIMEOUT: Duration = Duration::from_secs(10);
const LONGEST_ROUND: Duration = Duration::from_millis(200);
const EVENTS_IN_A_ROUND: usize = 512;

#[derive(Debug, thiserror::Error)]
pub enum OperatorError {
    #[error(transparent)]
    Metrics(#[from] prometheus::Error),
    #[error("the lease was lost; stopping, so that one replica leads")]
    LeaseLost,
    #[error("a task failed: {0}")]
    Panic(#[from] tokio::task::JoinError),
}

/// What became of a call about one resource.
struct Answer {
    uid: String,
    wrote: Option<JuliaRenderStatus>,
    outcome: Result<kube::Result<()>, Elapsed>,
}

pub struct Operator {
    farm: FarmId,
    writer: Writer,
    limits: Limits,
    metrics: Metrics,
    history_export: HistoryExport,
    history_map: Option<String>,
    /// By uid.
    records: HashMap<String, Record>,
    /// The uids seen so far, while the watch lists everything anew.
    relisted: Option<HashSet<String>>,
    arrivals: u64,
    listed: watch::Sender<bool>,
    wanted: watch::Sender<Wanted>,
    wanted_is_stale: bool,
    snapshots: watch::Receiver<Snapshot>,
    dispatcher: Option<Dispatcher>,
    calls: JoinSet<Answer>,
    surveys: Surveys,
    pools: Option<Pools>,
    downloads: Option<(Download, Tickets)>,
    queue: Queue,
    audits: JoinSet<(Auditor, Option<Findings>)>,
    /// What each namespace holds in the store.
    stored_bytes: BTreeMap<String, u64>,
}

impl Operator {
    pub fn new(
        client: Client,
        queue: Queue,
        limits: Limits,
        instance: String,
        registry: &Registry,
    ) -> Result<Self, OperatorError> {
        let wanted = watch::Sender::new(None);
        let (dispatcher, snapshots) = Dispatcher::new(queue.clone(), wanted.subscribe(), registry)?;
        Ok(Self {
            farm: FarmId::default(),
            writer: Writer { client, instance },
            limits,
            metrics: Metrics::register(registry)?,
            history_export: HistoryExport::register(registry)?,
            history_map: None,
            records: HashMap::new(),
            relisted: None,
            arrivals: 0,
            listed: watch::Sender::new(false),
            wanted,
            wanted_is_stale: false,
            snapshots,
            dispatcher: Some(dispatcher),
            calls: JoinSet::new(),
            surveys: Surveys::default(),
            pools: None,
            downloads: None,
            queue,
            audits: JoinSet::new(),
            stored_bytes: BTreeMap::new(),
        })
    }

    /// Scales the pools of these PodTemplates from now on.
    pub fn scale(&mut self, templates: &[String], registry: &Registry) -> prometheus::Result<()> {
        self.pools = Some(Pools::start(templates, self.writer.clone(), registry)?);
        Ok(())
    }

    /// Keeps the durations of recent renders in this ConfigMap.
    pub fn keep_history(&mut self, config_map: String) {
        self.history_map = Some(config_map);
    }

    /// Says in each render's status where its image can be fetched.
    pub fn offer_downloads(&mut self, namespace: String, service: String, tickets: Tickets) {
        let ticket = String::new();
        self.downloads = Some((
            Download {
                namespace,
                service,
                ticket,
            },
            tickets,
        ));
    }

    /// True once every resource has been read.
    pub fn listed(&self) -> watch::Receiver<bool> {
        self.listed.subscribe()
    }

    /// Works until `stop`. Workers and stitchers carry on without it.
    pub async fn run(mut self, stop: CancellationToken) -> Result<(), OperatorError> {
        let dispatcher = self.dispatcher.take().expect("`run` takes the operator");
        let Some(farm) = stop
            .run_until_cancelled(farm_id(self.writer.client.clone()))
            .await
        else {
            return Ok(());
        };
        self.farm = farm;
        let mut dispatching = AbortOnDropHandle::new(tokio::spawn(dispatcher.run(farm)));
        let _keeping_history = self.history_map.take().map(|name| {
            AbortOnDropHandle::new(tokio::spawn(
                self.history_export
                    .clone()
                    .keep(self.writer.client.clone(), name),
            ))
        });
        let auditor = Auditor {
            queue: self.queue.clone(),
            client: self.writer.client.clone(),
            downloads: self.downloads.clone(),
            memory: Default::default(),
        };
        self.audits.spawn(auditor.rest());
        let mut events = std::pin::pin!(
            watch_renders(self.writer.client.clone()).ready_chunks(EVENTS_IN_A_ROUND)
        );
        loop {
            tokio::select! {
                () = stop.cancelled() => return Ok(()),
                ended = &mut dispatching => return Ok(ended?),
                Some(events) = events.next() => events.into_iter().for_each(|event| self.observe(event)),
                Some(answer) = self.calls.join_next() => self.hear(answer?),
                Some(ended) = self.surveys.end_one(&mut self.records) => {
                    ended?;
                    self.wanted_is_stale = true;
                }
                Some(ended) = self.audits.join_next() => self.hear_audit(ended?),
                Ok(()) = self.snapshots.changed() => {}
                () = sleep(LONGEST_ROUND) => {}
            }
            while let Some(answer) = self.calls.try_join_next() {
                self.hear(answer?);
            }
            if *self.listed.borrow() {
                self.update_statuses();
                self.update_wanted();
                self.surveys.start(self.records.values());
                self.start_calls();
                if let Some(pools) = &mut self.pools {
                    pools.steer(self.records.values(), &self.snapshots.borrow())?;
                }
            }
        }
    }

    fn hear_audit(&mut self, (auditor, findings): (Auditor, Option<Findings>)) {
        let Some(mut findings) = findings else {
            self.audits
                .spawn(auditor.run(Agenda::of(self.records.values(), &self.limits)));
            return;
        };
        if let Some(bytes) = findings.bytes.take() {
            self.metrics
                .note_quotas(bytes.iter().filter_map(|(namespace, bytes)| {
                    Some((
                        namespace,
                        *bytes as f64 / self.limits.quota_bytes(namespace)? as f64,
                    ))
                }));
            self.stored_bytes = bytes;
        }
        findings.apply(&mut self.records);
        self.audits.spawn(auditor.rest());
    }

    fn observe(&mut self, event: Event<DynamicObject>) {
        match event {
            Event::Init => self.relisted = Some(HashSet::new()),
            Event::Apply(object) | Event::InitApply(object) => self.observe_object(&object),
            Event::Delete(object) => {
                self.forget(object.metadata.uid.as_deref().unwrap_or_default())
            }
            Event::InitDone => {
                let seen = self.relisted.take().unwrap_or_default();
                self.records.retain(|uid, _| seen.contains(uid));
                self.wanted_is_stale = true;
                self.listed.send_replace(true);
            }
        }
    }

    fn observe_object(&mut self, object: &DynamicObject) {
        let Some(identity) = Identity::of(object) else {
            return;
        };
        // Someone else's finalizer may hold it for long, and its work is over either way.
        if object.metadata.deletion_timestamp.is_some() {
            return self.forget(&identity.uid);
        }
        if let Some(seen) = &mut self.relisted {
            seen.insert(identity.uid.clone());
        }
        // An annotation changes no generation.
        if let Some(record) = self.records.get_mut(&identity.uid) {
            record.keep_workers = keep_workers(object);
            self.wanted_is_stale |= record.heed_status(object);
        }
        let read = || Spec::read(self.farm, &identity, object, &self.limits);
        match self.records.get_mut(&identity.uid) {
            Some(record) if record.spec.is_of(object) => return,
            Some(record) => record.spec.replace(read()),
            None => {
                self.arrivals += 1;
                let record = Record::new(identity.clone(), object, self.arrivals, read());
                self.records.insert(record.identity.uid.clone(), record);
            }
        }
        self.wanted_is_stale = true;
    }

    fn forget(&mut self, uid: &str) {
        self.wanted_is_stale |= self.records.remove(uid).is_some();
    }

    fn update_statuses(&mut self) {
        let (snapshot, now) = (self.snapshots.borrow_and_update(), Timestamp::now());
        for record in self.records.values_mut() {
            if record.status.is_finished() && !std::mem::take(&mut record.spec.is_new) {
                continue;
            }
            let job = record
                .spec
                .render
                .as_ref()
                .ok()
                .map(|valid| valid.submission.job.id);
            let mut job_status = job.and_then(|job| snapshot.job_status(job));
            if let (Some(pools), Some(job_status)) = (&self.pools, &mut job_status) {
                pools.explain(job_status);
            }
            let namespace = &record.identity.namespace;
            let full = self
                .stored_bytes
                .get(namespace)
                .zip(self.limits.quota_bytes(namespace))
                .filter(|(bytes, quota)| *bytes >= quota);
            self.wanted_is_stale |=
                std::mem::replace(&mut record.is_over_quota, full.is_some()) != full.is_some();
            if let Some((bytes, quota)) = full {
                job_status.get_or_insert_default().wait = Some(Wait::Quota(format!(
                    "the namespace's results take {:.1} MB, and its quota is {:.1} MB; make room with quatfarm rm or prune",
                    *bytes as f64 / 1e6,
                    quota as f64 / 1e6
                )));
            }
            let mut next = status::next(&record.spec, &record.status, job_status.as_ref(), now);
            let Identity {
                namespace, name, ..
            } = &record.identity;
            next.download = (self.downloads.as_ref().zip(next.scene_hash.clone()))
                .filter(|_| {
                    record
                        .spec
                        .render
                        .as_ref()
                        .is_ok_and(|valid| valid.trial.is_none())
                })
                .map(|((place, tickets), hash)| Download {
                    ticket: tickets.issue(&ResultId {
                        namespace: namespace.clone(),
                        name: name.clone(),
                        hash,
                    }),
                    ..place.clone()
                });
            self.metrics.note_change(&record.status, &next, now);
            self.wanted_is_stale |= next.is_finished() != record.status.is_finished();
            let succeeded_now = next.totals.is_some() && record.status.totals.is_none();
            record.status = next;
            if succeeded_now {
                self.history_export.note(record);
            }
        }
        let statuses = self.records.values().map(|record| &record.status);
        self.metrics.count_backlog(statuses);
        self.metrics.count_phases(
            self.records
                .values()
                .filter_map(|record| record.status.phase),
        );
    }

    fn update_wanted(&mut self) {
        if std::mem::take(&mut self.wanted_is_stale) {
            let mut unfinished: Vec<&Record> = self
                .records
                .values()
                .filter(|record| !record.status.is_finished() || record.status.can_resume())
                .collect();
            unfinished.sort_by_key(|record| (record.created, record.arrival));
            let submissions = unfinished.into_iter().filter_map(Record::wanted);
            self.wanted.send_replace(Some(submissions.collect()));
        }
    }

    fn start_calls(&mut self) {
        let (now, clock) = (Instant::now(), Timestamp::now());
        let is_outcome = |record: &Record| {
            record.status.is_finished() && record.status.phase != record.written.phase
        };
        let mut due: Vec<&mut Record> = (self.records.values_mut())
            .filter(|record| {
                !record.in_flight
                    && (now >= record.next_write || is_outcome(record) && !record.backing_off)
            })
            .filter(|record| record.status != record.written || record.is_expired(clock))
            .collect();
        due.sort_by_key(|record| (!is_outcome(record), record.next_write));
        for record in due
            .into_iter()
            .take(CALLS_AT_ONCE.saturating_sub(self.calls.len()))
        {
            record.in_flight = true;
            let (writer, identity, generation) = (
                self.writer.clone(),
                record.identity.clone(),
                record.spec.generation,
            );
            let wrote = (record.status != record.written).then(|| record.status.clone());
            let may_warn = (record.warned).is_none_or(|(reason, at)| {
                reason != record.status.reason() || now - at >= WARNING_GAP
            });
            let notice = notice(&record.written, &record.status, may_warn);
            if notice.as_ref().is_some_and(|notice| notice.warning) {
                record.warned = Some((record.status.reason(), now));
            }
            self.calls.spawn(async move {
                let outcome = match &wrote {
                    Some(status) => {
                        timeout(CALL_TIMEOUT, writer.write_status(&identity, status)).await
                    }
                    None => timeout(CALL_TIMEOUT, writer.expire(&identity, generation)).await,
                };
                if let (Ok(Ok(())), Some(notice)) = (&outcome, notice) {
                    tracing::info!(
                        namespace = identity.namespace,
                        name = identity.name,
                        reason = notice.reason,
                        "{}",
                        notice.note
                    );
                    let _ = timeout(CALL_TIMEOUT, writer.announce(&identity, notice)).await;
                }
                Answer {
                    uid: identity.uid,
                    wrote,
                    outcome,
                }
            });
        }
    }

    fn hear(&mut self, answer: Answer) {
        let Some(record) = self.records.get_mut(&answer.uid) else {
            return;
        };
        record.in_flight = false;
        record.next_write = Instant::now() + WRITE_GAP;
        let failure = match answer.outcome {
            Ok(outcome) => outcome.err().map(|error| error.to_string()),
            Err(elapsed) => Some(elapsed.to_string()),
        };
        match (&failure, answer.wrote) {
            (None, Some(status)) => record.written = status,
            (Some(error), _) if !record.backing_off => {
                let Identity {
                    namespace, name, ..
                } = &record.identity;
                tracing::warn!(
                    namespace,
                    name,
                    "cannot write to the API server, and will try again: {error}"
                );
            }
            _ => {}
        }
        record.backing_off = failure.is_some();
    }
}
