//! Divides a worker's time among the tiles that it traces at once, so that their shares add up to the time on the clock.

use std::time::Instant;

#[derive(Default)]
pub struct SharedClock {
    /// What a tile would have had that ran from the start.
    seconds: f64,
    tiles: u32,
    counted: Option<Instant>,
}

impl SharedClock {
    /// Returns what [`Self::end`] takes.
    pub fn begin(&mut self, now: Instant) -> f64 {
        self.advance(now);
        self.tiles += 1;
        self.seconds
    }

    /// Returns the tile's share.
    pub fn end(&mut self, begun: f64, now: Instant) -> f64 {
        self.advance(now);
        self.tiles -= 1;
        self.seconds - begun
    }

    fn advance(&mut self, now: Instant) {
        if let Some(before) = self.counted.replace(now).filter(|_| self.tiles > 0) {
            self.seconds += (now - before).as_secs_f64() / f64::from(self.tiles);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn tiles_share_the_time_in_which_they_overlap_and_idle_time_is_nobody_s() {
        let (mut clock, start) = (SharedClock::default(), Instant::now());
        let at = |seconds| start + Duration::from_secs(seconds);
        let (first, second) = (clock.begin(at(0)), clock.begin(at(1)));
        assert_eq!(
            [clock.end(first, at(5)), clock.end(second, at(7))],
            [3.0, 4.0]
        );
        let third = clock.begin(at(60));
        assert_eq!(clock.end(third, at(61)), 1.0);
    }
}
