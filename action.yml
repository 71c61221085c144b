name: forelook
description: Shows what a pull request to a Flux repository changes in the cluster, in one comment that stays up to date.

inputs:
  args:
    description: Flags for `forelook diff`, split at white space. Quotes mean nothing.
  working-directory:
    description: A directory in the checkout to run in.
    default: .
  name:
    description: Gives this step a comment of its own, with this heading.
  token:
    description: A token that may write comments on the pull request.
    default: ${{ github.token }}
  sha256:
    description: The SHA-256 that the archive must have. By default, the one that is published beside it.
  download-url:
    description: The folder that holds the archives. By default, the release that this version of the action belongs to.

# Values reach the shell only as variables, so that none can become a command.
runs:
  using: composite
  steps:
    - name: Install forelook
      id: install
      shell: bash
      env:
        ACTION_REPOSITORY: ${{ github.action_repository }}
        DOWNLOAD_URL: ${{ inputs.download-url }}
        SHA256: ${{ inputs.sha256 }}
      run: |
        version=$(sed -n 's/^version = "\(.*\)"$/\1/p' "$GITHUB_ACTION_PATH/Cargo.toml" | head -n 1)
        release=$GITHUB_SERVER_URL/${ACTION_REPOSITORY:-$GITHUB_REPOSITORY}/releases/download/v$version
        bash "$GITHUB_ACTION_PATH/scripts/install-release" "${DOWNLOAD_URL:-$release}" "$SHA256"

    - name: Diff and comment
      # After a failed installation too, or the comment would go on describing an earlier commit.
      if: ${{ !cancelled() }}
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        ARGS: ${{ inputs.args }}
        FORELOOK_COMMENT_NAME: ${{ inputs.name }}
        FORELOOK_COMMENT_TOKEN: ${{ inputs.token }}
        FORELOOK_PROGRAM: ${{ steps.install.outputs.program || 'false' }}
      run: |
        set -o noglob
        exec bash "$GITHUB_ACTION_PATH/scripts/forelook-comment" $ARGS
