package report

import (
	"cmp"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/rulespool/rulespool/internal/hostfs"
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
			OpenCode string   `json:"opencode,omitempty"`
			Assumed  []string `json:"assumed,omitempty"`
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
		FullDescription  sarifMessage `json:"fullDescription"`
		Help             sarifHelp    `json:"help"`
		HelpURI          string       `json:"helpUri"`
	}
	sarifHelp struct {
		Text     string `json:"text"`
		Markdown string `json:"markdown"`
	}
	sarifResult struct {
		RuleID              Code               `json:"ruleId"`
		RuleIndex           int                `json:"ruleIndex"`
		Level               Severity           `json:"level"`
		Message             sarifMessage       `json:"message"`
		Locations           []sarifLocation    `json:"locations"`
		RelatedLocations    []sarifLocation    `json:"relatedLocations,omitempty"`
		PartialFingerprints map[string]string  `json:"partialFingerprints"`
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
		PhysicalLocation sarifPhysical `json:"physicalLocation"`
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
		StartLine   int `json:"startLine,omitempty"`
		StartColumn int `json:"startColumn,omitempty"`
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
		result := sarifResultOf(f, r.File)
		result.RuleIndex = slices.IndexFunc(driver.Rules, func(rule sarifRule) bool { return rule.ID == f.Code })
		if result.RuleIndex < 0 {
			result.RuleIndex = len(driver.Rules)
			driver.Rules = append(driver.Rules, sarifRuleOf(f.Code))
		}
		if i >= len(r.Findings) {
			result.Level = Note // for viewers that know no suppressions
			result.Suppressions = []sarifSuppression{{"external", f.Because}}
		}
		run.Results = append(run.Results, result)
	}
	run.Tool.Driver, run.Properties.OpenCode, run.Properties.Assumed = driver, r.OpenCode, r.Assumed
	return sarifLog{"https://json.schemastore.org/sarif-2.1.0.json", "2.1.0", []sarifRun{run}}
}

// docsLink matches a link from one page of the manual to another.
var docsLink = regexp.MustCompile(`\[([^]]+)\]\(([\w.#-]+)\)`)

func sarifRuleOf(c Code) sarifRule {
	const docs = homePage + "/blob/main/docs/"
	title := cmp.Or(c.Title(), string(c))
	description := cmp.Or(strings.ReplaceAll(c.Description(), "\n", " "), title)
	plain := docsLink.ReplaceAllString(description, "$1")
	return sarifRule{
		ID: c, ShortDescription: sarifMessage{title}, FullDescription: sarifMessage{plain},
		Help:    sarifHelp{plain, docsLink.ReplaceAllString(description, "[$1]("+docs+"$2)")},
		HelpURI: docs + "checks.md#" + string(c),
	}
}

// sarifResultOf returns a finding as a result. GitHub needs a file for each location and a location
// for each result, so a remark with no place joins the message, and a finding with none stands at file.
func sarifResultOf(f Finding, file string) sarifResult {
	result := sarifResult{RuleID: f.Code, Level: f.Severity, PartialFingerprints: map[string]string{"rulespool/v1": f.ID}}
	result.Message = sarifText(f.Message)
	if f.Witness != nil {
		result.Message.Text += "\nExample: " + sarifText(f.Witness.String()).Text
	}
	result.Properties.Agents, result.Properties.Witness = f.Agents, f.Witness
	at := f.Position
	for _, related := range f.Related {
		if related.Position.File == "" {
			result.Message.Text += "\n" + sarifText(related.Message).Text
			continue
		}
		location := sarifLocation{len(result.RelatedLocations) + 1, sarifPlace(related.Position), sarifText(related.Message)}
		result.RelatedLocations = append(result.RelatedLocations, location)
		if at.File == "" {
			at = related.Position
		}
	}
	at.File = cmp.Or(at.File, file)
	result.Locations = []sarifLocation{{PhysicalLocation: sarifPlace(at)}}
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
