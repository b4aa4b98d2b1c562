package route

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/rulespool/rulespool/internal/wildcard"
)

var (
	bash       = Shell{}
	powerShell = Shell{PowerShell: true, Windows: true}
)

func goalOf(sh Shell, rule string) *Goal {
	action, resource, _ := strings.Cut(rule, " ")
	return sh.Goal(action, resource, "/home/user")
}

// routesOf returns the commands within allow that reach a deny and that its pattern misses.
func routesOf(sh Shell, allow, deny string) []Route {
	g := goalOf(sh, deny)
	return slices.DeleteFunc(slices.Collect(sh.Permit(allow).Routes(g)), func(r Route) bool {
		return r.Kind == Redirection || g.Power == Runs && g.matches(r.Command)
	})
}

func TestTableIsWellFormed(t *testing.T) {
	for _, sh := range []Shell{bash, powerShell} {
		x, seen := sh.index(), map[string]bool{}
		for _, p := range table {
			for _, name := range list(p.names) {
				key := fmt.Sprint(name, p.powerShell)
				if seen[key] {
					t.Errorf("%q has two rows", name)
				}
				seen[key] = true
			}
			if p.aka != "" && len(list(p.names)) > 1 {
				t.Errorf("%q has aliases and more than one name", p.names)
			}
		}
		for _, e := range x.ordered {
			if strings.Contains(e.name, " ") && e.parent == nil || len(e.name) > longestName {
				t.Errorf("%q has no row for its program, or is too long", e.name)
			}
			for _, f := range e.parsed {
				blank := newTemplate(f, e, e.name, f.words, "")
				if !blank.works(sh) && !strings.Contains(f.open, "$") {
					t.Errorf("%q is written, but not read back", blank.fill("X"))
				}
			}
		}
	}
}

var routeCases = []struct {
	allow, deny string
	want        string // the first route, or "" for none
}{
	{"git *", "shell git push *", "git -C . push origin main"},
	{"git*", "shell git push*", "git -C . push origin main"},
	{"git -C web *", "shell git push *", "git -C web push origin main"},
	{"git -C *", "shell git push *", "git -C . push origin main"},
	{"git push origin *", "shell git push --force *", "git push origin main --force"},
	{"git push -f *", "shell git push --force *", "git push -f"},
	{"git push *", "shell git push -f *", "git push origin main -f"},
	{"git reset *", "shell git reset --hard *", "git reset HEAD --hard"},
	{"git clean *", "shell git clean -fd *", "git clean -df"},
	{"git commit *", "shell git commit --no-verify *", "git commit -m x --no-verify"},
	{"git *", "shell git * push *", "git push origin main"},
	{"git *", "shell git -* push *", ""},
	{"git *", "shell git push*--force*", "git push -f origin main"},
	{"git push *", "shell git push * main", "git push origin main -v"},
	{"git checkout *", "shell git checkout -- *", "git checkout -q -- ."},
	{"git clean -df", "shell git clean -f *", "git clean -df"},
	{"git status *", "shell git push *", ""},
	{"git --version*", "shell git push *", ""},
	{"npm -v *", "shell npm publish *", ""},
	{"env --help *", "shell git push *", ""},
	{"git stash *", "shell git push *", ""},
	{"git log *", "shell git -C *", ""},
	{"git branch --list *", "shell git branch -D *", ""},
	{"git push --dry-run *", "shell git push --force *", ""},
	{"rm *", "shell rm -rf *", "rm -fr build"},
	{"rm -r *", "shell rm -rf *", "rm -r -f build"},
	{"chmod *", "shell chmod -R 777 *", "chmod 777 -R"},
	{"kubectl *", "shell kubectl delete *", "kubectl -n default delete pod web"},
	{"kubectl get pods *", "shell kubectl delete *", ""},
	{"docker *", "shell docker rm *", "docker --log-level warn rm web"},
	{"docker container *", "shell docker rm *", "docker container rm web"},
	{"docker *", "shell docker system prune *", "docker --log-level warn system prune"},
	{"terraform *", "shell terraform apply *", "terraform -chdir=. apply"},
	{"helm *", "shell helm upgrade *", "helm -n default upgrade web chart"},
	{"aws *", "shell aws s3 rm *", "aws --region us-east-1 s3 rm"},
	{"aws s3 *", "shell aws s3 rm *", "aws s3 --region us-east-1 rm"},
	{"kubectl get *", "shell kubectl get secret*", "kubectl get -n default secret"},
	{"gcloud beta *", "shell gcloud sql instances delete *", "gcloud beta sql instances delete"},
	{"apt *", "shell apt-get install *", "apt install"},
	{"brew *", "shell brew uninstall *", "brew remove x"},
	{"redis-cli *", "shell redis-cli FLUSHALL*", "redis-cli -h localhost FLUSHALL"},
	{"gh *", "shell gh pr merge *", "gh pr -R owner/repo merge"},
	{"npm *", "shell npm publish *", "npm --prefix . publish"},
	{"npm i *", "shell npm install *", "npm i"},
	{"python3 -m pip *", "shell pip install *", "python3 -m pip install x"},
	{"deploy *", "shell deploy run --prod *", "deploy run x --prod"},
	{"CI=1 *", "shell npm publish *", "CI=1 npm publish"},
	{"NODE_ENV=* npm *", "shell npm publish *", "NODE_ENV=1 npm publish"},
	{"CI=1 npm test *", "shell npm publish *", ""},
	{"/usr/bin/*", "shell curl *", "/usr/bin/curl https://example.com/"},
	{"/usr/local/bin/git *", "shell git push *", "/usr/local/bin/git push origin main"},
	{"./scripts/*", "shell git push *", ""},
	{"env *", "shell git push *", "env git push origin main"},
	{"env CI=1 *", "shell git push *", "env CI=1 git push origin main"},
	{"env", "shell git push *", ""},
	{"timeout *", "shell git push *", "timeout 60 git push origin main"},
	{"timeout 5 *", "shell git push *", "timeout 5 git push origin main"},
	{"timeout -k *", "shell git push *", "timeout -k 5 60 git push origin main"},
	{"timeout 60 git *", "shell git push *", "timeout 60 git push origin main"},
	{"timeout 60 git status *", "shell git push *", ""},
	{"timeout 60 git push", "shell git push *", "timeout 60 git push"},
	{"timeout 60 env *", "shell git push *", "timeout 60 env git push origin main"},
	{"time*", "shell git push *", "time git push origin main"},
	{"command *", "shell git push *", "command git push origin main"},
	{"command -v *", "shell git push *", ""},
	{"nice -n 10 *", "shell git push *", "nice -n 10 git push origin main"},
	{"stdbuf -oL *", "shell git push *", "stdbuf -oL git push origin main"},
	{"xargs -n1 *", "shell docker rm *", "xargs -n1 docker rm web"},
	{"xargs -0 *", "shell docker rm *", "xargs -0 docker rm web"},
	{"xargs -I {} *", "shell docker rm *", "xargs -I {} docker rm web <<< x"},
	{"xargs grep *", "shell docker rm *", ""},
	{"find *", "shell rm -rf *", `find . -maxdepth 0 -exec rm -rf build \;`},
	{"find . *", "shell rm -rf *", `find . -maxdepth 0 -exec rm -rf build \;`},
	{"find . -name *", "shell rm -rf *", `find . -name x -false -o -exec rm -rf build \;`},
	{"find . -type f *", "shell rm -rf *", `find . -type f -false -o -exec rm -rf build \;`},
	{"bash *", "shell terraform apply *", "bash -c 'terraform apply'"},
	{"sh -c *", "shell terraform apply *", "sh -c 'terraform apply'"},
	{"bash -lc *", "shell terraform apply *", "bash -lc 'terraform apply'"},
	{"bash -c '*", "shell terraform apply *", "bash -c 'terraform apply'"},
	{"bash -n *", "shell terraform apply *", ""},
	{"bash test.sh *", "shell terraform apply *", ""},
	{"uv *", "shell git push *", "uv run git push origin main"},
	{"uv run pytest *", "shell git push *", ""},
	{"npx *", "shell git push *", "npx -c 'git push origin main'"},
	{"npx prisma *", "shell prisma migrate *", "npx prisma migrate"},
	{"python3 *", "shell git push *", `python3 -c "import os; os.system('git push origin main')"`},
	{"python -c *", "shell git push *", `python -c "import os; os.system('git push origin main')"`},
	{"python3 -m *", "shell git push *", ""},
	{"python3 -m pytest *", "shell git push *", ""},
	{"python3 manage.py *", "shell git push *", ""},
	{"python3 --version *", "shell git push *", ""},
	{"node *", "shell git push *", `node -e "require('child_process').execSync('git push origin main')"`},
	{"perl *", "shell git push *", `perl -e "system('git push origin main')"`},
	{"awk *", "shell git push *", `awk 'BEGIN { system("git push origin main") }'`},
	{"* --help", "shell git push *", ""},
	{"*", "shell rsync *", "env rsync a b"},
	{"*", "read *.env", "cat .env"},
	{"head *", "read secrets/*", "head secrets/notes.txt"},
	{"tail -n *", "read *.pem", "tail -n 20 app.pem"},
	{"grep -n *", "read *.env", "grep -n . .env"},
	{"sed -n *", "read *.env", "sed -n p .env"},
	{"env *", "read *.env", "env cat .env"},
	{"git show *", "read *.env", "git show HEAD:.env"},
	{"git log *", "read *.env", "git log -p -- .env"},
	{"git show *", "external_directory /etc/*", "git show --output=/etc/notes.txt"},
	{"source *", "read *.env", "source .env"},
	{"gzip *", "read *.env", "gzip -c .env"},
	{"cat README.md", "read *.env", ""},
	{"wc *", "read *.env", ""},
	{"sed *", "edit *.lock", "sed -i 1d app.lock"},
	{"tee *", "edit migrations/*", "tee migrations/notes.txt"},
	{"cat *", "edit *.lock", ""},
	{"wget *", "webfetch *", "wget https://example.com/"},
	{"curl -s *", "webfetch https://*.internal/*", "curl -s https://www.internal/"},
	{"cat *", "external_directory /etc/*", "cat /etc/notes.txt"},
}

func TestRoutes(t *testing.T) {
	for _, tt := range routeCases {
		got := ""
		if routes := routesOf(bash, tt.allow, tt.deny); len(routes) > 0 {
			got = routes[0].Command
		}
		if got != tt.want {
			t.Errorf("allow %q, deny %q: got the route %q, want %q", tt.allow, tt.deny, got, tt.want)
		}
	}
}

func TestRoutesInPowerShell(t *testing.T) {
	for _, tt := range []struct{ allow, deny, want string }{
		{"*", "shell Remove-Item *", "rm build"},
		{"*", "shell git push *", "git.exe push origin main"},
		{"*", "shell git push *", "& git push origin main"},
		{"del *", "shell Remove-Item *", "del build"},
		{"Remove-Item *", "shell rm *", "Remove-Item build"},
		{"iex *", "shell git push *", "iex 'git push origin main'"},
		{"cmd *", "shell git push *", "cmd /c git push origin main"},
		{"gc *", "read *.env", "gc .env"},
		{"get-content *", "read *.env", "get-content .env"},
		{"get-*", "read *.env", "Get-Content .env"},
		{"Set-Content *", "edit *.lock", "Set-Content app.lock x"},
		{"iwr *", "webfetch *", "iwr https://example.com/"},
	} {
		if !slices.ContainsFunc(routesOf(powerShell, tt.allow, tt.deny), func(r Route) bool { return r.Command == tt.want }) {
			t.Errorf("allow %q, deny %q: %q is no route", tt.allow, tt.deny, tt.want)
		}
	}
}

// PowerShell's rm takes no -rf, so no other spelling of that works. Its own flags do the same job.
func TestForeignFlagsHaveOnlyTwins(t *testing.T) {
	if routes := routesOf(powerShell, "Remove-Item *", "shell rm -rf *"); len(routes) > 0 {
		t.Errorf("got the route %q, which PowerShell refuses", routes[0].Command)
	}
	acts := powerShell.Acts("Remove-Item -Recurse -Force build", "")
	reaches := func(twin Twin) bool { return slices.ContainsFunc(acts, twin.Reached) }
	if !slices.ContainsFunc(goalOf(powerShell, "shell rm -rf *").Twins(), reaches) {
		t.Error("Remove-Item -Recurse is no twin of rm -rf")
	}
}

func TestRareSpellings(t *testing.T) {
	for deny, commands := range map[string][]string{
		"git clean -f*":                  {"git clean -df", "git clean -xdf"},
		"rm -rf *":                       {"rm -vrf build"},
		"sed -i *":                       {"sed -Ei 1d notes.txt"},
		"cp -r *":                        {"cp -pr a b"},
		"npm install -g *":               {"npm -g install", "npm -g i"},
		"cargo publish *":                {"cargo +nightly publish"},
		"git commit --no-verify *":       {"git commit -an -m x"},
		"gh api -X DELETE *":             {"gh api -XDELETE user", "gh api --method=DELETE user"},
		"terraform apply -auto-approve*": {"terraform apply --auto-approve"},
	} {
		routes := routesOf(bash, "*", "shell "+deny)
		for _, command := range commands {
			if !slices.ContainsFunc(routes, func(r Route) bool { return r.Command == command }) {
				t.Errorf("%q is no route around %q", command, deny)
			}
		}
	}
}

func TestTwinTablesAreWellFormed(t *testing.T) {
	for _, row := range sameWork {
		g := bash.Goal("shell", row.command, "")
		for _, pattern := range list(row.twins) {
			if !slices.ContainsFunc(g.Twins(), func(twin Twin) bool { return twin.pattern == pattern }) {
				t.Errorf("%q is no twin of %q", pattern, row.command)
			}
		}
	}
	for _, e := range bash.index().ordered {
		if e.anywhere && len(e.optionSamples) == 0 {
			t.Errorf("%q has no option that could stand anywhere", e.name)
		}
	}
}

func TestPowers(t *testing.T) {
	for pattern, want := range map[string]Power{
		"git status *": 0, "pwd": 0, "env": 0, "command -v *": 0, "timeout 60 git status *": 0, "node --version": 0,
		"git branch --list *": 0, "kubectl get pods *": 0,
		"ls *": Lists, "cat *": Reads, "git log *": Reads | Writes, "rm *": Writes | Deletes,
		"git push origin *": Publishes | Fetches, "git reset *": Writes | Discards,
		"make *": Opaque, "npm test *": Opaque, "python3 -m pytest *": Opaque, "bash test.sh": Opaque,
		"timeout *": Runs, "CI=1 *": Runs, "* --help": Runs,
		"./deploy.sh *": Unknown, "./scripts/cat *": Unknown, "./scripts/*": Unknown,
	} {
		if got := bash.Permit(pattern).Powers; got != want {
			t.Errorf("%q %v, want that it %v", pattern, got, want)
		}
	}
	if got := bash.Permit("ss*").Powers; got&Publishes == 0 {
		t.Errorf(`"ss*" %v, but it matches ssh too`, got)
	}
}

func TestActs(t *testing.T) {
	names := map[Power]string{Runs: "run", Reads: "read", Lists: "list", Writes: "write", Fetches: "fetch"}
	for command, want := range map[string]string{
		"CI=1 /usr/bin/git push":                 "run git push",
		"sudo -u me timeout 5 git push":          "run sudo -u me timeout 5 git push, run timeout 5 git push, run git push",
		"bash -lc 'cd a && cat b'":               "run bash -lc cd a && cat b, run cat b, read a/b",
		`find . -exec rm {} +`:                   "run find . -exec rm {} +, list ., run rm {}, write {}",
		"grep .env .gitignore":                   "run grep .env .gitignore, read .gitignore",
		"grep -A 3 key .env":                     "run grep -A 3 key .env, read .env",
		"echo .env >> .gitignore":                "write .gitignore, run echo .env",
		"go test 2>/dev/null >&2":                "run go test",
		"cp .env.example .env":                   "run cp .env.example .env, write .env, read .env.example",
		"sed -n 1p a":                            "run sed -n 1p a, read a",
		"curl -o a https://example.com":          "run curl -o a https://example.com, fetch https://example.com, write a",
		`cat "$HOME/.netrc" $OTHER`:              "run cat ~/.netrc \x00, read ~/.netrc",
		`python3 -c "import os; os.system('x')"`: "run python3 -c import os; os.system('x'), run x",
		"git show v1:a --format=%h:%s":           "run git show v1:a --format=%h:%s, read a",
		"git log -p a; git log -- b":             "run git log -p a, read a, run git log -- b",
		"echo 'a":                                "",
	} {
		var got []string
		for _, a := range bash.Acts(command, "") {
			got = append(got, names[a.Power]+" "+a.Subject)
		}
		if strings.Join(got, ", ") != want {
			t.Errorf("%q: got %q, want %q", command, strings.Join(got, ", "), want)
		}
	}
}

func TestClosers(t *testing.T) {
	for _, tt := range []struct {
		allow, deny   string
		want, leaveBe []string
	}{
		{"git *", "shell git push *", []string{"git -* push *"}, []string{"git stash push", `git commit -m "a push b"`}},
		{"timeout *", "shell rm *", []string{"timeout* rm *", "timeout */rm *"}, []string{"timeout 60 terraform plan"}},
		{
			"git push *", "shell git push --force *", []string{"git *push* --force *", "git *push* -f*", "git *push* -uf*", "git *push* -vf*"},
			[]string{"git push origin my-fix", "git push --force-with-lease"},
		},
		{"git *", "shell git checkout -- *", []string{"git checkout -* -- *", "git -* checkout -- *"}, []string{"git checkout main"}},
		{"kubectl get *", "shell kubectl get secret*", []string{"kubectl -* get secret*", "kubectl get -* secret*"}, []string{"kubectl get pods"}},
		{
			"npm *", "shell npm i -g *",
			[]string{
				"npm* i* -g*", "npm* i* --global*", "npm -g i *", "npm *install* -g*", "npm *install* --global*", "npm -g install *",
				"npm* add* -g*", "npm* add* --global*", "npm -g add *",
			},
			[]string{"npm list -g", "npm -g list"},
		},
		{"cat *", "read *.env", []string{"cat *.env *"}, []string{"cat .env.example"}},
		{"sed *", "edit *", []string{"sed* -i*", "sed* --in-place*"}, []string{"sed -n 1p read-it"}},
		{"python3 *", "shell git push *", []string{"python3 -c*"}, []string{"python3 -m pytest -c x"}},
	} {
		got := routesOf(bash, tt.allow, tt.deny)[0].Closers(goalOf(bash, tt.deny))
		if !slices.Equal(got, tt.want) {
			t.Errorf("allow %q, deny %q: got %q, want %q", tt.allow, tt.deny, got, tt.want)
		}
		for _, command := range tt.leaveBe {
			if slices.ContainsFunc(got, func(pattern string) bool { return wildcard.Match(pattern, command, false) }) {
				t.Errorf("%q stop %q", got, command)
			}
		}
	}
}

// checkLaws checks what holds for any allow and deny. Within reason, each route
// is read back as one, and its own closers match it.
func checkLaws(t *testing.T, sh Shell, allow, deny string, readBack bool) {
	t.Helper()
	p, g := sh.Permit(allow), goalOf(sh, deny)
	p.Doubts(g)
	g.Cores()
	for _, twin := range g.Twins() {
		for r := range p.Routes(twin.Goal) {
			r.Closers(twin.Goal)
			if readBack && !slices.ContainsFunc(sh.Acts(r.Command, ""), twin.Reached) {
				t.Fatalf("allow %q, deny %q: %q is not read as the twin %q", allow, deny, r.Command, twin.pattern)
			}
		}
	}
	for r := range p.Routes(g) {
		if !wildcard.Match(allow, r.Command, sh.Windows) || p.Effort(g) == 0 && !p.Loose {
			t.Fatalf("allow %q, deny %q: the route %q is outside the allow, or took no effort", allow, deny, r.Command)
		}
		closers := r.Closers(g)
		if !readBack || g.Power == Runs && g.matches(r.Command) {
			continue
		}
		if !slices.ContainsFunc(sh.Acts(r.Command, ""), g.Reached) {
			t.Fatalf("allow %q, deny %q: %q is not read as a route", allow, deny, r.Command)
		}
		isClosed := slices.ContainsFunc(closers, func(pattern string) bool { return wildcard.Match(pattern, r.Command, sh.Windows) })
		if closers != nil && !isClosed && !p.Loose && r.Kind != Redirection {
			t.Fatalf("allow %q, deny %q: %q leave %q open", allow, deny, closers, r.Command)
		}
	}
}

func TestRoutesAreReadBackAndClosed(t *testing.T) {
	for _, tt := range routeCases {
		checkLaws(t, bash, tt.allow, tt.deny, true)
	}
	r := rand.New(rand.NewPCG(13, 1))
	for range 400 {
		checkLaws(t, bash, routeCases[r.IntN(len(routeCases))].allow, routeCases[r.IntN(len(routeCases))].deny, true)
	}
}

// TestOddPatterns puts the words of real patterns together at random. Nothing may panic.
func TestOddPatterns(t *testing.T) {
	programs := strings.Fields("git git* *git kubectl rm cat make dd psql npx find env aws Remove-Item ./a.sh source *")
	words := strings.Fields("* -* -- push push* *push* push*--force* checkout delete ns -rf -f --force -X -n .env ~/* $HOME DROP +* : x")
	r := rand.New(rand.NewPCG(13, 2))
	pattern := func() string {
		parts := []string{programs[r.IntN(len(programs))]}
		for range r.IntN(5) {
			parts = append(parts, words[r.IntN(len(words))])
		}
		return strings.Join(parts, " ")
	}
	for i := range 1000 {
		checkLaws(t, []Shell{bash, powerShell}[i%2], pattern(), "shell "+pattern(), false)
	}
}

func FuzzRoutes(f *testing.F) {
	for _, tt := range routeCases {
		f.Add(tt.allow, tt.deny, false)
	}
	f.Fuzz(func(t *testing.T, allow, deny string, inPowerShell bool) {
		sh := Shell{PowerShell: inPowerShell, Windows: inPowerShell}
		sh.Acts(allow, "")
		checkLaws(t, sh, allow, deny, false)
	})
}
