package route

import (
	"slices"
	"strings"
)

// A row of the table holds what is known of some programs or subcommands.
// A row with nothing but names is harmless. A program with no row is [Unknown].
type row struct {
	// names lists, with commas between, programs or subcommands that behave alike.
	// A program's own row covers each subcommand that has none.
	names string
	// aka lists other ways to write the one name of the row.
	aka string
	// does is what it can do, beyond what its forms show.
	does Power
	// forms are the arguments with which it acts on something that the caller chooses:
	//
	//	<command>   runs the words that stand here
	//	<package>   the same, but only a program from a package registry
	//	'<script>'  runs shell text
	//	<code>      stands for a command within inline code, and <words> for its words as a list
	//	<read>      shows or copies a file
	//	<write>     changes or removes a file
	//	<url>       fetches an address
	//	'<sql>'     gives a statement to a database
	//
	// An option just before a placeholder introduces it. Otherwise the options of
	// the form are required, and its other words count the operands that come first.
	forms []string
	// options lists, with commas between, options that may come first. One that
	// takes a value has a sample of it. The first two must change nothing that matters.
	options string
	// same lists groups of flags that mean the same, the group that matters most first.
	same string
	// clusters holds the usual words of several flags that hide one behind another, as in "git clean -df".
	clusters string
	// foreign holds options that people write for it, but that only a namesake on another system takes.
	foreign string
	// stems holds the flags whose name starts that of a milder one.
	stems string
	// usual holds natural operands, for witnesses.
	usual string
	// inert holds the options with which it does nothing of note.
	inert string
	// last holds the options after which the arguments are some other program's.
	last string
	// bridge goes between the caller's options and a form, so that the form takes effect.
	bridge string
	// hungry holds the options with which it does nothing unless it has input.
	hungry string

	editor     bool // it can give a file any content
	ordered    bool // an option after its first operand is not its own
	anywhere   bool // its options may also stand among the words of a subcommand
	early      bool // its flags may also come before the subcommand, as in "npm -g install"
	unordered  bool // its operands may come in any order
	spaced     bool // a long option takes its value only as the next word
	searches   bool // it takes text to look for, which no pattern can tell from a path
	committed  bool // it reads only files that Git tracks, or once did
	packaged   bool // npx and its kind can start it
	builtin    bool // it is part of the shell, so no other program can start it
	powerShell bool // the row holds only in PowerShell, and there before any other
}

func forms(all ...string) []string { return all }

// A parsedRow is a row with its lists taken apart.
type parsedRow struct {
	row
	parsed        []form
	optionSamples []string          // each with its value
	values        map[string]string // from an option to a sample of its value
	synonymGroups [][]string        // of flags that mean the same
}

func parseRow(source row) *parsedRow {
	r := &parsedRow{row: source, optionSamples: list(source.options), values: map[string]string{}}
	for _, sample := range r.optionSamples {
		if option, value, takes := strings.Cut(sample, " "); takes {
			r.values[option] = value
		}
	}
	for _, group := range list(r.same) {
		r.synonymGroups = append(r.synonymGroups, strings.Fields(group))
	}
	for _, f := range r.forms {
		r.parsed = append(r.parsed, parseForm(f, r.values))
	}
	return r
}

// list takes apart a field of the table that has commas between its items.
func list(field string) []string {
	if field == "" {
		return nil
	}
	return strings.Split(field, ", ")
}

// hasWord reports whether a field of the table that has spaces between its items holds word.
func hasWord(field, word string) bool {
	for item := range strings.FieldsSeq(field) {
		if item == word {
			return true
		}
	}
	return false
}

// synonyms returns the flags that mean what flag does, itself among them.
func (r *parsedRow) synonyms(flag string) []string {
	for _, group := range r.synonymGroups {
		if slices.Contains(group, flag) {
			return group
		}
	}
	return []string{flag}
}

// powers returns what its programs can do with any arguments but a subcommand.
func (r *parsedRow) powers() Power {
	p := r.does
	for _, f := range r.parsed {
		p |= f.power
	}
	return p
}

// optionsFirst reports whether its programs take no options once they have an operand.
func (r *parsedRow) optionsFirst() bool {
	isWrapper := len(r.parsed) > 0 && r.parsed[0].power == Runs
	return r.ordered || isWrapper && r.does&Lists == 0 // find and fd take their command last
}

// isInShell reports whether its programs are part of a shell, and so have no file.
func (r *parsedRow) isInShell() bool { return r.builtin || r.powerShell }
