name: Tools
description: Adds Node and micromamba to the Rust image, which is Debian 12.
runs:
  using: composite
  steps:
    - uses: actions/setup-node@v4
      with: {node-version: 22}
    - uses: mamba-org/setup-micromamba@v2
    - run: git config --global --add safe.directory "$GITHUB_WORKSPACE" && rustup component add clippy rustfmt
      shell: bash
