use std::{fs::File, io::Read, path::Path};

use anyhow::Context;
use quatfarm_codec::carried::{self, Carried};
use quatfarm_scene::{MAX_MANIFEST_BYTES, Manifest, Override, read_manifests_with};

/// Every render in the manifest or picture, or in standard input for `-`.
pub fn read(path: &Path, overrides: &[Override]) -> anyhow::Result<Vec<Manifest>> {
    let (bytes, name) = bytes_of(path)?;
    read_manifests_with(&bytes, overrides).context(name)
}

/// The manifest's bytes, and what to call it.
pub fn bytes_of(path: &Path) -> anyhow::Result<(Vec<u8>, String)> {
    let (mut source, name): (Box<dyn Read>, String) = if path == Path::new("-") {
        (Box::new(std::io::stdin()), "standard input".into())
    } else {
        let file = File::open(path).with_context(|| format!("cannot open {}", path.display()))?;
        (Box::new(file), path.display().to_string())
    };
    let mut bytes = Vec::new();
    // One byte more than the limit is enough to be refused.
    let read = (&mut source)
        .take(MAX_MANIFEST_BYTES as u64 + 1)
        .read_to_end(&mut bytes);
    read.with_context(|| format!("cannot read {name}"))?;
    if carried::is_picture(&bytes) {
        bytes = Carried::read(bytes.chain(source))
            .context(name.clone())?
            .manifest
            .into();
    }
    Ok((bytes, name))
}
