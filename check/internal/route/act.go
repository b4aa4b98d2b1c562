package route

import (
	"path"
	"strings"
)

// An Act is one thing that a command does.
type Act struct {
	// Power is Runs, Reads, Lists, Writes, Fetches or Queries.
	Power Power
	// Subject is the command without its prefix and its program's folder, the path, the address or the statement.
	Subject string
	// Wrapped means that another program starts the command.
	Wrapped bool

	in *invocation // for Runs
}

// maxNesting is how many wrappers deep a command is read.
const maxNesting = 8

// Acts returns what a command plainly does: each program that it starts, also
// through others, and each file and address that they are given. Relative paths start
// at folder, which may be "". It is empty for text that does not parse.
func (sh Shell) Acts(command, folder string) []Act {
	r := reader{Shell: sh, x: sh.index(), folder: folder, seen: map[Act]bool{}}
	r.script(command, 0)
	return r.acts
}

// A reader collects the acts of one command.
type reader struct {
	Shell
	x      *index
	folder string // where cd has led
	acts   []Act
	seen   map[Act]bool // the acts on files
}

func (r *reader) script(text string, depth int) {
	for _, s := range r.split(text) {
		r.files(Reads, s.reads)
		r.files(Writes, s.writes)
		r.command(s.words, s.input, depth)
	}
}

func (r *reader) command(words []string, input string, depth int) {
	words = withoutAssignments(words)
	if len(words) == 0 || depth > maxNesting {
		return
	}
	if words[0] == "cd" && len(words) == 2 {
		r.folder = r.locate(words[1])
		return
	}
	in := r.x.invoke(words)
	in.input = input
	plain := append([]string{r.x.programOf(words[0])}, words[1:]...)
	r.acts = append(r.acts, Act{Power: Runs, Subject: strings.Join(plain, " "), Wrapped: depth > 0, in: &in})
	if in.entry.does&Lists != 0 && len(in.own()) > 0 {
		r.files(Lists, in.own()[:1])
	}

	ran := false
	for _, f := range in.entry.parsed {
		targets, ok := f.targets(&in)
		if !ok || ran && f.power == Runs {
			continue
		}
		switch f.slot {
		case commandSlot, packageSlot:
			r.command(targets, "", depth+1)
		case scriptSlot:
			r.script(targets[0], depth+1)
		case codeSlot, wordsSlot:
			for _, command := range commandsIn(targets[0]) {
				r.script(command, depth+1)
			}
		case sqlSlot:
			r.acts = append(r.acts, Act{Power: Queries, Subject: targets[0]})
		case urlSlot:
			r.addresses(targets)
		default:
			r.files(f.power, targets)
		}
		// The words of "eval git push" are more than the script "git", so the next form must read them.
		isPartial := f.slot == scriptSlot && f.intro == "" && len(in.own()) != 1
		ran = ran || f.power == Runs && !isPartial
	}
}

func withoutAssignments(words []string) []string {
	for len(words) > 0 && isAssignment(words[0]) {
		words = words[1:]
	}
	return words
}

func (r *reader) locate(file string) string {
	if path.IsAbs(file) || strings.HasPrefix(file, "~") || r.Windows && strings.Contains(file, ":") {
		return file
	}
	return path.Join(r.folder, file)
}

func (r *reader) files(power Power, files []string) {
	for _, file := range files {
		a := Act{Power: power, Subject: r.locate(file)}
		isFile := file != "" && file[0] != '-' && !strings.HasPrefix(a.Subject, "/dev/")
		if isFile && !r.seen[a] && !strings.Contains(a.Subject, unknowable) {
			r.acts, r.seen[a] = append(r.acts, a), true
		}
	}
}

func (r *reader) addresses(words []string) {
	for _, word := range words {
		isWeb := strings.HasPrefix(word, "https://") || strings.HasPrefix(word, "http://")
		if isWeb && !strings.Contains(word, unknowable) {
			r.acts = append(r.acts, Act{Power: Fetches, Subject: word})
		}
	}
}
