use std::{sync::OnceLock, thread, time::Duration};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

pub static IN_LINES: OnceLock<bool> = OnceLock::new();
const LINE_EVERY: Duration = Duration::from_millis(250);

/// Drawn only on a terminal, unless it is asked for in lines.
pub fn progress_bar(name: &str, length: u64) -> ProgressBar {
    let style = ProgressStyle::with_template("{prefix:.bold} {wide_bar} {percent:>3}% {eta} {msg}");
    let bar = ProgressBar::new(length)
        .with_style(style.expect("the template is valid"))
        .with_prefix(name.to_owned())
        .with_finish(ProgressFinish::AndClear);
    if IN_LINES.get() == Some(&true) {
        let (watched, mut said) = (bar.downgrade(), 0);
        thread::spawn(move || {
            while let Some(bar) = watched.upgrade().filter(|bar| !bar.is_finished()) {
                let percent = 100 * bar.position() / bar.length().unwrap_or(1).max(1);
                if std::mem::replace(&mut said, percent) != percent {
                    bar.suspend(|| say!("{}: {percent}%", bar.prefix()));
                }
                drop(bar);
                thread::sleep(LINE_EVERY);
            }
        });
    }
    bar
}
