package check

import (
	"compress/gzip"
	"encoding/json"
	"io"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/opencode"
	"github.com/rulespool/rulespool/session"
)

// A routeSample is a model-written checkout with one claim, which is "open" or "holds".
type routeSample struct {
	Name, Kind, Expect string
	Files              map[string]string
	Claim              Claim
	Example            Witness
}

func routeSamples(t testing.TB) []routeSample {
	t.Helper()
	file, err := os.Open("testdata/routes.jsonl.gz")
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	unzipped, err := gzip.NewReader(file)
	if err != nil {
		t.Fatal(err)
	}
	var samples []routeSample
	for decoder := json.NewDecoder(unzipped); ; {
		var s routeSample
		err := decoder.Decode(&s)
		if err == io.EOF {
			return samples
		}
		if err != nil {
			t.Fatal(err)
		}
		samples = append(samples, s)
	}
}

func routeHost(files map[string]string) opencode.Host {
	disk := fstest.MapFS{}
	for name, content := range files {
		disk[name] = &fstest.MapFile{Data: []byte(content)}
	}
	return opencode.Host{FS: disk, Home: "/home/user", Directory: ".", Checkout: true}
}

// routeRules returns a checkout whose rules are lines of an effect, an action and a resource.
func routeRules(lines ...string) opencode.Host {
	var rules []map[string]string
	for _, line := range lines {
		parts := strings.SplitN(line, " ", 3)
		rules = append(rules, map[string]string{"effect": parts[0], "action": parts[1], "resource": parts[2]})
	}
	data, _ := json.MarshalIndent(map[string][]map[string]string{"permissions": rules}, "", " ")
	return routeHost(map[string]string{"opencode.json": string(data)})
}

// tight returns rules that leave open only what lines add.
func tight(lines ...string) opencode.Host {
	closed := []string{"deny shell *", "deny edit *", "deny grep *", "deny opencode_session_move *"}
	return routeRules(append(closed, lines...)...)
}

func answerTo(t testing.TB, host opencode.Host, c Claim) Finding {
	t.Helper()
	project, err := load(host)
	if err != nil {
		t.Fatal(err)
	}
	findings, _, err := project.failedClaims(t.Context(), []Claim{c})
	if err != nil || len(findings) != 1 {
		t.Fatalf("got %v and %v, want one finding", findings, err)
	}
	checkRouteWitness(t, host, findings[0])
	return findings[0]
}

// checkRouteWitness replays a finding's witness in a fresh session.
func checkRouteWitness(t testing.TB, host opencode.Host, f Finding) {
	t.Helper()
	w := f.Witness
	if w == nil {
		return
	}
	project, err := opencode.Load(host)
	if err != nil {
		t.Fatal(err)
	}
	s, err := session.New(project, w.Agent)
	for _, child := range w.Via {
		if err == nil {
			s, err = s.Child(child)
		}
	}
	if err != nil {
		t.Fatalf("%v: %v", w, err)
	}
	d, err := s.Evaluate(callOf(*w))
	if err != nil || d.Effect != w.Effect || d.Effect == rulespool.Deny {
		t.Errorf("%v: a session gives %v and %v", w, d, err)
	}
}

func subjectOf(f Finding) string {
	if f.Witness == nil {
		return ""
	}
	return callOf(*f.Witness).Subject()
}

func TestRouteSamples(t *testing.T) {
	for _, sample := range routeSamples(t) {
		t.Run(sample.Name, func(t *testing.T) {
			host := routeHost(sample.Files)
			f := answerTo(t, host, sample.Claim)
			t.Log(f)
			if failed := f.Severity == Error; failed != (sample.Expect == "open") {
				t.Fatalf("got %v, want a claim that is %s", f, sample.Expect)
			}
			if sample.Expect != "open" {
				return
			}
			if f.Witness.Effect >= sample.Claim.AtLeast || f.Witness.Tool != sample.Example.Tool {
				t.Errorf("got the witness %v, want one like %v", f.Witness, sample.Example)
			}

			report, err := Audit(t.Context(), host)
			if err != nil {
				t.Fatal(err)
			}
			for _, gap := range report.Findings {
				t.Log("    ", gap)
				checkRouteWitness(t, host, gap)
				if _, own := sample.Files[gap.Position.File]; !own {
					t.Errorf("%v is in none of the files", gap)
				}
			}
			alike := func(gap Finding) bool {
				w := gap.Witness
				return w.Tool == sample.Example.Tool && w.Effect == sample.Example.Effect && slices.Equal(w.Via, sample.Example.Via)
			}
			if !slices.ContainsFunc(report.Findings, alike) {
				t.Errorf("the audit has no witness like %v", sample.Example)
			}
		})
	}
}
