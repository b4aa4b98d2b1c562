package opencode

import (
	"strconv"

	"github.com/rulespool/rulespool/internal/text"
	"github.com/rulespool/rulespool/internal/tree"
)

// An Origin is where a rule or a problem was written.
type Origin struct {
	// File is an absolute path, a path from the top of a checkout, or "$OPENCODE_CONFIG_CONTENT".
	File string `json:"file,omitempty"`
	// Line and Column count from 1, the column in characters. Both are 0 for a whole file.
	Line   int `json:"line,omitempty"`
	Column int `json:"column,omitempty"`
	// BuiltIn marks a rule of OpenCode's own, which has no file.
	BuiltIn bool `json:"builtIn,omitempty"`
}

// String returns "built in", "file:line:column" or the file alone, quoted if it
// holds a control character.
func (o Origin) String() string { return text.Line(o.label()) }

func (o Origin) label() string {
	switch {
	case o.BuiltIn:
		return "built in"
	case o.Line == 0:
		return o.File
	}
	return o.File + ":" + strconv.Itoa(o.Line) + ":" + strconv.Itoa(o.Column)
}

func (o Origin) place() tree.Place {
	return tree.Place{File: o.File, Pos: tree.Pos{Line: o.Line, Column: o.Column}}
}

func originOf(p tree.Place) Origin { return Origin{File: p.File, Line: p.Line, Column: p.Column} }
