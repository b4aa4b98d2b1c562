package shell

import (
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// A Dialect is one of the modes of OpenCode's scanner. They share one grammar,
// which is bash's with a little of zsh's. Zsh and POSIX both refuse text that zsh
// could turn into code, and each has a few forms of its own.
type Dialect uint8

// The dialects.
const (
	Bash Dialect = iota
	Zsh
	POSIX // any other shell
)

// zshTables names the variables through which zsh defines commands and sets options.
const zshTables = `(?:(?:dis_)?(?:functions|[gs]?aliases)|options|commands)`

var (
	setsTable    = regexp.MustCompile(`^(?:-[A-Za-z]*v)?` + zshTables + `(?:\+?=|\[|$)`)
	indexesTable = regexp.MustCompile(`^(?:(?:READ)?NULLCMD\b|` + zshTables + `[\[=:])`)
)

// checkVariable takes a word that sets a variable, or names one to be set.
func (s *scanner) checkVariable(v value) {
	if s.dialect != Bash && setsTable.MatchString(v.text) {
		s.refuse(v.at, "outside bash, it takes no variable named like one of zsh's tables")
	}
}

// optionName matches the options of zsh that make it expand text again, however they are spelled.
var optionName = regexp.MustCompile(`^(?:no)?(?:globsubst|kshglob|promptsubst|promptvars|aliases)$`)

var separators = strings.NewReplacer("_", "", "-", "")

// checkOptions takes an argument of a command that may set the options of zsh.
func (s *scanner) checkOptions(c *invocation, v value) {
	if s.dialect == Bash || c.name != "set" && c.name != "setopt" && c.name != "unsetopt" {
		return
	}
	name := v.text
	if hasOption(strings.ToLower(name), "-+", "o") {
		name = name[strings.IndexAny(name, "oO")+1:]
	}
	name = strings.ToLower(separators.Replace(name))
	c.namesOptions = c.namesOptions || c.name != "set" || hasOption(v.text, "-+", "o")
	c.riskyOption = c.riskyOption || hasOption(v.text, "-", "m") || optionName.MatchString(name)
	if c.namesOptions && c.riskyOption {
		s.refuse(v.at, "outside bash, it takes no option that makes zsh expand text again")
	}
}

var (
	// safeFlags matches the flags of an expansion that OpenCode takes, with the usual delimiters.
	safeFlags = regexp.MustCompile(`^\((?:[-0@A-FL-PSU-XZa-cfikm-qt-wz]|q\+|[js](?::[^:)]*:|/[^/)]*/|\.[^.)]*\.))*\)$`)
	// asPattern matches "$~name" and "${~name}", which take a value for a glob.
	asPattern = regexp.MustCompile(`^\$(?:\{(?:\([^)]*\))?)?(?:[\^=#+]|\\\n)*~`)
	// shortIndex matches "$name[", which opens a subscript in zsh.
	shortIndex = regexp.MustCompile(`^\$(?:[\^=+#]|\\\n)*(?:[A-Za-z_](?:\w|\\\n)*|[@*#?$!\d-])(?:\\\n)*\[`)
	// plainSubscript matches the rest of a subscript that cannot run past its word.
	plainSubscript = regexp.MustCompile(`^(?:[^\[\]'"\\$(){}<>;&|\s` + "`" + `]|\[[\w:-]*\]|'[\w-]*'|\$[\w#]|\$\{\w+\})*\]`)
)

// checkDollar takes a "$", and reads it as zsh would.
func (s *scanner) checkDollar(at int) {
	if s.dialect == Bash {
		return
	}
	if asPattern.MatchString(s.src[at:]) {
		s.unsupported(at, `an expansion with "~"`)
	}
	head := shortIndex.FindString(s.src[at:])
	if head == "" {
		return
	}
	index := plainSubscript.FindString(s.src[at+len(head):])
	if index == "" {
		s.unsupported(at, "this subscript")
	}
	s.hazards.subscripts = true
	s.bind(value{at: at, text: index}, computed)
}

// flags takes the flags of "${(flags)name}".
func (s *scanner) flags(at int, list string) {
	if list == "" || strings.ContainsAny(list[1:], "'\"$`}[(\n") || s.dialect != Bash && !safeFlags.MatchString(list) {
		s.unsupported(at, "these flags")
	}
}

// qualifiers matches the qualifiers of a glob that OpenCode takes in zsh: those that run no code.
var qualifiers = regexp.MustCompile(`^\((?:[-/.@=*^,AFGIEMNDRSTUWnrstwx]|[oO][LNacdlmn]|` +
	`(?:[amc][Mdhmsw]?|L[GKMPTgkmpt]?|[lY])[-+]?\d+|\[[-+]?\d+(?:,[-+]?\d+)?\])+\)$`)

// isQualifier reports whether the text between two offsets ends a word with the qualifiers of a glob.
func (s *scanner) isQualifier(from, to int) bool {
	return s.dialect == Zsh && !among(s.char(from-1), metacharacters+"=") && among(s.char(to), " \t\n;&|<>)") &&
		qualifiers.MatchString(s.src[from:to])
}

// terminator takes what follows a statement. Only zsh has the operators "&!" and "&|".
func (s *scanner) terminator(st *syntax.Stmt) {
	at := offset(st.Semicolon)
	switch {
	case s.dialect == Zsh:
		if st.Background && s.char(at+1) == '!' {
			s.unsupported(at, `this use of "&!"`)
		}
	case st.Disown && s.src[at:] == "&!":
		s.commands = append(s.commands, Command{Text: "!", Save: "! *", at: at})
	case st.Disown:
		s.unsupported(at, "this operator outside zsh")
	}
}

// checkEscapedQuote takes a $'...' that starts at from, and has an escaped quote at quote.
// A shell without that form ends the text there, and OpenCode checks what it would make of the rest.
func (s *scanner) checkEscapedQuote(from, quote int) {
	rest := s.src[quote+1:]
	differs := s.dialect == POSIX && (strings.ContainsAny(rest, "#\"\n") || strings.Contains(rest, `\'`))
	if differs || s.dialect != Bash && s.char(from-2) == '$' {
		s.refuse(from, `outside bash, it takes no escaped quote in $'...' here`)
	}
}

// subshells reads "(( ))" a second time, as a POSIX shell may: as one subshell in
// another. OpenCode adds the commands that it has not yet seen in the same group.
func (s *scanner) subshells(c *syntax.ArithmCmd) {
	from, to := offset(c.Left)+1, offset(c.Right)+1
	if s.rereading || s.bodyEnd > from {
		s.unsupported(from-1, `"((" here`)
	}
	if s.err != nil {
		return
	}
	inner := scanner{src: s.src[from:to], reader: s.reader, mode: s.mode, depth: s.depth}
	inner.rereading = true
	inner.scan()
	if inner.err != nil {
		s.unsupported(from-1, `this "((", which a POSIX shell can take for two subshells`)
	}
	seen := s.commands[s.groupStart:]
	for _, command := range inner.commands {
		if !slices.ContainsFunc(seen, func(earlier Command) bool { return earlier.Text == command.Text }) {
			command.at = to
			s.commands = append(s.commands, command)
		}
	}
}
