# shellcheck shell=bash
# Source it in the project's folder. Cargo then builds for arm64 with "${ARM[@]}", and runs the result under qemu.

ARM=(--target aarch64-unknown-linux-gnu)
tests/testbed/install-packages qemu-user gcc-aarch64-linux-gnu libc6-dev-arm64-cross
export CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER=aarch64-linux-gnu-gcc
export CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_RUNNER="qemu-aarch64 -L /usr/aarch64-linux-gnu"

if ! rustup target add "${ARM[1]}"; then
  echo "building the standard library from its source instead" >&2
  source=${TB:-$HOME/.cache/quatfarm-testbed}/rust-src
  rust=$(rustc --version | cut -d ' ' -f 2)
  [ -d "$source" ] || micromamba create -qy -p "$source" -c conda-forge "rust-src=$rust" --no-deps
  export __CARGO_TESTS_ONLY_SRC_ROOT=$source/lib/rustlib/src/rust/library RUSTC_BOOTSTRAP=1
  ARM+=(-Zbuild-std)
fi
