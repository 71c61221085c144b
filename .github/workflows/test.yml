# What needs only Rust and Git, on each system. .ci/run has the rest.
name: test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04, macos-15, windows-2025]
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - run: rustup default 1.95
      - run: scripts/check-install --debug archive
      # Some tests assume Unix.
      - if: runner.os != 'Windows'
        run: cargo test --locked --workspace --no-fail-fast

  container:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - run: docker build --file Containerfile --tag forelook .
      - name: Diff a checkout that another user owns
        run: |
          docker run --rm --volume "$PWD:/work:ro" forelook diff -p examples/after -P examples/before |
            grep -F 'PVC notes/quillpad-data (50Gi) will be deleted'
