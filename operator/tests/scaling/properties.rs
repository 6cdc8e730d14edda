//! What holds for any pools and any renders, whatever becomes of the pods.

use proptest::{collection::vec, option, prelude::*, sample::select, test_runner::RngSeed};
use quatfarm_operator::scaling::Fault;

use super::*;

fn any_pools() -> impl Strategy<Value = Vec<Pool>> {
    vec((any::<bool>(), 0..3u32, 0..7u32, 0..3i32), 0..5).prop_map(|pools| {
        let make = |(index, (gpu, min, max, order)): (usize, (bool, u32, u32, i32))| {
            let mut pool = pool(&format!("pool-{index}"), gpu, max);
            (pool.rules.min_replicas, pool.rules.order) = (min.min(max), order);
            pool
        };
        pools.into_iter().enumerate().map(make).collect()
    })
}

fn any_demands() -> impl Strategy<Value = Vec<Demand>> {
    let backend = select(vec![Backend::Any, Backend::Gpu, Backend::Cpu]);
    let one = (
        backend,
        any::<bool>(),
        0.0..13.0f64,
        1..6u32,
        option::of(Just(2)),
    );
    let make =
        |(backend, double, digits, seats, cap): (Backend, bool, f64, u32, Option<u32>)| Demand {
            namespace: format!("capped-at-{cap:?}"),
            double: double && backend != Backend::Gpu,
            seats,
            namespace_workers: cap,
            ..demand(backend, 10f64.powf(digits))
        };
    vec(one.prop_map(make), 0..5)
}

/// For each stretch of time: its seconds, and each pool's placed pods, ready pods and fault.
type History = Vec<(u32, Vec<(u32, u32, Option<Fault>)>)>;

fn any_history() -> impl Strategy<Value = History> {
    let fault = select(vec![
        Fault::Crashed("x".into()),
        Fault::NotPlaced("x".into()),
    ]);
    vec(
        (1..40u32, vec((0..7u32, 0..4u32, option::of(fault)), 5)),
        1..8,
    )
}

/// Lives through the history, and calls `check` after each stretch.
fn live(cluster: &mut Cluster, history: History, check: impl Fn(&Cluster)) {
    for (seconds, states) in history {
        for (pool, (placed, ready, fault)) in cluster.pools.iter_mut().zip(states) {
            pool.placed = placed.min(pool.replicas);
            (pool.ready, pool.fault) = (ready.min(pool.placed), fault);
        }
        cluster.after(seconds);
        check(cluster);
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 400, rng_seed: RngSeed::Fixed(3), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn no_pool_gets_more_than_its_maximum_or_wants_more_than_its_work_repays(
        pools in any_pools(), demands in any_demands(), history in any_history()
    ) {
        live(&mut Cluster::new(pools, demands), history, |cluster| {
            for pool in &cluster.pools {
                let barred = if pool.rules.gpu { Backend::Cpu } else { Backend::Gpu };
                let suited = cluster.demands.iter().filter(|demand| demand.backend != barred);
                let per_pod = if pool.rules.gpu { GPU_POD } else { CPU_POD };
                let repaid = suited.clone().map(|demand| demand.cost / per_pod).sum::<f64>().ceil();
                let seats = |capped| suited.clone().filter(move |demand| demand.namespace_workers.is_some() == capped).map(|demand| demand.seats).sum::<u32>();
                let wanted = cluster.plan.pools[&pool.rules.name].wanted;
                assert!(pool.replicas <= pool.rules.max_replicas);
                assert!(f64::from(wanted) <= repaid && wanted <= seats(false) + seats(true).min(2));
            }
        });
    }

    #[test]
    fn work_that_a_pool_can_serve_always_has_a_pod_asked_for(
        pools in any_pools(), mut demands in any_demands(), history in any_history()
    ) {
        demands.iter_mut().for_each(|demand| demand.namespace_workers = None);
        live(&mut Cluster::new(pools, demands), history, |cluster| {
            for demand in &cluster.demands {
                let mut able = cluster.plan.pools.values().filter(|pool| {
                    pool.usable && demand.backend != if pool.gpu { Backend::Cpu } else { Backend::Gpu }
                });
                assert!(able.clone().next().is_none() || able.any(|pool| pool.wanted > 0));
            }
        });
    }

    #[test]
    fn no_cpu_pod_is_wanted_for_work_that_a_ready_gpu_can_do(
        pools in any_pools(), mut demands in any_demands(), history in any_history()
    ) {
        demands.retain(|demand| demand.backend != Backend::Cpu && !demand.double);
        live(&mut Cluster::new(pools, demands), history, |cluster| {
            if cluster.pools.iter().any(|pool| pool.rules.gpu && pool.ready > 0) {
                assert!(cluster.plan.pools.values().all(|pool| pool.gpu || pool.wanted == 0));
            }
        });
    }

    #[test]
    fn an_idle_period_after_the_work_no_pool_is_above_its_minimum(
        pools in any_pools(), demands in any_demands(), history in any_history()
    ) {
        let mut cluster = Cluster::new(pools, demands);
        live(&mut cluster, history, |_| {});
        cluster.demands.clear();
        cluster.after(120);
        assert!(cluster.pools.iter().all(|pool| pool.replicas <= pool.rules.min_replicas));
    }
}
