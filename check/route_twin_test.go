package check

import (
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/opencode"
	"github.com/rulespool/rulespool/toolcall"
)

func filesOfHost(host opencode.Host) map[string]string {
	return map[string]string{"opencode.json": string(host.FS.(fstest.MapFS)["opencode.json"].Data)}
}

func shellGaps(t *testing.T, files map[string]string) []Finding {
	t.Helper()
	isOther := func(f Finding) bool { return f.Code != "shell-gap" || f.Severity != Warning }
	return slices.DeleteFunc(auditOf(t, routeHost(files)).Findings, isOther)
}

func effectOfCommand(t *testing.T, files map[string]string, command string) rulespool.Effect {
	t.Helper()
	d, err := mustActor(t, files).Session.Evaluate(toolcall.Command(command))
	if err != nil {
		t.Fatal(err)
	}
	return d.Effect
}

func TestGapsCloseWithoutHarm(t *testing.T) {
	for _, tt := range []struct{ allow, deny, closed, kept string }{
		{"git push *", "git push --force *", "git push origin +main", "git push --force-with-lease"},
		{"git push *", "git push origin main", "git push origin HEAD:main", "git push origin +topic"},
		{"git commit *", "*--no-verify*", "git commit -n", "git commit -m x"},
		{"git push *", "*--force*", "git push -f", "git push -u origin topic"},
		{"git branch *", "git branch -D *", "git branch --delete --force x", "git branch -d x"},
		{"git stash *", "git stash drop *", "git stash clear", "git stash pop"},
		{"gh api *", "gh pr merge *", "gh api -X PUT repos/a/b/pulls/1/merge", "gh api user"},
		{"kubectl *", "kubectl delete namespace *", "kubectl -n x delete ns a", "kubectl delete pod ns"},
		{"gcloud *", "gcloud sql instances delete *", "gcloud beta sql instances delete a", "gcloud sql instances list --limit 1"},
		{"tofu *", "terraform apply *", "tofu apply", "tofu plan"},
		{"psql *", "*DROP TABLE*", "psql -d a -c 'drop table b'", "psql -c 'select 1'"},
		{"head *", "cat *.env*", "head -5 .env", "head README.md"},
		{"make *", "make deploy*", "make test deploy-prod", "make test"},
		{"bash scripts/*", "./scripts/deploy.sh *", "bash scripts/deploy.sh", "bash scripts/test.sh"},
		{"prisma *", "npx prisma migrate reset *", "prisma migrate reset", "prisma migrate dev"},
	} {
		t.Run(tt.deny, func(t *testing.T) {
			host := routeRules("ask shell *", "allow shell "+tt.allow, "deny shell "+tt.deny)
			files := filesOfHost(host)
			if f := answerTo(t, tight("allow shell "+tt.allow, "deny shell "+tt.deny), claimOf("ask shell "+tt.deny)); f.Code == codeClaimHolds {
				t.Errorf("got %v", f)
			}
			gaps := shellGaps(t, files)
			if len(gaps) != 1 {
				t.Fatalf("got %v, want one gap", gaps)
			}
			after := mended(t, files, MendOptions{Only: []string{gaps[0].ID}})
			closed, kept := effectOfCommand(t, after, tt.closed), effectOfCommand(t, after, tt.kept)
			if left := shellGaps(t, after); closed != rulespool.Deny || kept != rulespool.Allow || len(left) > 0 {
				t.Errorf("once mended, %q gets %v and %q gets %v, with the gaps %v", tt.closed, closed, tt.kept, kept, left)
			}
		})
	}
}

func TestNamedTwinIsNoGapButIsUnvouched(t *testing.T) {
	for allow, deny := range map[string]string{"wget *": "curl *", "git restore *": "git checkout -- *", "unlink *": "rm *"} {
		rules := []string{"allow shell " + allow, "deny shell " + deny}
		if gaps := shellGaps(t, filesOfHost(routeRules(append([]string{"ask shell *"}, rules...)...))); len(gaps) > 0 {
			t.Errorf("beside %s: got %v, want no gap", allow, gaps)
		}
		f := answerTo(t, tight(rules...), claimOf("ask shell "+deny))
		if f.Code != codeClaimUnvouched || !strings.Contains(f.Related[0].Message, "does the work of") {
			t.Errorf("beside %s: got %v with %v, want a doubt that names the twin", allow, f, f.Related)
		}
	}
}

func TestDeniedTwinHasRoutesOfItsOwn(t *testing.T) {
	host := routeRules("ask shell *", "allow shell env *", "deny shell curl *", "deny shell wget *", "deny shell env *curl *")
	if gaps := shellGaps(t, filesOfHost(host)); len(gaps) != 1 || subjectOf(gaps[0]) != "env wget https://example.com/" {
		t.Errorf("got %v, want the route to wget", gaps)
	}
}
