//! What a pool's pods say about it. No client.

use crate::scaling::Fault;
use k8s_openapi::api::{
    apps::v1::Deployment,
    core::v1::{ContainerStatus, Pod, PodCondition},
};

/// Two causes fit in one event.
const CAUSE_BYTES: usize = 450;

#[derive(Debug, Default, PartialEq)]
pub struct Census {
    pub placed: u32,
    pub ready: u32,
    pub fault: Option<Fault>,
}

pub fn census<'a>(pods: impl Iterator<Item = &'a Pod>, deployment: Option<&Deployment>) -> Census {
    let mut census = Census::default();
    let mut faults: Vec<Fault> = deployment.and_then(refusal).into_iter().collect();
    for pod in pods.filter(|pod| is_alive(pod)) {
        let node = pod.spec.as_ref().and_then(|spec| spec.node_name.as_ref());
        census.placed += u32::from(node.is_some());
        if condition(pod, "Ready").is_some_and(|ready| ready.status == "True") {
            census.ready += 1;
        } else {
            faults.extend(fault(pod));
        }
    }
    census.fault = faults.into_iter().min();
    census
}

fn is_alive(pod: &Pod) -> bool {
    let phase = pod
        .status
        .as_ref()
        .and_then(|status| status.phase.as_deref());
    pod.metadata.deletion_timestamp.is_none() && !matches!(phase, Some("Failed" | "Succeeded"))
}

fn condition<'a>(pod: &'a Pod, type_: &str) -> Option<&'a PodCondition> {
    let conditions = pod.status.as_ref()?.conditions.as_ref()?;
    conditions.iter().find(|condition| condition.type_ == type_)
}

/// A quota, a missing runtime class or an admission rule keeps pods from being made at all.
fn refusal(deployment: &Deployment) -> Option<Fault> {
    let conditions = deployment.status.as_ref()?.conditions.as_ref()?;
    let failure = conditions
        .iter()
        .find(|condition| condition.type_ == "ReplicaFailure")?;
    Some(Fault::NotStarted(brief(failure.message.as_ref()?)))
}

fn fault(pod: &Pod) -> Option<Fault> {
    if let Some(scheduled) = condition(pod, "PodScheduled").filter(|it| it.status == "False") {
        let message = scheduled.message.as_deref().unwrap_or_default();
        // The scheduler goes on to say what it could not preempt.
        let (cause, _) = message.split_once(". ").unwrap_or((message, ""));
        return Some(Fault::NotPlaced(brief(cause)));
    }
    let containers = pod.status.as_ref()?.container_statuses.as_ref()?;
    containers.iter().find_map(container_fault)
}

fn container_fault(container: &ContainerStatus) -> Option<Fault> {
    let mut states = container.state.iter().chain(&container.last_state);
    if let Some(end) = states.find_map(|state| state.terminated.as_ref()) {
        // The message is the tail of the log, and a worker's last line says what to fix.
        let log = end.message.as_deref().unwrap_or_default();
        let last_line = log.lines().rfind(|line| !line.trim().is_empty());
        let cause = last_line.filter(|_| end.exit_code <= 2).map(log_message);
        let reason = end.reason.as_deref().unwrap_or("Error");
        let cause = cause.unwrap_or_else(|| format!("{reason}, with exit code {}", end.exit_code));
        return Some(Fault::Crashed(brief(&cause)));
    }
    let waiting = container.state.as_ref()?.waiting.as_ref()?;
    let (reason, message) = waiting.reason.as_ref().zip(waiting.message.as_ref())?;
    Some(Fault::NotStarted(brief(&format!("{reason}: {message}"))))
}

/// A log line without its time, which would change the render's status at every restart.
fn log_message(line: &str) -> String {
    let json: serde_json::Value = serde_json::from_str(line).unwrap_or_default();
    let plain = line
        .split_once(" ERROR ")
        .map_or(line, |(_, message)| message);
    json["message"].as_str().unwrap_or(plain).into()
}

fn brief(text: &str) -> String {
    text[..text.floor_char_boundary(CAUSE_BYTES)].trim().into()
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn pod(node: Option<&str>, status: Value) -> Pod {
        serde_json::from_value(
            json!({"spec": {"containers": [], "nodeName": node}, "status": status}),
        )
        .unwrap()
    }

    fn container(key: &str, state: Value) -> Pod {
        let status = json!({"name": "worker", "image": "", "imageID": "", "ready": false, "restartCount": 1, key: state});
        pod(Some("node"), json!({"containerStatuses": [status]}))
    }

    #[test]
    fn only_living_pods_count_and_the_gravest_fault_is_named() {
        let ready = pod(
            Some("node"),
            json!({"conditions": [{"type": "Ready", "status": "True"}]}),
        );
        let evicted = pod(Some("node"), json!({"phase": "Failed"}));
        let message = "0/1 nodes are available. preemption: no victims";
        let pending = pod(
            None,
            json!({"conditions": [{"type": "PodScheduled", "status": "False", "message": message}]}),
        );
        let pulling = container(
            "state",
            json!({"waiting": {"reason": "ErrImagePull", "message": "not found"}}),
        );
        let creating = container("state", json!({"waiting": {"reason": "ContainerCreating"}}));

        let found = census([&ready, &evicted, &pending, &creating].into_iter(), None);
        let fault = Some(Fault::NotPlaced("0/1 nodes are available".into()));
        assert_eq!(
            found,
            Census {
                placed: 2,
                ready: 1,
                fault
            }
        );
        let fault = census([&pending, &pulling].into_iter(), None).fault;
        assert_eq!(
            fault,
            Some(Fault::NotStarted("ErrImagePull: not found".into()))
        );
    }

    #[test]
    fn a_crash_is_explained_by_the_last_log_line_unless_the_worker_was_killed() {
        for (code, log, cause) in [
            (1, "12:00 INFO started\n12:01 ERROR no GPU\n", "no GPU"),
            (1, r#"{"timestamp":"12:01","message":"no GPU"}"#, "no GPU"),
            (137, "12:00 INFO started\n", "OOMKilled, with exit code 137"),
        ] {
            let end =
                json!({"terminated": {"exitCode": code, "reason": "OOMKilled", "message": log}});
            assert_eq!(
                fault(&container("lastState", end)),
                Some(Fault::Crashed(cause.into()))
            );
        }
    }
}
