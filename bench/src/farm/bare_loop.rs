//! The least that any farm on JetStream must do for a tile: pull it, publish its result, acknowledge
//! it, and consume the result. Nothing is checked, ordered or stored.

use std::time::Instant;

use async_nats::jetstream::{
    self,
    consumer::{PullConsumer, pull},
    stream::{Config, RetentionPolicy},
};
use futures::StreamExt;
use tokio::task::JoinSet;

const PULLERS: usize = 32;

/// Returns tiles a second. The tiles are published before the clock starts.
pub async fn run(url: &str, tiles: usize, result_bytes: usize) -> anyhow::Result<f64> {
    let context = jetstream::new(async_nats::connect(url).await?);
    let mut consumers: Vec<PullConsumer> = Vec::new();
    for name in ["bare-tiles", "bare-results"] {
        let config = Config {
            name: name.into(),
            retention: RetentionPolicy::WorkQueue,
            ..Config::default()
        };
        let durable = pull::Config {
            durable_name: Some(name.into()),
            ..pull::Config::default()
        };
        consumers.push(
            context
                .create_stream(config)
                .await?
                .create_consumer(durable)
                .await?,
        );
    }
    for _ in 0..tiles {
        context
            .publish("bare-tiles", vec![0; 600].into())
            .await?
            .await?;
    }
    let result: bytes::Bytes = vec![7; result_bytes].into();
    let started = Instant::now();
    let mut pullers = JoinSet::<Result<(), async_nats::Error>>::new();
    for _ in 0..PULLERS {
        let (context, consumer, result) = (context.clone(), consumers[0].clone(), result.clone());
        pullers.spawn(async move {
            while let Some(tile) = consumer
                .fetch()
                .max_messages(1)
                .messages()
                .await?
                .next()
                .await
            {
                context
                    .publish("bare-results", result.clone())
                    .await?
                    .await?;
                tile?.ack().await?;
            }
            Ok(())
        });
    }
    let mut results = consumers[1]
        .stream()
        .max_messages_per_batch(64)
        .messages()
        .await?
        .take(tiles);
    while let Some(result) = results.next().await {
        result?.ack().await.map_err(anyhow::Error::from_boxed)?;
    }
    let rate = tiles as f64 / started.elapsed().as_secs_f64();
    drop(pullers);
    for name in ["bare-tiles", "bare-results"] {
        context.delete_stream(name).await?;
    }
    Ok(rate)
}
