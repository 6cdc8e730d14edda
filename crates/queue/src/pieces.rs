//! A tile's result, cut into pieces that each fit one NATS message, and put together again.
//!
//! A piece is: the label's length, the label in JSON, a part of the band, and a CRC-32 of all that.

use std::{
    collections::{BTreeMap, HashMap},
    time::{Duration, Instant},
};

use bytes::{Buf, BufMut, Bytes};
use quatfarm_protocol::ResultHead;
use serde::{Deserialize, Serialize};

use crate::QueueError;
use quatfarm_protocol::envelope;

/// Room for the label, the checksum and the subject.
pub(crate) const OVERHEAD_BYTES: usize = 2048;
/// A worker sends its pieces back to back, so a result that is this late has lost its worker.
const ABANDONED: Duration = Duration::from_secs(30);

#[derive(Clone, Debug, PartialEq)]
pub struct BandResult {
    pub head: ResultHead,
    pub data: Vec<u8>,
}

#[derive(Serialize, Deserialize)]
struct Label<Head> {
    /// GPU and CPU bytes differ, so pieces join only with others of the same attempt.
    attempt: u64,
    offset: usize,
    total: usize,
    head: Head,
}

pub struct Piece {
    label: Label<ResultHead>,
    data: Bytes,
    sequence: u64,
}

impl BandResult {
    pub(crate) fn piece(&self, attempt: u64, offset: usize, length: usize) -> Bytes {
        let label = envelope::seal(&Label {
            attempt,
            offset,
            total: self.data.len(),
            head: &self.head,
        });
        let mut piece = Vec::with_capacity(label.len() + length + 8);
        piece.put_u32(label.len() as u32);
        piece.put_slice(&label);
        piece.put_slice(&self.data[offset..offset + length]);
        piece.put_u32(crc32fast::hash(&piece));
        piece.into()
    }
}

impl Piece {
    pub(crate) fn decode(mut payload: Bytes, sequence: u64) -> Result<Self, QueueError> {
        let damaged = || QueueError("a result is damaged".into());
        let mut checksum = payload.split_off(payload.len().checked_sub(4).ok_or_else(damaged)?);
        if crc32fast::hash(&payload) != checksum.get_u32() {
            return Err(damaged());
        }
        let label_bytes = payload.try_get_u32().map_err(|_| damaged())? as usize;
        let label = envelope::open(payload.get(..label_bytes).ok_or_else(damaged)?)?;
        Ok(Self {
            label,
            data: payload.slice(label_bytes..),
            sequence,
        })
    }
}

pub struct Assembled {
    pub result: BandResult,
    /// Where its first piece stands in the stream.
    pub sequence: u64,
}

struct Partial {
    parts: BTreeMap<usize, Bytes>,
    sequence: u64,
    touched: Instant,
}

#[derive(Default)]
pub struct Assembler(HashMap<u64, Partial>);

impl Assembler {
    /// The whole result, if this piece completes it.
    pub fn add(&mut self, piece: Piece, now: Instant) -> Option<Assembled> {
        self.0
            .retain(|_, partial| now - partial.touched < ABANDONED);
        let Piece {
            label,
            data,
            sequence,
        } = piece;
        let partial = self.0.entry(label.attempt).or_insert(Partial {
            parts: BTreeMap::new(),
            sequence,
            touched: now,
        });
        partial.touched = now;
        partial.parts.insert(label.offset, data);
        if partial.parts.values().map(Bytes::len).sum::<usize>() < label.total {
            return None;
        }
        let Partial {
            parts, sequence, ..
        } = self.0.remove(&label.attempt)?;
        let data = parts.into_values().collect::<Vec<_>>().concat();
        Some(Assembled {
            result: BandResult {
                head: label.head,
                data,
            },
            sequence,
        })
    }

    /// Where the oldest piece of an unfinished result stands in the stream.
    pub fn oldest_sequence(&self) -> Option<u64> {
        self.0.values().map(|partial| partial.sequence).min()
    }
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use quatfarm_protocol::StageSeconds;
    use quatfarm_scene::Rows;

    use super::*;

    fn result(data: Vec<u8>) -> BandResult {
        let head = ResultHead {
            busy: 0.5,
            rows: Rows::new(8, 16),
            adler: 7,
            hit: true,
            rays: 9,
            worker: "w".repeat(70),
            gpu: false,
            adapter: "a".repeat(256),
            spent: StageSeconds::default(),
        };
        BandResult { head, data }
    }

    const MESSAGE_BYTES: usize = OVERHEAD_BYTES + 100;

    fn pieces(result: &BandResult) -> impl Iterator<Item = Bytes> {
        let (attempt, total) = (fastrand::u64(..), result.data.len());
        (0..total)
            .step_by(100)
            .map(move |offset| result.piece(attempt, offset, 100.min(total - offset)))
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn shuffled_pieces_of_two_attempts_never_mix(
            first in prop::collection::vec(any::<u8>(), 1..700),
            second in prop::collection::vec(any::<u8>(), 1..700),
            seed: u64,
        ) {
            let sent = [result(first), result(second)];
            let mut pieces: Vec<Bytes> = sent.iter().flat_map(pieces).collect();
            prop_assert!(pieces.iter().all(|piece| piece.len() <= MESSAGE_BYTES));
            pieces.push(pieces[0].clone());
            fastrand::Rng::with_seed(seed).shuffle(&mut pieces);
            let mut assembler = Assembler::default();
            let whole: Vec<BandResult> = pieces
                .into_iter()
                .filter_map(|piece| assembler.add(Piece::decode(piece, 1).unwrap(), Instant::now()))
                .map(|assembled| assembled.result)
                .collect();
            prop_assert!(sent.iter().all(|result| whole.contains(result)));
            prop_assert!(whole.iter().all(|result| sent.contains(result)));
        }

        #[test]
        fn any_damage_is_noticed(at: prop::sample::Index, flip in 1..=255u8) {
            let mut piece = pieces(&result(vec![3; 50])).next().unwrap().to_vec();
            let at = at.index(piece.len());
            prop_assert!(Piece::decode(piece[..at].to_vec().into(), 1).is_err());
            piece[at] ^= flip;
            prop_assert!(Piece::decode(piece.into(), 1).is_err());
        }
    }
}
