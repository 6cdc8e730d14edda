//! The rows that wait for a GPU or for the CPU threads beside it, and who takes which.
//!
//! A side that finds nothing free takes what the other is tracing, and the first answer counts. So
//! no picture waits for the slower side, whichever that is.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering},
    mpsc::Sender,
};

use quatfarm_scene::{Frame, Rows};
use quatfarm_tracer::{TraceError, Traced};

use crate::Rendered;

#[derive(Clone, Copy, PartialEq)]
pub enum Side {
    Gpu,
    Cpu,
}

pub enum Answer {
    /// From a GPU, still to be compressed.
    Lines(Traced),
    Band(Rendered),
}

pub struct Order {
    pub frame: Frame,
    pub rows: Rows,
    /// It has been answered, or given up.
    pub is_over: AtomicBool,
    pub reply: Sender<Result<Answer, TraceError>>,
}

/// In the order of posting, with the sides that have taken each.
#[derive(Default)]
pub struct Board(Vec<(Arc<Order>, [bool; 2])>);

impl Order {
    pub fn is_wanted(&self) -> bool {
        !self.is_over.load(Ordering::Relaxed)
    }

    /// Says whether this was the first answer.
    pub fn answer(&self, answer: Result<Answer, TraceError>) -> bool {
        !self.is_over.swap(true, Ordering::Relaxed) && self.reply.send(answer).is_ok()
    }
}

impl Board {
    pub fn post(&mut self, order: Arc<Order>) {
        self.0.push((order, [false; 2]));
    }

    /// `count` says how many to take of those on offer, given how many are on the board in all.
    pub fn take(
        &mut self,
        side: Side,
        count: impl FnOnce(&[&Order], usize) -> usize,
    ) -> Vec<Arc<Order>> {
        self.0.retain(|(order, _)| order.is_wanted());
        let any_free = self.0.iter().any(|(_, taken)| *taken == [false; 2]);
        let on_offer =
            |taken: &[bool; 2]| !taken[side as usize] && (*taken == [false; 2] || !any_free);
        let offered = self.0.iter().filter(|(_, taken)| on_offer(taken));
        let count = count(
            &offered.map(|(order, _)| &**order).collect::<Vec<_>>(),
            self.0.len(),
        );
        let offered = self.0.iter_mut().filter(|(_, taken)| on_offer(taken));
        let take = |(order, taken): &mut (Arc<Order>, [bool; 2])| {
            taken[side as usize] = true;
            order.clone()
        };
        offered.take(count).map(take).collect()
    }
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc;

    use quatfarm_scene::Scene;

    use super::*;

    #[test]
    fn a_side_takes_the_others_rows_only_when_none_are_free_and_the_first_answer_counts() {
        let (mut board, (reply, answers)) = (Board::default(), mpsc::channel());
        for row in 0..4 {
            board.post(Arc::new(Order {
                frame: Frame::new(Scene::new([0.0; 4])).unwrap(),
                rows: Rows::new(row, row + 1),
                is_over: AtomicBool::new(false),
                reply: reply.clone(),
            }));
        }
        let rows =
            |orders: &[Arc<Order>]| Vec::from_iter(orders.iter().map(|order| order.rows.start));
        let on_gpu = board.take(Side::Gpu, |_, _| 2);
        assert_eq!(rows(&on_gpu), [0, 1]);
        assert_eq!(rows(&board.take(Side::Cpu, |_, _| 9)), [2, 3]);
        assert!(on_gpu[0].answer(Ok(Answer::Lines(Traced::default()))));
        let copies = board.take(Side::Cpu, |_, _| 9);
        assert_eq!(rows(&copies), [1]);
        assert!(board.take(Side::Cpu, |_, _| 9).is_empty());
        assert!(copies[0].answer(Ok(Answer::Lines(Traced::default()))));
        assert!(!on_gpu[1].answer(Err(TraceError::Cancelled)));
        assert_eq!(answers.try_iter().flatten().count(), 2);
        assert_eq!(rows(&board.take(Side::Gpu, |_, _| 9)), [2, 3]);
    }
}
