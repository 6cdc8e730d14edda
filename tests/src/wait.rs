use std::{
    fmt::Debug,
    thread::sleep,
    time::{Duration, Instant},
};

/// Far longer than anything takes, so that no test depends on the machine's speed.
pub const PATIENCE: Duration = Duration::from_secs(60);

/// Polls until `probe` succeeds. If it never does, the panic shows its last error.
#[track_caller]
pub fn until<T, E: Debug>(what: &str, mut probe: impl FnMut() -> Result<T, E>) -> T {
    let deadline = Instant::now() + PATIENCE;
    loop {
        match probe() {
            Ok(value) => return value,
            Err(last) => assert!(
                Instant::now() < deadline,
                "gave up waiting for {what}: {last:#?}"
            ),
        }
        sleep(Duration::from_millis(40));
    }
}

#[track_caller]
pub fn until_true(what: &str, mut probe: impl FnMut() -> bool) {
    until(what, || probe().then_some(()).ok_or("still false"));
}

pub fn pause(seconds: f64) {
    sleep(Duration::from_secs_f64(seconds));
}
