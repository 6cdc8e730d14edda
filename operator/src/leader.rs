//! Leader election by a Lease.
//!
//! Every write names the version that it replaces, and a lease runs out when this process has seen it
//! unchanged for its duration, so the nodes' clocks need not agree. A leader that cannot renew steps
//! down before that. One that was frozen is fenced by the dispatcher's lock on NATS.

use std::time::Duration;

use k8s_openapi::{
    api::coordination::v1::{Lease, LeaseSpec},
    apimachinery::pkg::apis::meta::v1::MicroTime,
    jiff::Timestamp,
};
use kube::{
    Api, Client,
    api::{ObjectMeta, PostParams},
};
use tokio::{
    sync::watch,
    time::{Instant, sleep, timeout, timeout_at},
};
use tokio_util::sync::CancellationToken;

use crate::OperatorError;

const LEASE: Duration = Duration::from_secs(15);
const STEP_DOWN_AFTER: Duration = Duration::from_secs(12);
const RENEW_EVERY: Duration = Duration::from_secs(2);
const ASK_EVERY: Duration = Duration::from_secs(1);
const CALL_TIMEOUT: Duration = Duration::from_secs(4);

pub struct Election {
    leases: Api<Lease>,
    name: String,
    identity: String,
    /// The lease's last version, and when it was first seen.
    seen: Option<(Option<String>, Instant)>,
    standing_by: watch::Sender<bool>,
}

impl Election {
    /// The lease lies in the client's own namespace. No two replicas may have one `identity`.
    pub fn new(client: Client, name: String, identity: String) -> Self {
        Self {
            leases: Api::default_namespaced(client),
            name,
            identity,
            seen: None,
            standing_by: watch::Sender::new(false),
        }
    }

    /// True while another replica is known to lead.
    pub fn standing_by(&self) -> watch::Receiver<bool> {
        self.standing_by.subscribe()
    }

    /// Runs `work` once this replica leads, and only for as long as it does.
    pub async fn lead(
        mut self,
        stop: &CancellationToken,
        work: impl Future<Output = Result<(), OperatorError>>,
    ) -> Result<(), OperatorError> {
        if stop.run_until_cancelled(self.win()).await.is_none() {
            return Ok(());
        }
        let outcome = tokio::select! {
            // So that one that thaws does no more work.
            biased;
            () = self.hold() => return Err(OperatorError::LeaseLost),
            outcome = work => outcome,
        };
        self.resign().await;
        outcome
    }

    /// Returns when this replica leads.
    async fn win(&mut self) {
        loop {
            let claim = self.claim_in_time().await;
            let another_leads = claim == Some(false);
            if !self.standing_by.send_replace(another_leads) && another_leads {
                tracing::info!(lease = self.name, "standing by: another replica leads");
            }
            if claim == Some(true) {
                return tracing::info!(lease = self.name, "leading");
            }
            sleep(ASK_EVERY).await;
        }
    }

    /// Renews the lease, and returns when it is lost.
    async fn hold(&mut self) {
        let mut renewed = Instant::now();
        loop {
            sleep(RENEW_EVERY).await;
            let asked = Instant::now();
            match timeout_at(renewed + STEP_DOWN_AFTER, self.claim_in_time()).await {
                Ok(Some(true)) => renewed = asked,
                Ok(None) if renewed.elapsed() < STEP_DOWN_AFTER => {}
                _ => return,
            }
        }
    }

    /// Lets another replica lead at once. If that fails, the lease runs out.
    async fn resign(&self) {
        let resign = async {
            let mut lease = self.leases.get(&self.name).await?;
            let holder = &mut lease.spec.get_or_insert_default().holder_identity;
            if holder.take() == Some(self.identity.clone()) {
                let params = PostParams::default();
                self.leases.replace(&self.name, &params, &lease).await?;
            }
            kube::Result::<()>::Ok(())
        };
        let _ = timeout(CALL_TIMEOUT, resign).await;
    }

    /// Whether this replica holds the lease, if the API server says.
    async fn claim_in_time(&mut self) -> Option<bool> {
        let cause = match timeout(CALL_TIMEOUT, self.claim()).await {
            Ok(Ok(held)) => return Some(held),
            // Someone else wrote first. The next look shows who.
            Ok(Err(kube::Error::Api(status))) if status.code == 409 => return None,
            Ok(Err(error)) => error.to_string(),
            Err(elapsed) => elapsed.to_string(),
        };
        tracing::warn!(lease = self.name, "cannot reach the lease: {cause}");
        None
    }

    async fn claim(&mut self) -> kube::Result<bool> {
        let mut lease = self.leases.get_opt(&self.name).await?.unwrap_or(Lease {
            metadata: ObjectMeta {
                name: Some(self.name.clone()),
                ..ObjectMeta::default()
            },
            spec: None,
        });
        let version = lease.metadata.resource_version.clone();
        self.seen.take_if(|(seen, _)| *seen != version);
        let (_, since) = self.seen.get_or_insert((version.clone(), Instant::now()));
        let spec: &mut LeaseSpec = lease.spec.get_or_insert_default();
        let now = Some(MicroTime(Timestamp::now()));
        match spec.holder_identity.as_deref().unwrap_or_default() {
            holder if holder == self.identity => {}
            holder if !holder.is_empty() && since.elapsed() < LEASE => return Ok(false),
            _ => {
                spec.holder_identity = Some(self.identity.clone());
                spec.acquire_time.clone_from(&now);
                spec.lease_transitions = Some(spec.lease_transitions.map_or(0, |count| count + 1));
            }
        }
        spec.renew_time = now;
        spec.lease_duration_seconds = Some(LEASE.as_secs() as i32);
        let params = PostParams::default();
        match version {
            Some(_) => self.leases.replace(&self.name, &params, &lease).await?,
            None => self.leases.create(&params, &lease).await?,
        };
        Ok(true)
    }
}
