//! A farm of real processes on loopback ports, for the end-to-end tests, the soak and the benchmarks.
//!
//! It panics on anything unexpected, a missing server included.

pub mod dashboard;
pub mod journal;
pub mod picture;
pub mod process;
pub mod proxy;
pub mod rig;
pub mod servers;
pub mod wait;

use std::{
    path::{Path, PathBuf},
    sync::LazyLock,
};

use tokio::runtime::Runtime;

/// A binary of this workspace, from the same build as the caller.
pub fn built(name: &str) -> PathBuf {
    let caller = std::env::current_exe().unwrap();
    let found = caller
        .ancestors()
        .skip(1)
        .take(2)
        .map(|folder| folder.join(name))
        .find(|path| path.is_file());
    found
        .unwrap_or_else(|| panic!("{name} is not built: run cargo build --workspace --all-targets"))
}

/// A program that `tests/testbed/install-servers` installs.
pub fn installed(name: &str) -> PathBuf {
    let path = testbed().join("bin").join(name);
    assert!(
        path.exists(),
        "{} is missing: run tests/testbed/install-servers",
        path.display()
    );
    path
}

/// The folder that tests/testbed installs into.
pub fn testbed() -> PathBuf {
    let default = || {
        std::env::home_dir()
            .unwrap()
            .join(".cache/quatfarm-testbed")
    };
    std::env::var_os("TB").map_or_else(default, PathBuf::from)
}

pub fn in_repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(path)
}

pub fn runtime() -> &'static Runtime {
    static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| {
        rustls::crypto::aws_lc_rs::default_provider()
            .install_default()
            .unwrap();
        Runtime::new().unwrap()
    });
    &RUNTIME
}
