//! Calls to the store that are tried until they work, and say meanwhile why they have not.

use std::time::Duration;

use backon::{ExponentialBuilder, Retryable};
use tokio::sync::watch;

use crate::StoreError;

const STALL: Duration = Duration::from_secs(4);
const FIRST_PAUSE: Duration = Duration::from_millis(200);
const LONGEST_PAUSE: Duration = Duration::from_secs(3);

#[derive(Clone, Default)]
pub struct Retrier(watch::Sender<Option<String>>);

impl Retrier {
    /// Why the store holds the job up, while it does.
    pub fn trouble(&self) -> watch::Receiver<Option<String>> {
        self.0.subscribe()
    }

    pub fn note(&self, cause: String) {
        if self.0.send_replace(Some(cause.clone())).is_none() {
            tracing::warn!("waiting for the store: {cause}");
        }
    }

    pub fn clear(&self) {
        self.0.send_if_modified(|trouble| trouble.take().is_some());
    }

    /// One try, which counts as trouble if it stalls.
    pub async fn watch<T>(&self, call: impl Future<Output = T>) -> T {
        let mut call = std::pin::pin!(call);
        if let Ok(outcome) = tokio::time::timeout(STALL, &mut call).await {
            return outcome;
        }
        let stall = "it is slow to answer";
        if self.0.borrow().is_none() {
            self.note(stall.into());
        }
        let outcome = call.await;
        self.0
            .send_if_modified(|trouble| trouble.take_if(|cause| cause == stall).is_some());
        outcome
    }

    pub async fn insist<T, Call>(&self, call: impl Fn() -> Call) -> T
    where
        Call: Future<Output = Result<T, StoreError>>,
    {
        let tries = (|| self.watch(call())).retry(pauses());
        let value = tries.notify(|error, _| self.note(error.to_string())).await;
        self.clear();
        value.expect("there is no last try")
    }
}

/// Pauses that double up to a few seconds, without end.
pub fn pauses() -> ExponentialBuilder {
    (ExponentialBuilder::new().with_min_delay(FIRST_PAUSE))
        .with_max_delay(LONGEST_PAUSE)
        .without_max_times()
}
