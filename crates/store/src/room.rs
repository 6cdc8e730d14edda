//! Whether an image will fit on a disk.

use std::path::Path;

use quatfarm_scene::{Film, Format};

/// On the file system that holds `path`, or would.
#[cfg(unix)]
pub fn free_bytes(path: &Path) -> Option<u64> {
    let path = std::path::absolute(path).ok()?;
    let disk = path
        .ancestors()
        .find_map(|path| rustix::fs::statvfs(path).ok())?;
    // Some network file systems report no size at all.
    (disk.f_blocks > 0).then(|| disk.f_bavail.saturating_mul(disk.f_frsize))
}

#[cfg(not(unix))]
pub fn free_bytes(_: &Path) -> Option<u64> {
    None
}

/// What so many of the film's rows will take, where that is known before they are traced.
pub fn certain_bytes(film: &Film, rows: u32) -> u64 {
    let image = &film.first().image;
    u64::from(image.format == Format::Exr) * image.line_bytes() * u64::from(rows)
}

/// In words, if `needed` more bytes do not fit.
pub fn shortfall(needed: u64, free: Option<u64>) -> Option<String> {
    let megabytes = |bytes| bytes as f64 / 1e6;
    let free = free.filter(|free| *free < needed)?;
    Some(format!(
        "the render needs {:.1} MB more, and {:.1} MB are free",
        megabytes(needed),
        megabytes(free)
    ))
}
