package gitfs

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/internal/text"
)

const maxObjectMiB = 64

// git returns a command that can only read the repository that holds folder.
//
// The commands in use never look at the work tree or the index, so no hook, filter
// or monitor has a part in them. A partial clone would fetch what it lacks, by a
// program that its configuration names, so every protocol is forbidden.
func git(ctx context.Context, folder string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "git", append([]string{"--no-replace-objects", "-c", "core.fsmonitor=false"}, args...)...)
	cmd.Dir = folder
	// In a hook these name the hook's repository, and make any folder seem to be its top.
	cmd.Env = slices.DeleteFunc(os.Environ(), func(setting string) bool {
		return strings.HasPrefix(setting, "GIT_DIR=") || strings.HasPrefix(setting, "GIT_WORK_TREE=")
	})
	cmd.Env = append(cmd.Env, "GIT_NO_LAZY_FETCH=1", "GIT_ALLOW_PROTOCOL=none", "GIT_OPTIONAL_LOCKS=0")
	return cmd
}

// revParse returns what "git rev-parse" prints, without the last line break.
func revParse(ctx context.Context, folder string, args ...string) (string, error) {
	out, err := git(ctx, folder, append([]string{"rev-parse"}, args...)...).Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && len(exit.Stderr) > 0 {
		reason, _, _ := strings.Cut(string(exit.Stderr), "\n")
		err = fmt.Errorf("git: %s", text.Line(strings.TrimPrefix(reason, "fatal: ")))
	}
	return strings.TrimSuffix(string(out), "\n"), err
}

// treeOf returns the ID of the top tree of the commit that ref names.
func treeOf(ctx context.Context, folder, ref string) (string, error) {
	// In two steps, as a suffix would change the meaning of a ref such as ":/text".
	id, err := revParse(ctx, folder, "--verify", "--quiet", ref)
	if err == nil && !strings.HasPrefix(id, "^") {
		id, err = revParse(ctx, folder, "--verify", "--quiet", id+"^{commit}^{tree}")
		if err == nil {
			return id, nil
		}
	}
	if ctx.Err() != nil {
		return "", ctx.Err()
	}
	if shallow, _ := revParse(ctx, folder, "--is-shallow-repository"); shallow == "true" {
		return "", errors.New("this shallow clone has no such commit; fetch it, or more history (fetch-depth in actions/checkout)")
	}
	return "", errors.New("the repository has no such commit; check the spelling, or fetch it")
}

// An objectReader asks one "git cat-file" process for objects.
type objectReader struct {
	cmd     *exec.Cmd
	ask     io.WriteCloser
	answers *bufio.Reader
	err     error // after a failure, answers are out of step with questions
}

func newObjectReader(ctx context.Context, folder string) (*objectReader, error) {
	cmd := git(ctx, folder, "cat-file", "--batch")
	ask, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	answers, err := cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	return &objectReader{cmd: cmd, ask: ask, answers: bufio.NewReader(answers)}, nil
}

var errNoObject = errors.New("git cannot read it; a partial clone needs the commit's files fetched first")

func (o *objectReader) read(id string) (data []byte, err error) {
	if o.err == nil {
		data, o.err = o.exchange(id)
	}
	return data, o.err
}

func (o *objectReader) exchange(id string) ([]byte, error) {
	if _, err := io.WriteString(o.ask, id+"\n"); err != nil {
		return nil, errNoObject
	}
	header, err := o.answers.ReadString('\n') // "ID TYPE SIZE", or "ID missing"
	fields := strings.Fields(header)
	if err != nil || len(fields) != 3 {
		return nil, errNoObject
	}
	size, err := strconv.ParseUint(fields[2], 10, 64)
	if err != nil || size > maxObjectMiB<<20 {
		return nil, fmt.Errorf("its size is %w of %d MiB", rulespool.ErrLimit, maxObjectMiB)
	}
	data := make([]byte, size+1)
	if _, err := io.ReadFull(o.answers, data); err != nil {
		return nil, errNoObject
	}
	return bytes.TrimSuffix(data, []byte("\n")), nil
}

// close stops the process, which may be in the middle of an answer.
func (o *objectReader) close() {
	_ = o.ask.Close()
	_ = o.cmd.Process.Kill()
	_ = o.cmd.Wait()
}
