package export

import (
	"errors"
	"fmt"
	"hash/crc64"
	"slices"
	"sync"

	"github.com/go-json-experiment/json/jsontext"
)

// A Message is one step of a session.
type Message struct {
	Created Time // a fork's copy of a message keeps it
	Agent   string
	Calls   []Call
	// Child is the session of a subagent whose end the message reports.
	// Nothing else names a subagent that a command started.
	Child string
	// Left is where the session worked until it moved with this message, or nil.
	Left *Site
}

// A Call is a use of a tool.
type Call struct {
	ID, Tool string
	Input    []byte // nil if the model had not finished it
	Child    string // the session that the subagent tool started
	Inner    []Call // the calls that execute made; nil if they were not recorded

	ErrorType, ErrorMessage string
}

// itemBytes is about what a call or a message takes in memory besides its text, with its user's copy.
const itemBytes = 400

// messages reads a session's messages, and keeps those that bear on its calls. The result is never nil.
func (d *decoder) messages() []Message {
	kept := []Message{}
	if !d.withMessages {
		d.skip()
		return kept
	}
	d.array(func(int) {
		if m := d.message(); m.Calls != nil || m.Child != "" || m.Left != nil {
			d.keep(itemBytes)
			kept = append(kept, m)
		}
	})
	return kept
}

func (d *decoder) message() (m Message) {
	var kind, child string
	var previous Site
	d.object(func(key string) {
		switch {
		case key == "type":
			kind = d.text()
		case key == "agent":
			m.Agent = d.optionalText()
		case key == "time":
			m.Created = d.created()
		case key == "metadata":
			d.only("childID", func() { child = d.optionalText() })
		case key == "content" && d.next('['):
			d.array(func(int) { m.Calls = d.appendCall(m.Calls) })
		case key == "previous" && d.next('{'):
			d.object(func(key string) { d.site(&previous, key) })
		default:
			d.skip()
		}
	})
	switch {
	case kind == "":
		d.fail(errors.New(`a message has no "type": an export of OpenCode 1 cannot be replayed`))
	case m.Agent == "" && m.Calls != nil:
		d.fail(errors.New(`a message has calls, but no "agent"`))
	case kind == "synthetic":
		m.Child = child
	case kind == "location-switched":
		m.Left = new(previous)
	}
	return m
}

// appendCall reads one part of a message, and appends it if it is a call.
func (d *decoder) appendCall(calls []Call) []Call {
	var kind string
	var c Call
	d.object(func(key string) {
		switch {
		case key == "type":
			kind = d.text()
		case kind != "tool" && kind != "":
			d.skip()
		case key == "id":
			c.ID = d.text()
		case key == "name":
			c.Tool = d.text()
		case key == "state" && d.next('{'):
			d.object(func(key string) { d.state(&c, key) })
		default:
			d.skip()
		}
	})
	if kind != "tool" {
		return calls
	}
	if c.Tool != "subagent" {
		c.Child = ""
	}
	d.keep(itemBytes)
	return append(calls, c)
}

// state reads a member of a call's state.
func (d *decoder) state(c *Call, key string) {
	switch {
	case !d.next('{'): // as is the input of a call that was still being written
		d.skip()
	case key == "input" && slices.Contains(bulkTools, c.Tool):
		c.Input = d.abridgedInput()
	case key == "input":
		c.Input = d.raw()
	case key == "metadata":
		d.object(func(key string) { d.metadata(c, key) })
	case key == "error":
		d.object(func(key string) { d.failure(c, key) })
	default:
		d.skip()
	}
}

func (d *decoder) failure(c *Call, key string) {
	switch key {
	case "type":
		c.ErrorType = d.text()
	case "message":
		c.ErrorMessage = d.text()
	default:
		d.skip()
	}
}

// metadata reads what OpenCode's own tools record. Another tool may use the same keys for anything.
func (d *decoder) metadata(c *Call, key string) {
	switch {
	case key == "sessionID":
		c.Child = d.optionalText()
	case key == "toolCalls" && d.next('[') && (c.Tool == "execute" || c.Tool == ""):
		c.Inner = []Call{}
		d.array(func(int) { c.Inner = append(c.Inner, d.innerCall()) })
	default:
		d.skip()
	}
}

func (d *decoder) innerCall() Call {
	c := Call{Input: []byte("{}")}
	d.object(func(key string) {
		switch {
		case key == "tool":
			c.Tool = d.text()
		case key == "input" && d.next('{'):
			c.Input = d.raw()
		default:
			d.skip()
		}
	})
	d.keep(itemBytes)
	return c
}

// These tools have these arguments of long text that no rule sees, such as a file's content.
var (
	bulkTools = []string{"write", "edit", "subagent"}
	bulkKeys  = []string{"content", "oldString", "newString", "prompt"}
)

var checksums = sync.OnceValue(func() *crc64.Table { return crc64.MakeTable(crc64.ISO) })

// abridgedInput reads a call's arguments, with a checksum in the place of each long text.
// That still shows whether an edit changes anything.
func (d *decoder) abridgedInput() []byte {
	const short = 64
	input := []byte{'{'}
	d.object(func(key string) {
		value := d.value()
		if len(value) > short && value.Kind() == '"' && slices.Contains(bulkKeys, key) {
			value = fmt.Appendf(nil, `"(left out: %x)"`, crc64.Checksum(value, checksums()))
		}
		if len(input) > 1 {
			input = append(input, ',')
		}
		input, _ = jsontext.AppendQuote(input, key) // the decoder has made it valid
		input = append(append(input, ':'), value...)
		d.keep(len(key) + len(value))
	})
	return append(input, '}')
}
