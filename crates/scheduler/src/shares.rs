//! Fair share: an account of worker-seconds for each of a group of equals, lowest first.

use std::collections::BTreeMap;

/// How far ahead of its even share a newcomer starts. It lets a preview go first, and is too
/// little for a stream of them to starve a long render.
const HEAD_START_SECONDS: f64 = 0.5;

/// All figures are counted from the least served member.
pub(crate) struct Shares<Key> {
    served: BTreeMap<Key, f64>,
    /// What each member would have had if all had been served evenly.
    even_share: f64,
}

impl<Key> Default for Shares<Key> {
    fn default() -> Self {
        Self {
            served: BTreeMap::new(),
            even_share: 0.0,
        }
    }
}

impl<Key: Ord + Clone> Shares<Key> {
    pub fn served(&self, key: &Key) -> f64 {
        self.served.get(key).copied().unwrap_or_default()
    }

    pub fn charge(&mut self, key: &Key, seconds: f64) {
        if let Some(served) = self.served.get_mut(key) {
            *served += seconds;
            self.even_share += seconds / self.served.len() as f64;
        }
    }

    /// Keeps accounts for `members` alone. Nobody saves up more than `most_credit`, or a job that was
    /// capped for an hour could then starve the rest.
    pub fn settle(&mut self, members: impl Iterator<Item = Key>, most_credit: f64) {
        let opening = (self.even_share - HEAD_START_SECONDS).max(0.0);
        self.served = members
            .map(|key| {
                (
                    key.clone(),
                    self.served.get(&key).copied().unwrap_or(opening),
                )
            })
            .collect();
        let most = self.served.values().copied().fold(0.0, f64::max);
        let least = self.served.values().copied().fold(most, f64::min);
        let floor = least.max(most - most_credit);
        for served in self.served.values_mut() {
            *served = (*served - floor).max(0.0);
        }
        self.even_share = (self.even_share - floor).clamp(0.0, most_credit + HEAD_START_SECONDS);
    }
}
