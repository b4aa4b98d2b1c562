package report

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"github.com/rulespool/rulespool/internal/text"
)

// A pull request comment may have 65,536 characters. These limits are in bytes,
// of which no way to count characters gives more.
const (
	commentLimit = 65_536
	shareLimit   = commentLimit / 3 // of what comes before the findings, and of what comes after them
	closingRoom  = 500              // for the sentences that say what was left out
	lineLimit    = 2_000            // of one line, so that no finding crowds out the rest
	wordLimit    = 400
)

func (p *Page) asMarkdown(o WriteOptions) string {
	title := cmp.Or(p.Title, p.summary(o))
	head := "### RuleSpool: " + text.Line(strings.TrimSuffix(title, ".")) + "\n\n" + fitted(markdownSections(p.Sections))
	foot := ""
	if assumed := p.assumedLine(); assumed != "" {
		foot = prose(assumed) + "\n"
	}
	foot += fitted(p.markdownClosing())
	return head + p.markdownFindings(commentLimit-closingRoom-len(head)-len(foot), o) + foot
}

// fitted joins as many of the first parts as their share of a comment holds.
func fitted(parts []string) string {
	var b strings.Builder
	for _, part := range parts {
		if b.Len()+len(part) > shareLimit {
			b.WriteString("\nThe rest is left out to fit a comment. The text and JSON formats have it all.\n\n")
			break
		}
		b.WriteString(part)
	}
	return b.String()
}

func markdownSections(sections []Section) []string {
	var parts []string
	for _, s := range sections {
		if s.Heading != "" {
			parts = append(parts, prose(s.Heading)+"\n\n")
		}
		if s.Text != "" {
			parts = append(parts, prose(s.Text)+"\n\n")
		}
		if len(s.Rows) > 0 {
			parts = append(append(parts, markdownRows(s.Rows)...), "\n")
		}
	}
	return parts
}

func (p *Page) markdownClosing() []string {
	var parts []string
	if p.Closing != "" {
		parts = append(parts, "\n"+prose(p.Closing)+"\n")
	}
	if len(p.Mended) > 0 {
		parts = append(parts, "\n#### Mended\n\n")
	}
	for _, f := range p.Mended {
		parts = append(parts, markdownItem(f))
	}
	if p.Patch != "" {
		fence := "```"
		for strings.Contains(p.Patch, fence) {
			fence += fence
		}
		parts = append(parts, "\n"+fence+"diff\n"+p.Patch+fence+"\n")
	}
	return parts
}

// markdownFindings lists the findings in at most some bytes. Room goes first to
// the errors, and then to what was waived, which a reviewer must see.
func (r *Report) markdownFindings(room int, o WriteOptions) string {
	shown := r.shown(o)
	items, waivedItems := make([]string, len(shown)), make([]string, len(r.Waived))
	tries := 10 // to find a shorter item, once one does not fit
	fill := func(findings []Finding, items []string, least Severity) {
		for i, f := range findings {
			if f.Severity < least || items[i] != "" || tries == 0 {
				continue
			}
			if item := markdownItem(f); len(item) <= room {
				items[i] = item
				room -= len(item)
			} else {
				tries--
			}
		}
	}
	fill(shown, items, Error)
	fill(r.Waived, waivedItems, 0)
	fill(shown, items, Warning)
	fill(shown, items, 0)

	body := markdownList(shown, items)
	if len(r.Waived) > 0 {
		body += "#### Waived\n\n" + markdownList(r.Waived, waivedItems)
	}
	return body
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
		item += "  - " + prose(detail) + "\n"
	}
	return item + "  - id: " + codeSpan(f.ID) + "\n"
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
