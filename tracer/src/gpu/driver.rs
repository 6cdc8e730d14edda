//! The one thread that talks to the device. It packs waiting orders into submissions and keeps
//! several in flight, so that reading one back overlaps tracing the next.

use std::{
    collections::VecDeque,
    sync::mpsc::{Receiver, TryRecvError},
    time::{Duration, Instant},
};

use wgpu::{Device, PollError, PollType, Queue};

use super::{
    Failure, Message, Order,
    program::Program,
    slot::{Flight, Slot},
};

const SLOTS: usize = 3;
/// How long to wait on the GPU before looking for new orders.
const GLANCE: Duration = Duration::from_micros(500);
/// A submission's work is bounded, so one that takes this long will never end.
const HUNG: Duration = Duration::from_secs(120);

pub struct Driver {
    device: Device,
    queue: Queue,
    program: Program,
    failure: Failure,
    idle: Vec<Slot>,
    in_flight: VecDeque<(Slot, Flight)>,
    waiting: VecDeque<Order>,
    serial: u32,
    last_landing: Instant,
}

impl Driver {
    pub fn new(
        device: Device,
        queue: Queue,
        program: Program,
        most_pixels: u32,
        failure: Failure,
    ) -> Self {
        Self {
            idle: (0..SLOTS)
                .map(|_| Slot::new(&device, &program, most_pixels))
                .collect(),
            device,
            queue,
            program,
            failure,
            in_flight: VecDeque::new(),
            waiting: VecDeque::new(),
            serial: 0,
            last_landing: Instant::now(),
        }
    }

    /// Serves orders until the inbox closes, or the device fails.
    pub fn run(&mut self, inbox: &Receiver<Message>) -> Result<(), String> {
        while self.receive(inbox) {
            self.launch_waiting()?;
            self.land_oldest()?;
        }
        Ok(())
    }

    /// Takes all messages, and waits for one if there is nothing else to do.
    fn receive(&mut self, inbox: &Receiver<Message>) -> bool {
        loop {
            let message = match self.in_flight.is_empty() && self.waiting.is_empty() {
                true => inbox.recv().map_err(TryRecvError::from),
                false => inbox.try_recv(),
            };
            match message {
                Ok(Message::Trace(order)) => self.waiting.push_back(*order),
                Ok(Message::Destroy) => self.device.destroy(),
                Err(error) => return error == TryRecvError::Empty,
            }
        }
    }

    fn launch_waiting(&mut self) -> Result<(), String> {
        self.waiting.retain(|order| !order.is_abandoned());
        while !self.waiting.is_empty()
            && let Some(mut slot) = self.idle.pop()
        {
            while let Some(order) = self.waiting.pop_front_if(|order| slot.accepts(order)) {
                slot.add(order);
            }
            self.launch(slot)?;
        }
        Ok(())
    }

    fn launch(&mut self, mut slot: Slot) -> Result<(), String> {
        self.serial = self.serial.checked_add(1).unwrap_or(1);
        let flight = slot.submit(&self.device, &self.queue, &self.program, self.serial)?;
        self.in_flight.push_back((slot, flight));
        Ok(())
    }

    fn land_oldest(&mut self) -> Result<(), String> {
        let Some((_, flight)) = self.in_flight.front() else {
            return Ok(());
        };
        let since = flight.since.max(self.last_landing);
        let wait = PollType::Wait {
            submission_index: Some(flight.index.clone()),
            timeout: Some(if self.idle.is_empty() {
                100 * GLANCE
            } else {
                GLANCE
            }),
        };
        match self.device.poll(wait) {
            Ok(_) | Err(PollError::Timeout) => self.failure.check()?,
            Err(error) => return Err(error.to_string()),
        }
        match flight.mapped.get() {
            Some(result) => result.clone().map_err(|error| error.to_string())?,
            None if since.elapsed() < HUNG => return Ok(()),
            None => return Err(format!("it has not answered for {} s", HUNG.as_secs())),
        }
        self.last_landing = Instant::now();
        let (mut slot, _) = self.in_flight.pop_front().expect("it was just looked at");
        slot.collect(&self.queue, since.elapsed())?;
        if slot.is_empty() {
            self.idle.push(slot);
            Ok(())
        } else {
            self.launch(slot)
        }
    }
}
