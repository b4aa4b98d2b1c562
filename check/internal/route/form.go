package route

import (
	"regexp"
	"slices"
	"strings"
)

// A slot is what a form's placeholder stands for.
type slot uint8

const (
	commandSlot slot = iota
	packageSlot
	scriptSlot
	codeSlot
	wordsSlot
	readSlot
	writeSlot
	urlSlot
	sqlSlot
)

var placeholders = map[string]struct {
	slot  slot
	power Power
}{
	"<command>": {commandSlot, Runs}, "<package>": {packageSlot, Runs}, "<script>": {scriptSlot, Runs},
	"<code>": {codeSlot, Runs}, "<words>": {wordsSlot, Runs},
	"<read>": {readSlot, Reads}, "<write>": {writeSlot, Writes}, "<url>": {urlSlot, Fetches}, "<sql>": {sqlSlot, Queries},
}

func (s slot) isWords() bool  { return s == commandSlot || s == packageSlot }
func (s slot) isInline() bool { return s == codeSlot || s == wordsSlot }
func (s slot) isQuoted() bool { return s == scriptSlot || s == sqlSlot || s.isInline() }

// A form is one of a row's forms, taken apart: words, then open, the placeholder and end.
type form struct {
	slot      slot
	power     Power
	words     []string // before the placeholder's own word
	open, end string
	intro     string   // the last of words, if it introduces the placeholder
	options   []string // of words, each with its value
	operands  []string // of words
}

const hereString = "<<<"

var placeholder = regexp.MustCompile(`<[a-z]+>`)

func parseForm(source string, values map[string]string) form {
	at := placeholder.FindStringIndex(source)
	kind := placeholders[source[at[0]:at[1]]]
	f := form{slot: kind.slot, power: kind.power, end: source[at[1]:]}

	start := strings.LastIndexByte(source[:at[0]], ' ') + 1
	if quote := strings.IndexAny(source[:at[0]], `"'`); quote >= 0 {
		start = quote
	}
	f.words, f.open = strings.Fields(source[:start]), source[start:at[0]]
	for i := 0; i < len(f.words); i++ {
		word := f.words[i]
		switch {
		case i == len(f.words)-1 && (isOption(word) || word == hereString || word == "/c"):
			f.intro = word
		case values[word] != "":
			i++
			f.options = append(f.options, word+" "+f.words[i])
		case isOption(word):
			f.options = append(f.options, word)
		default:
			f.operands = append(f.operands, word)
		}
	}
	return f
}

// targets returns the words of in that stand at the form's placeholder. It reports
// false if in does not have the form.
func (f form) targets(in *invocation) ([]string, bool) {
	switch {
	case in.inert:
		return nil, false
	case f.intro == hereString:
		return []string{in.input}, in.input != "" && !in.ended && (len(in.own()) == 0 || in.own()[0] == "-")
	case f.intro != "":
		return f.introduced(in)
	case f.open != "" && !f.slot.isQuoted():
		return f.prefixed(in)
	case in.ended || len(in.own()) <= len(f.operands):
		return nil, false
	case f.slot.isWords():
		return f.upToEnd(in.rest[min(len(f.operands), len(in.rest)):]), true
	case f.slot.isQuoted():
		return in.own()[len(f.operands):][:1], true
	}
	return f.files(in)
}

// prefixed is targets for a form whose placeholder ends a word, as in "of=<write>".
func (f form) prefixed(in *invocation) ([]string, bool) {
	var targets []string
	for _, word := range in.args {
		target, found := strings.CutPrefix(word, strings.ReplaceAll(f.open, "$PWD", "."))
		if f.open == "HEAD:" && !isOption(word) { // which stands for any revision
			_, target, found = strings.Cut(word, ":")
		}
		if found {
			targets = append(targets, target)
		}
	}
	return targets, targets != nil
}

// files is targets for a form whose operands are files or addresses.
func (f form) files(in *invocation) ([]string, bool) {
	targets := in.own()[len(f.operands):]
	switch {
	case f.slot == writeSlot && !f.hasOptions(in):
		return nil, false
	case f.slot == writeSlot && f.end != "":
		targets = targets[:1]
	case f.end != "":
		targets = targets[:len(targets)-1]
	case f.slot == writeSlot && len(f.operands) > 0 && len(f.options) == 0:
		targets = targets[len(targets)-1:] // a destination
	}
	return targets, len(targets) > 0
}

func (f form) hasOptions(in *invocation) bool {
	for _, option := range f.options {
		name, _, _ := strings.Cut(option, " ")
		for _, wanted := range in.entry.flagsOf(name) {
			if !in.has(wanted.name) {
				return false
			}
		}
	}
	return true
}

// introduced is targets for a form whose placeholder follows an option.
func (f form) introduced(in *invocation) ([]string, bool) {
	options := in.args
	if in.entry.optionsFirst() && isOption(f.intro) && f.intro != "--" {
		options = options[:max(0, len(options)-len(in.rest))]
	}
	i := slices.IndexFunc(options, func(word string) bool { return f.isIntro(word, in.entry) })
	switch {
	case i < 0 || i+1 == len(in.args) || in.ended:
		return nil, false
	case f.slot.isWords():
		return f.upToEnd(in.args[i+1:]), true
	case f.intro == "--":
		return in.args[i+1:], f.hasOptions(in)
	}
	return in.args[i+1:][:1], true
}

func (f form) isIntro(word string, e *entry) bool {
	// A shell takes -c at the end of a cluster, as in -lc.
	clustered := f.slot == scriptSlot && f.intro == "-c" && len(word) <= 4 && isOption(word) && strings.HasSuffix(word, "c")
	return clustered || slices.Contains(e.synonyms(f.intro), word)
}

// upToEnd cuts a command at the word that the form puts after it.
func (f form) upToEnd(words []string) []string {
	if f.end == "" {
		return words
	}
	if i := slices.IndexFunc(words, endsCommand); i >= 0 {
		return words[:i]
	}
	return words
}

// endsCommand reports whether a word ends the command that find or parallel is given.
func endsCommand(word string) bool { return hasWord("; + :::", word) }

// complete returns the words that must follow those of in before the form's placeholder.
func (f form) complete(in *invocation) []string {
	if len(in.args) == 0 {
		return f.words
	}
	if f.intro != "" && f.isIntro(in.args[len(in.args)-1], in.entry) {
		return nil
	}
	var words []string
	if in.pending != "" {
		words = append(words, in.entry.value(in.pending))
	}
	switch {
	case in.entry.bridge != "" && len(in.flags) == 0 && slices.Contains(in.operands, f.words[0]):
		return f.words[1:]
	case in.entry.bridge != "" && len(in.flags) == 0:
		return f.words
	case in.entry.bridge != "":
		return append(words, in.entry.bridge, f.intro)
	case f.slot == writeSlot && !f.hasOptions(in) || len(in.flags) == 0:
		words = append(words, f.options...)
	}
	words = append(words, f.operands[min(len(in.own()), len(f.operands)):]...)
	if f.intro != "" {
		words = append(words, f.intro)
	}
	return words
}

// fits reports whether the form would still do its work after the options of in.
func (f form) fits(in *invocation) bool {
	return f.slot != readSlot || len(in.flags) == 0 || f.hasOptions(in)
}
