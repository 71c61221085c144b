# Both run the forelook on PATH. They always run, since pre-commit would skip a commit that only deletes files.
- id: forelook-diff
  name: forelook diff
  description: Fails if the branch breaks a Kustomization or a release, or endangers the cluster.
  entry: forelook diff --output brief
  args: [--fail-on, danger]
  language: system
  pass_filenames: false
  always_run: true

- id: forelook-test
  name: forelook test
  description: Fails if any source, Kustomization or release in the repository would fail.
  entry: forelook test
  language: system
  pass_filenames: false
  always_run: true
