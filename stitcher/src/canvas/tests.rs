use std::collections::HashMap;

use proptest::{prelude::*, test_runner::RngSeed};
use quatfarm_scene::Render;

use super::*;

const HEIGHT: u32 = 8;
const ROWS: u32 = 3 * HEIGHT;

/// Each row's data is its own number, and its filtered bytes are 4 of that number.
fn band(rows: Rows) -> Band {
    let data: Vec<u8> = (rows.start..rows.end).map(|row| row as u8).collect();
    let (low, high) = data
        .iter()
        .flat_map(|row| [*row; 4])
        .fold((1, 0), |(low, high), byte| {
            let low = (low + u32::from(byte)) % 65521;
            (low, (high + low) % 65521)
        });
    Band {
        rows,
        adler: high << 16 | low,
        data,
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    /// Bands of any cut come in any order, twice too, while the stitcher writes and restarts.
    #[test]
    fn every_frame_is_stored_once_and_whole(events in prop::collection::vec((0..ROWS, 1..6u32, 0..8u8), 0..60)) {
        let spec = serde_json::json!({
            "fractal": {"c": [0, 0, 0, 0]}, "image": {"width": 1, "height": HEIGHT}, "animation": {"frames": 9, "range": [2, 4]},
        });
        let (film, now) = (Render::from_spec(spec).unwrap().film, Instant::now());
        let mut segments: HashMap<String, Vec<u8>> = HashMap::new();
        let mut frames = BTreeSet::new();
        let mut canvas = Canvas::new(film.clone(), frames.iter().copied(), Vec::new());
        let stragglers = (0..ROWS).map(|row| (row, 1, 7));
        for (sequence, (start, len, then)) in (0..).zip(events.into_iter().chain(stragglers)) {
            let rows = Rows::new(start, start + len);
            if canvas.wants(rows) {
                canvas.add(band(rows), true, sequence, now);
                prop_assert!(canvas.oldest_sequence().is_some_and(|oldest| oldest <= sequence));
            }
            if then < 3 && canvas.bytes_held() >= 3 && let Some(part) = canvas.start_write(Duration::ZERO, now) {
                segments.insert(part.segment.name(), part.data.concat());
                canvas.finish_write(part.segment);
            }
            if then == 0 {
                let listed = segments.iter().filter_map(|(name, data)| Segment::parse(name, data.len() as u64));
                canvas = Canvas::new(film.clone(), frames.iter().copied(), listed.collect());
            }
            while then > 4 && let Some((number, parts)) = canvas.start_frame() {
                let bytes = |part: &Part| if part.data.is_empty() { segments[&part.segment.name()].clone() } else { part.data.concat() };
                let whole = band(film.rows_of(number));
                prop_assert_eq!(parts.iter().flat_map(bytes).collect::<Vec<u8>>(), whole.data);
                prop_assert_eq!(adler_of(film.first(), &parts), whole.adler);
                prop_assert!(frames.insert(number));
                canvas.finish_frame(number);
            }
        }
        prop_assert!(canvas.is_stored() && canvas.oldest_sequence().is_none());
        prop_assert_eq!(frames, [2, 3, 4].into());
    }
}
