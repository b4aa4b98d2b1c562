//go:build unix

package conformance

import (
	"os/exec"
	"syscall"
)

// ownGroup makes cmd start a process group, so that killGroup reaches its children.
func ownGroup(cmd *exec.Cmd) { cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} }

func killGroup(cmd *exec.Cmd) {
	_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL)
	_ = cmd.Process.Kill() // it may have left the group
}
