name: Release

on:
  push:
    tags: ["v[0-9]+.[0-9]+.[0-9]+*"]

permissions:
  contents: read

jobs:
  test:
    uses: ./.github/workflows/ci.yml

  release:
    needs: test
    runs-on: ubuntu-latest
    permissions:
      contents: write # the release and its archives
      id-token: write # npm's provenance
    steps:
      - uses: actions/checkout@v4
        with: {fetch-depth: 0, persist-credentials: false}
      - uses: actions/setup-go@v5
        with: {go-version: 1.26.x, check-latest: true, cache: false}
      - uses: actions/setup-node@v4
        with: {node-version: 22}
      - name: The tag is the version in npm/package.json, which the action installs
        run: test "$GITHUB_REF_NAME" = "v$(node -p 'require("./npm/package.json").version')"
      - uses: goreleaser/goreleaser-action@v6
        with: {version: v2.11.2, args: release --clean}
        env:
          GITHUB_TOKEN: ${{ github.token }}
      - run: |
          registry=$(npm config get registry)
          npm config set "${registry#https:}:_authToken" "\${NODE_AUTH_TOKEN}"
          node npm/pack.js --publish
        env:
          NODE_AUTH_TOKEN: ${{ secrets.NPM_TOKEN }}
          NPM_CONFIG_PROVENANCE: true
