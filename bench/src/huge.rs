//! Checks a PNG of any size in little memory: `png` decodes every row, and some of them are
//! compared with the reference tracer's rows of the scene that the file carries.

use std::{env, error::Error, fs::File, io::BufReader, sync::atomic::AtomicBool};

use quatfarm_scene::{Frame, Rows, read_manifests};
use quatfarm_tracer::{compare::Comparison, reference};

const ROWS_COMPARED: u32 = 100;

fn main() -> Result<(), Box<dyn Error>> {
    let path = env::args().nth(1).ok_or("usage: check_rows FILE.png")?;
    let mut reader = png::Decoder::new(BufReader::new(File::open(path)?)).read_info()?;
    let manifest = reader
        .info()
        .utf8_text
        .first()
        .ok_or("it carries no scene")?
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
    match y == frame.image.height && comparison.covered > 0 && comparison.matches() {
        true => Ok(()),
        false => Err("the picture is wrong".into()),
    }
}
