//! What the operator learns from the store, by asking the stitchers every few seconds: whose image has gone, what a
//! failed render took, and how much each namespace holds. It also keeps each namespace's passes fresh.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    time::{Duration, Instant},
};

use k8s_openapi::{apimachinery::pkg::apis::meta::v1::Time, jiff::Timestamp};
use kube::{
    Api, Client,
    api::{Patch, PatchParams},
};
use quatfarm_crd::{Download, Phase, Reason, ResultPass, ResultPassSpec};
use quatfarm_protocol::{Holdings, JobId, Question, ResultId, Right, Tickets, Totals, today};
use quatfarm_queue::Queue;
use tokio::time::{sleep, timeout};

use crate::{Limits, record::Record, status};

const REST: Duration = Duration::from_secs(1);
const QUICK_ANSWER: Duration = Duration::from_secs(1);
const SLOW_ANSWER: Duration = Duration::from_secs(20);
/// So many of the longest URLs still fit in a message.
const RESULTS_IN_A_QUESTION: usize = 1000;
/// For so long after a render has ended, its stitcher may still be writing.
const SETTLING_SECONDS: i64 = 10;
/// Passes are written again this often, in case someone has deleted them.
const RENEW_EVERY: Duration = Duration::from_secs(3600);
const RENEW_AFTER_A_FAILURE: Duration = Duration::from_secs(30);

/// One outcome of one resource.
type Ending = (String, Option<Time>);

pub struct Auditor {
    pub queue: Queue,
    pub client: Client,
    pub downloads: Option<(Download, Tickets)>,
    pub memory: Memory,
}

#[derive(Default)]
pub struct Memory {
    /// Of each stitcher's inventory, when the outputs were last held to it.
    versions: HashMap<String, u64>,
    renewals: HashMap<String, Instant>,
    /// The failed renders whose totals have been asked for.
    asked: BTreeSet<String>,
}

#[derive(Default)]
pub struct Agenda {
    namespaces: BTreeSet<String>,
    /// Those with a quota that may have stored more, or be waiting for room.
    changing: BTreeSet<String>,
    succeeded: Vec<(Ending, (ResultId, bool))>,
    /// With whether it has only just failed.
    failed: Vec<(Ending, JobId, bool)>,
}

#[derive(Default)]
pub struct Findings {
    pub bytes: Option<BTreeMap<String, u64>>,
    outputs: Vec<(Ending, Option<String>)>,
    spent: Vec<(Ending, Totals)>,
}

impl Agenda {
    pub fn of<'a>(records: impl Iterator<Item = &'a Record>, limits: &Limits) -> Self {
        let (mut agenda, now) = (Self::default(), Timestamp::now().as_second());
        for Record {
            identity,
            status,
            spec,
            ..
        } in records
        {
            agenda.namespaces.insert(identity.namespace.clone());
            let Ok(job) = spec.render.as_ref().map(|valid| &valid.submission.job) else {
                continue;
            };
            let ending = (identity.uid.clone(), status.completion_time.clone());
            let is_recent = ending
                .1
                .as_ref()
                .is_none_or(|end| now - end.0.as_second() < SETTLING_SECONDS);
            if is_recent
                && status.phase != Some(Phase::Suspended)
                && limits.quota_bytes(&job.namespace).is_some()
            {
                agenda.changing.insert(job.namespace.clone());
            }
            if let Some(hash) = status
                .scene_hash
                .clone()
                .filter(|_| status.output.is_some() || status.reason() == Some(Reason::Removed))
            {
                let id = ResultId {
                    namespace: job.namespace.clone(),
                    name: job.name.clone(),
                    hash,
                };
                agenda
                    .succeeded
                    .push((ending, (id, status.output.is_some())));
            } else if status.can_resume() && (is_recent || status.totals.is_none()) {
                agenda.failed.push((ending, job.id, is_recent));
            }
        }
        agenda
    }
}

impl Findings {
    /// A render that has been started again meanwhile is left alone.
    pub fn apply(self, records: &mut HashMap<String, Record>) {
        fn same<'a>(
            records: &'a mut HashMap<String, Record>,
            (uid, end): &Ending,
        ) -> Option<&'a mut Record> {
            records
                .get_mut(uid)
                .filter(|record| record.status.completion_time == *end)
        }
        for (ending, url) in self.outputs {
            if let Some(record) = same(records, &ending) {
                status::note_output(&mut record.status, url, Timestamp::now());
            }
        }
        for (ending, totals) in self.spent {
            if let Some(record) = same(records, &ending) {
                status::note_spent(&mut record.status, &totals);
            }
        }
    }
}

impl Auditor {
    pub async fn run(mut self, agenda: Agenda) -> (Self, Option<Findings>) {
        let mut findings = Findings::default();
        self.renew_passes(agenda.namespaces).await;
        let question = Question::Holdings {
            changed: Vec::from_iter(agenda.changing),
        };
        if let Some(Holdings {
            version: (stitcher, version),
            bytes,
        }) = self.queue.ask(&question, QUICK_ANSWER).await
        {
            self.renew_passes(bytes.keys().cloned()).await;
            findings.bytes = Some(bytes);
            if self.memory.versions.get(&stitcher) != Some(&version)
                && let Some(outputs) = self.outputs(&agenda.succeeded).await
            {
                self.memory.versions.insert(stitcher, version);
                findings.outputs = outputs;
            }
            self.memory
                .asked
                .retain(|uid| agenda.failed.iter().any(|((failed, _), ..)| failed == uid));
            for (ending, job, is_recent) in agenda.failed {
                if (is_recent || !self.memory.asked.contains(&ending.0))
                    && let Some(totals) = self
                        .queue
                        .ask::<Option<Totals>>(&Question::Spent(job), QUICK_ANSWER)
                        .await
                {
                    self.memory.asked.insert(ending.0.clone());
                    findings.spent.extend(totals.map(|totals| (ending, totals)));
                }
            }
        }
        (self, Some(findings))
    }

    /// Resolves once it has rested, with nothing found. The next agenda is made only then, so it is fresh.
    pub async fn rest(self) -> (Self, Option<Findings>) {
        sleep(REST).await;
        (self, None)
    }

    async fn outputs(
        &self,
        succeeded: &[(Ending, (ResultId, bool))],
    ) -> Option<Vec<(Ending, Option<String>)>> {
        let mut outputs = Vec::new();
        for part in succeeded.chunks(RESULTS_IN_A_QUESTION) {
            let (endings, results): (Vec<_>, _) = part.iter().cloned().unzip();
            let urls: Vec<Option<String>> = self
                .queue
                .ask(&Question::Outputs(results), SLOW_ANSWER)
                .await?;
            outputs.extend(endings.into_iter().zip(urls));
        }
        Some(outputs)
    }

    async fn renew_passes(&mut self, namespaces: impl IntoIterator<Item = String>) {
        let Some((place, tickets)) = &self.downloads else {
            return;
        };
        for namespace in namespaces {
            if self
                .memory
                .renewals
                .get(&namespace)
                .is_some_and(|due| Instant::now() < *due)
            {
                continue;
            }
            let (passes, mut wait) = (
                Api::<ResultPass>::namespaced(self.client.clone(), &namespace),
                RENEW_EVERY,
            );
            for right in [Right::Delete, Right::Read] {
                let download = Download {
                    ticket: tickets.issue_for_namespace(&namespace, right, today()),
                    ..place.clone()
                };
                let (pass, params) = (
                    Patch::Apply(ResultPass::new(right.name(), ResultPassSpec { download })),
                    PatchParams::apply("quatfarm").force(),
                );
                match timeout(SLOW_ANSWER, passes.patch(right.name(), &params, &pass)).await {
                    Ok(Ok(_)) => continue,
                    // The store may hold results of a namespace that has gone, or of another cluster's.
                    Ok(Err(kube::Error::Api(status))) if status.code == 404 => {}
                    outcome => tracing::warn!(
                        namespace,
                        "cannot write its ResultPass: {:?}",
                        outcome.map(|outcome| outcome.err().map(|error| error.to_string()))
                    ),
                }
                wait = RENEW_AFTER_A_FAILURE;
            }
            self.memory
                .renewals
                .insert(namespace, Instant::now() + wait);
        }
    }
}
