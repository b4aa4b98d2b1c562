package program

import (
	"slices"
	"strings"

	"github.com/rulespool/rulespool/internal/wildcard"
)

// A Target is the command that the pattern of a deny, an ask or a claim is about.
type Target struct {
	Pattern string
	// Name is its program and subcommands, or "" if the pattern names none.
	Name string
	// Commands holds plain commands that the pattern matches, the most natural first.
	Commands []string
	// Dangers holds those that the first of them reaches.
	Dangers Danger

	sh    Shell
	plain Invocation // what the pattern spells out
	// openEnded means that its last operand may go on, as in "rm -rf /*".
	openEnded bool
}

// Target reads the pattern of a restriction on commands.
func (sh Shell) Target(pattern string) *Target {
	t := &Target{Pattern: pattern, sh: sh}
	literal := strings.NewReplacer("* ", " ", "*", "", "?", "x").Replace(strings.Trim(pattern, "* "))
	literal = strings.Join(strings.Fields(literal), " ")
	runs := sh.read(literal).Runs
	// Text after a star may be anyone's argument, as in "*DROP TABLE*".
	if len(runs) == 0 || literal[0] == '-' || pattern[0] == '*' && runs[0].entry == nil {
		return t
	}
	t.plain, t.Name = runs[0], runs[0].Name
	t.openEnded = strings.HasSuffix(pattern, "*") && !strings.HasSuffix(pattern, " *")
	commands := []string{literal, literal + " x", sh.Allow(strings.TrimLeft(pattern, "* ")).Example}
	switch e := t.plain.entry; {
	case e == nil || len(t.plain.Operands) > 0:
	case e.operands == URL:
		commands = slices.Insert(commands, 0, join(literal, someURL))
	case len(t.plain.Flags) == 0 || !strings.HasPrefix(e.usual, "-"):
		commands = slices.Insert(commands, 0, join(literal, e.usual))
	}
	for _, command := range commands {
		if wildcard.Match(pattern, command, false) && !slices.Contains(t.Commands, command) {
			t.Commands = append(t.Commands, command)
		}
	}
	if len(t.Commands) > 0 {
		t.Dangers = sh.read(t.Commands[0]).Dangers
	}
	return t
}

// Covers reports whether an invocation does what the target names, however it is spelled.
func (t *Target) Covers(in Invocation) bool {
	if t.Name == "" || in.Inert && !t.plain.Inert || in.Name != t.Name && !startsWithWords(in.Name, t.Name) {
		return false
	}
	for _, flag := range t.plain.Flags {
		if !slices.ContainsFunc(t.synonyms(flag), func(same string) bool { return slices.Contains(in.Flags, same) }) {
			return false
		}
	}
	rest := slices.Concat(strings.Fields(in.Name[len(t.Name):]), in.Operands)
	for i, want := range t.plain.Operands {
		goesOn := t.openEnded && i == len(t.plain.Operands)-1
		at := slices.IndexFunc(rest, func(word string) bool { return word == want || goesOn && strings.HasPrefix(word, want) })
		if at < 0 || at > 0 && !t.anyOrder() {
			return false
		}
		rest = rest[at+1:]
	}
	return !slices.ContainsFunc(t.plain.values, func(value string) bool { return value != "" && !slices.Contains(in.values, value) })
}

// anyOrder reports whether other operands may come before the target's. Those of a subcommand or a remote must not.
func (t *Target) anyOrder() bool {
	hasGap := strings.Contains(strings.Trim(t.Pattern, "* "), "*")
	return hasGap || t.plain.entry != nil && slices.Contains([]Kind{Tasks, Shown, Listed, Written, Tracked, Touched, URL}, t.plain.entry.operands)
}

// synonyms returns the flags that mean what flag does, itself among them.
func (t *Target) synonyms(flag string) []string {
	if t.plain.entry != nil {
		for _, group := range list(t.plain.entry.same) {
			if hasWord(group, flag) {
				return strings.Fields(group)
			}
		}
	}
	return []string{flag}
}

// Spellings returns one of the target's commands, and then other ways to write it.
func (t *Target) Spellings(command string) []string {
	all := []string{command}
	runs := t.sh.read(command).Runs
	if len(runs) == 0 {
		return all
	}
	in, e := runs[0], runs[0].entry
	if e == nil {
		if strings.Contains(strings.Fields(command)[0], "/") {
			return append(all, "bash "+in.Text, "sh ./"+in.Text, "./"+in.Text, in.Text)
		}
		return append(all, "CI=1 "+command, "/usr/bin/"+command)
	}
	args := strings.TrimPrefix(strings.TrimPrefix(in.Text, in.Name), " ")
	program, sub, _ := strings.Cut(in.Name, " ")
	for _, global := range list(e.program().global) {
		all = append(all, join(program, global, sub, args))
	}
	if e.parent != nil && e.global != "" {
		all = append(all, join(in.Name, list(e.global)[0], args))
	}
	for _, other := range t.otherArguments(in, args) {
		all = append(all, join(in.Name, other))
	}
	for _, name := range append(list(e.aka), in.Name) {
		all = append(all, join(name, args))
	}
	if t.sh.PowerShell {
		return append(all, "& "+command, join(program+".exe", sub, args))
	}
	return append(all, "CI=1 "+command, "/usr/bin/"+command)
}

// otherArguments returns an invocation's arguments with its flags in other places and under other names.
func (t *Target) otherArguments(in Invocation, args string) []string {
	var all []string
	words := strings.Fields(args)
	for i, word := range words {
		with := func(other string) string { return join(slices.Concat(words[:i], []string{other}, words[i+1:])...) }
		switch {
		case word[0] != '-' || word == "--" || word == "-":
		case word[1] != '-' && len(word) > len("-r") && !in.entry.program().oneDash && len(in.values) == 0:
			letters := strings.Split(word[1:], "")
			slices.Reverse(letters)
			all = append(all, with("-"+strings.Join(letters, "")), with("-"+strings.Join(letters, " -")))
		default:
			for _, same := range t.synonyms(word) {
				all = append(all, with(same))
			}
		}
	}
	if len(in.values) == 0 && !in.entry.early && !in.entry.isRunner() && !slices.Contains(words, "--") {
		for _, other := range append([]string{args}, all...) {
			isFlag := func(word string) bool { return word[0] == '-' }
			isOperand := func(word string) bool { return word[0] != '-' }
			flags, operands := slices.DeleteFunc(strings.Fields(other), isOperand), slices.DeleteFunc(strings.Fields(other), isFlag)
			all = append(all, join(append(operands, flags...)...))
		}
	}
	if in.entry.operands == Tasks {
		all = append(all, join("test", args))
	}
	return all
}

// tails returns patterns for the arguments that make a command the target's.
// Of several flags they name the one that matters most: for "rm -rf" they match "rm -r" too.
func (t *Target) tails() []string {
	var tails []string
	if flags := t.plain.Flags; len(flags) > 0 {
		key := flags[0]
		for _, group := range slices.Backward(list(t.plain.entry.same)) {
			if i := slices.IndexFunc(flags, func(flag string) bool { return hasWord(group, flag) }); i >= 0 {
				key = flags[i]
			}
		}
		for _, o := range t.plain.entry.options {
			if shortest, _, found := strings.Cut(o.flags, "|"); found && len(flags) == 1 && strings.HasPrefix(key, shortest) && o.adds != 0 {
				return []string{"*" + shortest + "*"} // as "--h" is for "--hard"
			}
		}
		value := ""
		if len(flags) == 1 && len(t.plain.values) == 1 && t.plain.values[0] != "" {
			value = t.plain.values[0] + "*"
		}
		for _, flag := range t.synonyms(key) {
			switch {
			case value != "":
				tails = append(tails, "* "+flag+"*"+value)
			case len(flag) > len("-r"):
				tails = append(tails, "* "+flag+" *")
			case flag == t.synonyms(key)[0] || flag[1] >= 'a':
				tails = append(tails, "* "+flag+"*", "* -?"+flag[1:]+" *")
			default:
				tails = append(tails, "* "+flag+"*")
			}
		}
	} else if len(t.plain.Operands) > 0 {
		ending := " *"
		if t.openEnded {
			ending = "*"
		}
		tails = []string{"* " + strings.Join(t.plain.Operands, "* ") + ending}
	}
	return Fewest(tails)
}

// Spells returns the way in which the allow's commands are the target's own, under some of its spellings.
func (a *Allow) Spells(t *Target, spellings []string) []Power {
	isTarget := func(r *reader) bool { return slices.ContainsFunc(r.Runs, t.Covers) }
	var asWritten, fitted []string
	for _, command := range spellings {
		if wildcard.Match(a.Pattern, command, false) {
			asWritten = append(asWritten, command)
		} else if a.Name == "" || a.Name == t.Name {
			if example, ok := a.fit(command, func(fitted string) bool { return isTarget(a.sh.read(fitted)) }); ok {
				fitted = append(fitted, example)
			}
		}
	}
	var found []Power
	for _, example := range append(asWritten, fitted...) {
		p := a.whole(example)
		if e := t.plain.entry; e != nil && a.entry != nil {
			name := e.name
			for _, alias := range list(e.aka) {
				if strings.HasPrefix(example+" ", alias+" ") {
					name = alias
				}
			}
			p = a.power(form{entry: e, name: name}, ByOption, t.tails(), p.Examples)
		} else if within := a.within("", []string{"*" + baseName(t.Name) + "*"}); a.Name != "" && matchesAny(within, example) {
			p.Asks, p.Within = within, within
		}
		if last := len(found) - 1; last >= 0 && slices.Equal(found[last].Within, p.Within) {
			found[last].Examples = append(found[last].Examples, example)
		} else {
			found = append(found, p)
		}
	}
	return found
}

// Files returns the files that the target's pattern keeps its program from showing, as "cat .env" does.
func (t *Target) Files() []string {
	if len(t.Commands) == 0 || len(t.plain.Operands) == 0 || t.plain.entry == nil || t.plain.entry.operands != Shown {
		return nil
	}
	return t.sh.read(t.Commands[0]).Reads
}

// MaySpell reports whether the allow can be about the target's program. It is quick, and spares most calls of Spells.
func (a *Allow) MaySpell(t *Target) bool {
	program, _, _ := strings.Cut(t.Name, " ")
	switch e := t.plain.entry; {
	case a.Name == "" || a.Name == t.Name || startsWithWords(t.Name, a.Name):
		return true
	case e == nil:
		return a.entry == nil && strings.HasPrefix(program, strings.TrimSuffix(a.Name, "/")) || a.entry != nil && a.entry.isShell
	}
	return slices.ContainsFunc(a.forms, func(f form) bool { return f.entry == t.plain.entry })
}
