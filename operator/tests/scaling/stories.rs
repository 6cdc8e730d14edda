use quatfarm_operator::scaling::Fault;
use quatfarm_scene::Backend::{Any, Cpu, Gpu};
use quatfarm_scheduler::Wait;

use super::*;

fn usual(demands: Vec<Demand>) -> Cluster {
    Cluster::new(vec![pool("gpu", true, 4), pool("cpu", false, 8)], demands)
}

fn no_nodes() -> Option<Fault> {
    Some(Fault::NotPlaced("no nodes".into()))
}

#[test]
fn pods_follow_the_seconds_of_work_and_small_renders_share_one() {
    for (cost, renders, pods) in [
        (1.0, 1, 1),
        (1.0, 500, 1),
        (2.5 * GPU_POD, 1, 3),
        (GPU_POD / 10.0, 20, 2),
        (1e15, 1, 4),
    ] {
        assert_eq!(usual(vec![demand(Any, cost); renders]).after(1), [pods, 0]);
    }
}

#[test]
fn a_capped_render_lends_none_of_its_work_to_a_small_one() {
    let capped = Demand {
        seats: 2,
        ..demand(Cpu, 1e15)
    };
    assert_eq!(usual(vec![capped, demand(Cpu, 1.0e3)]).after(1), [0, 3]);
}

#[test]
fn a_reported_speed_takes_over_but_a_moment_of_background_does_not() {
    let mut cluster = usual(vec![demand(Cpu, 3.9 * CPU_POD)]);
    assert_eq!(cluster.after(1), [0, 4]);
    cluster.pools[1].speed = Some(1e10);
    cluster.after(1);
    assert_eq!(cluster.plan.pools["cpu"].wanted, 3);
    cluster.pools[1].speed = Some(0.5e8);
    assert_eq!(cluster.after(60), [0, 8]);
}

#[test]
fn cpus_take_over_from_unschedulable_gpus_and_leave_when_one_comes() {
    let mut cluster = usual(vec![demand(Any, 1e15)]);
    cluster.pools[0].fault = no_nodes();
    assert_eq!(cluster.after(2), [4, 0]);
    assert_eq!(cluster.after(1), [4, 8]);
    assert_eq!(cluster.plan.fallen_back.len(), 1);
    assert_eq!(
        cluster.plan.stalls(Gpu).unwrap(),
        "pool gpu: its pods cannot be scheduled: no nodes"
    );
    cluster.turn_ready(1, 8);
    cluster.turn_ready(0, 1);
    assert_eq!(cluster.after(119), [4, 8]);
    assert_eq!(cluster.after(1), [4, 0]);
}

#[test]
fn gpus_that_are_only_slow_to_start_get_the_grace_period() {
    let mut cluster = usual(vec![demand(Any, 1e3)]);
    assert_eq!(cluster.after(20), [1, 0]);
    assert_eq!(cluster.after(1), [1, 1]);
}

#[test]
fn a_second_gpu_pool_takes_what_the_first_cannot() {
    let mut pools = vec![
        pool("spot", true, 4),
        pool("h100", true, 4),
        pool("cpu", false, 8),
    ];
    pools[1].rules.order = 1;
    let mut cluster = Cluster::new(pools, vec![demand(Any, 5.0 * GPU_POD)]);
    assert_eq!(cluster.after(1), [4, 1, 0]);
    cluster.turn_ready(0, 2);
    cluster.pools[0].fault = no_nodes();
    assert_eq!(cluster.after(5), [4, 3, 0]);
}

#[test]
fn no_gpu_is_asked_for_work_that_warm_cpus_finish_first_or_that_needs_64_bits() {
    let mut cluster = usual(vec![Demand {
        double: true,
        ..demand(Any, 1e3)
    }]);
    assert_eq!(cluster.after(1), [0, 1]);
    cluster.turn_ready(1, 1);
    cluster.demands = vec![demand(Any, CPU_POD / 2.0)];
    assert_eq!(cluster.after(1), [0, 1]);
    cluster.demands = vec![demand(Any, CPU_POD * 2.0)];
    assert_eq!(cluster.after(1), [1, 1]);
}

#[test]
fn pods_with_a_node_stay_for_the_idle_period_and_pending_ones_do_not() {
    let mut cluster = usual(vec![demand(Gpu, 1e15)]);
    cluster.pools[0].rules.min_replicas = 1;
    cluster.after(1);
    cluster.turn_ready(0, 3);
    cluster.demands.clear();
    assert_eq!(cluster.after(5), [4, 0], "a rollout may be under way");
    assert_eq!(cluster.after(1), [3, 0]);
    cluster.scaler = Scaler::default();
    assert_eq!(
        cluster.after(120),
        [3, 0],
        "a new leader starts the period anew"
    );
    assert_eq!(cluster.after(1), [1, 0]);
}

#[test]
fn a_pool_that_never_turns_ready_rests_longer_each_time_until_it_is_mended() {
    let mut cluster = usual(vec![demand(Any, 1e15)]);
    cluster.pools[0].fault = Some(Fault::Crashed("no driver".into()));
    cluster.after(1);
    for rest in [300, 600, 1200, 2400, 4800, 4800] {
        cluster.pools[0].placed = 4;
        assert_eq!(cluster.after(20), [4, 8]);
        assert_eq!(cluster.after(1), [0, 8]);
        assert_eq!(cluster.after(rest - 1), [0, 8]);
        assert_eq!(cluster.after(1), [4, 8]);
    }
    cluster.pools[0].placed = 4;
    assert_eq!(cluster.after(21), [0, 8]);
    cluster.pools[0].revision = "mended".into();
    assert_eq!(cluster.after(1)[0], 4);
}

#[test]
fn an_outage_of_nats_is_not_held_against_a_pool() {
    let mut cluster = usual(vec![]);
    cluster.pools[0].rules.min_replicas = 1;
    cluster.after(1);
    (cluster.pools[0].placed, cluster.halted) = (1, true);
    assert_eq!(cluster.after(1000), [1, 0]);
    cluster.halted = false;
    assert_eq!(cluster.after(301), [0, 0]);
}

#[test]
fn kept_pods_are_a_floor_for_their_namespace() {
    let placeholder = Demand {
        keep: 3,
        ..demand(Cpu, 0.0)
    };
    let mut cluster = usual(vec![placeholder, demand(Cpu, 2.0 * CPU_POD)]);
    assert_eq!(cluster.after(1), [0, 3]);
    cluster.demands[1].namespace = "lab".into();
    assert_eq!(cluster.after(1), [0, 5]);
}

#[test]
fn gpus_that_fill_a_namespaces_cap_leave_no_seat_for_a_cpu_pod() {
    let capped = |backend| Demand {
        namespace_workers: Some(3),
        ..demand(backend, 1e15)
    };
    let mut cluster = usual(vec![capped(Gpu), capped(Cpu)]);
    assert_eq!(cluster.after(1), [3, 3]);
    cluster.turn_ready(0, 2);
    assert_eq!(cluster.after(6), [3, 1]);
}

#[test]
fn a_pool_that_opts_out_is_told_its_backlog_and_left_alone() {
    let mut cluster = usual(vec![demand(Any, 2.0 * GPU_POD)]);
    cluster.pools[0].rules.autoscale = false;
    assert_eq!(cluster.after(1), [0, 0]);
    let planned = &cluster.plan.pools["gpu"];
    assert_eq!(
        (planned.wanted, planned.backlog_seconds, planned.replicas),
        (2, 30.0, None)
    );
    assert_eq!(cluster.after(20), [0, 8]);
}

#[test]
fn a_wait_for_a_backend_that_no_pool_has_is_explained() {
    let mut cluster = Cluster::new(
        vec![pool("gpu", true, 0), pool("cpu", false, 8)],
        vec![demand(Gpu, 1e15)],
    );
    assert_eq!(cluster.after(100), [0, 0]);
    assert_eq!(cluster.plan.explain(Wait::Workers(Gpu)), Wait::NoPool(Gpu));
    assert_eq!(cluster.plan.explain(Wait::Workers(Any)), Wait::Workers(Any));
}
