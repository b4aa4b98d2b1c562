//go:build !unix

package conformance

import "os/exec"

// Without process groups, only the program itself can be stopped.

func ownGroup(*exec.Cmd) {}

func killGroup(cmd *exec.Cmd) { _ = cmd.Process.Kill() }
