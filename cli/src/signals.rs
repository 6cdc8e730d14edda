use std::sync::{Arc, atomic::AtomicBool};

use signal_hook::{
    consts::{SIGINT, SIGTERM},
    flag,
};
use tokio_util::sync::CancellationToken;

/// As [`stop_token`], for a command that starts no runtime.
pub fn stop_flag() -> std::io::Result<Arc<AtomicBool>> {
    let stop = Arc::new(AtomicBool::new(false));
    for signal in [SIGINT, SIGTERM] {
        flag::register_conditional_shutdown(signal, 1, stop.clone())?;
        flag::register(signal, stop.clone())?;
    }
    Ok(stop)
}

/// A token that is cancelled by the first signal to stop. A second one ends the process.
#[cfg(unix)]
pub fn stop_token() -> std::io::Result<CancellationToken> {
    use tokio::signal::unix::{SignalKind, signal};

    let stop = CancellationToken::new();
    for kind in [SignalKind::interrupt(), SignalKind::terminate()] {
        let (mut signals, stop) = (signal(kind)?, stop.clone());
        tokio::spawn(async move {
            signals.recv().await;
            stop.cancel();
            // A write to a pipe that nobody reads does not see the token.
            signals.recv().await;
            std::process::exit(1);
        });
    }
    Ok(stop)
}

#[cfg(windows)]
pub fn stop_token() -> std::io::Result<CancellationToken> {
    let stop = CancellationToken::new();
    let (mut signals, signalled) = (tokio::signal::windows::ctrl_c()?, stop.clone());
    tokio::spawn(async move {
        signals.recv().await;
        signalled.cancel();
    });
    Ok(stop)
}
