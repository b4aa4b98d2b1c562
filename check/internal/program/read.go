package program

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/rulespool/rulespool/internal/wildcard"
)

// Effects is what a command line does, as far as the table knows. Paths are as written, less their quotes.
type Effects struct {
	// Runs holds each program that starts, a wrapper before what it starts.
	Runs []Invocation
	// Reads holds the files whose content comes out, and Committed those for which git's copy does.
	Reads, Committed []string
	Lists            []string // files and folders of which only names and sizes come out
	Writes           []string // files that it changes or removes, by a redirection too
	Fetches          []string // addresses
	Redirects        bool     // it redirects into a file

	Dangers Danger
	// Unknown means that a program has no row, or that some of the text cannot be read. It may then do anything.
	Unknown     bool
	ProjectCode bool // it runs the project's tests, scripts or hooks
}

// An Invocation is one program with its arguments.
type Invocation struct {
	// Name is the program and its subcommands, as the table spells them: "npm install" for "/usr/bin/npm -g i".
	Name string
	// Flags has its flags one by one, without values, and Operands its other words.
	Flags, Operands []string

	// Text is the command as it would be written plainly: Name, and then the words that follow that.
	Text string
	// Written is the command as it stands, less its quotes and any assignments before it.
	Written string
	// Inert means that it does nothing of note, as with --help or a dry run.
	Inert bool
	// Wrapped means that another program starts it.
	Wrapped bool

	entry  *entry   // nil if it has no row
	values []string // of its flags
	awaits bool     // its last word is a flag that wants some text
}

// Read returns what a command line does.
func (sh Shell) Read(command string) Effects {
	r := sh.read(command)
	if r.hidesUnknown {
		r.Dangers |= AnyCommand
	}
	return r.Effects
}

// A reader gathers the effects of one command line.
type reader struct {
	Shell
	Effects
	depth int // of the wrappers around the present command
	// hidesUnknown means that a wrapper starts something unknown. That is a danger if the agent chose it.
	hidesUnknown bool
}

func (sh Shell) read(command string) *reader {
	r := &reader{Shell: sh}
	r.text(command)
	return r
}

func (r *reader) unknown() {
	r.Unknown = true
	r.hidesUnknown = r.hidesUnknown || r.depth > 0
}

func (r *reader) text(command string) {
	commands, parses := r.split(command)
	if !parses {
		r.unknown()
	}
	for _, c := range commands {
		r.command(c.words, c.input)
		r.use(Shown, c.reads...)
		r.use(Written, c.writes...)
		r.Redirects = r.Redirects || slices.ContainsFunc(c.writes, func(file string) bool { return !isDevice(file) })
	}
}

var (
	assignment = regexp.MustCompile(`^[A-Za-z_]\w*=`)
	// steering matches the variables that make another program start what they name.
	steering = regexp.MustCompile(`^(PATH|BASH_ENV|LD_\w+|DYLD_\w+|\w*PAGER|NODE_OPTIONS|GOFLAGS|RUSTC\w*|CC|` +
		`GIT_(SSH\w*|EXTERNAL_DIFF|CONFIG\w*|EXEC_PATH|ASKPASS))=`)
	// looking matches the subcommands with which the clients of services read.
	looking = regexp.MustCompile(`^(get|list|ls|describe|show|view|status|logs|info|search|version|help|whoami)($|[-:])`)
	// systemCall finds a command within inline code.
	systemCall = regexp.MustCompile(`(?:system|execSync|execute|popen)\(\s*(?:'([^']*)'|"([^"]*)")`)
)

// command reads one simple command.
func (r *reader) command(words []string, input string) {
	for len(words) > 0 && strings.Contains(words[0], "=") && assignment.MatchString(words[0]) {
		if steering.MatchString(words[0]) {
			r.Dangers |= AnyCommand
		}
		words = words[1:]
	}
	if len(words) == 0 || words[0] == "" {
		return
	}
	at := len(r.Runs)
	r.Runs = append(r.Runs, Invocation{})
	a := arguments{reader: r, rest: words[1:], own: words[1:]}
	a.Written = strings.Join(words, " ")
	if a.entry = r.entryOf(words[0]); a.entry == nil {
		r.unknown()
		a.entry = &entry{row: &row{}, name: path.Clean(words[0])}
		a.scan()
		if strings.Contains(words[0], "/") && !r.isOutside(words[0]) && !path.IsAbs(words[0]) {
			r.ProjectCode = true
			r.Dangers |= NameDanger(path.Base(words[0]))
		}
		r.Runs[at] = a.invocation()
		r.Runs[at].entry = nil
		return
	}
	a.scan()
	if !a.onlyHelps {
		a.act(input)
	}
	r.Runs[at] = a.invocation()
}

func (a *arguments) invocation() Invocation {
	in := a.Invocation
	in.Name, in.Inert, in.Wrapped = a.entry.name, a.Inert || a.onlyHelps, a.depth > 0
	in.Text = strings.Join(append([]string{in.Name}, a.own...), " ")
	return in
}

// within reads what a wrapper starts.
func (r *reader) within(read func()) {
	const deepest = 8
	if r.depth++; r.depth > deepest {
		r.unknown()
	} else {
		read()
	}
	r.depth--
}

func isDevice(file string) bool { return hasWord("/dev/null /dev/stdout /dev/stderr $null -", file) }

// use records that a program takes some words as a kind.
func (r *reader) use(kind Kind, words ...string) {
	if len(words) == 0 {
		return
	}
	switch kind {
	case Command, Executable:
		r.within(func() { r.command(words, "") })
	case ShellText:
		r.within(func() { r.text(strings.Join(words, " ")) })
	case Code:
		r.within(func() {
			r.unknown()
			for _, call := range systemCall.FindAllStringSubmatch(words[0], -1) {
				r.text(call[1] + call[2])
			}
		})
	case Script:
		if strings.ContainsAny(words[0], "./") && !strings.HasPrefix(words[0], "/dev/") {
			r.command(append([]string{scriptPath(words[0])}, words[1:]...), "")
		} else {
			r.Unknown = true
		}
	case Task:
		r.Dangers |= NameDanger(words[0])
	case Tasks:
		r.Dangers |= NameDanger(strings.Join(words, " "))
	case Copied, Remote:
		r.use(Shown, words[:len(words)-1]...)
		r.use(Written, words[len(words)-1])
	default:
		for _, word := range words {
			r.file(kind, word)
		}
	}
}

func scriptPath(file string) string {
	if strings.Contains(file, "/") {
		return file
	}
	return "./" + file
}

func (r *reader) file(kind Kind, file string) {
	if file == "" || isDevice(file) {
		return
	}
	switch kind {
	case URL:
		if local, found := strings.CutPrefix(file, "file://"); found {
			r.file(Shown, strings.TrimPrefix(local, "$PWD/"))
		} else {
			r.Fetches = append(r.Fetches, file)
		}
	case Listed:
		r.Lists = append(r.Lists, file)
	case Shown:
		r.Reads = append(r.Reads, file)
		r.add(Secrets, isSecret(file))
	case Committed:
		file = file[strings.IndexByte(file, ':')+1:]
		r.Committed = append(r.Committed, file)
		r.add(Secrets, isSecret(file))
	case Written, Tracked, Touched:
		r.Writes = append(r.Writes, file)
		r.add(Outside, kind != Tracked && r.isOutside(file))
		r.add(OwnRules, kind != Touched && matchesPlace(OwnRules, file))
	}
}

func (r *reader) add(d Danger, reached bool) {
	if reached {
		r.Dangers |= d
	}
}

// arguments reads the words after a program's name.
type arguments struct {
	*reader
	Invocation
	rest []string // the words not yet read
	own  []string // the words after the last subcommand

	onlyHelps bool // it prints its help or its version, and stops
	inPlace   bool
	hasCode   bool // an option has said what it is to run
}

func (a *arguments) next() string {
	if len(a.rest) == 0 {
		return ""
	}
	word := a.rest[0]
	a.rest = a.rest[1:]
	return word
}

// scan sorts the words into subcommands, flags and operands, and records what the options do.
func (a *arguments) scan() {
	flagsEnded := false
	for len(a.rest) > 0 && !a.onlyHelps {
		word := a.next()
		switch {
		case word == "--" && !flagsEnded:
			flagsEnded = true
		case len(word) > 1 && word[0] == '-' && !flagsEnded:
			a.flag(word)
		case len(a.Operands) == 0 && a.descend(word):
		default:
			a.Operands = append(a.Operands, word)
			if a.entry.isRunner() && len(a.Operands) > a.entry.skipped() {
				a.Operands, a.rest = append(a.Operands, a.rest...), nil
			}
		}
	}
}

// descend moves to a subcommand, if word is one.
func (a *arguments) descend(word string) bool {
	if a.entry.operands == Subcommand && hasWord(strings.ReplaceAll(a.entry.global, ",", ""), word) {
		return true // as in "cargo +nightly publish"
	}
	sub := a.index().find(a.entry.name + " " + word)
	if sub != nil {
		a.entry, a.own = sub, a.rest
	}
	return sub != nil
}

// flag reads a word that starts with a dash.
func (a *arguments) flag(word string) {
	if (word == "--help" || word == "--version") && (len(a.Operands) == 0 || a.entry.operands == Subcommand) && !a.hasCode {
		a.Flags, a.onlyHelps = append(a.Flags, word), true
		return
	}
	if word[1] == '-' || a.entry.program().oneDash {
		name, value, glued := strings.Cut(word, "=")
		a.oneFlag(name, value, glued)
		return
	}
	for i := 1; i < len(word); i++ {
		if a.oneFlag("-"+word[i:i+1], word[i+1:], i+1 < len(word)) {
			return
		}
	}
}

// oneFlag reads a flag, and reports whether it takes a value. If glued, that value is in the flag's own word.
func (a *arguments) oneFlag(name, value string, glued bool) bool {
	o, name := a.option(name)
	a.Flags = append(a.Flags, name)
	a.Inert = a.Inert || hasWord(a.entry.inert, name)
	takes := o.takes != Data || o.value != "" || hasWord(a.entry.valued, name) || a.entry.program().passes && hasWord(a.entry.program().valued, name)
	if takes && !glued && !o.glued {
		a.awaits = len(a.rest) == 0 && o.takes == Data
		value = a.next()
	}
	if takes {
		a.values = append(a.values, value)
	}
	a.Dangers |= o.adds
	a.inPlace = a.inPlace || o.inPlace
	a.hasCode = a.hasCode || o.takes == Command || o.takes == ShellText || o.takes == Code
	switch {
	case o.takes == Command:
		end := slices.IndexFunc(a.rest, func(word string) bool { return word == ";" || word == "+" })
		if end < 0 {
			end = len(a.rest)
		}
		a.use(Command, append([]string{value}, a.rest[:end]...)...)
		a.rest = a.rest[min(end+1, len(a.rest)):]
	case o.takes == Code:
		a.use(Code, value)
	case takes && o.takes != Data:
		// The sample may show text before what is acted on, as in "alias.x=!%s".
		before, _, _ := strings.Cut(o.value, "%s")
		if inner, found := strings.CutPrefix(value, before); found {
			a.use(o.takes, inner)
		}
	}
	return takes || o.inPlace
}

// option returns the option that a flag stands for, or the zero option, and the flag written out.
func (a *arguments) option(flag string) (option, string) {
	for e := a.entry; e != nil; e = e.parent {
		if e != a.entry && !e.passes {
			continue
		}
		for _, o := range e.options {
			for spelling := range strings.FieldsSeq(o.flags) {
				if full, is := a.spells(spelling, flag); is {
					return o, full
				}
			}
		}
	}
	return option{}, flag
}

// spells reports whether flag is a spelling from the table, or an abbreviation of it.
func (a *arguments) spells(spelling, flag string) (full string, is bool) {
	shortest, ending, _ := strings.Cut(spelling, "|")
	full = shortest + ending
	if a.entry.program().oneDash && !strings.HasPrefix(full, "--") {
		flag = strings.Replace(flag, "--", "-", 1) // Go's flag package takes either
	}
	if len(flag) < len(shortest) || len(flag) > len(full) {
		return full, false
	}
	return full, flag == full[:len(flag)] || a.PowerShell && a.entry.oneDash && strings.EqualFold(flag, full[:len(flag)])
}

// act records what the program does with its operands.
func (a *arguments) act(input string) {
	e := a.entry
	a.operandOptions()
	if a.Inert {
		return
	}
	if e.operands == Subcommand && slices.ContainsFunc(a.Operands[:min(len(a.Operands), 3)], looking.MatchString) {
		a.Unknown = true // only its name says that it changes nothing
		return
	}
	a.Dangers |= e.does
	a.ProjectCode = a.ProjectCode || e.code
	a.add(Secrets, e.authors && slices.ContainsFunc(a.Operands, namesSecretVariable))

	skipped := e.skipped()
	if e.operands == Shown && (slices.Contains(a.Flags, "-e") || slices.Contains(a.Flags, "-f")) {
		skipped = 0 // the pattern or the script came by an option
	}
	operands := a.Operands[min(skipped, len(a.Operands)):]
	switch {
	case a.hasCode && e.operands == Script:
	case e.needs != "" && !slices.ContainsFunc(a.Flags, func(flag string) bool { return hasWord(e.needs, flag) }):
	case input != "" && len(operands) == 0 && e.isShell:
		a.use(ShellText, input)
	case len(operands) == 0 || e.operands == Script && operands[0] == "-":
		a.Dangers |= e.bare
	case a.inPlace:
		a.use(Written, operands...)
	case e.operands == Subcommand:
		a.Unknown = a.Unknown || e.does == 0
	case e.operands == Task && e.parent == nil && a.entryOf(operands[0]) != nil:
		a.use(Command, operands...) // as in "yarn eslint"
	default:
		a.use(e.operands, operands...)
	}
}

// operandOptions records the options that are written as operands.
func (a *arguments) operandOptions() {
	for _, o := range a.entry.options {
		if o.script == nil && strings.HasPrefix(o.flags, "-") {
			continue
		}
		words := slices.Concat(a.values, a.Operands)
		if o.script != nil {
			words = words[:min(len(words), len(a.values)+1)] // the rest are files
		}
		for _, word := range words {
			if inner, is := o.matchOperand(word); is {
				a.Dangers |= o.adds
				a.use(o.takes, inner)
			}
		}
	}
}

// matchOperand reports whether a word is the option, and returns the part that is acted on.
func (o option) matchOperand(word string) (inner string, is bool) {
	if o.script != nil {
		parts := o.script.FindStringSubmatch(word)
		if parts == nil {
			return "", false
		}
		return parts[len(parts)-1], true
	}
	before, _, _ := strings.Cut(o.value, "%s")
	matches := func(pattern string) bool { return wildcard.Match(pattern, word, false) }
	return strings.TrimPrefix(word, before), slices.ContainsFunc(strings.Fields(o.flags), matches)
}
