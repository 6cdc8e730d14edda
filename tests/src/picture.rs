//! Decodes pictures strictly, and makes the ones that the farm's must equal.

use std::io::Cursor;

use image::{ImageFormat, ImageReader};
use quatfarm_scene::read_manifests;
use quatfarm_tracer::compare::Comparison;

use crate::{built, in_repository, process::Program};

#[derive(PartialEq)]
pub struct Picture {
    pub width: u32,
    pub height: u32,
    pub rgb: Vec<u8>,
}

impl Picture {
    pub fn decode(file: &[u8]) -> Self {
        let (width, height) = ImageReader::with_format(Cursor::new(file), ImageFormat::Png)
            .into_dimensions()
            .unwrap();
        Self {
            width,
            height,
            rgb: quatfarm_codec::decode(file).unwrap(),
        }
    }

    /// What `quatfarm render` makes of the manifest on the CPU.
    pub fn local(manifest: &str) -> Self {
        let output = Program::new(built("quatfarm"))
            .args("render - -o - --backend cpu")
            .run(manifest.as_bytes());
        assert!(
            output.status.success(),
            "{}",
            String::from_utf8_lossy(&output.stderr)
        );
        Self::decode(&output.stdout)
    }

    #[track_caller]
    pub fn assert_matches_reference(&self, name: &str) {
        let read = |extension| {
            std::fs::read(in_repository(&format!(
                "tests/reference/{name}.{extension}"
            )))
            .unwrap()
        };
        let frame = read_manifests(&read("yaml"))
            .unwrap()
            .remove(0)
            .render
            .film
            .first()
            .clone();
        let comparison = Comparison::new(&frame, &self.rgb, &Self::decode(&read("png")).rgb);
        assert!(comparison.matches(), "{name}: {comparison}");
    }
}
