package main

import "runtime/debug"

// release is the tag of a released build. The linker sets it: see .goreleaser.yaml.
var release string

// version returns the release, or else what the go command recorded: the version that
// "go install" was given, or one made from the commit, with "+dirty" if there were edits.
func version() string {
	if release != "" {
		return release
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}
