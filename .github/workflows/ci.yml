name: CI

on:
  pull_request:
  merge_group:
  push:
    branches: [main]
  workflow_call:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    timeout-minutes: 90
    container:
      image: golang:1.26-bookworm
      options: --cap-add SYS_ADMIN --cap-add NET_ADMIN # the live tests make a network that has only loopback
    steps:
      - uses: actions/checkout@v4
        with: {persist-credentials: false}
      - uses: actions/setup-node@v4
        with: {node-version: 22}
      - run: |
          git config --global safe.directory "$GITHUB_WORKSPACE"
          apt-get update -qq
          apt-get install -y -qq bzip2
      - uses: mamba-org/setup-micromamba@v2
        with: {init-shell: none}
      - run: .ci/run
