// Package v1 reads what OpenCode 1 says of its agents, and restates their rules in the terms of 2.2.5.
package v1

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/internal/limit"
	"github.com/rulespool/rulespool/internal/schema"
	"github.com/rulespool/rulespool/internal/strictjson"
	"github.com/rulespool/rulespool/internal/text"
)

// An Agent has the fields of opencode.V1Agent.
type Agent struct {
	Name  string
	Mode  string
	Rules []rulespool.Rule
}

var (
	errKind = errors.New(`this is not the output of "opencode agent list", GET /agent or "opencode debug agent NAME"`)
	errIsV2 = errors.New("this comes from OpenCode 2; make the export with version 1, before the upgrade")
)

// Read returns the agents of an export, and whether there may be others.
func Read(r io.Reader) (agents []Agent, partial bool, err error) {
	data, err := io.ReadAll(io.LimitReader(transform.NewReader(r, unicode.BOMOverride(transform.Nop)), limit.ExportBytes+1))
	if err != nil {
		return nil, false, err
	}
	var records []record
	switch start := bytes.TrimSpace(data); {
	case len(data) > limit.ExportBytes:
		err = fmt.Errorf("size is %w of %d MiB", rulespool.ErrLimit, limit.ExportBytes>>20)
	case len(start) == 0:
		err = errors.New("it is empty")
	case headingForm.Match(start):
		records, err = readList(start)
	case start[0] == '[':
		err = strictjson.UnmarshalKnown(data, &records)
	case start[0] == '{':
		partial, records = true, make([]record, 1)
		err = strictjson.UnmarshalKnown(data, &records[0])
	default:
		err = errKind
	}
	if err != nil {
		return nil, false, err
	}
	agents, err = agentsOf(records)
	return agents, partial, err
}

func agentsOf(records []record) ([]Agent, error) {
	if len(records) == 0 {
		return nil, errors.New("it has no agents")
	}
	var agents []Agent
	seen := map[string]bool{}
	for _, r := range records {
		a, err := r.agent()
		if err != nil {
			return nil, err
		}
		if seen[a.Name] {
			return nil, fmt.Errorf("agent %s is there twice", text.Brief(a.Name))
		}
		agents, seen[a.Name] = append(agents, a), true
	}
	return agents, nil
}

// A record is an agent as JSON. Its last fields are those that mark version 2.
type record struct {
	Name        string          `json:"name,omitempty"`
	Mode        string          `json:"mode,omitempty"`
	Permission  []exportedRule  `json:"permission,omitempty"`
	Permissions json.RawMessage `json:"permissions,omitempty"`
	Data        json.RawMessage `json:"data,omitempty"`
}

type exportedRule struct {
	Permission string           `json:"permission"`
	Pattern    string           `json:"pattern"`
	Action     rulespool.Effect `json:"action"`
}

func (r record) agent() (Agent, error) {
	switch {
	case r.Permissions != nil, r.Data != nil && r.Name == "":
		return Agent{}, errIsV2
	case r.Name == "" || len(r.Permission) == 0:
		return Agent{}, errKind
	case !slices.Contains(schema.Modes, r.Mode):
		return Agent{}, fmt.Errorf("agent %s: its mode is not primary, subagent or all", text.Brief(r.Name))
	}
	a := Agent{Name: r.Name, Mode: r.Mode}
	for _, rule := range r.Permission {
		a.Rules = append(a.Rules, rulespool.Rule{Action: rule.Permission, Resource: rule.Pattern, Effect: rule.Action})
	}
	if err := (rulespool.Snapshot{Agent: rulespool.NewLayer(a.Rules...)}).Validate(); err != nil {
		return Agent{}, fmt.Errorf("agent %s: %w", text.Brief(r.Name), err)
	}
	return a, nil
}

var headingForm = regexp.MustCompile(`^([^\r\n]+) \((primary|subagent|all)\)[ \t\r]*(\n|$)`)

// readList reads the output of "opencode agent list": for each agent a heading, and then its rules as JSON.
func readList(rest []byte) ([]record, error) {
	var records []record
	for len(rest) > 0 {
		line := firstLine(rest)
		heading := headingForm.FindSubmatch(line)
		if heading == nil {
			return nil, fmt.Errorf(`after agent %s: want a line such as "build (primary)"; is the export cut off?`,
				text.Brief(records[len(records)-1].Name))
		}
		r := record{Name: string(heading[1]), Mode: string(heading[2])}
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
			return nil, fmt.Errorf("agent %s: %w", text.Brief(r.Name), err)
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
