package rulespool

import (
	"errors"
	"fmt"
	"strings"

	"github.com/rulespool/rulespool/internal/enum"
	"github.com/rulespool/rulespool/internal/strictjson"
	"github.com/rulespool/rulespool/internal/text"
)

// OpenCodeVersion is the release of OpenCode whose decisions RuleSpool reproduces.
const OpenCodeVersion = "2.2.5"

// An Effect is what happens to a request. The zero Effect is invalid.
// Effects are ordered by strictness: Allow < Ask < Deny.
type Effect uint8

// The three effects.
const (
	Allow Effect = iota + 1 // the action goes ahead
	Ask                     // the user is asked first
	Deny                    // the action is refused
)

var effectNames = enum.Names[Effect]{Type: "Effect", Words: []string{"", "allow", "ask", "deny"}, Invalid: ErrInvalidEffect}

// String returns "allow", "ask" or "deny".
func (e Effect) String() string { return effectNames.String(e) }

// MarshalText writes what String returns. An invalid Effect is an error.
func (e Effect) MarshalText() ([]byte, error) { return effectNames.Marshal(e) }

// UnmarshalText reads exactly "allow", "ask" or "deny".
func (e *Effect) UnmarshalText(name []byte) error { return effectNames.Unmarshal(name, e) }

// A Platform is the system that OpenCode runs on, which decides whether case
// matters. It is never taken from the machine that runs this code.
type Platform uint8

// The two platforms.
const (
	POSIX   Platform = iota // Linux and macOS: case matters
	Windows                 // case is ignored, in actions and in resources
)

var platformNames = enum.Names[Platform]{Type: "Platform", Words: []string{"posix", "windows"}, Invalid: ErrInvalidPlatform}

// String returns "posix" or "windows".
func (p Platform) String() string { return platformNames.String(p) }

// MarshalText writes what String returns. An invalid Platform is an error.
func (p Platform) MarshalText() ([]byte, error) { return platformNames.Marshal(p) }

// UnmarshalText reads exactly "posix" or "windows".
func (p *Platform) UnmarshalText(name []byte) error { return platformNames.Unmarshal(name, p) }

// A Rule gives an effect to the requests that both of its patterns [Match].
type Rule struct {
	Action   string `json:"action"`
	Resource string `json:"resource"`
	Effect   Effect `json:"effect"`
}

// String returns the rule on one line, as in
//
//	shell "git push *" deny
func (r Rule) String() string {
	return text.Word(r.Action) + " " + text.Quote(r.Resource) + " " + r.Effect.String()
}

// A Request asks to perform one action on one or more resources.
//
// A shell resource is one simple command, not a command line: OpenCode splits
// "git status && git push" into two resources before any rule sees it. Use
// [github.com/rulespool/rulespool/toolcall] to split as it does.
type Request struct {
	Action    string   `json:"action"`
	Resources []string `json:"resources"`
}

// String returns the request on one line, as in
//
//	shell "git status" "git push"
func (r Request) String() string {
	words := []string{text.Word(r.Action)}
	for _, resource := range r.Resources {
		words = append(words, text.Quote(resource))
	}
	return strings.Join(words, " ")
}

// Validate returns [ErrNoResources] if r has no resources.
func (r Request) Validate() error {
	if len(r.Resources) == 0 {
		return ErrNoResources
	}
	return nil
}

// A Snapshot is all the rules that bear on a decision at one moment.
// The zero Snapshot is POSIX with three Unknown layers.
type Snapshot struct {
	Platform Platform `json:"platform" strict:"optional"`
	Agent    Layer    `json:"agent" strict:"optional"`   // the agent's whole list, built-in rules included
	Session  Layer    `json:"session" strict:"optional"` // follows the agent's, and so overrides it
	Saved    Layer    `json:"saved" strict:"optional"`   // the user's "always" answers; allows only
}

// Layer returns the named layer of s. Any other name gives an Unknown layer.
func (s Snapshot) Layer(name LayerName) Layer {
	switch name {
	case Agent:
		return s.Agent
	case Session:
		return s.Session
	case Saved:
		return s.Saved
	}
	return Layer{}
}

// Validate returns the error that [Evaluate] would give for every request:
// [ErrInvalidPlatform], or a [*RuleError] for the first rule that cannot be used.
func (s Snapshot) Validate() error {
	if err := platformNames.Check(s.Platform); err != nil {
		return fmt.Errorf("rulespool: %w", err)
	}
	for name := Agent; name <= Saved; name++ {
		if l := s.Layer(name); !l.usableAs(name) {
			return l.refusal(name)
		}
	}
	return nil
}

// The causes of this package's errors, for [errors.Is].
var (
	// ErrNoResources refuses a request that OpenCode would allow whatever the rules say.
	ErrNoResources = errors.New("rulespool: request has no resources")
	// ErrInvalidEffect means an effect that is unset or misspelt.
	ErrInvalidEffect = errors.New("invalid effect")
	// ErrInvalidPlatform means a platform that is neither POSIX nor Windows.
	ErrInvalidPlatform = errors.New("invalid platform")
	// ErrSavedNotAllow means an ask or a deny in the saved layer.
	ErrSavedNotAllow = errors.New("a saved approval can only allow")
	// ErrMissingField means JSON that lacks a required field.
	ErrMissingField = strictjson.ErrMissing
	// ErrLimit means input past a documented limit, in any package of this module.
	ErrLimit = strictjson.ErrLimit
)

// A RuleError reports a rule that cannot be used, and where to find it.
type RuleError struct {
	Layer LayerName
	Index int   // position in the layer, from 0
	Err   error // the cause, for [errors.Is]
}

// Error returns the place, then the cause.
func (e *RuleError) Error() string {
	return fmt.Sprintf("rulespool: %v rule %d: %v", e.Layer, e.Index, e.Err)
}

// Unwrap returns the cause.
func (e *RuleError) Unwrap() error { return e.Err }
