//! The durations of recent renders by scene, backend and worker count, from which speedup follows.
//! No client.

pub mod export;

use std::collections::BTreeMap;

use quatfarm_crd::RenderTotals;
use serde::{Deserialize, Serialize};

/// This bounds the metrics' labels and the ConfigMap.
const MOST_ENTRIES: usize = 100;
const RUNS_KEPT: usize = 5;
const TITLE_CHARS: usize = 60;
const HASH_CHARS: usize = 8;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Run {
    pub seconds: f64,
    pub stage_seconds: BTreeMap<String, f64>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    /// A title and the start of the hash.
    pub scene: String,
    pub backend: String,
    pub workers: i64,
    /// The oldest first.
    runs: Vec<Run>,
}

impl Entry {
    /// As in a sweep's own table: between two middle runs, their mean time and the quicker one's stages.
    pub fn median_run(&self) -> Run {
        let mut runs: Vec<&Run> = self.runs.iter().collect();
        runs.sort_by(|a, b| a.seconds.total_cmp(&b.seconds));
        let Some(slower) = runs.get(runs.len() / 2) else {
            return Run::default();
        };
        let quicker = runs[(runs.len() - 1) / 2];
        Run {
            seconds: quicker.seconds.midpoint(slower.seconds),
            ..quicker.clone()
        }
    }
}

/// What a finished render is filed under.
pub enum Title<'a> {
    /// Renders of one scene under other names join the first.
    Name(&'a str),
    /// A sweep keeps its own runs apart.
    Trial(&'a str),
}

/// The least recently touched entry first.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct History(pub Vec<Entry>);

impl History {
    pub fn note(&mut self, title: Title, hash: &str, workers: i64, totals: &RenderTotals) {
        let suffix = format!(" {hash:.HASH_CHARS$}");
        let label = |title: &str| plain(title) + &suffix;
        let scene = match title {
            Title::Trial(title) => label(&format!("sweep of {title}")),
            Title::Name(name) => {
                let mut scenes = self.0.iter().map(|entry| &entry.scene);
                let known = scenes
                    .find(|scene| scene.ends_with(&suffix) && !scene.starts_with("sweep of "));
                known.cloned().unwrap_or_else(|| label(name))
            }
        };
        let run = Run {
            seconds: totals.seconds,
            stage_seconds: totals.stage_seconds.clone(),
        };
        self.add(Entry {
            scene,
            backend: totals.backend.to_lowercase(),
            workers,
            runs: vec![run],
        });
    }

    pub fn add(&mut self, mut entry: Entry) {
        let is_same = |old: &Entry| {
            (&old.scene, &old.backend, old.workers) == (&entry.scene, &entry.backend, entry.workers)
        };
        if let Some(at) = self.0.iter().position(is_same) {
            entry.runs.splice(0..0, self.0.remove(at).runs);
        }
        entry
            .runs
            .drain(..entry.runs.len().saturating_sub(RUNS_KEPT));
        self.0.push(entry);
        if self.0.len() > MOST_ENTRIES {
            // A scene that ran once shows no speedup, so a burst of those does not push out a sweep.
            let is_lone = |entry: &Entry| {
                self.0
                    .iter()
                    .filter(|other| other.scene == entry.scene)
                    .count()
                    == 1
            };
            let lone: Vec<usize> = (0..self.0.len())
                .filter(|at| is_lone(&self.0[*at]))
                .collect();
            self.0.remove(if lone.len() > MOST_ENTRIES / 5 {
                lone[0]
            } else {
                0
            });
        }
    }
}

/// A title is a user's text, and a dashboard puts it into queries.
fn plain(title: &str) -> String {
    let is_plain = |c: &char| c.is_ascii_alphanumeric() || matches!(c, ' ' | '-' | '.');
    let title: String = title.chars().filter(is_plain).collect();
    match title.strip_suffix(" in portions") {
        Some(name) => format!("{name:.TITLE_CHARS$} in portions"),
        None => format!("{title:.TITLE_CHARS$}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn took(seconds: f64) -> RenderTotals {
        RenderTotals {
            seconds,
            backend: "CPU".into(),
            ..RenderTotals::default()
        }
    }

    #[test]
    fn runs_are_filed_by_scene_and_only_the_latest_count() {
        let mut history = History::default();
        for (name, seconds) in [
            ("a", 99.0),
            ("b", 99.0),
            ("c", 3.0),
            ("d", 1.0),
            ("e", 2.0),
            ("f", 50.0),
            ("g", 4.0),
        ] {
            history.note(Title::Name(name), "0123456789abcdef", 2, &took(seconds));
        }
        history.note(
            Title::Trial("a\"} or $x"),
            "0123456789abcdef",
            2,
            &took(7.0),
        );
        let filed: Vec<_> = history
            .0
            .iter()
            .map(|entry| (entry.scene.as_str(), entry.median_run().seconds))
            .collect();
        assert_eq!(
            filed,
            [("a 01234567", 3.0), ("sweep of a or x 01234567", 7.0)]
        );
    }

    #[test]
    fn an_even_number_of_runs_has_its_median_between_two() {
        let mut history = History::default();
        for seconds in [9.0, 2.0, 1.0, 3.0] {
            history.note(Title::Trial("a"), "ffffffff", 1, &took(seconds));
        }
        assert_eq!(history.0[0].median_run().seconds, 2.5);
    }

    #[test]
    fn a_burst_of_other_scenes_does_not_push_out_a_sweep() {
        let mut history = History::default();
        (1..=5)
            .for_each(|workers| history.note(Title::Trial("a"), "ffffffff", workers, &took(1.0)));
        (0..1000).for_each(|scene| {
            history.note(Title::Name("b"), &format!("{scene:08}"), 1, &took(1.0))
        });
        assert_eq!(history.0.len(), MOST_ENTRIES);
        assert_eq!(
            history
                .0
                .iter()
                .filter(|entry| entry.scene.starts_with("sweep"))
                .count(),
            5
        );
    }
}
