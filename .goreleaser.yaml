# The archives and checksums of a release. See docs/releasing.md.
version: 2
project_name: rulespool

before:
  hooks:
    - .ci/notices

builds:
  - main: ./cmd/rulespool
    env: [CGO_ENABLED=0]
    goos: [linux, darwin, windows]
    goarch: [amd64, arm64]
    flags: [-trimpath]
    ldflags: ["-s -w -X main.release=v{{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"

archives:
  - files: [LICENSE, NOTICES, README.md]
    format_overrides:
      - goos: windows
        formats: [zip]

checksum:
  name_template: checksums.txt

changelog:
  disable: true

release:
  header: See [the changelog](https://github.com/rulespool/rulespool/blob/{{ .Tag }}/CHANGELOG.md).
  prerelease: auto
  replace_existing_artifacts: true # so that a release which failed halfway can be run again
