//! `get --partial`: the frames of a film that are finished, or a picture with stripes for its missing rows.

use std::{
    io::{BufReader, Seek, Write},
    path::PathBuf,
};

use anyhow::ensure;
use futures::TryStreamExt;
use quatfarm_codec::{Band, EMPTY_ADLER, file_end, file_start, join_adler};
use quatfarm_protocol::ResultId;
use quatfarm_scene::{Channel, Film, Format, Image, Rows};
use quatfarm_store::{Output, unfinished};

use super::delivery::{Delivery, Target};
use crate::{
    output::{Place, names_a_folder},
    results::{Source, is_not_stored},
};

const STRIPE_PIXELS: u32 = 16;
const FILLER_ROWS: u32 = 64;

pub async fn write(
    source: Source,
    id: ResultId,
    film: Film,
    target: Target<'_>,
) -> anyhow::Result<()> {
    // Unless the user names it, its name says what it is.
    let extension = if film.is_still() {
        format!(".{}", film.first().image.extension())
    } else {
        String::new()
    };
    let marked = PathBuf::from(format!("{:.200}-{}.partial{extension}", id.name, id.hash));
    let path = match target.requested {
        Some(path) if target.alone && !(film.is_still() && names_a_folder(path)) => path.to_owned(),
        folder => folder.map_or(marked.clone(), |folder| folder.join(&marked)),
    };
    if film.is_still() {
        return write_still(
            &source,
            &id,
            &film,
            Place::new(Some(&path), &id.name, &id.hash, &film, true)?,
        )
        .await;
    }
    let mut delivery = Delivery::new(
        source,
        id,
        film,
        Target {
            requested: Some(&path),
            alone: true,
        },
    )?;
    let numbers = delivery.finished_frames().await.or_else(|error| {
        if is_not_stored(&error) {
            Ok(Vec::new())
        } else {
            Err(error)
        }
    })?;
    delivery.fetch(&numbers, true).await?;
    delivery.finish()
}

async fn write_still(
    source: &Source,
    id: &ResultId,
    film: &Film,
    place: Place,
) -> anyhow::Result<()> {
    let (mut pieces, mut bands) = (
        source
            .read(id, &unfinished::file_name(&id.hash), 0)
            .await?
            .1,
        tempfile::tempfile()?,
    );
    while let Some(piece) = pieces.try_next().await? {
        bands.write_all(&piece)?;
    }
    bands.rewind()?;
    let (frame, name, mut bands) = (
        film.first(),
        format!("{:.200}-partial", id.name),
        BufReader::new(bands),
    );
    let (mut output, mut adler, mut next_row, mut traced) =
        (Output::create(&place.path)?, EMPTY_ADLER, 0, 0);
    output.write(&file_start(&name, frame))?;
    while next_row < frame.rows().end {
        let band = unfinished::next_band(&mut bands)?;
        ensure!(
            band.as_ref()
                .is_none_or(|band| band.rows.start >= next_row && band.is_intact(frame)),
            "its rows came damaged; try again"
        );
        let gap = Rows::new(
            next_row,
            band.as_ref()
                .map_or(frame.rows().end, |band| band.rows.start),
        );
        traced += band.as_ref().map_or(0, |band| band.rows.len());
        for band in gap
            .tiles(FILLER_ROWS)
            .filter(|rows| !rows.is_empty())
            .map(|rows| stripes(&frame.image, rows))
            .chain(band)
        {
            (adler, next_row) = (
                join_adler(frame, adler, band.adler, band.rows),
                band.rows.end,
            );
            output.write(&band.data)?;
        }
    }
    output.write(&file_end(&name, frame, adler))?;
    output.finish()?;
    say!(
        "warning: {}: only {traced} of {} rows are stored, and the rest are striped",
        id.name,
        frame.rows().len()
    );
    place.finish(film)
}

/// Magenta and black.
fn stripes(image: &Image, rows: Rows) -> Band {
    let bytes_of = |channel: Channel, is_lit: bool| {
        let is_full =
            channel == Channel::Alpha || is_lit && matches!(channel, Channel::Red | Channel::Blue);
        match (is_full, image.format) {
            // 1 as a 16-bit float.
            (true, Format::Exr) => vec![0, 0x3c],
            _ => vec![if is_full { 0xff } else { 0 }; image.channel_bytes(channel) as usize],
        }
    };
    let pixels = [true, false].map(|is_lit| {
        Vec::from_iter(
            image
                .channels()
                .flat_map(|channel| bytes_of(channel, is_lit)),
        )
    });
    let row = Vec::from_iter(
        (0..image.output().width)
            .flat_map(|x| pixels[(x / STRIPE_PIXELS % 2) as usize].iter().copied()),
    );
    Band::of_pixels(image, rows, &row.repeat(rows.len() as usize))
}
