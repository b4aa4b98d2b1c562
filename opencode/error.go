package opencode

import (
	"errors"
	"fmt"

	"github.com/rulespool/rulespool/internal/hostfs"
	"github.com/rulespool/rulespool/internal/text"
	"github.com/rulespool/rulespool/internal/tree"
	"github.com/rulespool/rulespool/opencode/internal/config"
)

// ErrUnknowable means configuration whose meaning cannot be told without running
// it, such as "---js" frontmatter. An export still gives the rules: see [AgentLayer].
var ErrUnknowable = tree.ErrUnknowable

// A LoadError reports a file that [Load] cannot or will not read.
type LoadError struct {
	Origin Origin
	Err    error // the cause, for [errors.Is]
}

// Error returns the place, then the cause.
func (e *LoadError) Error() string {
	message := fmt.Sprintf("opencode: %v: %v", e.Origin, e.Err)
	if errors.Is(e.Err, ErrUnknowable) {
		message += `: read the output of "opencode debug agents" with AgentLayer instead`
	}
	return message
}

// Unwrap returns the cause.
func (e *LoadError) Unwrap() error { return e.Err }

// failure returns a LoadError that names no path but at's.
func failure(at Origin, err error) error {
	return &LoadError{at, hostfs.Cause(err)}
}

func loadError(e *config.Error) error { return failure(originOf(e.At), e.Err) }

// ErrUnknownAgent means an agent that does not exist or is disabled.
// OpenCode denies such an agent's requests.
var ErrUnknownAgent = errors.New("unknown agent")

// unknownAgent returns ErrUnknownAgent for an id that is not among ids, or for the default agent.
func unknownAgent(id string, ids []string) error {
	if id == "" {
		return fmt.Errorf("%w: none is known to be the default: %s", ErrUnknownAgent, agentChoices(ids))
	}
	return fmt.Errorf("%w %s: %s", ErrUnknownAgent, text.Quote(id), agentChoices(ids))
}

// agentChoices says which agents there are to choose from.
func agentChoices(ids []string) string {
	const most = 100
	if len(ids) == 0 {
		return "there are no agents"
	}
	var words []string
	for _, id := range ids[:min(len(ids), most)] {
		words = append(words, text.Word(fmt.Sprintf("%.200s", id)))
	}
	if len(ids) > most {
		words = append(words, fmt.Sprintf("one of %d more", len(ids)-most))
	}
	return "want " + text.List(words, "or")
}
