//! How fast this worker and its link have been lately, and so how many tiles it should hold.

/// Speed is averaged over about this much tracing, because rows of background take no time.
const SPEED_MEMORY_SECONDS: f64 = 10.0;
/// What is left of an older tile's time after each new one.
const TILE_TIME_MEMORY: f64 = 0.75;
/// With tiles shorter than this, a pull's round trip is worth hiding behind the current tile.
const SHORT_TILE_SECONDS: f64 = 0.2;
/// That one tile hides a round trip within a cluster, where holding more would only keep tiles from others.
const NEAR_SECONDS: f64 = 0.01;
/// One pull is out at a time, so tiles must last while it ends and the next is answered.
const ROUND_TRIPS_AHEAD: f64 = 2.5;
const MOST_AHEAD: f64 = 192.0;

#[derive(Default)]
pub struct Pace {
    cost: f64,
    lane_seconds: f64,
    tile_seconds: Option<f64>,
    /// Of the last few pulls. The least is the distance, and the rest is others' load.
    round_trips: Recent,
    /// How long the last few results had the link to themselves.
    on_link: Recent,
}

#[derive(Default)]
struct Recent(Option<[f64; 4]>);

impl Recent {
    fn note(&mut self, seconds: f64) {
        let recent = self.0.get_or_insert([seconds; 4]);
        recent.rotate_right(1);
        recent[0] = seconds;
    }

    fn least(&self) -> f64 {
        self.0.into_iter().flatten().reduce(f64::min).unwrap_or(0.0)
    }
}

impl Pace {
    pub fn note(&mut self, cost: u64, seconds: f64) {
        let memory = (-seconds / SPEED_MEMORY_SECONDS).exp();
        self.cost = self.cost * memory + cost as f64;
        self.lane_seconds = self.lane_seconds * memory + seconds;
        // A fading maximum, because bands of background say little about the next one.
        self.tile_seconds = Some(seconds.max(self.tile_seconds.unwrap_or(0.0) * TILE_TIME_MEMORY));
    }

    pub fn note_round_trip(&mut self, seconds: f64) {
        self.round_trips.note(seconds);
    }

    pub fn note_sent(&mut self, on_link: f64) {
        self.on_link.note(on_link);
    }

    pub fn speed(&self, lanes: usize) -> Option<f64> {
        (self.lane_seconds > 0.0).then(|| self.cost * lanes as f64 / self.lane_seconds)
    }

    /// From a tile's start to its result's arrival.
    pub fn tile_seconds(&self) -> Option<f64> {
        self.tile_seconds
            .map(|seconds| seconds + self.on_link.least() + self.distance())
    }

    fn distance(&self) -> f64 {
        Some(self.round_trips.least())
            .filter(|seconds| *seconds > NEAR_SECONDS)
            .unwrap_or(0.0)
    }

    /// How many tiles to hold that are not traced yet.
    pub fn appetite(&self, lanes: usize) -> usize {
        let Some(seconds) = self.tile_seconds else {
            return lanes;
        };
        let (traced_every, sent_every) = (seconds / lanes as f64, self.on_link.least());
        let ahead =
            (ROUND_TRIPS_AHEAD * self.distance() / traced_every.max(sent_every)).min(MOST_AHEAD);
        if sent_every > traced_every.max(NEAR_SECONDS) {
            // More would only wait for the link, while other workers could have had them.
            return (seconds / sent_every + ahead).ceil().max(1.0) as usize;
        }
        let spare = if seconds < SHORT_TILE_SECONDS {
            lanes
        } else {
            0
        };
        lanes + spare.max(ahead.round() as usize)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_far_worker_holds_more_and_one_on_a_thin_link_fewer() {
        let appetite = |tile, round_trip, on_link| {
            let mut pace = Pace::default();
            pace.note(1, tile);
            pace.note_round_trip(round_trip);
            pace.note_sent(on_link);
            pace.appetite(4)
        };
        assert_eq!(
            [appetite(0.02, 0.001, 0.0), appetite(5.0, 0.1, 0.0)],
            [8, 4]
        );
        assert_eq!(appetite(0.02, 0.1, 0.0), 54);
        assert_eq!(appetite(0.02, 0.001, 6.0), 1);
    }
}
