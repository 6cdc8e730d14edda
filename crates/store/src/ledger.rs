//! What a job has used. Its ledger lies among its segments, so that it outlasts any stitcher. A copy goes beside the
//! result whenever work on the job ends, and stays there for good.

use object_store::ObjectStoreExt;
use quatfarm_protocol::{Job, JobId, ResultId, Totals, Usage, seconds_since_1970};
use quatfarm_scene::{Film, RowSet};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{Store, StoreError};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Ledger {
    pub result: ResultId,
    pub totals: Totals,
    /// The rows that are in `totals`. The next stitcher may be sent some of their results again.
    pub counted: RowSet,
    run: u64,
    size: [u32; 2],
    updated: u64,
    recorded: Option<Usage>,
}

impl Ledger {
    pub fn new(job: &Job) -> Self {
        let output = job.film.first().image.output();
        Self {
            result: job.result(),
            totals: Totals::default(),
            counted: RowSet::default(),
            run: fastrand::u64(..1 << 48),
            size: [output.width, output.height],
            updated: 0,
            recorded: None,
        }
    }

    pub fn touch(&mut self) {
        self.updated = seconds_since_1970();
    }
}

impl Store {
    /// One that a power failure has damaged counts as none.
    pub async fn ledger(&self, job: JobId) -> Result<Option<Ledger>, StoreError> {
        match self.objects.get(&self.keys.ledger(job)).await {
            Err(object_store::Error::NotFound { .. }) => Ok(None),
            found => Ok(serde_json::from_slice(&found?.bytes().await?).ok()),
        }
    }

    pub async fn put_ledger(&self, job: JobId, ledger: &Ledger) -> Result<(), StoreError> {
        self.objects
            .put(&self.keys.ledger(job), json!(ledger).to_string().into())
            .await?;
        Ok(())
    }

    /// Replaces the job's earlier record, if it has used more since. A film's spec is known only from here.
    pub async fn record(&self, ledger: &mut Ledger, film: Option<&Film>) -> Result<(), StoreError> {
        let usage = Usage {
            id: ledger.result.clone(),
            run: ledger.run,
            ended: ledger.updated,
            size: ledger.size,
            cost: ledger.totals.cost(),
        };
        if ledger.totals.workers.is_empty() || ledger.recorded.as_ref() == Some(&usage) {
            return Ok(());
        }
        let record = json!({"usage": usage, "totals": ledger.totals, "spec": film.map_or(Value::Null, Film::spec)});
        let key = self.keys.usage(&usage);
        self.objects.put(&key, record.to_string().into()).await?;
        let earlier = ledger
            .recorded
            .replace(usage)
            .map(|earlier| self.keys.usage(&earlier));
        self.delete_all(Vec::from_iter(earlier.filter(|earlier| *earlier != key)))
            .await
    }
}
