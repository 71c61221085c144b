# Save as .github/workflows/forelook.yml, with the repository that you get forelook from in place of OWNER/forelook.
name: forelook

on: pull_request

permissions:
  contents: read
  pull-requests: write

# A slow run must not overwrite the comment of a later one.
concurrency:
  group: forelook-${{ github.event.pull_request.number }}
  cancel-in-progress: true

jobs:
  diff:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v6
      # GitHub gives what a pull request saves only to later runs of that pull request.
      - uses: actions/cache@v5
        with:
          path: ~/.cache/forelook
          key: forelook-${{ github.sha }}
          restore-keys: forelook-
      - uses: OWNER/forelook@v0.1.0
        with:
          args: --fail-on danger
