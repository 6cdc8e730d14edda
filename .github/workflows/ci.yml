# It passes actionlint, and has never run on GitHub.
name: CI
on:
  push: {branches: [main]}
  pull_request:
  workflow_call:
permissions: {contents: read}
jobs:
  test:
    # The test cluster has run only with cgroup v1. The variable RUNNER can name a machine that has it.
    runs-on: ${{ vars.RUNNER || 'ubuntu-24.04' }}
    container:
      image: rust:1.95-bookworm
      # For buildah and the test cluster, whose overlay mounts cannot lie on the container's own.
      options: --privileged --volume /testbed
    env: {TB: /testbed}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - uses: ./.github/actions/debian
      - run: .ci/run
