package check

import (
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/rulespool/rulespool/internal/hostfs"
	"github.com/rulespool/rulespool/internal/jsonc"
	"github.com/rulespool/rulespool/internal/text"
)

// These types are the part of SARIF 2.1.0 that a report needs.
type (
	sarifLog struct {
		Schema  string     `json:"$schema"`
		Version string     `json:"version"`
		Runs    []sarifRun `json:"runs"`
	}
	sarifRun struct {
		Tool struct {
			Driver sarifDriver `json:"driver"`
		} `json:"tool"`
		ColumnKind string        `json:"columnKind"`
		Results    []sarifResult `json:"results"`
		Properties struct {
			Assumed []string `json:"assumed,omitempty"`
		} `json:"properties"`
	}
	sarifDriver struct {
		Name           string      `json:"name"`
		InformationURI string      `json:"informationUri"`
		Rules          []sarifRule `json:"rules"`
	}
	sarifRule struct {
		ID               Code         `json:"id"`
		ShortDescription sarifMessage `json:"shortDescription"`
		HelpURI          string       `json:"helpUri"`
	}
	sarifResult struct {
		RuleID              Code               `json:"ruleId"`
		RuleIndex           int                `json:"ruleIndex"`
		Level               Severity           `json:"level"`
		Message             sarifMessage       `json:"message"`
		Locations           []sarifLocation    `json:"locations,omitempty"`
		RelatedLocations    []sarifLocation    `json:"relatedLocations,omitempty"`
		PartialFingerprints map[string]string  `json:"partialFingerprints"`
		Fixes               []sarifFix         `json:"fixes,omitempty"`
		Suppressions        []sarifSuppression `json:"suppressions,omitempty"`
		Properties          struct {
			Agents  []string `json:"agents,omitempty"`
			Witness *Witness `json:"witness,omitempty"`
		} `json:"properties,omitzero"`
	}
	sarifMessage struct {
		Text string `json:"text"`
	}
	sarifLocation struct {
		ID               int           `json:"id,omitempty"`
		PhysicalLocation sarifPhysical `json:"physicalLocation,omitzero"`
		Message          sarifMessage  `json:"message,omitzero"`
	}
	sarifPhysical struct {
		ArtifactLocation sarifArtifact `json:"artifactLocation"`
		Region           sarifRegion   `json:"region"`
	}
	sarifArtifact struct {
		URI string `json:"uri"`
	}
	sarifRegion struct {
		StartLine   int  `json:"startLine,omitempty"`
		StartColumn int  `json:"startColumn,omitempty"`
		EndLine     int  `json:"endLine,omitempty"`
		EndColumn   int  `json:"endColumn,omitempty"`
		ByteOffset  *int `json:"byteOffset,omitempty"`
		ByteLength  *int `json:"byteLength,omitempty"`
	}
	sarifFix struct {
		Description     sarifMessage  `json:"description"`
		ArtifactChanges []sarifChange `json:"artifactChanges"`
	}
	sarifChange struct {
		ArtifactLocation sarifArtifact      `json:"artifactLocation"`
		Replacements     []sarifReplacement `json:"replacements"`
	}
	sarifReplacement struct {
		DeletedRegion   sarifRegion  `json:"deletedRegion"`
		InsertedContent sarifMessage `json:"insertedContent"`
	}
	sarifSuppression struct {
		Kind          string `json:"kind"`
		Justification string `json:"justification"`
	}
)

const homePage = "https://github.com/rulespool/rulespool"

func (r *Report) asSARIF() sarifLog {
	driver := sarifDriver{Name: "RuleSpool", InformationURI: homePage, Rules: []sarifRule{}}
	run := sarifRun{ColumnKind: "unicodeCodePoints", Results: []sarifResult{}}
	for i, f := range slices.Concat(r.Findings, r.Waived) {
		result := sarifResultOf(f)
		result.RuleIndex = slices.IndexFunc(driver.Rules, func(rule sarifRule) bool { return rule.ID == f.Code })
		if result.RuleIndex < 0 {
			result.RuleIndex = len(driver.Rules)
			name := sarifMessage{strings.ReplaceAll(string(f.Code), "-", " ")}
			driver.Rules = append(driver.Rules, sarifRule{f.Code, name, homePage + "/blob/main/docs/checks.md#" + string(f.Code)})
		}
		if i >= len(r.Findings) {
			result.Level = Note // for viewers that know no suppressions
			result.Suppressions = []sarifSuppression{{"external", f.Because}}
		}
		run.Results = append(run.Results, result)
	}
	run.Tool.Driver, run.Properties.Assumed = driver, r.Assumed
	return sarifLog{"https://json.schemastore.org/sarif-2.1.0.json", "2.1.0", []sarifRun{run}}
}

func sarifResultOf(f Finding) sarifResult {
	result := sarifResult{RuleID: f.Code, Level: f.Severity, PartialFingerprints: map[string]string{"rulespool/v1": f.ID}}
	result.Message = sarifText(f.Message)
	if f.Witness != nil {
		result.Message.Text += "\nExample: " + sarifText(f.Witness.String()).Text
	}
	result.Properties.Agents, result.Properties.Witness = f.Agents, f.Witness
	if f.Position.File != "" {
		result.Locations = []sarifLocation{{PhysicalLocation: sarifPlace(f.Position)}}
	}
	for i, related := range f.Related {
		location := sarifLocation{i + 1, sarifPlace(related.Position), sarifText(related.Message)}
		result.RelatedLocations = append(result.RelatedLocations, location)
	}
	if f.Fix != nil && len(f.Fix.Edits) > 0 {
		result.Fixes = []sarifFix{sarifFixOf(f.Fix)}
	}
	return result
}

// In a message, square brackets make a link, and a number in braces stands for an argument.
var (
	linkEscaper = strings.NewReplacer("[", `\[`, "]", `\]`)
	placeholder = regexp.MustCompile(`\{\d+\}`)
)

func sarifText(message string) sarifMessage {
	return sarifMessage{placeholder.ReplaceAllString(linkEscaper.Replace(text.Line(message)), "{$0}")}
}

// sarifPlace puts what concerns a whole file on its first line, since viewers need one.
func sarifPlace(p Position) sarifPhysical {
	if p.File == "" {
		return sarifPhysical{}
	}
	return sarifPhysical{sarifFile(p.File), sarifRegion{StartLine: max(p.Line, 1), StartColumn: p.Column}}
}

func sarifFile(name string) sarifArtifact {
	u := url.URL{Path: name}
	switch slashed := hostfs.Slashes(name); {
	case strings.HasPrefix(name, "/"):
		u.Scheme = "file"
	case strings.HasPrefix(slashed[min(1, len(slashed)):], ":/"): // a drive
		u.Scheme, u.Path = "file", "/"+slashed
	}
	return sarifArtifact{u.String()}
}

func sarifFixOf(fix *Fix) sarifFix {
	out := sarifFix{Description: sarifText(fix.Message)}
	if fix.Loosens {
		out.Description.Text += " (this loosens)"
	}
	for _, e := range fix.Edits {
		file := sarifFile(e.File)
		i := slices.IndexFunc(out.ArtifactChanges, func(c sarifChange) bool { return c.ArtifactLocation == file })
		if i < 0 {
			i = len(out.ArtifactChanges)
			out.ArtifactChanges = append(out.ArtifactChanges, sarifChange{ArtifactLocation: file})
		}
		region := sarifRegion{e.from.Line, e.from.Column, e.to.Line, e.to.Column, new(e.Start), new(e.End - e.Start)}
		change := &out.ArtifactChanges[i]
		change.Replacements = append(change.Replacements, sarifReplacement{region, sarifMessage{e.Text}})
	}
	return out
}

// located returns e with its lines and columns in original, the bytes that it edits.
func (e Edit) located(original string) Edit {
	content := strings.TrimPrefix(original, "\uFEFF") // a byte order mark has no column
	mark, locate := len(original)-len(content), jsonc.Locate(content)
	e.from = locate(e.Start - mark)
	e.to = locate(e.End - mark)
	return e
}
