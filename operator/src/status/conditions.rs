//! `Complete`, `Failed` and `Suspended` read as on a Job. Flux and Helm read `Reconciling` and `Stalled`.

use k8s_openapi::{
    apimachinery::pkg::apis::meta::v1::{Condition, Time},
    jiff::Timestamp,
};
use quatfarm_crd::Phase;

use super::Verdict;

pub(super) fn of(
    verdict: &Verdict,
    generation: i64,
    last: &[Condition],
    now: Timestamp,
) -> Vec<Condition> {
    let types: &[(&str, &str)] = match verdict.phase {
        Phase::Pending | Phase::Rendering => &[("Complete", "False"), ("Reconciling", "True")],
        Phase::Suspended => &[("Complete", "False"), ("Suspended", "True")],
        Phase::Succeeded => &[("Complete", "True")],
        Phase::Failed => &[
            ("Complete", "False"),
            ("Failed", "True"),
            ("Stalled", "True"),
        ],
    };
    let condition = |&(type_, status): &(&str, &str)| {
        let same = last
            .iter()
            .find(|last| last.type_ == type_ && last.status == status);
        Condition {
            type_: type_.into(),
            status: status.into(),
            reason: verdict.reason.clone(),
            message: verdict.message.clone(),
            observed_generation: Some(generation),
            last_transition_time: same.map_or(Time(now), |same| same.last_transition_time.clone()),
        }
    };
    types.iter().map(condition).collect()
}
