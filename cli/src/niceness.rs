//! Lets a desktop lend only the cycles that its owner does not use.

use std::io;

/// Threads inherit it, so this must come before any is started.
#[cfg(unix)]
pub fn use_idle_cycles_only() -> io::Result<()> {
    // SAFETY: it takes plain integers.
    let mut failed = unsafe { libc::setpriority(libc::PRIO_PROCESS, 0, 19) } != 0;
    #[cfg(target_os = "linux")]
    {
        // SAFETY: a zeroed `sched_param` is valid, and outlives the call.
        failed |=
            unsafe { libc::sched_setscheduler(0, libc::SCHED_IDLE, &std::mem::zeroed()) } != 0;
    }
    if failed {
        Err(io::Error::last_os_error())
    } else {
        Ok(())
    }
}

#[cfg(not(unix))]
pub fn use_idle_cycles_only() -> io::Result<()> {
    Err(io::Error::other(
        "on this system, start the worker with `start /low` instead",
    ))
}
