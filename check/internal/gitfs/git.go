package gitfs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/rulespool/rulespool/internal/text"
)

// git returns a command that can only read the repository that holds folder.
//
// The commands in use write nothing and compare no file with the index, so no hook
// or filter has a part in them. A partial clone would fetch what it lacks, by a
// program that its configuration names, so every protocol is forbidden.
func git(ctx context.Context, folder string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "git", append([]string{"--no-replace-objects", "-c", "core.fsmonitor=false"}, args...)...)
	cmd.Dir = folder
	// In a hook these name the hook's repository, and make any folder seem to be its top.
	cmd.Env = slices.DeleteFunc(os.Environ(), func(setting string) bool {
		name, _, _ := strings.Cut(setting, "=")
		return name == "GIT_DIR" || name == "GIT_WORK_TREE" || name == "GIT_INDEX_FILE"
	})
	cmd.Env = append(cmd.Env, "GIT_NO_LAZY_FETCH=1", "GIT_ALLOW_PROTOCOL=none", "GIT_OPTIONAL_LOCKS=0", "GIT_FLUSH=1")
	return cmd
}

// output returns what a command prints, without the last line break.
func output(ctx context.Context, folder string, args ...string) (string, error) {
	out, err := git(ctx, folder, args...).Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && len(exit.Stderr) > 0 {
		reason, _, _ := strings.Cut(string(exit.Stderr), "\n")
		err = fmt.Errorf("git: %s", text.Line(strings.TrimPrefix(reason, "fatal: ")))
	}
	return strings.TrimSuffix(string(out), "\n"), err
}

// resolve returns the ID of the commit that ref names.
func resolve(ctx context.Context, folder, ref string) (string, error) {
	if ref == "" || strings.HasPrefix(ref, "-") {
		return "", errors.New(`want a branch, tag or commit, which cannot start with "-"`)
	}
	// In two steps, as a suffix would change the meaning of a ref such as ":/text".
	id, err := output(ctx, folder, "rev-parse", "--verify", "--quiet", ref)
	if err == nil && !strings.HasPrefix(id, "^") {
		id, err = output(ctx, folder, "rev-parse", "--verify", "--quiet", id+"^{commit}")
		if err == nil {
			return id, nil
		}
	}
	switch shallow, err := isShallow(ctx, folder); {
	case err != nil:
		return "", err
	case shallow:
		return "", errors.New("this shallow clone has no such commit; fetch it, or more history (fetch-depth in actions/checkout)")
	}
	return "", errors.New("the repository has no such commit; check the spelling, or fetch it")
}

func isShallow(ctx context.Context, folder string) (bool, error) {
	answer, err := output(ctx, folder, "rev-parse", "--is-shallow-repository")
	return answer == "true", cmp.Or(ctx.Err(), err)
}

// MergeBase returns the ID of the last commit that ref and the work tree of folder have in common.
func MergeBase(ctx context.Context, folder, ref string) (string, error) {
	id, err := mergeBase(ctx, folder, ref)
	if err != nil {
		return "", fmt.Errorf("reading %s from git: %w", text.Quote(ref), err)
	}
	return id, nil
}

func mergeBase(ctx context.Context, folder, ref string) (string, error) {
	id, err := resolve(ctx, folder, ref)
	if err != nil {
		return "", err
	}
	// During a merge, the work tree has both histories.
	for _, heads := range [][]string{{"HEAD", "MERGE_HEAD"}, {"HEAD"}} {
		if base, err := output(ctx, folder, append([]string{"merge-base", id}, heads...)...); err == nil {
			return base, nil
		}
	}
	// A clone of depth 1 hides the parents of HEAD from merge-base, even once they are fetched.
	commit, _ := output(ctx, folder, "cat-file", "commit", "HEAD")
	if header, _, _ := strings.Cut(commit, "\n\n"); strings.Contains(header, "\nparent "+id) {
		return id, nil
	}
	switch shallow, err := isShallow(ctx, folder); {
	case err != nil:
		return "", err
	case shallow:
		return "", errors.New(`this shallow clone lacks its merge base with HEAD; ` +
			`run "git fetch --unshallow" (fetch-depth: 0 in actions/checkout)`)
	}
	return "", errors.New("it has no commit in common with HEAD; check it out in another folder, and make that the base")
}

// Locate returns the top of the work tree that holds an absolute folder, and the folder's
// name from there, such as "apps/web". If there is none, they are the folder itself and ".".
func Locate(ctx context.Context, folder string) (top, name string) {
	resolved, err := filepath.EvalSymlinks(folder)
	if err != nil {
		return folder, "."
	}
	for top = resolved; !isWorkTree(top); top = filepath.Dir(top) {
		if top == filepath.Dir(top) {
			return folder, "."
		}
	}
	name, _ = filepath.Rel(top, resolved) // one lies in the other
	name = filepath.ToSlash(name)
	if name == "." {
		return folder, name
	}
	// Where case does not matter, git knows how the folder is spelt.
	prefix, _ := output(ctx, folder, "rev-parse", "--show-prefix")
	if prefix = strings.TrimSuffix(prefix, "/"); strings.EqualFold(prefix, name) {
		name = prefix
	}
	return top, name
}

func isWorkTree(folder string) bool {
	_, err := os.Lstat(filepath.Join(folder, ".git"))
	return err == nil
}
