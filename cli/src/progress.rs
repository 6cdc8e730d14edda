use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

/// Drawn only on a terminal.
pub fn progress_bar(name: &str, length: u64) -> ProgressBar {
    let style = ProgressStyle::with_template("{prefix:.bold} {wide_bar} {percent:>3}% {eta} {msg}");
    ProgressBar::new(length)
        .with_style(style.expect("the template is valid"))
        .with_prefix(name.to_owned())
        .with_finish(ProgressFinish::AndClear)
}
