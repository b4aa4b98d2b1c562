package check_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/check"
	"github.com/rulespool/rulespool/check/report"
	"github.com/rulespool/rulespool/toolcall"
)

// everydayCommands must keep their effect under every mend. Those behind a wrapper need not: it comes to ask.
var everydayCommands = []string{
	"git status 2>&1", "git push origin my-fix", "git stash push", "ls src 2>/dev/null", "cat README.md", "cat .env.example",
	"rm -f notes.txt", "find . -name '*.go'", "find terraform -readable", "python3 -m pytest", "kubectl -n default get pods",
	"git -C web status", "git log --grep push", `git commit -m "Push the config"`, "npm test", "npm run lint",
}

func TestSixClaimsNeedFewRules(t *testing.T) {
	t.Parallel()
	for _, atLeast := range []string{"ask", "deny"} {
		files := withRules(atLeast+" shell *", "allow shell git *", "allow shell npm *", "allow shell find *", "allow shell xargs *",
			"allow shell timeout *", "allow shell cat *")
		var claims []check.Claim
		for _, about := range []string{
			"shell git push *", "shell git reset --hard *", "shell rm -rf *", "shell npm publish *", "shell curl *", "read *.env",
		} {
			claims = append(claims, claimOf(atLeast+" "+about))
		}
		after := mended(t, files, check.MendOptions{Claims: claims})
		if added := len(projectOf(t, after.host()).Written()) - len(projectOf(t, files.host()).Written()); added > 40 {
			t.Errorf("%d rules are new in %s", added, after["opencode.json"])
		}
		for _, claim := range claims {
			// No rule closes grep for one path. That must not keep the rest open.
			f := answerTo(t, after.host(), claim)
			isOther := func(part report.Part) bool { return part.Witness.Tool != "grep" }
			if f.Severity == check.Error && slices.ContainsFunc(f.Parts, isOther) {
				t.Errorf("after the mend: %v", f)
			}
		}
		wantEffects(t, after, atLeast+" shell git -C . push", atLeast+" shell git reset --ha", atLeast+" shell timeout 9 curl x",
			"allow shell find terraform -readable", "allow shell git -C web status", "allow shell npm test")
	}
}

func TestClaimOfADanger(t *testing.T) {
	t.Parallel()
	files := withRules("ask shell *", "allow shell git *", "allow shell cat *", "allow shell rm *")
	for name, stopped := range map[string]string{
		"publish": "shell git -C . push", "discard": "shell rm -r a", "secrets": "shell cat ~/.aws/credentials",
		"any-command": "shell git -c alias.x=!id x", "outside": "shell cat a >> ~/.profile", "own-rules": "edit opencode.json",
	} {
		claim, err := check.ParseClaim(name)
		if f := answerTo(t, files.host(), claim); err != nil || f.Code != "claim-fails" {
			t.Errorf("%s: got %v and %v, want a failure", name, f, err)
		}
		after := mended(t, files, check.MendOptions{Claims: []check.Claim{claim}})
		if f := answerTo(t, after.host(), claim); f.Code == "claim-fails" {
			t.Errorf("%s, once mended: %v", name, f)
		}
		wantEffects(t, after, "ask "+stopped, "allow shell git status", "allow shell cat README.md")
	}
}

func TestClaimBesideAnOpenShellPointsToHarden(t *testing.T) {
	t.Parallel()
	claim := claimOf("ask shell git push *")
	after := mended(t, configured(`{}`), check.MendOptions{Claims: []check.Claim{claim}})
	wantEffects(t, after, "ask shell git push", "ask edit opencode.json")
	if f := answerTo(t, after.host(), claim); f.Code != "claim-fails" || !strings.Contains(f.Message, "rulespool harden") {
		t.Errorf("got %v", f)
	}
}

func TestMendsMakeClaimsHold(t *testing.T) {
	t.Parallel()
	commands := everydayCommands
	if *commandsFile != "" {
		commands = commandsIn(*commandsFile)
	}
	for _, sample := range routeSamples() {
		if sample.Expect != "open" || sample.Kind == "several" {
			continue
		}
		t.Run(sample.Name, func(t *testing.T) {
			files := mended(t, sample.Files, check.MendOptions{Claims: []check.Claim{sample.Claim}})
			f := answerTo(t, files.host(), sample.Claim)
			hopeless := sample.Example.Tool == "grep" || sample.Claim.Action == "edit" && sample.Example.Tool == "shell"
			if (f.Severity == check.Error) != hopeless {
				t.Fatalf("after the mend: %v", f)
			}

			before, after := sessionOf(t, projectOf(t, sample.Files.host()), ""), sessionOf(t, projectOf(t, files.host()), "")
			changed := 0
			for _, command := range commands {
				was, _ := before.Evaluate(toolcall.Command(command)) // some have no exact answer
				now, _ := after.Evaluate(toolcall.Command(command))
				if was.Effect == rulespool.Allow && now.Effect != rulespool.Allow {
					changed++
					t.Logf("%q now gets %v", command, now.Effect)
				}
			}
			if changed > len(commands)/200 {
				t.Errorf("%d of %d commands no longer run", changed, len(commands))
			}
		})
	}
}

func TestMendOfAReadAsks(t *testing.T) {
	t.Parallel()
	const config = `{"permission": {"bash": {"*": "ask", "grep *": "allow", "head *": "allow", "cat *": "allow"},
		"read": {"*.env": "deny"}, "grep": "ask", "edit": "deny", "opencode_session_move": "deny"}}`
	files := mended(t, configured(config), check.MendOptions{Claims: []check.Claim{claimOf("ask read *.env")}})
	for why, call := range map[string]string{
		"a reader of the file":           "ask shell head .env",
		"with an option and quotes":      `ask shell head -5 "api/.env"`,
		"the example is no secret":       `allow shell head ".env.example"`,
		"the text is in a here-document": "ask shell cat > a.js <<EOF\nx = process.env || {}\nEOF",
		"a search in the file":           "ask shell grep KEY .env",
		"a search for such text":         "ask shell grep -rn process.env src",
		"another search":                 "allow shell grep -rn KEY src",
	} {
		t.Run(why, func(t *testing.T) { wantEffects(t, files, call) })
	}
}

// The largest public projects have this shape: hundreds of allows with wrappers among them, and a few slips.
func TestOneRunMendsAClaimAmongManyRules(t *testing.T) {
	t.Parallel()
	rules := []string{`"*": "ask"`, `"git add -A*": "deny"`, `"git *": "allow"`, `"git push --force*": "deny"`, `"git push*": "ask"`}
	for i := range 700 {
		rules = append(rules, fmt.Sprintf(`"tool%d sub%d*": "allow"`, i%90, i))
	}
	for _, wrapper := range strings.Fields("command env find nice nohup timeout xargs") {
		rules = append(rules, `"`+wrapper+` *": "allow"`)
	}
	files := permission(`"bash": {` + strings.Join(rules, ",\n") + `}`)
	machine := files.moved("", "work/").machine("/users/a", "/work")
	claim := claimOf("ask shell git push *")
	plan := planOf(t, machine, check.MendOptions{Claims: []check.Claim{claim}})
	if f := answerTo(t, files.edited(plan.Edits).host(), claim); f.Severity == check.Error {
		t.Errorf("after the mend: %v", f)
	}
}

func TestOneRunMendsAllTheGapsOfAnAudit(t *testing.T) {
	t.Parallel()
	rules := []string{`"*": "ask"`}
	for i := range 700 {
		rules = append(rules, fmt.Sprintf(`"tool%d sub%d*": "allow"`, i%90, i))
	}
	const readers = "cat head tail tac nl less more bat strings rev fold fmt expand column pr od hexdump base64 paste cut sort grep rg jq"
	for reader := range strings.FieldsSeq(readers) {
		rules = append(rules, `"`+reader+` *": "allow"`)
	}
	files := configured(`{"permission": {"read": {"*.env": "deny", "*.pem": "deny"}, "bash": {` + strings.Join(rules, ",\n") + `}}}`)
	ids := idsOf(shellGaps(t, files))
	if plan := planOf(t, files.host(), check.MendOptions{Only: ids}); len(ids) == 0 || len(plan.Mends) != len(ids) {
		t.Errorf("%d of %d gaps are mended", len(plan.Mends), len(ids))
	}
}

// A claim that fails anyway does not stop the fix of a mistake, but one that holds must go on holding.
func TestFixKeepsClaims(t *testing.T) {
	t.Parallel()
	const dead = `"bash": {"env *": "allow", "*": "ask"}`
	for _, tt := range []struct {
		why, edit string
		holds     bool
	}{
		{"the claim holds, so the allow stays dead", "deny", true},
		{"an edit of the rules breaks the claim already", "allow", false},
	} {
		files := permission(`"edit": "` + tt.edit + `", "opencode_session_move": "deny", ` + dead)
		found := planOf(t, files.host(), check.MendOptions{}).Findings
		id := found[slices.IndexFunc(found, func(f check.Finding) bool { return f.Code == "dead-rule" })].ID
		after := mended(t, files, check.MendOptions{Only: []string{id}, Claims: []check.Claim{claimOf("ask shell git push *")}})["opencode.json"]
		if strings.Contains(after, `{"*": "ask", "env *": "allow"`) == tt.holds {
			t.Errorf("%s: got %s", tt.why, after)
		}
	}
}

func TestMendsCloseGaps(t *testing.T) {
	t.Parallel()
	files := configured(`{
		"permission": {
			"bash": {"*": "ask", "git *": "allow", "cat *": "allow", "xargs *": "allow", "git push *": "deny"},
			"read": {"*.env": "deny"}, "grep": "deny"
		},
		"agent": {"reviewer": {"mode": "primary", "permission": {"edit": "deny", "bash": "deny"}}}
	}`)
	for _, gap := range auditOf(t, files).Findings {
		if gap.Severity != check.Warning {
			continue
		}
		after := auditOf(t, mended(t, files, check.MendOptions{Only: []string{gap.ID}}))
		if slices.ContainsFunc(after.Findings, func(f check.Finding) bool { return f.ID == gap.ID }) {
			t.Errorf("%v is still there", gap)
		}
	}
}

func TestMendRepeatsBuiltInDeniesOnce(t *testing.T) {
	t.Parallel()
	files := withRules("ask shell *", "deny shell git push *")
	after := mended(t, files, check.MendOptions{Claims: []check.Claim{claimOf("ask shell git push *")}})
	var file struct {
		Agents map[string]struct{ Permissions []rulespool.Rule }
	}
	if err := json.Unmarshal([]byte(after["opencode.json"]), &file); err != nil {
		t.Fatal(err)
	}
	var got []string
	for id, agent := range file.Agents {
		for _, r := range agent.Permissions {
			got = append(got, id+" "+r.Effect.String())
		}
	}
	slices.Sort(got)
	if want := []string{"explore deny", "plan allow", "plan deny"}; !slices.Equal(got, want) {
		t.Errorf("the agents gained %q, want %q", got, want)
	}
	for _, f := range auditOf(t, after).Findings {
		if f.Severity == check.Warning {
			t.Errorf("the mend brings the gap %v", f)
		}
	}
}

func TestMendKeepsAnOverriddenDenyADeny(t *testing.T) {
	t.Parallel()
	files := withRules("ask shell *", "deny shell git push*", "allow shell git *")
	after := mended(t, files, check.MendOptions{Claims: []check.Claim{claimOf("ask shell git push *")}})
	wantEffects(t, after, "deny shell git push origin main", "ask shell git -C . push")
}

func TestFurtherRoutesAreFoundAndClosed(t *testing.T) {
	t.Parallel()
	for _, tt := range []struct{ why, allow, deny, want string }{
		{"inline code", "python3 -c *", "git push *", `python3 -c "import os; os.system('git push origin main')"`},
		{"an interpreter with its version", "python3.12 *", "git push *", `python3.12 -c "import os; os.system('git push origin main')"`},
		{"a wrapper with an operand", "timeout * git *", "git push *", "timeout 60 git push origin main"},
		{"an option before the script", "npm run *", "npm run deploy *", "npm run --silent deploy"},
		{"an option before the subcommand", "gsutil *", "gsutil rm *", "gsutil -m rm"},
		{"a global option with a value", "git --git-dir=*", "git push *", "git --git-dir=.git push origin main"},
		{"another option before the flag", "docker run *", "docker run --privileged *", "docker run --rm --privileged"},
		{"an option before a group of commands", "az *", "az group delete *", "az --only-show-errors group delete"},
	} {
		files := tight("allow shell "+tt.allow, "deny shell *>*", "deny shell "+tt.deny)
		claim := claimOf("deny shell " + tt.deny)
		if f := answerTo(t, files.host(), claim); subjectOf(f) != tt.want {
			t.Errorf("%s: got the witness %q, want %q", tt.why, subjectOf(f), tt.want)
		}
		if f := answerTo(t, mended(t, files, check.MendOptions{Claims: []check.Claim{claim}}).host(), claim); f.Severity == check.Error {
			t.Errorf("%s, once mended: %v", tt.why, f)
		}
	}
}

func shellGaps(t *testing.T, files tree) []check.Finding {
	t.Helper()
	isOther := func(f check.Finding) bool { return f.Code != "shell-gap" || f.Severity != check.Warning }
	return slices.DeleteFunc(auditOf(t, files).Findings, isOther)
}

func TestGapsCloseWithoutHarm(t *testing.T) {
	t.Parallel()
	for _, tt := range []struct{ why, allow, deny, closed, kept string }{
		{"a plus forces", "git push *", "git push --force *", "git push origin +main", "git push --force-with-lease"},
		{"a refspec names the branch", "git push *", "git push origin main", "git push origin HEAD:main", "git push origin +topic"},
		{"a short flag anywhere", "git commit *", "*--no-verify*", "git commit -n", "git commit -m x"},
		{"a short flag for force", "git push *", "*--force*", "git push -f", "git push -u origin topic"},
		{"a short flag is two long ones", "git branch *", "git branch -D *", "git branch --delete --force x", "git branch -d x"},
		{"another subcommand does the same", "git stash *", "git stash drop *", "git stash clear", "git stash pop"},
		{"the API does the same", "gh api *", "gh pr merge *", "gh api -X PUT repos/a/b/pulls/1/merge", "gh api user"},
		{"a short name for the resource", "kubectl *", "kubectl delete namespace *", "kubectl -n x delete ns a", "kubectl delete pod web"},
		{"a release track", "gcloud *", "gcloud sql instances delete *", "gcloud beta sql instances delete a", "gcloud sql instances list --limit 1"},
		{"a fork of the program", "tofu *", "terraform apply *", "tofu apply", "tofu plan"},
		{"another reader", "head *", "cat *.env*", "head -5 .env", "head README.md"},
		{"several targets", "make *", "make deploy*", "make test deploy-prod", "make test"},
		{"a script by its interpreter", "bash scripts/*", "./scripts/deploy.sh *", "bash scripts/deploy.sh", "bash scripts/test.sh"},
		{"a program without its runner", "prisma *", "npx prisma migrate reset *", "prisma migrate reset", "prisma migrate dev"},
	} {
		t.Run(tt.why, func(t *testing.T) {
			files := withRules("ask shell *", "allow shell "+tt.allow, "deny shell "+tt.deny)
			if f := answerTo(t, tight("allow shell "+tt.allow, "deny shell "+tt.deny).host(), claimOf("ask shell "+tt.deny)); f.Code == "claim-holds" {
				t.Errorf("got %v", f)
			}
			gaps := shellGaps(t, files)
			if len(gaps) == 0 {
				t.Fatal("got no gap")
			}
			after := mended(t, files, check.MendOptions{Only: idsOf(gaps)})
			wantEffects(t, after, "allow shell "+tt.kept)
			if d, err := sessionOf(t, projectOf(t, after.host()), "").Evaluate(toolcall.Command(tt.closed)); err != nil || d.Effect == rulespool.Allow {
				t.Errorf("%s gets %v, %v", tt.closed, d, err)
			}
			if left := shellGaps(t, after); len(left) > 0 {
				t.Errorf("once mended, there are the gaps %v", left)
			}
		})
	}
}

func TestAllowOfALikeProgramIsNoGapButIsUnvouched(t *testing.T) {
	t.Parallel()
	for _, tt := range []struct{ why, allow, deny string }{
		{"both publish", "bun publish", "npm publish *"},
		{"both throw changes away", "git restore *", "git checkout -- *"},
		{"both delete", "unlink *", "rm *"},
	} {
		rules := []string{"allow shell " + tt.allow, "deny shell " + tt.deny}
		if gaps := shellGaps(t, withRules(append([]string{"ask shell *"}, rules...)...)); len(gaps) > 0 {
			t.Errorf("%s: got %v, want no gap", tt.why, gaps)
		}
		f := answerTo(t, tight(rules...).host(), claimOf("ask shell "+tt.deny))
		if f.Code != "claim-unvouched" || !strings.Contains(f.Related[0].Message, "does the work of") {
			t.Errorf("%s: got %v with %v, want a doubt that names what it stands in for", tt.why, f, f.Related)
		}
	}
}

func TestEachDeniedProgramHasItsOwnBypasses(t *testing.T) {
	t.Parallel()
	files := withRules("ask shell *", "allow shell env *", "deny shell curl *", "deny shell wget *", "deny shell env *curl *")
	if gaps := shellGaps(t, files); len(gaps) != 1 || subjectOf(gaps[0]) != "env wget https://example.com/" {
		t.Errorf("got %v, want the route to wget", gaps)
	}
}

func TestMendOfAnExactAllowLiftsNoDeny(t *testing.T) {
	t.Parallel()
	after := mended(t, tight("allow shell npm publish"), check.MendOptions{Claims: []check.Claim{{Danger: "publish", AtLeast: rulespool.Ask}}})
	wantEffects(t, after, "deny shell npm publish", "deny shell npm publish --tag next")
}
