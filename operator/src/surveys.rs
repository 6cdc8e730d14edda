//! Checks the frames of long films, beside the operator's loop.

use std::collections::HashMap;

use quatfarm_protocol::JobId;
use quatfarm_scene::{Survey, ValidationError};
use tokio::task::{JoinError, JoinSet};

use crate::record::Record;

/// One film at a time, the shortest first.
#[derive(Default)]
pub struct Surveys(JoinSet<(String, JobId, Result<Survey, ValidationError>)>);

impl Surveys {
    pub fn start<'a>(&mut self, records: impl Iterator<Item = &'a Record>) {
        if !self.0.is_empty() {
            return;
        }
        let unfinished = records.filter(|record| !record.status.is_finished());
        let waiting =
            unfinished.filter_map(|record| Some((&record.identity.uid, record.spec.unsurveyed()?)));
        if let Some((uid, job)) = waiting.min_by_key(|(_, job)| job.film.count()) {
            let (uid, id, film) = (uid.clone(), job.id, job.film.clone());
            self.0.spawn_blocking(move || (uid, id, film.survey()));
        }
    }

    /// `None` at once if no survey runs. Safe to cancel.
    pub async fn end_one(
        &mut self,
        records: &mut HashMap<String, Record>,
    ) -> Option<Result<(), JoinError>> {
        Some(self.0.join_next().await?.map(|(uid, id, survey)| {
            let spec = records.get_mut(&uid).map(|record| &mut record.spec);
            if let Some(spec) =
                spec.filter(|spec| spec.unsurveyed().is_some_and(|job| job.id == id))
            {
                spec.note_survey(survey);
            }
        }))
    }
}
