package gitfs

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os/exec"
	"strconv"
	"strings"
	"sync"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/internal/limit"
)

// A repository answers questions through git processes, which start when they are first needed.
type repository struct {
	ctx    context.Context // bounds the processes
	folder string          // that paths start from

	listFilters sync.Once
	filters     string // the names of the settings that define one

	mu        sync.Mutex
	processes map[string]*process // by their commands
	closed    bool
}

type process struct {
	cmd     *exec.Cmd
	ask     io.WriteCloser
	answers *bufio.Reader
}

// exchange puts one question to a command. After a failure its answers are
// out of step, or it has ended, so the next question starts it again.
func (r *repository) exchange(command, question string, answer func(*bufio.Reader) error) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	p, err := r.process(command)
	if err != nil {
		return err
	}
	_, _ = io.WriteString(p.ask, question) // if that fails, there is no answer
	if err := answer(p.answers); err != nil {
		p.stop()
		delete(r.processes, command)
		return cmp.Or(r.ctx.Err(), err)
	}
	return nil
}

func (r *repository) process(command string) (*process, error) {
	if r.closed {
		return nil, fs.ErrClosed
	}
	if p := r.processes[command]; p != nil {
		return p, nil
	}
	cmd := git(r.ctx, r.folder, strings.Fields(command)...)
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
	if r.processes == nil {
		r.processes = map[string]*process{}
	}
	r.processes[command] = &process{cmd, ask, bufio.NewReader(answers)}
	return r.processes[command], nil
}

// stop ends the process, which may be in the middle of an answer.
func (p *process) stop() {
	_ = p.ask.Close()
	_ = p.cmd.Process.Kill()
	_ = p.cmd.Wait()
}

func (r *repository) close() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, p := range r.processes {
		p.stop()
	}
	r.processes, r.closed = nil, true
}

var errNoObject = errors.New(`git cannot read it; in a partial clone, "git diff BASE" fetches what differs`)

// read returns an object.
func (r *repository) read(id string) (data []byte, err error) {
	err = r.exchange("cat-file --batch", id+"\n", func(answers *bufio.Reader) error {
		header, err := answers.ReadString('\n') // "ID TYPE SIZE", or "ID missing"
		fields := strings.Fields(header)
		if err != nil || len(fields) != 3 {
			return errNoObject
		}
		size, err := strconv.ParseUint(fields[2], 10, 64)
		if err != nil || size > limit.LoadBytes {
			return fmt.Errorf("its size is %w of %d MiB", rulespool.ErrLimit, limit.LoadBytes>>20)
		}
		data = make([]byte, size+1) // and a line break
		if _, err := io.ReadFull(answers, data); err != nil {
			return errNoObject
		}
		data = data[:size]
		return nil
	})
	return data, err
}

// attributes returns those that convert a file and that it has in the work tree, with their values.
func (r *repository) attributes(name string) (map[string]string, error) {
	const wanted = "filter ident working-tree-encoding"
	values := map[string]string{}
	err := r.exchange("check-attr --stdin -z "+wanted, "./"+name+"\x00", func(answers *bufio.Reader) error {
		for key := range strings.FieldsSeq(wanted) {
			var value string
			for range 3 { // the name, the attribute and the value
				field, err := answers.ReadString(0)
				if err != nil {
					return err
				}
				value = strings.TrimSuffix(field, "\x00")
			}
			if value != "unspecified" && value != "unset" {
				values[key] = value
			}
		}
		return nil
	})
	return values, err
}
