//! Bands encoded apart must join into a file that another decoder reads, checksums and all.

use std::io::Cursor;

use proptest::{prelude::*, test_runner::RngSeed};
use quatfarm_codec::{
    Band, EMPTY_ADLER, MANIFEST_KEYWORD, decode, file_end, file_start, join_adler,
};
use quatfarm_scene::{Format, Frame, Layer, Rows, Scene, read_manifests};

fn frame(width: u32, height: u32) -> Frame {
    let mut scene = Scene::new([-0.8, 0.2, 0.3, 0.0]);
    (scene.image.width, scene.image.height) = (width, height);
    Frame::new(scene).unwrap()
}

fn bands(frame: &Frame, rgb: &[u8], band_rows: u32) -> Vec<Band> {
    let pixels = rgb.chunks(3 * (frame.image.width * band_rows) as usize);
    let tiles = frame.rows().tiles(band_rows);
    tiles
        .zip(pixels)
        .map(|(rows, rgb)| Band::of_pixels(&frame.image, rows, rgb))
        .collect()
}

fn stitch(frame: &Frame, bands: &[Band]) -> Vec<u8> {
    let mut file = file_start("test", frame);
    let mut adler = EMPTY_ADLER;
    for band in bands {
        file.extend(&band.data);
        adler = join_adler(frame, adler, band.adler, band.rows);
    }
    file.extend(file_end("test", frame, adler));
    file
}

/// Flat stretches of any length between noise of any strength.
fn stretches() -> impl Strategy<Value = Vec<u8>> {
    let noise = (0..8u8, prop::collection::vec(any::<u8>(), 1..200))
        .prop_map(|(quiet, bytes)| bytes.into_iter().map(|byte| byte >> quiet).collect());
    let flat = (any::<u8>(), 1..3000usize).prop_map(|(value, length)| vec![value; length]);
    prop::collection::vec(prop_oneof![noise, flat], 1..40).prop_map(|parts| parts.concat())
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn any_pixels_in_any_bands_come_back(
        width in 1..700u32, height in 1..40u32, band_rows in 1..45u32, pattern in stretches(),
    ) {
        let frame = frame(width, height);
        let rgb: Vec<u8> = pattern.into_iter().cycle().take((3 * width * height) as usize).collect();
        let bands = bands(&frame, &rgb, band_rows);
        prop_assert!(bands.iter().all(|band| band.is_intact(&frame)));
        prop_assert!(decode(&stitch(&frame, &bands)).unwrap() == rgb);

        let mut whole = bands[0].clone();
        bands[1..].iter().for_each(|band| whole.append(&frame, band));
        prop_assert!(whole.is_intact(&frame));
        prop_assert!(stitch(&frame, &[whole]) == stitch(&frame, &bands));
    }
}

#[test]
fn every_length_of_run_comes_back() {
    // Runs are whole words of 16 bytes, and 129 lengths of them leave every remainder of 258.
    for width in (1..800).step_by(5) {
        let (frame, rgb) = (frame(width, 1), vec![0; 3 * width as usize]);
        assert_eq!(
            decode(&stitch(&frame, &bands(&frame, &rgb, 1))).unwrap(),
            rgb
        );
    }
}

#[test]
fn bytes_that_the_sample_missed_come_back() {
    // Only each seventh word is counted. Those are all ones, so the rest get the longest codes.
    let frame = frame(100_000, 1);
    let byte = |at: usize| {
        if (at / 16).is_multiple_of(7) {
            1
        } else {
            (at % 251) as u8 + 2
        }
    };
    let mut filtered: Vec<u8> = (0..300_001).map(byte).collect();
    filtered[0] = 0;
    let band = Band::of_lines(&frame.image, frame.rows(), filtered.clone());
    assert!(band.data.len() > filtered.len());
    assert!(decode(&stitch(&frame, &[band])).unwrap() == filtered[1..]);
}

#[test]
fn a_flat_band_is_tiny() {
    let rgb = [10, 20, 30].repeat(4000 * 64);
    assert!(
        Band::of_pixels(&frame(4000, 64).image, Rows::new(0, 64), &rgb)
            .data
            .len()
            < rgb.len() / 300
    );
}

#[test]
fn a_wrong_checksum_is_noticed() {
    let frame = frame(8, 8);
    let mut bands = bands(&frame, &[7; 192], 4);
    bands[1].adler ^= 1;
    assert!(decode(&stitch(&frame, &bands)).is_err());
}

#[test]
fn a_damaged_band_is_not_intact() {
    let frame = frame(10, 2);
    let band = Band::of_pixels(&frame.image, frame.rows(), &[9; 60]);
    let with = |data: Vec<u8>| Band {
        data,
        ..band.clone()
    };
    for at in 0..band.data.len() {
        assert!(
            !with(band.data[..at].to_vec()).is_intact(&frame),
            "cut at {at}"
        );
        let mut flipped = band.data.clone();
        flipped[at] ^= 0x10;
        assert!(!with(flipped).is_intact(&frame), "flipped at {at}");
    }
    assert!(!with([band.data.as_slice(), &[0]].concat()).is_intact(&frame));
}

#[test]
fn a_damaged_band_of_an_exr_is_not_intact() {
    let mut scene = Scene::clone(&frame(3, 2));
    (scene.image.format, scene.image.layers) = (Format::Exr, vec![Layer::Depth]);
    let frame = Frame::new(scene).unwrap();
    let row = |top| Band::of_pixels(&frame.image, Rows::new(top, top + 1), &[5; 30]);
    let mut band = row(0);
    band.append(&frame, &row(1));
    assert!(band.is_intact(&frame));
    let rows = Rows::new(0, 1);
    assert!(
        !Band {
            rows,
            ..band.clone()
        }
        .is_intact(&frame)
    );
    band.data[20] ^= 1;
    assert!(!band.is_intact(&frame));
}

#[test]
fn the_file_is_tagged_srgb_and_carries_its_scene() {
    let frame = frame(2, 1);
    let file = stitch(&frame, &bands(&frame, &[0; 6], 1));
    let reader = png::Decoder::new(Cursor::new(file)).read_info().unwrap();
    assert!(reader.info().srgb.is_some());
    let text = &reader.info().utf8_text[0];
    assert_eq!(text.keyword, MANIFEST_KEYWORD);
    let manifest = read_manifests(text.get_text().unwrap().as_bytes())
        .unwrap()
        .remove(0);
    assert_eq!(
        (manifest.name.as_str(), manifest.render.film.first().clone()),
        ("test", frame)
    );
}
