use std::{fs, process::Command};

const COMMITTED: &str = "charts/quatfarm/files/juliarenders.yaml";

#[test]
fn the_committed_definition_is_what_the_types_generate() {
    let printed = Command::new(env!("CARGO_BIN_EXE_quatfarm"))
        .arg("crd")
        .output()
        .unwrap();
    let committed = fs::read(format!("{}/../{COMMITTED}", env!("CARGO_MANIFEST_DIR"))).unwrap();
    assert!(
        printed.stdout == committed,
        "run: cargo run -- crd > {COMMITTED}"
    );
}
