//! Very large pictures, rendered locally.

use std::{fs::File, io::BufReader, path::Path, process::Command, sync::atomic::AtomicBool};

use anyhow::{Context, ensure};
use quatfarm_scene::{Frame, Rows, read_manifests};
use quatfarm_tracer::{compare::Comparison, reference};

use crate::harness::{Local, Scores, Usage, filled_strip, measure, paper_scene};

const SIDE: u32 = 32_768;
const ROWS_COMPARED: u32 = 100;

pub fn memory(scores: &mut Scores) {
    let local = Local::this_build();
    let [(short, short_peak), (tall, tall_peak)] = [SIDE / 10, SIDE]
        .map(|height| local.render_with_peak(&filled_strip("strip", SIDE, height), 2));
    scores.at_most("peak MiB at 32768 x 32768", tall_peak, 200.0);
    scores.at_most(
        "that peak to the one for a tenth of the height",
        tall_peak / short_peak,
        1.25,
    );
    let what = format!(
        "its {:.1} CPU seconds to those for a tenth of the height",
        tall.cpu_seconds
    );
    scores.at_most(&what, tall.cpu_seconds / short.cpu_seconds, 12.0);
}

pub fn past_32_bits() -> anyhow::Result<()> {
    let local = Local::this_build();
    let (Usage { cpu_seconds, .. }, peak_mebibytes) =
        local.render_with_peak(&paper_scene("huge", 66_000, 66_000, 1), 2);
    let bytes = local.output().metadata()?.len();
    println!(
        "66000 x 66000: {peak_mebibytes:.0} MiB at the peak, {cpu_seconds:.1} CPU seconds, {bytes} bytes"
    );
    // It verifies the checksums with zlib.
    measure(Command::new("pngcheck").arg(local.output()));
    check_rows(&local.output())
}

/// `png` decodes every row, and some of them are compared with the reference tracer's rows of the
/// scene that the file carries.
fn check_rows(path: &Path) -> anyhow::Result<()> {
    let mut reader = png::Decoder::new(BufReader::new(File::open(path)?)).read_info()?;
    let manifest = reader
        .info()
        .utf8_text
        .first()
        .context("it carries no scene")?
        .get_text()?;
    let frame = read_manifests(manifest.as_bytes())?
        .remove(0)
        .render
        .film
        .first()
        .clone();

    let every = frame.image.height.div_ceil(ROWS_COMPARED);
    let (mut found, mut expected, mut y) = (Vec::new(), Vec::new(), 0);
    while let Some(row) = reader.next_row()? {
        // Counted from the end, where an overflow would show.
        if (frame.image.height - 1 - y).is_multiple_of(every) {
            let rgb = reference::trace(&frame, Rows::new(y, y + 1), &AtomicBool::new(false))?.bytes;
            found.extend(row.data());
            expected.extend(rgb);
        }
        y += 1;
    }
    reader.finish()?;

    let mut compared = (*frame).clone();
    compared.image.height = y.div_ceil(every);
    let comparison = Comparison::new(&Frame::new(compared)?, &found, &expected);
    println!("{y} rows decoded; in every {every}th, {comparison}");
    ensure!(
        y == frame.image.height && comparison.covered > 0 && comparison.matches(),
        "the picture is wrong"
    );
    Ok(())
}
