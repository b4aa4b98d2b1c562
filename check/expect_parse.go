package check

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tailscale/hujson"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/internal/action"
	"github.com/rulespool/rulespool/internal/jsonc"
	"github.com/rulespool/rulespool/internal/text"
	"github.com/rulespool/rulespool/toolcall"
)

// A shape is the keys of one kind of object in rulespool.jsonc. rulespool.schema.json says the same.
type shape struct {
	name               string
	required, optional []string
}

var (
	fileShape   = shape{"the file", nil, []string{"cases", "claims", "waivers", "ignore", "$schema"}}
	caseShape   = shape{"a case", []string{"tool", "expect"}, []string{"agent", "input"}}
	claimShape  = shape{"a claim", []string{"atLeast"}, []string{"action", "resource", "danger", "agents"}}
	waiverShape = shape{"a waiver", []string{"id", "because"}, nil}
)

// An expectationParser keeps its first error, and gives zero values from then on.
type expectationParser struct {
	content string
	locate  func(offset int) jsonc.Pos
	err     error
}

// fields are the members of an object. A method that is given one that is absent returns the zero value.
type fields map[string]*hujson.Value

func parseExpectations(content string) (expectations, error) {
	p := &expectationParser{content: content, locate: jsonc.Locate(content)}
	for offset, r := range content {
		if r == 0 || r == utf8.RuneError && !strings.HasPrefix(content[offset:], string(utf8.RuneError)) {
			p.fail(offset, "the text is not UTF-8: save it as UTF-8")
			return expectations{}, p.err
		}
	}
	root, flaw := jsonc.Parse(content)
	if flaw != nil {
		return expectations{}, &ExpectationError{p.position(flaw.Offset), flaw.Err}
	}

	var e expectations
	top := p.object(&root, fileShape)
	p.text(top["$schema"], "$schema")
	for _, v := range p.list(top["cases"], "cases") {
		e.cases = append(e.cases, p.expectedCall(&v))
	}
	for _, v := range p.list(top["claims"], "claims") {
		e.claims = append(e.claims, p.claim(&v))
	}
	for _, v := range p.list(top["waivers"], "waivers") {
		e.waivers = append(e.waivers, p.waiver(&v))
	}
	for _, v := range p.list(top["ignore"], "ignore") {
		e.ignored = append(e.ignored, p.code(&v))
	}
	if p.err != nil {
		return expectations{}, p.err
	}
	return e, nil
}

func (p *expectationParser) expectedCall(v *hujson.Value) expectedCall {
	f := p.object(v, caseShape)
	if p.err != nil {
		return expectedCall{}
	}
	c := expectedCall{position: p.position(v.StartOffset), agent: p.name(f["agent"], "agent")}
	c.expect = p.effect(f["expect"], "expect", rulespool.Allow, rulespool.Ask, rulespool.Deny)
	tool, input := p.name(f["tool"], "tool"), f["input"]
	if input != nil && input.Value.Kind() == '{' {
		p.checkKeysDiffer(input)
		input.Minimize()
		c.call = toolcall.Call{Tool: tool, Input: bytes.TrimSpace(input.Pack())}
		return c
	}

	known, _ := action.Named(tool)
	switch {
	case input == nil && known.Subject != "":
		p.fail(v.StartOffset, `a case for %s needs "input"`, tool)
	case input != nil && input.Value.Kind() != '"':
		p.fail(input.StartOffset, `want text or the tool's arguments in braces for "input"`)
	}
	var err error
	c.call, err = toolcall.NewCall(tool, p.text(input, "input"))
	if err != nil {
		const form = `%s is no built-in tool that takes text: correct "tool", or give its arguments in braces`
		p.fail(input.StartOffset, form, text.Brief(tool))
	}
	return c
}

func (p *expectationParser) claim(v *hujson.Value) Claim {
	f := p.object(v, claimShape)
	if p.err != nil {
		return Claim{}
	}
	c := Claim{Position: p.position(v.StartOffset)}
	switch {
	case f["danger"] == nil && f["action"] == nil:
		p.fail(v.StartOffset, `a claim needs "action", or else "danger"`)
	case f["danger"] == nil && f["resource"] == nil:
		p.fail(v.StartOffset, `a claim needs "resource"`)
	case f["danger"] == nil:
		c.Action, c.Resource = p.name(f["action"], "action"), p.name(f["resource"], "resource")
	case f["action"] != nil || f["resource"] != nil:
		p.fail(v.StartOffset, `want a claim to have "action" and "resource", or else "danger", and not both`)
	default:
		c.Danger = p.name(f["danger"], "danger")
		if err := c.validateDanger(); err != nil {
			p.fail(f["danger"].StartOffset, "%v", err)
		}
	}
	c.AtLeast = p.effect(f["atLeast"], "atLeast", rulespool.Ask, rulespool.Deny)
	for _, agent := range p.list(f["agents"], "agents") {
		c.Agents = append(c.Agents, p.name(&agent, "agents"))
	}
	return c
}

func (p *expectationParser) waiver(v *hujson.Value) waiver {
	f := p.object(v, waiverShape)
	if p.err != nil {
		return waiver{}
	}
	return waiver{position: p.position(v.StartOffset), id: p.name(f["id"], "id"), because: p.name(f["because"], "because")}
}

func (p *expectationParser) code(v *hujson.Value) Code {
	code := Code(p.name(v, "ignore"))
	if code.Kind() == 0 {
		p.fail(v.StartOffset, `%s is no code: want one such as "retired-action", or a waiver for one finding`, text.Brief(string(code)))
	}
	return code
}

func (p *expectationParser) object(v *hujson.Value, want shape) fields {
	object, ok := v.Value.(*hujson.Object)
	if !ok {
		p.fail(v.StartOffset, "want %s to be an object, in braces", want.name)
		return nil
	}
	keys, found := slices.Concat(want.required, want.optional), fields{}
	for i, m := range object.Members {
		key := m.Name.Value.(hujson.Literal).String()
		switch {
		case !slices.Contains(keys, key):
			p.fail(m.Name.StartOffset, "unknown key %s in %s: want %s", text.Brief(key), want.name, text.List(keys, "or"))
			return nil
		case found[key] != nil:
			p.fail(m.Name.StartOffset, "the key %s is repeated", text.Brief(key))
			return nil
		}
		found[key] = &object.Members[i].Value
	}
	for _, key := range want.required {
		if found[key] == nil {
			p.fail(v.StartOffset, "%s needs %q", want.name, key)
		}
	}
	return found
}

// checkKeysDiffer refuses a repeated key anywhere in v.
func (p *expectationParser) checkKeysDiffer(v *hujson.Value) {
	for inner := range v.All() {
		object, ok := inner.Value.(*hujson.Object)
		if !ok {
			continue
		}
		seen := map[string]bool{}
		for _, m := range object.Members {
			key := m.Name.Value.(hujson.Literal).String()
			if seen[key] {
				p.fail(m.Name.StartOffset, "the key %s is repeated", text.Brief(key))
			}
			seen[key] = true
		}
	}
}

func (p *expectationParser) list(v *hujson.Value, key string) []hujson.Value {
	if v == nil {
		return nil
	}
	array, ok := v.Value.(*hujson.Array)
	if !ok {
		p.fail(v.StartOffset, "want a list for %q", key)
		return nil
	}
	return array.Elements
}

func (p *expectationParser) text(v *hujson.Value, key string) string {
	if v == nil {
		return ""
	}
	if v.Value.Kind() != '"' {
		p.fail(v.StartOffset, "want text in quotes for %q", key)
		return ""
	}
	return v.Value.(hujson.Literal).String()
}

// name is text for a value that cannot be blank.
func (p *expectationParser) name(v *hujson.Value, key string) string {
	s := p.text(v, key)
	if v != nil && strings.TrimSpace(s) == "" {
		p.fail(v.StartOffset, "%q is empty", key)
	}
	return s
}

func (p *expectationParser) effect(v *hujson.Value, key string, choices ...rulespool.Effect) rulespool.Effect {
	written := p.text(v, key)
	var names []string
	for _, effect := range choices {
		if written == effect.String() {
			return effect
		}
		names = append(names, text.Brief(effect.String()))
	}
	p.fail(v.StartOffset, "want %s for %q", text.List(names, "or"), key)
	return 0
}

func (p *expectationParser) fail(offset int, format string, args ...any) {
	if p.err == nil {
		p.err = &ExpectationError{p.position(offset), fmt.Errorf(format, args...)}
	}
}

// position shows only the near part of a long line.
func (p *expectationParser) position(offset int) Position {
	const before, after = 60, 140
	head, tail := p.content[max(offset-before, 0):offset], p.content[offset:min(offset+after, len(p.content))]
	head = strings.ToValidUTF8(head[strings.LastIndexAny(head, "\r\n")+1:], "")
	if end := strings.IndexAny(tail, "\r\n"); end >= 0 {
		tail = tail[:end]
	}
	at := p.locate(offset)
	return Position{
		File: ExpectationsFile, Line: at.Line, Column: at.Column,
		Excerpt: head + strings.ToValidUTF8(tail, ""), Caret: utf8.RuneCountInString(head) + 1,
	}
}
