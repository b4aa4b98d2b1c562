package opencode

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/internal/hostfs"
	"github.com/rulespool/rulespool/internal/schema"
	"github.com/rulespool/rulespool/internal/strictjson"
)

// The limits on an export from OpenCode 1.
const (
	maxV1MiB    = 16
	maxV1Agents = 1000
)

// A V1Export is what OpenCode 1 says of its agents.
type V1Export struct {
	Agents []V1Agent
	// Partial means that there may be other agents, as with "opencode debug agent".
	Partial bool
}

// A V1Agent is an agent of OpenCode 1.
type V1Agent struct {
	Name string
	Mode string // "primary", "subagent" or "all"
	// Rules is its finished list, with the names of version 1 for actions, such as "bash".
	Rules []rulespool.Rule
}

// ReadV1 reads the output of OpenCode 1's "opencode agent list", GET /agent or
// "opencode debug agent NAME". It may be UTF-8, or UTF-16 with a byte order mark.
// One that is cut off or of another kind is an error. More than 16 MiB or 1,000
// agents is [rulespool.ErrLimit].
func ReadV1(r io.Reader) (*V1Export, error) {
	e, err := readV1(r)
	if err != nil {
		return nil, fmt.Errorf("opencode: version 1 export: %w", err)
	}
	return e, nil
}

var (
	errV1Kind = errors.New(`this is not the output of "opencode agent list", GET /agent or "opencode debug agent NAME"`)
	errV1IsV2 = errors.New("this comes from OpenCode 2; make the export with version 1, before the upgrade")
	errV1Many = fmt.Errorf("the number of agents is %w of %d", rulespool.ErrLimit, maxV1Agents)
)

func readV1(r io.Reader) (*V1Export, error) {
	data, err := io.ReadAll(io.LimitReader(transform.NewReader(r, unicode.BOMOverride(transform.Nop)), maxV1MiB<<20+1))
	if err != nil {
		return nil, err
	}
	if len(data) > maxV1MiB<<20 {
		return nil, fmt.Errorf("size is %w of %d MiB", rulespool.ErrLimit, maxV1MiB)
	}
	e := new(V1Export)
	var records []v1Record
	switch start := bytes.TrimSpace(data); {
	case len(start) == 0:
		err = errors.New("it is empty")
	case v1Heading.Match(start):
		records, err = readV1List(start)
	case start[0] == '[':
		records, err = readV1Array(data)
	case start[0] == '{':
		e.Partial, records = true, make([]v1Record, 1)
		err = strictjson.UnmarshalKnown(data, &records[0])
	default:
		err = errV1Kind
	}
	if err != nil {
		return nil, err
	}
	for _, record := range records {
		a, err := record.agent()
		if err != nil {
			return nil, err
		}
		if e.has(a.Name) {
			return nil, fmt.Errorf("agent %s is there twice", quote(a.Name))
		}
		e.Agents = append(e.Agents, a)
	}
	if len(e.Agents) == 0 {
		return nil, errors.New("it has no agents")
	}
	return e, nil
}

func (e *V1Export) has(name string) bool {
	return slices.ContainsFunc(e.Agents, func(a V1Agent) bool { return a.Name == name })
}

// A v1Record is an agent as JSON. Its last fields are those that mark version 2.
type v1Record struct {
	Name        string   `json:"name,omitempty"`
	Mode        string   `json:"mode,omitempty"`
	Permission  []v1Rule `json:"permission,omitempty"`
	Permissions present  `json:"permissions,omitempty"`
	Data        present  `json:"data,omitempty"`
}

type v1Rule struct {
	Permission string           `json:"permission"`
	Pattern    string           `json:"pattern"`
	Action     rulespool.Effect `json:"action"`
}

func (r v1Record) agent() (V1Agent, error) {
	switch {
	case bool(r.Permissions), bool(r.Data) && r.Name == "":
		return V1Agent{}, errV1IsV2
	case r.Name == "" || len(r.Permission) == 0:
		return V1Agent{}, errV1Kind
	case !slices.Contains(schema.Modes, r.Mode):
		return V1Agent{}, fmt.Errorf("agent %s: its mode is not primary, subagent or all", quote(r.Name))
	}
	a := V1Agent{Name: r.Name, Mode: r.Mode}
	for _, rule := range r.Permission {
		a.Rules = append(a.Rules, rulespool.Rule{Action: rule.Permission, Resource: rule.Pattern, Effect: rule.Action})
	}
	if err := validate(rulespool.NewLayer(a.Rules...), rulespool.Agent); err != nil {
		return V1Agent{}, fmt.Errorf("agent %s: %w", quote(r.Name), err)
	}
	return a, nil
}

// readV1Array reads the reply to GET /agent, and stops at the first agent too many.
func readV1Array(data []byte) ([]v1Record, error) {
	d := json.NewDecoder(bytes.NewReader(data))
	_, _ = d.Token() // the caller has seen the bracket
	for n := 0; d.More() && d.Decode(new(json.RawMessage)) == nil; n++ {
		if n == maxV1Agents {
			return nil, errV1Many
		}
	}
	var records []v1Record
	err := strictjson.UnmarshalKnown(data, &records)
	return records, err
}

var v1Heading = regexp.MustCompile(`^([^\r\n]+) \((primary|subagent|all)\)[ \t\r]*(\n|$)`)

// readV1List reads the output of "opencode agent list": for each agent a heading, and then its rules as JSON.
func readV1List(rest []byte) ([]v1Record, error) {
	var records []v1Record
	for len(rest) > 0 {
		line := firstLine(rest)
		heading := v1Heading.FindSubmatch(line)
		switch {
		case len(records) == maxV1Agents:
			return nil, errV1Many
		case heading == nil:
			return nil, fmt.Errorf(`after agent %s: want a line such as "build (primary)"; is the export cut off?`,
				quote(records[len(records)-1].Name))
		}
		r := v1Record{Name: string(heading[1]), Mode: string(heading[2])}
		rest = rest[len(line):]
		d := json.NewDecoder(bytes.NewReader(rest))
		var rules json.RawMessage
		err := d.Decode(&rules)
		if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			err = errors.New("its rules are cut off")
		}
		if err == nil {
			err = strictjson.UnmarshalKnown(rules, &r.Permission)
		}
		if err != nil {
			return nil, fmt.Errorf("agent %s: %w", quote(r.Name), err)
		}
		records, rest = append(records, r), bytes.TrimSpace(rest[d.InputOffset():])
	}
	return records, nil
}

// firstLine returns the first line of data, with its line end.
func firstLine(data []byte) []byte {
	for line := range bytes.Lines(data) {
		return line
	}
	return nil
}

// Home returns the home folder that the export was made in, with forward slashes,
// or "" if it does not show one, as when XDG_DATA_HOME is set.
func (e *V1Export) Home() string {
	for _, a := range e.Agents {
		for _, r := range a.Rules {
			home, found := strings.CutSuffix(hostfs.Slashes(r.Resource), "/.local/share/opencode/tool-output/*")
			if found && r.Action == "external_directory" {
				return home
			}
		}
	}
	return ""
}

// present records that a field is there, whatever it holds.
type present bool

func (p *present) UnmarshalJSON([]byte) error { *p = true; return nil }
