//! The two streams, and each job's place in them. Only the dispatcher makes or removes these.

use std::{collections::BTreeSet, time::Duration};

use async_nats::jetstream::{
    consumer::{AckPolicy, pull},
    context::{ConsumerInfoErrorKind, CreateStreamErrorKind},
    stream::{Config, DiscardPolicy, RetentionPolicy, Stream},
};
use futures::TryStreamExt;
use quatfarm_protocol::JobId;

use crate::{
    ACK_WAIT, Queue,
    connection::Link,
    error::{Doing, QueueError},
    subjects::{self, RESULT_STREAM, TILE_STREAM},
};

const TILE_STREAM_BYTES: i64 = 256 << 20;
const RESULT_STREAM_BYTES: i64 = 1 << 30;
/// Frees results that came late for a render that stays suspended.
const RESULT_LIFE: Duration = Duration::from_secs(3600);
const MOST_WAITING_PULLS: i64 = 16_384;
const REPLICAS: usize = 3;
/// Marks a stream whose replicas are ours to raise.
const OURS: &str = "Made by Quatfarm, with three replicas where the servers allow.";

/// The jobs that have something in NATS.
#[derive(Debug, Default, PartialEq)]
pub struct Inventory {
    /// A consumer, or tiles.
    pub queues: BTreeSet<JobId>,
    pub results: BTreeSet<JobId>,
}

impl Queue {
    /// Makes the streams if they are missing. An installer's own, with other replicas or limits, are kept.
    pub async fn ensure_streams(&self) -> Result<(), QueueError> {
        let Link {
            client, jetstream, ..
        } = self.live_link()?;
        if !client.is_server_compatible(2, 10, 0) {
            let version = client.server_info().version;
            return Err(QueueError(format!(
                "the server is {version}, and 2.10 or newer is needed"
            )));
        }
        // A full stream must refuse the publisher. By default it drops its oldest messages in silence.
        let stream = |name: &str, subject: &str, max_bytes| Config {
            name: name.into(),
            subjects: vec![subject.into()],
            description: Some(OURS.into()),
            max_bytes,
            discard: DiscardPolicy::New,
            ..Config::default()
        };
        let tiles = Config {
            retention: RetentionPolicy::WorkQueue,
            ..stream(TILE_STREAM, subjects::ALL_TILES, TILE_STREAM_BYTES)
        };
        let results = Config {
            max_age: RESULT_LIFE,
            ..stream(RESULT_STREAM, subjects::ALL_RESULTS, RESULT_STREAM_BYTES)
        };
        for config in [tiles, results] {
            let action = format!("make the JetStream stream {}", config.name);
            let wanted = if client.server_info().cluster.is_some() {
                REPLICAS
            } else {
                1
            };
            let make = |num_replicas| {
                jetstream.get_or_create_stream(Config {
                    num_replicas,
                    ..config.clone()
                })
            };
            let stream = match make(wanted).await {
                // Fewer servers than that are up, or the account may not have as many.
                Err(error)
                    if wanted > 1
                        && matches!(error.kind(), CreateStreamErrorKind::JetStream(_)) =>
                {
                    make(1).await
                }
                made => made,
            };
            let found = stream.doing(&action)?.cached_info().config.clone();
            if found.num_replicas < wanted && found.description == config.description {
                // If it is still refused, the next call tries again.
                let _ = jetstream
                    .update_stream(Config {
                        num_replicas: wanted,
                        ..found
                    })
                    .await;
            }
        }
        Ok(())
    }

    /// Unless they are an installer's own.
    pub async fn delete_streams(&self) -> Result<(), QueueError> {
        let jetstream = self.live_link()?.jetstream;
        let delete = async |name| {
            let stream = jetstream.get_stream(name).await.doing("find a stream")?;
            if stream.cached_info().config.description.as_deref() == Some(OURS) {
                jetstream
                    .delete_stream(name)
                    .await
                    .doing("delete a stream")?;
            }
            Ok(())
        };
        let (tiles, results) = futures::join!(delete(TILE_STREAM), delete(RESULT_STREAM));
        tiles.and(results)
    }

    /// Leaves the job with an empty queue.
    pub async fn open_queue(&self, job: JobId) -> Result<(), QueueError> {
        let stream = self.purge(TILE_STREAM, subjects::tiles(job)).await?;
        let consumer = pull::Config {
            durable_name: Some(job.to_string()),
            filter_subject: subjects::tiles(job),
            ack_policy: AckPolicy::Explicit,
            ack_wait: ACK_WAIT,
            // The window is the bound. The default of 1000 would cap the whole farm.
            max_ack_pending: -1,
            max_waiting: MOST_WAITING_PULLS,
            memory_storage: true,
            ..pull::Config::default()
        };
        stream
            .create_consumer(consumer)
            .await
            .doing("make a render's consumer")?;
        Ok(())
    }

    pub async fn close_queue(&self, job: JobId) -> Result<(), QueueError> {
        let stream = self.purge(TILE_STREAM, subjects::tiles(job)).await?;
        // It may be gone already. If it is not, the next inventory shows it.
        let _ = stream.delete_consumer(&job.to_string()).await;
        Ok(())
    }

    /// How many of the job's tiles no worker has taken yet. `None` if its queue is gone.
    pub async fn tiles_waiting(&self, job: JobId) -> Result<Option<u64>, QueueError> {
        use ConsumerInfoErrorKind::{NotFound, StreamNotFound};
        match self
            .stream(TILE_STREAM)
            .await?
            .consumer_info(job.to_string())
            .await
        {
            Err(error) if matches!(error.kind(), NotFound | StreamNotFound) => Ok(None),
            info => Ok(Some(info.doing("look at a render's consumer")?.num_pending)),
        }
    }

    pub async fn discard_results(&self, job: JobId) -> Result<(), QueueError> {
        self.unless_stalled(self.purge(RESULT_STREAM, subjects::results(job)))
            .await
            .map(drop)
    }

    pub async fn inventory(&self) -> Result<Inventory, QueueError> {
        let mut queues = self.jobs_in(TILE_STREAM, subjects::ALL_TILES).await?;
        let consumers = self.stream(TILE_STREAM).await?.consumer_names();
        let names: Vec<String> = consumers.try_collect().await.doing("list consumers")?;
        queues.extend(names.iter().filter_map(|name| JobId::parse(name)));
        let results = self.jobs_in(RESULT_STREAM, subjects::ALL_RESULTS).await?;
        Ok(Inventory { queues, results })
    }

    async fn jobs_in(&self, stream: &str, filter: &str) -> Result<BTreeSet<JobId>, QueueError> {
        let stream = self.stream(stream).await?;
        let pages = stream
            .info_with_subjects(filter)
            .await
            .doing("list subjects")?;
        let counts: Vec<(String, usize)> = pages.try_collect().await.doing("list subjects")?;
        Ok(counts
            .iter()
            .filter_map(|(subject, _)| subjects::job_of(subject))
            .collect())
    }

    async fn purge(&self, stream: &str, subject: String) -> Result<Stream<()>, QueueError> {
        let stream = self.stream(stream).await?;
        stream
            .purge()
            .filter(subject)
            .await
            .doing("purge a render's messages")?;
        Ok(stream)
    }

    pub(crate) async fn stream(&self, name: &str) -> Result<Stream<()>, QueueError> {
        self.live_link()?
            .jetstream
            .get_stream_no_info(name)
            .await
            .doing("name a stream")
    }
}
