package check

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/rulespool/rulespool/internal/text"
)

// A pull request comment may have 65,536 characters. These limits are in bytes,
// of which no way to count characters gives more.
const (
	commentLimit = 65_536
	tableLimit   = commentLimit / 4
	closingRoom  = 500   // for the sentences that say what was left out
	lineLimit    = 2_000 // of one line, so that no finding crowds out the rest
	wordLimit    = 400
)

func (r *Report) asMarkdown(o WriteOptions) string { return r.markdownWithin(commentLimit, o) }

// markdownWithin returns the report in at most some bytes.
func (r *Report) markdownWithin(limit int, o WriteOptions) string {
	head := "### RuleSpool: " + strings.TrimSuffix(r.summary(o), ".") + "\n\n" + markdownAgents(r.Agents)
	foot := ""
	if assumed := r.assumedLine(); assumed != "" {
		foot = prose(assumed) + "\n"
	}

	// Room goes first to the errors, and then to what was waived, which a reviewer must see.
	shown := r.shown(o)
	all := slices.Concat(shown, r.Waived)
	items := make([]string, len(all))
	room := limit - closingRoom - len(head) - len(foot)
	tries := 10 // to find a shorter item, once one does not fit
	for _, wanted := range []func(i int) bool{
		func(i int) bool { return i < len(shown) && all[i].Severity == Error },
		func(i int) bool { return i >= len(shown) },
		func(i int) bool { return i < len(shown) && all[i].Severity == Warning },
		func(i int) bool { return i < len(shown) && all[i].Severity < Warning },
	} {
		for i := 0; i < len(all) && tries > 0; i++ {
			if !wanted(i) {
				continue
			}
			item := markdownItem(all[i])
			if len(item) <= room {
				items[i] = item
				room -= len(item)
			} else {
				tries--
			}
		}
	}

	body := markdownList(shown, items[:len(shown)])
	if len(r.Waived) > 0 {
		body += "#### Waived\n\n" + markdownList(r.Waived, items[len(shown):])
	}
	return head + body + foot
}

// markdownList joins the items of findings, and counts those whose item is "".
func markdownList(findings []Finding, items []string) string {
	list := strings.Join(items, "")
	if list != "" {
		list += "\n"
	}
	var omitted []Finding
	for i, f := range findings {
		if items[i] == "" {
			omitted = append(omitted, f)
		}
	}
	if omitted != nil {
		list += "Left out to fit a comment: " + tally(omitted) + ". The text and JSON formats have them all.\n\n"
	}
	return list
}

func markdownItem(f Finding) string {
	const mostLines = 12
	item := "- **" + f.Severity.String() + "** "
	if f.Position.File != "" {
		item += codeSpan(f.Position.String()) + ": "
	}
	item += prose(f.Message) + "\n"
	for i, related := range f.Related {
		if i == mostLines {
			item += fmt.Sprintf("  - left out: %s\n", text.Count(len(f.Related)-i, "more place"))
			break
		}
		item += "  - " + prose(related.String()) + "\n"
	}
	for _, detail := range f.details() {
		if id, isID := strings.CutPrefix(detail, "id: "); isID {
			item += "  - id: " + codeSpan(id) + "\n"
		} else {
			item += "  - " + prose(detail) + "\n"
		}
	}
	return item
}

// markdownRows returns a line for each row of a table. That of the header has the rule below it.
func markdownRows(rows [][]string) []string {
	lines := make([]string, len(rows))
	for i, row := range rows {
		lines[i] = "|"
		for _, cell := range row {
			lines[i] += " " + strings.ReplaceAll(prose(cell), "|", `\|`) + " |"
		}
		lines[i] += "\n"
		if i == 0 {
			lines[i] += strings.Repeat("| --- ", len(row)) + "|\n"
		}
	}
	return lines
}

// markdownAgents returns as much of the table of agents as its share of a comment holds.
func markdownAgents(agents []Abilities) string {
	if len(agents) == 0 {
		return ""
	}
	var b strings.Builder
	lines := markdownRows(abilityRows(agents))
	for i, line := range lines {
		if b.Len()+len(line) > tableLimit {
			fmt.Fprintf(&b, "\nLeft out to fit a comment: %s.\n", text.Count(len(lines)-i, "agent"))
			break
		}
		b.WriteString(line)
	}
	return b.String() + "\n"
}

// fitted joins as many of the first parts as fit in a comment, and then the foot.
func fitted(parts []string, foot string) string {
	var b strings.Builder
	for _, part := range parts {
		if b.Len()+len(part)+len(foot) > commentLimit-closingRoom {
			b.WriteString("\nThe rest is left out to fit a comment. The text and JSON formats have it all.\n")
			break
		}
		b.WriteString(part)
	}
	return strings.TrimRight(b.String(), "\n") + "\n" + foot
}

var (
	// A word runs to the next space that is not in quotes.
	anyWord = regexp.MustCompile(`(?:"(?:[^"\\]|\\.)*"|[^ ])+`)
	// A plain word can be neither markup, a link, a mention nor an emoji.
	plainWord = regexp.MustCompile(`^\(?(?:\pL[\pL\pN]*(?:['-]\pL+)*|\pN+)\)?$`)
	listStart = regexp.MustCompile(`^(\d+)([.)])`)
)

// prose returns a line as Markdown, with each word that is not plain in a code
// span. Escapes would not do: GitHub finds mentions and links after it removes them.
func prose(line string) string {
	if len(line) > 2*lineLimit { // more than can be shown
		line = strings.ToValidUTF8(line[:2*lineLimit], "")
	}
	var b strings.Builder
	for _, word := range anyWord.FindAllString(text.Line(line), -1) {
		if b.Len() > lineLimit {
			b.WriteString("(the rest is left out)")
			break
		}
		bare := strings.TrimRight(word, ",;:.")
		if len(word)-len(bare) > 1 || bare == "" {
			bare = word
		}
		if len(word) > wordLimit || !plainWord.MatchString(bare) {
			word = codeSpan(bare) + word[len(bare):]
		}
		b.WriteString(word + " ")
	}
	return listStart.ReplaceAllString(strings.TrimSuffix(b.String(), " "), `$1\$2`)
}

func codeSpan(s string) string {
	s = text.Line(s)
	if len(s) > wordLimit {
		s = strings.ToValidUTF8(s[:wordLimit], "") + "..."
	}
	return text.Code(s)
}
