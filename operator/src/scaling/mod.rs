//! How many pods each pool needs.
//!
//! A pod is asked for only if there is `seconds_per_pod` of work for it, though any work gets one.
//! Work that may run anywhere goes to the GPU pools, and to the CPU pools once no GPU pod can be
//! counted on. The GPU pods stay asked for meanwhile, so that they join in when they come.

mod demand;
mod pool;

use std::{collections::BTreeMap, time::Instant};

use quatfarm_scene::Backend;

use demand::pods_by_namespace;
pub use demand::{Demand, Unfinished, demands};
use pool::Memory;
pub use pool::{Fault, Pool, PoolRules};

use quatfarm_protocol::JobId;
use quatfarm_scheduler::Wait;

/// Keeps rounding errors from becoming pods.
const SLIVER: f64 = 1e-9;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Plan {
    /// By the pool's name.
    pub pools: BTreeMap<String, PoolPlan>,
    /// Jobs that CPU pods take in place of GPU pods. [`Plan::stalls`] says why.
    pub fallen_back: Vec<JobId>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct PoolPlan {
    pub gpu: bool,
    /// It may have pods.
    pub usable: bool,
    /// The work offered to it, in seconds of one of its pods.
    pub backlog_seconds: f64,
    /// The pods that this work can repay, up to the maximum.
    pub wanted: u32,
    /// What to set, unless the pool has opted out.
    pub replicas: Option<u32>,
    /// Why its missing pods are not coming.
    pub stall: Option<String>,
}

impl Plan {
    fn serving(&self, backend: Backend) -> impl Iterator<Item = (&String, &PoolPlan)> {
        let suits =
            move |pool: &PoolPlan| backend == Backend::Any || pool.gpu == (backend == Backend::Gpu);
        (self.pools.iter()).filter(move |(_, pool)| pool.usable && suits(pool))
    }

    /// What holds up the pools of a backend, if all of them are held up.
    pub fn stalls(&self, backend: Backend) -> Option<String> {
        let stalls: Option<Vec<String>> = (self.serving(backend))
            .map(|(name, pool)| Some(format!("pool {name}: {}", pool.stall.as_ref()?)))
            .collect();
        Some(stalls?.join("; ")).filter(|stalls| !stalls.is_empty())
    }

    /// A wait for workers, with what the pools know of it.
    pub fn explain(&self, wait: Wait) -> Wait {
        match wait {
            Wait::Workers(backend) if self.serving(backend).next().is_none() => {
                Wait::NoPool(backend)
            }
            Wait::Workers(backend) => self.stalls(backend).map_or(wait, Wait::Pools),
            other => other,
        }
    }
}

#[derive(Default)]
pub struct Scaler {
    memories: BTreeMap<String, Memory>,
}

/// A pool in one round.
struct Bid<'a> {
    pool: &'a Pool,
    speed: f64,
    plan: PoolPlan,
}

impl Bid<'_> {
    fn cost_per_pod(&self) -> f64 {
        self.speed * f64::from(self.pool.rules.seconds_per_pod.max(1))
    }

    fn pods_to_count_on(&self) -> u32 {
        match self.plan.stall {
            Some(_) => self.pool.ready.min(self.plan.wanted),
            None => self.plan.wanted,
        }
    }
}

impl Scaler {
    /// `halted` says that the farm cannot be heard, as while NATS is away.
    pub fn plan(&mut self, demands: &[Demand], pools: &[Pool], halted: bool, now: Instant) -> Plan {
        self.memories
            .retain(|name, _| pools.iter().any(|pool| pool.rules.name == *name));
        let mut bids: Vec<Bid> = pools
            .iter()
            .map(|pool| self.bid(pool, halted, now))
            .collect();
        // Pods that are there already come before new ones.
        bids.sort_by_key(|Bid { pool, .. }| (pool.ready == 0, pool.rules.order, &pool.rules.name));
        let (mut gpus, mut cpus): (Vec<_>, Vec<_>) = (bids.iter_mut())
            .filter(|bid| bid.plan.usable)
            .partition(|bid| bid.plan.gpu);
        let fallen_back = share_out(demands, &mut gpus, &mut cpus);

        let settle = |Bid { pool, mut plan, .. }: Bid| {
            let memory = self.memories.get_mut(&pool.rules.name)?;
            let replicas = memory.replicas(pool, plan.wanted, now);
            plan.replicas = pool.rules.autoscale.then_some(replicas);
            Some((pool.rules.name.clone(), plan))
        };
        Plan {
            pools: bids.into_iter().filter_map(settle).collect(),
            fallen_back,
        }
    }

    fn bid<'a>(&mut self, pool: &'a Pool, halted: bool, now: Instant) -> Bid<'a> {
        let memory = (self.memories.entry(pool.rules.name.clone()))
            .or_insert_with(|| Memory::new(pool, now));
        memory.observe(pool, halted, now);
        Bid {
            pool,
            speed: memory.speed,
            plan: PoolPlan {
                gpu: pool.rules.gpu,
                usable: pool.rules.max_replicas > 0,
                stall: memory.stall(pool, now),
                ..PoolPlan::default()
            },
        }
    }
}

/// Sets what each pool wants, and returns the jobs that fell back to the CPU pools.
fn share_out(demands: &[Demand], gpus: &mut [&mut Bid], cpus: &mut [&mut Bid]) -> Vec<JobId> {
    let (mut for_gpus, mut for_cpus, mut for_either) = (Vec::new(), Vec::new(), Vec::new());
    for demand in demands {
        match demand.backend {
            Backend::Gpu => for_gpus.push(demand),
            Backend::Cpu => for_cpus.push(demand),
            Backend::Any if cpus.is_empty() => for_gpus.push(demand),
            Backend::Any if gpus.is_empty() || demand.double => for_cpus.push(demand),
            Backend::Any => for_either.push(demand),
        }
    }
    let ready_gpus: u32 = gpus.iter().map(|bid| bid.pool.ready).sum();
    let no_gpu_coming = ready_gpus == 0 && gpus.iter().all(|bid| bid.plan.stall.is_some());
    // CPU pods that are up, and would be done before a GPU pod has repaid its start.
    let cpu_cost: f64 = (for_either.iter().chain(&for_cpus))
        .map(|demand| demand.cost)
        .sum();
    let at_hand = |bid: &&mut Bid| f64::from(bid.pool.ready) * bid.cost_per_pod();
    let cpus_suffice = ready_gpus == 0
        && for_either.iter().all(|demand| demand.keep == 0)
        && cpu_cost <= cpus.iter().map(at_hand).sum();
    if !cpus_suffice {
        for_gpus.extend(&for_either);
    }
    if cpus_suffice || no_gpu_coming {
        for_cpus.extend(&for_either);
    }

    let mut seated = BTreeMap::new();
    fill(gpus, &for_gpus, &seated);
    // GPU workers take a capped namespace's seats first.
    if let Some(first) = gpus.first() {
        seated = pods_by_namespace(&for_gpus, first.cost_per_pod(), &seated);
        (seated.values_mut()).for_each(|pods| *pods = pods.ceil().min(ready_gpus.into()));
    }
    fill(cpus, &for_cpus, &seated);
    let fallen_back = for_either.iter().filter(|_| no_gpu_coming);
    fallen_back.map(|demand| demand.job).collect()
}

/// Each pool in turn takes what it can of the share that the ones before it have left.
fn fill(bids: &mut [&mut Bid], demands: &[&Demand], seated: &BTreeMap<&str, f64>) {
    let cost: f64 = demands.iter().map(|demand| demand.cost).sum();
    let mut share = 1.0;
    for bid in bids {
        let for_all: f64 = pods_by_namespace(demands, bid.cost_per_pod(), seated)
            .values()
            .sum();
        if share < SLIVER || for_all <= 0.0 {
            return;
        }
        let pods = (share * for_all - SLIVER).ceil().max(1.0) as u32;
        bid.plan.backlog_seconds = share * cost / bid.speed;
        bid.plan.wanted = pods.min(bid.pool.rules.max_replicas);
        share -= f64::from(bid.pods_to_count_on()) / for_all;
    }
}
