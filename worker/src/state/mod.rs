//! What a worker decides. No I/O and no clock: the loop passes in what it heard and the time, and
//! carries out the actions that come back.

#[cfg(test)]
mod tests;

use std::{
    collections::VecDeque,
    mem,
    time::{Duration, Instant},
};

use quatfarm_protocol::{
    JobId, StageSeconds, Tile, TileFailure, TileRef, WorkerOrders, WorkerProfile, WorkerReport,
};

use quatfarm_scene::Rows;

use crate::{
    health::Streak,
    holding::{Holding, Step, Ticket},
    pace::Pace,
};

const HEARTBEAT_BUSY: Duration = Duration::from_millis(250);
const HEARTBEAT_IDLE: Duration = Duration::from_secs(1);
/// Orders wake a worker when tiles are published. This finds tiles that were handed back.
const LOOK_AGAIN: Duration = Duration::from_millis(250);
const LAST_SENDS: Duration = Duration::from_secs(2);
/// A tile that was handed out this often is killing its workers before they can say so.
const MOST_DELIVERIES: u64 = 30;
const MOST_REFUSED: usize = 256;

pub struct Arrival {
    pub ticket: Ticket,
    pub job: JobId,
    /// Why this version cannot trace it exactly, if it cannot.
    pub tile: Result<Tile, String>,
    /// On the reel, if that much can be read.
    pub rows: Option<Rows>,
    /// 1 the first time.
    pub attempt: u64,
}

pub enum Input {
    Orders(WorkerOrders),
    RollCall,
    /// The answer to an [`Action::Pull`].
    Pulled(Vec<Arrival>),
    Tile(Ticket, Event),
    Stop,
}

/// What becomes of a tile after [`Action::Start`].
pub enum Event {
    Tracing,
    Traced {
        cost: u64,
        seconds: f64,
    },
    Sent {
        seconds: f64,
        /// The part of them in which the link could take no other result.
        on_link: f64,
    },
    Cancelled,
    /// The renderer still passes its self-check, so the tile may be at fault.
    TileFailed(TileFailure),
    /// The renderer is not fit for any tile.
    RendererFailed(String),
}

#[derive(Debug, PartialEq)]
pub enum Action {
    /// Up to this many tiles, from the first of these jobs that has any.
    Pull(Vec<(JobId, usize)>),
    /// With the waiting and sending since the last start, which ride with this tile's result.
    Start(Ticket, JobId, Tile, StageSeconds),
    Cancel(Ticket),
    /// The tile is finished, or nobody needs it, or the next report returns it to the dispatcher.
    Settle(Ticket),
    /// Only for a tile that has failed, since its deliveries are counted to find one that kills its workers.
    HandBack(Ticket),
    Report(Box<WorkerReport>),
    /// One more tile had this outcome.
    Count(&'static str),
}

pub struct State {
    profile: WorkerProfile,
    lanes: usize,
    holding: Holding,
    pace: Pace,
    streak: Streak,
    pulling: Vec<JobId>,
    one_at_a_time: Vec<JobId>,
    refused: VecDeque<JobId>,
    failures: Vec<TileFailure>,
    returned: Vec<TileRef>,
    sent_seconds: f64,
    found_nothing: bool,
    /// `None` while a pull is out.
    pull_due: Option<Instant>,
    pulled_at: Instant,
    /// Something has happened since the last pull began that makes another worth it.
    pull_again: bool,
    resting_until: Instant,
    heartbeat_due: Instant,
    was_idle: bool,
    /// When it leaves at the latest, and whether by its own fault.
    leaving: Option<(Instant, Result<(), String>)>,
    actions: Vec<Action>,
}

impl State {
    pub fn new(profile: WorkerProfile, lanes: usize, now: Instant) -> Self {
        Self {
            profile,
            lanes,
            holding: Holding::new(now),
            pace: Pace::default(),
            streak: Streak::default(),
            pulling: Vec::new(),
            one_at_a_time: Vec::new(),
            refused: VecDeque::new(),
            failures: Vec::new(),
            returned: Vec::new(),
            sent_seconds: 0.0,
            found_nothing: true,
            pull_due: Some(now),
            pulled_at: now,
            pull_again: false,
            resting_until: now,
            heartbeat_due: now,
            was_idle: true,
            leaving: None,
            actions: Vec::new(),
        }
    }

    pub fn hear(&mut self, input: Input, now: Instant) {
        self.holding.account(now);
        match input {
            Input::Orders(orders) => {
                self.actions
                    .extend(self.holding.give_up(&orders.drop).map(Action::Cancel));
                self.let_go_untraced(|tile| orders.put_off.contains(tile));
                self.holding.set_on_duty(!orders.pull.is_empty());
                (self.pulling, self.one_at_a_time) = (orders.pull, orders.one_at_a_time);
                self.pulling.retain(|job| !self.refused.contains(job));
                self.pull_again = true;
            }
            Input::RollCall => self.heartbeat_due = now,
            Input::Pulled(arrivals) => {
                self.found_nothing = arrivals.is_empty();
                self.pull_again |= !self.found_nothing;
                if !self.found_nothing {
                    self.pace
                        .note_round_trip((now - self.pulled_at).as_secs_f64());
                }
                self.pull_due = Some(now + LOOK_AGAIN);
                arrivals
                    .into_iter()
                    .for_each(|arrival| self.accept(arrival, now));
            }
            Input::Tile(ticket, event) => self.hear_of_tile(ticket, event, now),
            Input::Stop => self.leave(Ok(()), now),
        }
    }

    /// What to do now, in order.
    pub fn decide(&mut self, now: Instant) -> Vec<Action> {
        self.holding.account(now);
        if self.next_pull(now).is_some_and(|due| now >= due) {
            (self.pull_due, self.pull_again, self.pulled_at) = (None, false, now);
            self.actions.push(Action::Pull(self.wishes()));
        }
        let is_gone = self.outcome(now).is_some();
        let has_news = self.is_idle() != self.was_idle || !self.returned.is_empty();
        if now >= self.heartbeat_due || has_news || is_gone {
            self.was_idle = self.is_idle();
            self.heartbeat_due = now
                + if self.was_idle {
                    HEARTBEAT_IDLE
                } else {
                    HEARTBEAT_BUSY
                };
            let report = self.report(is_gone);
            self.actions.push(Action::Report(Box::new(report)));
        }
        mem::take(&mut self.actions)
    }

    /// When to decide again, if nothing is heard before.
    pub fn next_wake(&self, now: Instant) -> Instant {
        let others = [
            self.next_pull(now),
            self.leaving.as_ref().map(|(latest, _)| *latest),
        ];
        others
            .into_iter()
            .flatten()
            .fold(self.heartbeat_due, Instant::min)
    }

    /// Set once the worker may end: its results are sent, and no tile is on its way here to wait out its deadline.
    pub fn outcome(&self, now: Instant) -> Option<Result<(), String>> {
        let (latest, outcome) = self.leaving.as_ref()?;
        let is_clear = self.holding.len() == 0 && self.pull_due.is_some();
        (is_clear || now >= *latest).then(|| outcome.clone())
    }

    fn next_pull(&self, now: Instant) -> Option<Instant> {
        let may_pull = self.leaving.is_none() && self.room() > 0 && !self.pulling.is_empty();
        let due = self.pull_due.filter(|_| may_pull)?;
        Some(
            self.resting_until
                .max(if self.pull_again { now } else { due }),
        )
    }

    /// Results that cannot be sent count too, or they would pile up in memory.
    fn room(&self) -> usize {
        let appetite = self.pace.appetite(self.lanes);
        let untraced = self.holding.len() - self.holding.count(Step::Sending);
        (appetite.saturating_sub(untraced)).min((2 * appetite).saturating_sub(self.holding.len()))
    }

    fn wishes(&self) -> Vec<(JobId, usize)> {
        let wish = |&job: &JobId| match self.one_at_a_time.contains(&job) {
            true => (!self.holding.holds(job)).then_some((job, 1)),
            false => Some((job, self.room())),
        };
        self.pulling.iter().filter_map(wish).collect()
    }

    fn is_idle(&self) -> bool {
        self.holding.len() == 0 && (self.found_nothing || self.pulling.is_empty())
    }

    fn accept(&mut self, arrival: Arrival, now: Instant) {
        let Arrival {
            ticket,
            job,
            attempt,
            ..
        } = arrival;
        let reference = arrival.rows.map(|rows| TileRef { job, rows });
        match (arrival.tile, reference) {
            _ if self.leaving.is_some() => {}
            (Err(cause), _) => self.refuse(job, &cause),
            (Ok(_), Some(tile)) if attempt > MOST_DELIVERIES => {
                let cause = format!(
                    "it was handed out {attempt} times and never finished; look for workers that crash"
                );
                self.failures.push(TileFailure {
                    tile,
                    cause,
                    is_of_the_scene: false,
                });
                self.resting_until = now + LOOK_AGAIN;
                return self.actions.push(Action::HandBack(ticket));
            }
            // A copy is meant for another worker.
            (Ok(tile), Some(reference)) if !self.holding.refs().contains(&reference) => {
                self.holding.take(ticket, reference);
                let carried = StageSeconds {
                    waiting: self.holding.take_waited(),
                    sending: mem::take(&mut self.sent_seconds),
                    ..StageSeconds::default()
                };
                return self.actions.push(Action::Start(ticket, job, tile, carried));
            }
            _ => {}
        }
        self.returned.extend(reference);
        self.actions.push(Action::Settle(ticket));
    }

    fn let_go_untraced(&mut self, is_meant: impl Fn(&TileRef) -> bool) {
        for (ticket, tile) in self.holding.release_untraced(is_meant) {
            self.actions
                .extend([Action::Cancel(ticket), Action::Settle(ticket)]);
            self.returned.push(tile);
        }
    }

    fn refuse(&mut self, job: JobId, cause: &str) {
        self.actions.push(Action::Count("refused"));
        self.pulling.retain(|other| *other != job);
        if !self.refused.contains(&job) {
            tracing::warn!(%job, "handing back tiles that this version cannot trace exactly: {cause}");
            self.refused.push_front(job);
            self.refused.truncate(MOST_REFUSED);
        }
    }

    fn hear_of_tile(&mut self, ticket: Ticket, event: Event, now: Instant) {
        match event {
            Event::Tracing => self.holding.advance(ticket, Step::Tracing),
            Event::Traced { cost, seconds } => {
                self.holding.advance(ticket, Step::Sending);
                self.pace.note(cost, seconds);
                (self.streak, self.pull_again) = (Streak::default(), true);
            }
            Event::Sent { seconds, on_link } => {
                self.pace.note_sent(on_link);
                self.release(ticket, "done");
                self.sent_seconds += seconds;
                self.pull_again |= !self.one_at_a_time.is_empty();
            }
            Event::Cancelled => {
                self.release(ticket, "dropped");
                self.pull_again = true;
            }
            Event::TileFailed(failure) => {
                let TileFailure { tile, cause, .. } = &failure;
                tracing::warn!(job = %tile.job, "the tile of {} failed: {cause}", tile.rows);
                self.release(ticket, "failed");
                if !failure.is_of_the_scene {
                    self.streak.note_failure(*tile);
                }
                if self.streak.is_too_long() {
                    return self.leave(Err(format!("tile after tile fails: {cause}")), now);
                }
                self.resting_until = now + self.streak.rest();
                self.failures.push(failure);
            }
            Event::RendererFailed(cause) => {
                self.release(ticket, "failed");
                self.leave(Err(cause), now);
            }
        }
    }

    /// Unless the tile is done or unwanted, it goes back to its queue.
    fn release(&mut self, ticket: Ticket, outcome: &'static str) {
        self.actions.push(Action::Count(outcome));
        self.actions
            .extend(self.holding.release(ticket).map(|is_wanted| {
                match is_wanted && outcome != "done" {
                    true => Action::HandBack(ticket),
                    false => Action::Settle(ticket),
                }
            }));
    }

    /// Hands back at once whatever has no result yet.
    fn leave(&mut self, outcome: Result<(), String>, now: Instant) {
        self.leaving.get_or_insert((now + LAST_SENDS, outcome));
        self.let_go_untraced(|_| true);
    }

    fn report(&mut self, leaving: bool) -> WorkerReport {
        WorkerReport {
            profile: self.profile.clone(),
            foreign: false,
            speed: self.pace.speed(self.lanes),
            tile_seconds: self.pace.tile_seconds(),
            appetite: self.pace.appetite(self.lanes) as u32,
            idle: self.is_idle(),
            leaving,
            pulling: self.pulling.clone(),
            held: self.holding.refs(),
            refused: self.refused.iter().copied().collect(),
            busy: self.holding.take_busy(),
            failures: mem::take(&mut self.failures),
            returned: mem::take(&mut self.returned),
        }
    }
}
