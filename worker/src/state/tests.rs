use proptest::{prelude::*, test_runner::RngSeed};
use quatfarm_scene::{Frame, Revision, Rows, Scene};

use super::*;

const LANES: usize = 2;

fn job() -> JobId {
    JobId::parse("0123456789abcdef").unwrap()
}

fn tile_ref(ticket: Ticket) -> TileRef {
    TileRef {
        job: job(),
        rows: Rows::new(ticket as u32, ticket as u32 + 1),
    }
}

fn arrival(ticket: Ticket) -> Arrival {
    static FRAME: std::sync::LazyLock<Frame> =
        std::sync::LazyLock::new(|| Frame::new(Scene::new([0.0; 4])).unwrap());
    let tile = Tile {
        frame: FRAME.clone(),
        rows: tile_ref(ticket).rows,
        top: 0,
        revision: Revision,
    };
    Arrival {
        ticket,
        job: job(),
        rows: Some(tile.rows),
        tile: Ok(tile),
        attempt: 1,
    }
}

fn orders(drop: Vec<TileRef>) -> Input {
    Input::Orders(WorkerOrders {
        pull: vec![job()],
        drop,
        ..WorkerOrders::default()
    })
}

fn traced(ticket: Ticket) -> Input {
    Input::Tile(
        ticket,
        Event::Traced {
            cost: 100,
            seconds: 1.0,
        },
    )
}

fn failed(ticket: Ticket, is_of_the_scene: bool) -> Input {
    let failure = TileFailure {
        tile: tile_ref(ticket),
        cause: "broken".into(),
        is_of_the_scene,
    };
    Input::Tile(ticket, Event::TileFailed(failure))
}

struct Worker {
    state: State,
    now: Instant,
    reports: Vec<WorkerReport>,
}

impl Worker {
    /// It has had its orders, and its first pull is out.
    fn pulling() -> Self {
        let now = Instant::now();
        let mut worker = Self {
            state: State::new(WorkerProfile::default(), LANES, now),
            now,
            reports: Vec::new(),
        };
        assert_eq!(
            worker.hear(orders(Vec::new())),
            [Action::Pull(vec![(job(), LANES)])]
        );
        worker
    }

    fn holding_two() -> Self {
        let mut worker = Self::pulling();
        let actions = worker.hear(Input::Pulled(vec![arrival(1), arrival(2)]));
        assert!(matches!(
            actions[..],
            [Action::Start(1, ..), Action::Start(2, ..)]
        ));
        worker
    }

    /// Its actions, but for reports and counts.
    fn hear(&mut self, input: Input) -> Vec<Action> {
        self.state.hear(input, self.now);
        self.after(Duration::ZERO)
    }

    fn after(&mut self, time: Duration) -> Vec<Action> {
        self.now += time;
        let mut actions = self.state.decide(self.now);
        actions.retain(|action| {
            if let Action::Report(report) = action {
                self.reports.push((**report).clone());
            }
            !matches!(action, Action::Report(_) | Action::Count(_))
        });
        actions
    }
}

#[test]
fn it_pulls_only_what_it_can_start_and_stops_while_results_cannot_be_sent() {
    let mut worker = Worker::holding_two();
    assert_eq!(worker.after(Duration::from_secs(9)), []);
    for ticket in [1, 2] {
        assert_eq!(
            worker.hear(traced(ticket)),
            [Action::Pull(vec![(job(), 1)])]
        );
        worker.hear(Input::Pulled(vec![arrival(ticket + 2)]));
    }
    assert_eq!(worker.hear(traced(3)), []);
    let sent = Input::Tile(
        1,
        Event::Sent {
            seconds: 0.1,
            on_link: 0.0,
        },
    );
    assert_eq!(
        worker.hear(sent),
        [Action::Settle(1), Action::Pull(vec![(job(), 1)])]
    );
}

#[test]
fn an_empty_queue_is_asked_again_after_a_pause_or_at_once_on_orders_that_crossed_the_pull() {
    let mut worker = Worker::pulling();
    assert_eq!(worker.hear(Input::Pulled(Vec::new())), []);
    assert_eq!(worker.state.next_wake(worker.now), worker.now + LOOK_AGAIN);
    assert_eq!(worker.after(LOOK_AGAIN).len(), 1);
    assert_eq!(worker.hear(orders(Vec::new())), []);
    assert_eq!(
        worker.hear(Input::Pulled(Vec::new())),
        [Action::Pull(vec![(job(), LANES)])]
    );
}

#[test]
fn a_tile_that_nobody_needs_is_cancelled_and_not_handed_back() {
    let mut worker = Worker::holding_two();
    assert_eq!(worker.hear(orders(vec![tile_ref(2)])), [Action::Cancel(2)]);
    assert_eq!(
        worker.hear(Input::Tile(2, Event::Cancelled))[0],
        Action::Settle(2)
    );
}

#[test]
fn a_job_of_another_version_is_handed_back_reported_and_never_pulled_again() {
    let mut worker = Worker::pulling();
    let unreadable = Arrival {
        tile: Err("too new".into()),
        ..arrival(1)
    };
    assert_eq!(
        worker.hear(Input::Pulled(vec![unreadable])),
        [Action::Settle(1)]
    );
    assert_eq!(worker.reports.last().unwrap().returned, [tile_ref(1)]);
    assert_eq!(worker.hear(orders(Vec::new())), []);
    assert_eq!(worker.after(HEARTBEAT_IDLE), []);
    assert_eq!(worker.reports.last().unwrap().refused, [job()]);
}

#[test]
fn on_stopping_it_hands_back_what_is_untraced_or_still_coming_and_waits_for_its_results() {
    let mut worker = Worker::holding_two();
    worker.hear(traced(1));
    assert_eq!(
        worker.hear(Input::Stop),
        [Action::Cancel(2), Action::Settle(2)]
    );
    assert_eq!(
        worker.hear(Input::Pulled(vec![arrival(3)])),
        [Action::Settle(3)]
    );
    let returned: Vec<_> = worker
        .reports
        .iter()
        .flat_map(|report| report.returned.clone())
        .collect();
    assert_eq!(returned, [tile_ref(2), tile_ref(3)]);
    assert_eq!(worker.state.outcome(worker.now), None);
    assert_eq!(worker.state.outcome(worker.now + LAST_SENDS), Some(Ok(())));
    assert_eq!(
        worker.hear(Input::Tile(
            1,
            Event::Sent {
                seconds: 0.1,
                on_link: 0.0
            }
        )),
        [Action::Settle(1)]
    );
    assert!(
        worker.state.outcome(worker.now) == Some(Ok(())) && worker.reports.last().unwrap().leaving
    );
}

#[test]
fn many_failed_tiles_put_it_out_of_service_unless_the_scene_is_at_fault() {
    for is_of_the_scene in [false, true] {
        let mut worker = Worker::pulling();
        for ticket in 0..8 {
            worker.hear(Input::Pulled(vec![arrival(ticket)]));
            assert_eq!(
                worker.hear(failed(ticket, is_of_the_scene))[0],
                Action::HandBack(ticket)
            );
        }
        let outcome = worker.state.outcome(worker.now + LAST_SENDS);
        assert_eq!(
            outcome,
            (!is_of_the_scene).then(|| Err("tile after tile fails: broken".into()))
        );
    }
}

#[test]
fn its_time_is_charged_to_the_job_once_however_many_tiles_share_it() {
    let mut worker = Worker::holding_two();
    worker.hear(Input::Tile(1, Event::Tracing));
    worker.hear(Input::Tile(2, Event::Tracing));
    worker.after(Duration::from_secs(3));
    assert_eq!(worker.reports.last().unwrap().busy, [(job(), 3.0)]);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn whatever_happens_each_tile_is_let_go_once_and_few_are_held(moves in prop::collection::vec((0..7, 0..9usize), 0..80)) {
        let mut worker = Worker::pulling();
        let (mut asked, mut given, mut let_go) = (Some(LANES), 0, Vec::new());
        let (mut running, mut appetite) = (Vec::<(Ticket, bool)>::new(), LANES);
        let drain = std::iter::once((7, 0)).chain([(0, 1)]).chain(std::iter::repeat_n((1, 0), 160));
        for (kind, pick) in moves.into_iter().chain(drain) {
            let index = pick % running.len().max(1);
            let input = match (kind, running.get(index).copied()) {
                (0 | 5, _) if let Some(most) = asked.take() => {
                    let tickets = given..given + pick.min(most) as Ticket;
                    given = tickets.end;
                    Input::Pulled(tickets.map(arrival).collect())
                }
                (1 | 6, Some((ticket, false))) => {
                    running[index].1 = true;
                    traced(ticket)
                }
                (1 | 6, Some(_)) => Input::Tile(running.remove(index).0, Event::Sent { seconds: 0.0, on_link: 0.0 }),
                (2, Some((_, false))) => failed(running.remove(index).0, false),
                (3, Some(_)) => Input::Tile(running.remove(index).0, Event::Cancelled),
                (4, Some((ticket, _))) => orders(vec![tile_ref(ticket)]),
                (7, _) => Input::Stop,
                _ => Input::RollCall,
            };
            worker.now += Duration::from_millis(100);
            for action in worker.hear(input) {
                match action {
                    Action::Pull(wishes) => prop_assert_eq!(asked.replace(wishes[0].1), None),
                    Action::Start(ticket, ..) => running.push((ticket, false)),
                    Action::Settle(ticket) | Action::HandBack(ticket) => let_go.push(ticket),
                    _ => {}
                }
            }
            appetite = appetite.max(worker.state.pace.appetite(LANES));
            prop_assert!(given as usize - let_go.len() <= 2 * appetite);
            prop_assert!(worker.state.leaving.is_some() || worker.state.next_wake(worker.now) > worker.now);
        }
        let_go.sort_unstable();
        prop_assert_eq!(let_go, Vec::from_iter(0..given));
    }
}
