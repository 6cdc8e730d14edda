//! The scaling rules, on a made-up clock.

mod backlog;
mod properties;
mod stories;

use std::time::{Duration, Instant};

use quatfarm_operator::scaling::{Demand, Plan, Pool, PoolRules, Scaler};
use quatfarm_protocol::JobId;
use quatfarm_scene::Backend;

/// The cost that repays one pod, at the speeds that are assumed before any is reported.
const GPU_POD: f64 = 15e9;
const CPU_POD: f64 = 15e8;

fn pool(name: &str, gpu: bool, max_replicas: u32) -> Pool {
    let rules = PoolRules {
        name: name.into(),
        gpu,
        min_replicas: 0,
        max_replicas,
        autoscale: true,
        order: 0,
        seconds_per_pod: 15,
        idle_seconds: 120,
        grace_seconds: 20,
        give_up_seconds: 300,
        retry_seconds: 300,
    };
    Pool {
        rules,
        revision: "first".into(),
        replicas: 0,
        placed: 0,
        ready: 0,
        fault: None,
        speed: None,
    }
}

fn demand(backend: Backend, cost: f64) -> Demand {
    Demand {
        job: JobId::parse("0000000000000001").unwrap(),
        namespace: "art".into(),
        backend,
        double: false,
        cost,
        seats: 1000,
        namespace_workers: None,
        keep: 0,
    }
}

/// A cluster that sets the replicas as planned. What becomes of the pods is up to the test.
struct Cluster {
    scaler: Scaler,
    pools: Vec<Pool>,
    demands: Vec<Demand>,
    halted: bool,
    now: Instant,
    plan: Plan,
}

impl Cluster {
    fn new(pools: Vec<Pool>, demands: Vec<Demand>) -> Self {
        Self {
            scaler: Scaler::default(),
            pools,
            demands,
            halted: false,
            now: Instant::now(),
            plan: Plan::default(),
        }
    }

    /// Plans once a second, and returns each pool's replicas.
    fn after(&mut self, seconds: u32) -> Vec<u32> {
        for _ in 0..seconds {
            self.now += Duration::from_secs(1);
            self.plan = self
                .scaler
                .plan(&self.demands, &self.pools, self.halted, self.now);
            for pool in &mut self.pools {
                pool.replicas = self.plan.pools[&pool.rules.name]
                    .replicas
                    .unwrap_or(pool.replicas);
                pool.placed = pool.placed.min(pool.replicas);
                pool.ready = pool.ready.min(pool.replicas);
            }
        }
        self.pools.iter().map(|pool| pool.replicas).collect()
    }

    fn turn_ready(&mut self, pool: usize, pods: u32) {
        (self.pools[pool].placed, self.pools[pool].ready) = (pods, pods);
    }
}
