//! `quatfarm init`: a commented manifest to start from.

use std::path::PathBuf;

use anyhow::ensure;
use quatfarm_scene::first_manifest;
use quatfarm_store::Output;

#[derive(clap::Args)]
pub struct Args {
    /// The file to write, or - for standard output. The render takes its name.
    #[arg(default_value = "first.yaml")]
    file: PathBuf,
}

pub fn run(Args { file }: Args) -> anyhow::Result<()> {
    let is_a_stream = Output::is_a_stream(&file);
    ensure!(
        is_a_stream || !file.exists(),
        "{} exists; name another file",
        file.display()
    );
    let mut output = Output::create(&file)?;
    output.write(first_manifest(Some(&*file).filter(|_| !is_a_stream)).as_bytes())?;
    output.finish()?;
    if !is_a_stream {
        say!(
            "wrote {}; its first lines say what to do next",
            file.display()
        );
    }
    Ok(())
}
