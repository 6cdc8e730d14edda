//! How a job stands, for whoever submitted it.

use std::{
    collections::VecDeque,
    fmt,
    time::{Duration, Instant},
};

use quatfarm_scene::Backend;

use quatfarm_protocol::Stored;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct JobStatus {
    /// Unknown until a stitcher has looked at the store.
    pub rows_done: Option<u32>,
    /// Workers that hold a tile of it.
    pub workers: u32,
    pub gpu_workers: u32,
    pub seconds_left: Option<u64>,
    /// Some worker has divided its time between this job and another.
    pub shared: bool,
    pub wait: Option<Wait>,
    /// Why the image will probably not fit in the store.
    pub shortfall: Option<String>,
    pub outcome: Option<Outcome>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Outcome {
    Stored(Stored),
    /// A tile kept failing; the text names it and the cause.
    BadTile(String),
}

/// What keeps a job from moving.
#[derive(Clone, Debug, PartialEq)]
pub enum Wait {
    Nats(String),
    OtherDispatcher,
    Stitcher,
    /// Stitchers exist, and are of a version that cannot read it.
    StitcherUpgrade,
    Store(String),
    /// Its namespace has stored all that it may.
    Quota(String),
    Workers(Backend),
    /// No worker suits it, and no pool may start one that does.
    NoPool(Backend),
    /// No worker suits it, and the pools that would are held up, for this reason.
    Pools(String),
    /// Workers exist, and are of a version that cannot trace it.
    Upgrade,
    Turn,
}

impl fmt::Display for Wait {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("waiting for ")?;
        match self {
            Self::Nats(cause) => write!(f, "NATS: {cause}"),
            Self::OtherDispatcher => f.write_str("its turn: another dispatcher is using this farm"),
            Self::Stitcher => f.write_str("a stitcher"),
            Self::StitcherUpgrade => f.write_str("a stitcher whose version can read this scene"),
            Self::Store(cause) => write!(f, "the store: {cause}"),
            Self::Quota(cause) => write!(f, "room: {cause}"),
            Self::Workers(Backend::Any) => f.write_str("a worker"),
            Self::Workers(backend) => write!(f, "a {backend} worker"),
            Self::NoPool(Backend::Any) => {
                f.write_str("a worker, and no pool may have pods; ask the installer for one")
            }
            Self::NoPool(backend) => write!(
                f,
                "a {backend} worker, and this farm has no {backend} pool; set scheduling.backend to Any, or ask the installer for one"
            ),
            Self::Pools(cause) => write!(f, "a worker; {cause}"),
            Self::Upgrade => f.write_str("a worker whose version can trace this scene"),
            Self::Turn => f.write_str("its turn: other renders have the workers"),
        }
    }
}

/// Estimates the time left from the recent rate of rows.
#[derive(Default)]
pub(crate) struct Pace(VecDeque<(Instant, u32)>);

impl Pace {
    const STEP: Duration = Duration::from_secs(1);
    const SAMPLES: usize = 30;

    pub fn note(&mut self, rows_done: u32, now: Instant) {
        if self.0.back().is_none_or(|(at, _)| now - *at >= Self::STEP) {
            self.0.push_back((now, rows_done));
        }
        if self.0.len() > Self::SAMPLES {
            self.0.pop_front();
        }
    }

    pub fn seconds_left(&self, rows_total: u32) -> Option<u64> {
        let ((from, first), (to, last)) = (self.0.front()?, self.0.back()?);
        let rows = last.checked_sub(*first).filter(|rows| *rows > 0)?;
        let seconds_per_row = (*to - *from).as_secs_f64() / f64::from(rows);
        Some((f64::from(rows_total.saturating_sub(*last)) * seconds_per_row).ceil() as u64)
    }
}
