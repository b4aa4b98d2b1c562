name: RuleSpool
description: Fail a change that loosens OpenCode's permissions. Use it after actions/checkout.
branding: {icon: shield, color: blue}

inputs:
  directory:
    description: The folder to check.
    default: .
  args:
    description: More flags for "rulespool check", one on each line and without quotes, such as -never=shell git push *
    default: ""
  submodules:
    description: Whether to check out the submodules, true or false. Configuration in one that is missing is an error.
    default: "true"
  token:
    description: The token that fetches the base and the submodules. A private submodule needs one that can read it.
    default: ${{ github.token }}

runs:
  using: composite
  steps:
    # Values go through the environment, where they stay text.
    - shell: bash
      run: bash "$GITHUB_ACTION_PATH/.github/action.sh"
      env:
        INPUT_DIRECTORY: ${{ inputs.directory }}
        INPUT_ARGS: ${{ inputs.args }}
        INPUT_SUBMODULES: ${{ inputs.submodules }}
        INPUT_TOKEN: ${{ inputs.token }}
        PULL_HEAD: ${{ github.event.pull_request.head.sha }}
        PULL_BASE: ${{ github.event.pull_request.base.sha }}
        QUEUE_BASE: ${{ github.event.merge_group.base_sha }}
        PUSH_BEFORE: ${{ !github.event.deleted && github.event.before || '' }}
        DEFAULT_BRANCH: ${{ github.event.repository.default_branch }}
