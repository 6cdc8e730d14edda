//! Calls to the store that are tried until they work, and say meanwhile why they have not.

use std::time::Duration;

use tokio::{sync::watch, time::sleep};

use crate::StoreError;

const STALL: Duration = Duration::from_secs(4);
const FIRST_PAUSE: Duration = Duration::from_millis(200);
const LONGEST_PAUSE: Duration = Duration::from_secs(3);

#[derive(Default)]
pub struct Patience(watch::Sender<Option<String>>);

impl Patience {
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
        let mut pauses = Pauses::default();
        loop {
            match self.watch(call()).await {
                Ok(value) => {
                    self.clear();
                    return value;
                }
                Err(error) => self.note(error.to_string()),
            }
            pauses.wait().await;
        }
    }
}

/// Pauses that double, up to a few seconds.
#[derive(Default)]
pub struct Pauses(Duration);

impl Pauses {
    pub async fn wait(&mut self) {
        self.0 = (2 * self.0).clamp(FIRST_PAUSE, LONGEST_PAUSE);
        sleep(self.0).await;
    }
}
