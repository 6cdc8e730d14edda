//! Fair share: an account of worker-seconds for each of a group of equals, lowest first.

use std::collections::BTreeMap;

pub(crate) struct Shares<Key>(BTreeMap<Key, f64>);

impl<Key> Default for Shares<Key> {
    fn default() -> Self {
        Self(BTreeMap::new())
    }
}

impl<Key: Ord + Clone> Shares<Key> {
    pub fn served(&self, key: &Key) -> f64 {
        self.0.get(key).copied().unwrap_or_default()
    }

    pub fn charge(&mut self, key: &Key, seconds: f64) {
        if let Some(served) = self.0.get_mut(key) {
            *served += seconds;
        }
    }

    /// Keeps accounts for `members` alone. A newcomer starts level with the least served, and nobody
    /// saves up more than `most_credit`, or a job that was capped for an hour could then starve the rest.
    pub fn settle(&mut self, members: impl Iterator<Item = Key>, most_credit: f64) {
        let known: Vec<(Key, Option<f64>)> = members
            .map(|key| (key.clone(), self.0.get(&key).copied()))
            .collect();
        let served = known.iter().filter_map(|(_, served)| *served);
        let most = served.clone().fold(0.0, f64::max);
        let least = served.fold(most, f64::min);
        let floor = least.max(most - most_credit);
        self.0 = known
            .into_iter()
            .map(|(key, served)| (key, served.map_or(0.0, |served| (served - floor).max(0.0))))
            .collect();
    }
}
