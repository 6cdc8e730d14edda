//! Decodes pictures strictly, and makes the ones that the farm's must equal.

use std::io::Cursor;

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
        let mut decoder = png::Decoder::new(Cursor::new(file));
        // The default passes a wrong Adler-32.
        decoder.ignore_checksums(false);
        let mut reader = decoder.read_info().unwrap();
        let mut rgb = vec![0; reader.output_buffer_size().unwrap()];
        let frame = reader.next_frame(&mut rgb).unwrap();
        reader.finish().unwrap();
        Self {
            width: frame.width,
            height: frame.height,
            rgb,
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
