# It passes actionlint, and has never run on GitHub.
name: Release
on:
  push: {tags: ["v*"]}
permissions: {contents: read}
jobs:
  test:
    uses: ./.github/workflows/ci.yml
  release:
    needs: test
    permissions: {contents: write, packages: write}
    runs-on: ${{ vars.RUNNER || 'ubuntu-24.04' }}
    container:
      image: rust:1.95-bookworm
      # For buildah and the test cluster, whose overlay mounts cannot lie on the container's own.
      options: --privileged --volume /testbed
    env: {TB: /testbed}
    steps:
      - uses: actions/checkout@v4
      - uses: ./.github/actions/debian
      - run: echo "IMAGE=ghcr.io/${GITHUB_REPOSITORY,,}" >> "$GITHUB_ENV"
        shell: bash
      - run: release/build
        env: {SOURCE: "${{ github.server_url }}/${{ github.repository }}"}
      - run: release/publish
        env: {GH_TOKEN: "${{ github.token }}"}
