package program

import (
	"path"
	"regexp"
	"slices"
	"strings"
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
	looking = regexp.MustCompile(`^(get|list|ls|describe|show|view|status|st|diff|logs?|info|search|version|help|whoami)($|[-:])`)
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
