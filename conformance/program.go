package conformance

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"strings"
	"time"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/internal/text"
)

const (
	maxLine   = 64 << 10    // bytes in an answer
	maxStderr = 2 << 10     // bytes kept from the end of standard error
	grace     = time.Second // for output that is on its way when a program ends
)

// TestProgram is [Suite.TestProgram] on the cases of match and evaluate.
func TestProgram(ctx context.Context, timeout time.Duration, name string, args ...string) error {
	return Suite(Cases()).TestProgram(ctx, timeout, name, args...)
}

// TestProgram starts a program and runs every case against it. It writes each
// case's input as a line of JSON to the program's standard input, and reads one
// line of JSON in answer before it writes the next. At the end of its input the
// program must exit with status 0.
//
// The error lists by name the cases that fail. If the program dies, breaks the
// protocol or takes longer than timeout over one answer, the error says so, with
// the end of its standard error. The program is stopped before TestProgram
// returns, and on Unix so are its children.
func (s Suite) TestProgram(ctx context.Context, timeout time.Duration, name string, args ...string) error {
	if timeout <= 0 {
		return fmt.Errorf("conformance: timeout is %v, want more than 0", timeout)
	}
	p, err := start(ctx, timeout, name, args)
	if err != nil {
		return &startError{err}
	}
	var broken error
	err = s.check(func(op string, input []byte) (a answer, _ error) {
		a, broken = p.ask(ctx, op, input)
		return a, broken
	})
	if broken == nil {
		broken = p.finish(ctx)
		if broken != nil {
			err = errors.Join(err, fmt.Errorf("conformance: after the last case: %w", broken))
		}
	}
	p.stop()
	if broken != nil {
		return errors.Join(err, p.stderr.report())
	}
	return err
}

// A startError holds the name of a program, which is the user's text.
type startError struct{ err error }

func (e *startError) Error() string {
	return "conformance: cannot start the program: " + text.Line(e.err.Error())
}

func (e *startError) Unwrap() error { return e.err }

// A program is a running implementation.
type program struct {
	cmd     *exec.Cmd
	timeout time.Duration
	stdin   io.WriteCloser
	stdout  *io.PipeReader
	lines   chan []byte // closed when there can be no more
	end     error       // why lines was closed; nil for a clean exit
	exited  chan struct{}
	stderr  tail // not to be read until exited is closed
}

func start(ctx context.Context, timeout time.Duration, name string, args []string) (*program, error) {
	stdout, w := io.Pipe()
	p := &program{
		cmd:     exec.CommandContext(ctx, name, args...),
		timeout: timeout,
		stdout:  stdout,
		lines:   make(chan []byte),
		exited:  make(chan struct{}),
	}
	p.cmd.Stdout, p.cmd.Stderr, p.cmd.WaitDelay = w, &p.stderr, grace
	ownGroup(p.cmd)
	var err error
	p.stdin, err = p.cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	if err := p.cmd.Start(); err != nil {
		return nil, err
	}
	go func() {
		w.CloseWithError(p.cmd.Wait())
		close(p.exited)
	}()
	go func() {
		s := bufio.NewScanner(stdout)
		s.Buffer(nil, maxLine)
		for s.Scan() {
			p.lines <- bytes.Clone(bytes.TrimPrefix(s.Bytes(), []byte("\ufeff")))
		}
		p.end = s.Err()
		close(p.lines)
	}()
	return p, nil
}

// stop ends the program and the goroutines that serve it.
func (p *program) stop() {
	killGroup(p.cmd)
	_ = p.stdout.Close()
	for range p.lines { //nolint:revive // draining lets the reader return
	}
	<-p.exited
}

var errSilent = errors.New("the program is silent")

// next returns the next line of output. The error is io.EOF after a clean exit,
// and errSilent if nothing happens in time.
func (p *program) next(ctx context.Context, wait time.Duration) ([]byte, error) {
	select {
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	case <-time.After(wait):
		return nil, errSilent
	case line, ok := <-p.lines:
		switch {
		case ctx.Err() != nil:
			return nil, context.Cause(ctx)
		case ok:
			return line, nil
		case p.end == nil:
			return nil, io.EOF
		case errors.Is(p.end, bufio.ErrTooLong):
			return nil, fmt.Errorf("the program printed a line %w of %d KiB", rulespool.ErrLimit, maxLine>>10)
		case errors.Is(p.end, exec.ErrWaitDelay):
			return nil, errors.New("the program exited, but left a child process that holds its output open")
		}
		return nil, fmt.Errorf("the program died: %w", p.end)
	}
}

func (p *program) ask(ctx context.Context, op string, input []byte) (answer, error) {
	// The write blocks or fails if the program is not reading; its output then tells why.
	go func() { _, _ = io.WriteString(p.stdin, oneLine(input)+"\n") }()
	line, err := p.next(ctx, p.timeout)
	switch {
	case errors.Is(err, errSilent):
		return answer{}, p.whySilent(ctx)
	case errors.Is(err, io.EOF):
		return answer{}, errors.New("the program exited without an answer: it must answer each line until its input ends")
	case err != nil:
		return answer{}, err
	case !json.Valid(line) || !bytes.HasPrefix(bytes.TrimSpace(line), []byte("{")):
		return answer{}, fmt.Errorf("the program printed %s, want a JSON object on one line (logs belong on standard error)",
			text.Start(string(line), 200))
	}
	return parseAnswer(op, line), nil
}

// whySilent tells a program that hangs from one that holds its answer back.
func (p *program) whySilent(ctx context.Context) error {
	_ = p.stdin.Close()
	if _, err := p.next(ctx, grace); err == nil {
		return fmt.Errorf("no answer within %v, but one came once the input was closed: unless it is only slow, "+
			"the program must read one line at a time, end each answer with a newline and flush it", p.timeout)
	}
	return fmt.Errorf("no answer within %v: the program hangs, or needs a longer timeout", p.timeout)
}

// finish closes the program's input and expects a clean exit.
func (p *program) finish(ctx context.Context) error {
	_ = p.stdin.Close()
	line, err := p.next(ctx, p.timeout+grace)
	switch {
	case err == nil:
		return fmt.Errorf("the program printed more lines than there are cases, "+
			"so its answers may be out of step; the next was %s", text.Start(string(line), 200))
	case errors.Is(err, errSilent):
		return fmt.Errorf("the program did not exit within %v of the end of its input", p.timeout)
	case errors.Is(err, io.EOF):
		return nil
	}
	return err
}

// oneLine returns valid JSON on one line of ASCII, which no locale can misread.
func oneLine(input []byte) string {
	var compact bytes.Buffer
	_ = json.Compact(&compact, input)
	var b strings.Builder
	for _, unit := range utf16.Encode([]rune(compact.String())) {
		if unit < utf8.RuneSelf {
			b.WriteByte(byte(unit))
		} else {
			fmt.Fprintf(&b, `\u%04x`, unit)
		}
	}
	return b.String()
}

// A tail keeps the end of what is written to it.
type tail []byte

func (t *tail) Write(data []byte) (int, error) {
	*t = append(*t, data...)
	*t = (*t)[max(0, len(*t)-maxStderr):]
	return len(data), nil
}

// report returns the text as an error, or nil if there is none.
func (t *tail) report() error {
	var b strings.Builder
	for line := range strings.Lines(strings.TrimSpace(string(*t))) {
		line = strings.ReplaceAll(strings.TrimRight(line, "\r\n"), "\t", "    ")
		b.WriteString("\n  " + text.Line(line))
	}
	if b.Len() == 0 {
		return nil
	}
	return errors.New("its standard error ends:" + b.String())
}
