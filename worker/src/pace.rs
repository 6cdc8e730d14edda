//! How fast this worker has been lately.

/// Speed is averaged over about this much tracing, because rows of background take no time.
const SPEED_MEMORY_SECONDS: f64 = 10.0;
/// What is left of an older tile's time after each new one.
const TILE_TIME_MEMORY: f64 = 0.75;
/// With tiles shorter than this, a pull's round trip is worth hiding behind the current tile.
const SHORT_TILE_SECONDS: f64 = 0.2;

#[derive(Default)]
pub struct Pace {
    cost: f64,
    lane_seconds: f64,
    tile_seconds: Option<f64>,
}

impl Pace {
    pub fn note(&mut self, cost: u64, seconds: f64) {
        let memory = (-seconds / SPEED_MEMORY_SECONDS).exp();
        self.cost = self.cost * memory + cost as f64;
        self.lane_seconds = self.lane_seconds * memory + seconds;
        // A fading maximum, because bands of background say little about the next one.
        self.tile_seconds = Some(seconds.max(self.tile_seconds.unwrap_or(0.0) * TILE_TIME_MEMORY));
    }

    pub fn speed(&self, lanes: usize) -> Option<f64> {
        (self.lane_seconds > 0.0).then(|| self.cost * lanes as f64 / self.lane_seconds)
    }

    pub fn tile_seconds(&self) -> Option<f64> {
        self.tile_seconds
    }

    /// How many tiles to hold that are not traced yet.
    pub fn appetite(&self, lanes: usize) -> usize {
        match self.tile_seconds {
            Some(seconds) if seconds < SHORT_TILE_SECONDS => 2 * lanes,
            _ => lanes,
        }
    }
}
