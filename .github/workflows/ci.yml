name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  checks:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    # The tests install Debian's packages, mount small file systems and trace processes.
    container:
      image: golang:1.26-bookworm
      options: --init --privileged --volume /dev:/dev
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0 # the released binary is built from history
          persist-credentials: false
      - run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - run: bash .ci/run

  # The container above has no Docker engine, so it skips this check.
  compose:
    runs-on: ubuntu-latest
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version-file: go.mod
      - run: docker info # so that the check cannot pass by skipping
      - run: make compose
