//! The first signal to stop asks for it. A later one ends the process, since a write to a pipe that nobody reads
//! never sees the first.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    thread,
    time::Duration,
};

use signal_hook::{
    consts::{SIGINT, SIGTERM},
    flag,
};
use tokio_util::sync::CancellationToken;

const LOOK_EVERY: Duration = Duration::from_millis(20);
/// `timeout` sends one signal twice: to the process, and to its group.
const ECHO: Duration = Duration::from_millis(300);

pub fn stop_flag() -> std::io::Result<Arc<AtomicBool>> {
    watch(CancellationToken::new())
}

pub fn stop_token() -> std::io::Result<CancellationToken> {
    let token = CancellationToken::new();
    watch(token.clone()).map(|_| token)
}

fn watch(token: CancellationToken) -> std::io::Result<Arc<AtomicBool>> {
    let [stop, is_impatient] = [false; 2].map(AtomicBool::new).map(Arc::new);
    for signal in [SIGINT, SIGTERM] {
        flag::register_conditional_shutdown(signal, 1, is_impatient.clone())?;
        flag::register(signal, stop.clone())?;
    }
    let stopped = stop.clone();
    thread::spawn(move || {
        while !stopped.load(Relaxed) {
            thread::sleep(LOOK_EVERY);
        }
        token.cancel();
        thread::sleep(ECHO);
        is_impatient.store(true, Relaxed);
    });
    Ok(stop)
}
