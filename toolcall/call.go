package toolcall

import (
	"bytes"
	"encoding/json"
	"fmt"

	"github.com/rulespool/rulespool/internal/action"
	"github.com/rulespool/rulespool/internal/strictjson"
	"github.com/rulespool/rulespool/internal/text"
)

// A Call is one use of a tool, as a model makes it.
type Call struct {
	// Tool is the tool's name. An MCP tool goes by its action's name, "server_tool".
	Tool  string          `json:"tool"`
	Input json.RawMessage `json:"input"` // the arguments, as a JSON object
}

// Command returns a call of the shell tool.
func Command(text string) Call {
	return Call{"shell", object(map[string]string{"command": text})}
}

// NewCall returns a call from the one thing that people name it by: a command, a
// path, a search pattern, a URL, a query, a skill or an agent. For "edit" it is a
// write, which raises the same requests and needs no file. A tool that has no
// such argument takes "" or "*".
func NewCall(tool, subject string) (Call, error) {
	t, _ := action.Named(tool)
	input := map[string]string{t.Subject: subject}
	switch {
	case t.Action == "edit" && t.Subject == "path":
		tool, input["content"] = "write", ""
	case tool == "subagent":
		input["description"], input["prompt"] = "Help", "Do the task."
	case t.Subject != "":
	case subject != "" && subject != "*":
		err := fmt.Errorf("it has no argument that %.80q could be: give its input as JSON", subject)
		return Call{}, &Error{Tool: tool, Err: err}
	case tool == "question":
		return Call{tool, []byte(`{"questions":[{"question":"Go on?","header":"Go on","options":[]}]}`)}, nil
	case tool == "todowrite":
		return Call{tool, []byte(`{"todos":[]}`)}, nil
	default:
		clear(input)
	}
	return Call{tool, object(input)}, nil
}

func object(fields map[string]string) json.RawMessage {
	data, _ := strictjson.Marshal(fields, "") // strings always can be
	return bytes.TrimSuffix(data, []byte("\n"))
}

// Subject returns the argument that [NewCall] takes, or "" if c has none.
func (c Call) Subject() string {
	t, _ := action.Named(c.Tool)
	var subject string
	if t.Subject == "" || json.Unmarshal(strictjson.Member(c.Input, t.Subject), &subject) != nil {
		return ""
	}
	return subject
}

// String returns the tool and its subject on one line, as in
//
//	shell "git push origin"
//
// It shows at most 4 MiB of the subject.
func (c Call) String() string {
	subject := c.Subject()
	switch {
	case subject == "":
		return text.Word(c.Tool)
	case len(subject) > text.MaxDetail:
		return text.Word(c.Tool) + " " + text.Quote(subject[:text.MaxDetail]) + "..."
	}
	return text.Word(c.Tool) + " " + text.Quote(subject)
}
