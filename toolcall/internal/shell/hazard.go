package shell

import (
	"regexp"
	"strings"
)

// Bash can run text that a variable holds, through eval, PS4, arithmetic or a
// subscript. OpenCode does not follow values. It refuses a whole command in
// which some variable is given text that looks like code, if anything anywhere
// in the command could evaluate a variable.
type hazards struct {
	at           int  // the first suspect value
	dollar, open bool // values hold both halves of "$(" or "${"
	evaluates    bool // eval or PS4 appears, or a declaration is not literal
	subscripts   bool // a subscript appears, or a value could hold one
	computes     bool // a variable appears in arithmetic, or gives the name of another

	heredocs    []value
	heredocRead bool // a here-document is on the line of a command that sets variables
}

// addUp reports whether the hazards add up to a refusal.
func (h *hazards) addUp() bool {
	if h.heredocRead {
		for _, v := range h.heredocs {
			h.note(v)
		}
	}
	return h.dollar && h.open && (h.evaluates || h.subscripts && h.computes)
}

// A use is what the shell does with a value.
type use uint8

const (
	unused   use = iota
	stored       // it goes into a variable
	named        // it may be taken for the name of a variable
	computed     // it is evaluated as arithmetic
)

var (
	code       = regexp.MustCompile(`\$(?:\\[^\r\x{2028}\x{2029}])*[({]|` + "`")
	escapeCode = regexp.MustCompile(`\\(?:[0-7]|[xuU][\da-fA-F])`)
	variable   = regexp.MustCompile(`[A-Za-z_]|\$(?:$|[^?#!$-]|\$\[)`)
)

// note records a value that may reach a variable, and reports whether it looks like code.
func (h *hazards) note(v value) bool {
	all := v.literal + " " + v.output
	isCode := strings.ContainsAny(all, "$`") && code.MatchString(all)
	suspect := isCode || strings.Contains(all, `\`) && escapeCode.MatchString(all)
	if !h.dollar && (suspect || strings.Contains(v.literal, "$")) {
		h.dollar, h.at = true, v.at
	}
	h.open = h.open || suspect || strings.ContainsAny(v.literal, "({")
	h.subscripts = h.subscripts || suspect || strings.Contains(all, "[") || strings.TrimSpace(v.output) != ""
	return isCode
}

// bind records a value with what the shell does with it.
func (s *scanner) bind(v value, u use) {
	if u == unused {
		return
	}
	h := &s.hazards
	isCode := h.note(v)
	if u == stored {
		return
	}
	indexed := strings.Contains(v.literal, "[") || strings.Contains(v.output, "[")
	h.subscripts = h.subscripts || strings.Contains(v.text, "[")
	if u == computed {
		h.computes = h.computes || variable.MatchString(v.text)
	} else {
		h.computes = h.computes || indexed || strings.Contains(v.text, "$")
	}
	if isCode && (u == computed || indexed) {
		s.unsupported(v.at, "text that looks like code in arithmetic or in a variable's name")
	}
}
