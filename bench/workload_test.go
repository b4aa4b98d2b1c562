package bench

import (
	"compress/gzip"
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/toolcall"
)

var (
	rulesFolder  = flag.String("rules", "", "take rule lists from the JSON files in this `folder`")
	commandsFile = flag.String("commands", "", "take requests from the shell commands in this .jsonl.gz `file`")
	seed         = flag.Uint64("seed", 1, "seed of the generated rules and requests")
)

const requestsPerList = 4096

// A workload is one agent's rules and the requests put to them.
type workload struct {
	rules    []rulespool.Rule
	requests []rulespool.Request
}

// A band is the workloads whose number of rules lies in one range.
type band struct {
	name      string
	workloads []workload
}

func bands(tb testing.TB) []band {
	g := newGenerator()
	var lists [][]rulespool.Rule
	if *rulesFolder != "" {
		lists = readLists(tb, *rulesFolder)
	} else {
		for _, n := range []int{12, 20, 28, 36, 44, 56, 64, 84, 112, 166, 240, 440, 700, 793} {
			lists = append(lists, g.rules(n))
		}
	}
	all := []band{{name: "under60"}, {name: "60to300"}, {name: "over300"}}
	var recorded []rulespool.Request
	if *commandsFile != "" {
		recorded = readRequests(tb, *commandsFile)
	}
	for _, rules := range lists {
		w := workload{rules, recorded}
		if recorded == nil {
			w = g.workload(rules)
		}
		i, _ := slices.BinarySearch([]int{59, 299}, len(rules))
		all[i].workloads = append(all[i].workloads, w)
	}
	return slices.DeleteFunc(all, func(b band) bool { return b.workloads == nil })
}

// readLists returns the distinct rule lists in a folder.
func readLists(tb testing.TB, folder string) (lists [][]rulespool.Rule) {
	paths, err := filepath.Glob(filepath.Join(folder, "*.json"))
	if len(paths) == 0 {
		tb.Fatalf("no JSON files in %s (%v)", folder, err)
	}
	for _, path := range paths {
		data, err := os.ReadFile(path)
		if err != nil {
			tb.Fatal(err)
		}
		if strings.HasPrefix(strings.TrimSpace(string(data)), "[") {
			data = fmt.Appendf(nil, `{"agents": {"": %s}}`, data)
		}
		var file struct{ Agents map[string][]rulespool.Rule }
		if err := json.Unmarshal(data, &file); err != nil || len(file.Agents) == 0 {
			tb.Fatalf("%s holds no rule lists (%v)", path, err)
		}
		for _, name := range slices.Sorted(maps.Keys(file.Agents)) {
			rules := file.Agents[name]
			if len(rules) > 0 && !slices.ContainsFunc(lists, func(l []rulespool.Rule) bool { return slices.Equal(l, rules) }) {
				lists = append(lists, rules)
			}
		}
	}
	return lists
}

// readCommands returns the commands in a gzipped file of lines such as {"command": "git status"}.
func readCommands(tb testing.TB, path string) (commands []string) {
	file, err := os.Open(path)
	if err != nil {
		tb.Fatal(err)
	}
	defer file.Close()
	lines, err := gzip.NewReader(file)
	if err != nil {
		tb.Fatalf("%s: %v", path, err)
	}
	for decoder := json.NewDecoder(lines); decoder.More(); {
		var line struct{ Command string }
		if err := decoder.Decode(&line); err != nil {
			tb.Fatalf("%s: %v", path, err)
		}
		commands = append(commands, line.Command)
	}
	return commands
}

// readRequests returns the shell request of each command in a file that raises one.
func readRequests(tb testing.TB, path string) (requests []rulespool.Request) {
	w := toolcall.Workspace{Directory: "/home/user/project", Home: "/home/user"}
	for _, command := range readCommands(tb, path) {
		raised, _ := toolcall.Shell(w, command) // a command that it cannot split raises none
		for _, r := range raised {
			if r.Action == "shell" {
				requests = append(requests, r.Request)
			}
		}
	}
	if len(requests) == 0 {
		tb.Fatalf("no command in %s raises a shell request", path)
	}
	return requests
}

type generator struct{ *rand.Rand }

func newGenerator() generator { return generator{rand.New(rand.NewPCG(*seed, 0))} }

var (
	programs = strings.Fields(`git git git npm npm docker kubectl go cargo gh terraform aws pnpm yarn make helm pip uv
		bun ls cat rm cp mv find grep rg sed curl ssh python3 node tar chmod mkdir echo head tail jq systemctl`)
	verbs = strings.Fields(`status log diff show push pull add commit run test build install list get apply delete exec
		describe plan publish init check fmt vet clean update remove create view start stop config branch fetch`)
	options = strings.Fields(`-v -rf -n --force --all --short --json --dry-run --no-cache --watch -p --help origin main`)
	folders = strings.Fields(`src docs test internal cmd lib build config scripts web api pkg vendor deploy`)
	names   = strings.Fields(`main index server client util auth schema secrets readme handler model token cache`)
	endings = strings.Fields(`.go .ts .md .json .env .yaml .lock .pem .py .sql .key .toml`)
	others  = strings.Fields(`read read read read edit edit skill skill skill external_directory subagent webfetch grep glob`)
)

func (g generator) pick(words []string) string { return words[g.IntN(len(words))] }

func (g generator) path() string {
	return g.pick(folders) + "/" + g.pick(folders) + "/" + g.pick(names) + g.pick(endings)
}

func (g generator) action() string {
	if g.IntN(100) < 78 {
		return "shell"
	}
	return g.pick(others)
}

// stem returns how a resource of the action might start. Longer lists get more specific stems.
func (g generator) stem(action string, rules int) string {
	parts, separator := [][]string{programs, verbs, options}, " "
	if action != "shell" {
		parts, separator = [][]string{folders, folders, names}, "/"
	}
	stem := g.pick(parts[0])
	for i, room := 1, 30; i < len(parts) && g.IntN(rules+room) >= room/2; i, room = i+1, room*100 {
		stem += separator + g.pick(parts[i])
	}
	return stem
}

// rules returns n rules shaped like those of real agents, between OpenCode's built-in ones.
func (g generator) rules(n int) []rulespool.Rule {
	rules := []rulespool.Rule{
		{Action: "*", Resource: "*", Effect: rulespool.Allow},
		{Action: "read", Resource: "*.env", Effect: rulespool.Ask},
		{Action: "read", Resource: "*.env.*", Effect: rulespool.Ask},
		{Action: "read", Resource: "*.env.example", Effect: rulespool.Allow},
		{Action: "shell", Resource: "*", Effect: rulespool.Ask},
	}
	for len(rules) < n-2 {
		action := g.action()
		resource := g.stem(action, n)
		switch percent := g.IntN(100); {
		case percent < 48:
			resource += "*"
		case percent < 65:
			resource += " *"
		case percent < 78: // a literal
		case percent < 88: // "*" switches a whole tool, so it does not bury the shell rules
			action, resource = g.pick(names)+"_"+g.pick(verbs), "*"
		case percent < 94:
			resource += " * " + g.pick(verbs) + "*"
		case percent < 97:
			resource = "*" + g.pick(names) + g.pick(endings)
		default:
			resource = "*" + g.pick(names) + g.pick(endings) + "*"
		}
		rules = append(rules, rulespool.Rule{Action: action, Resource: resource, Effect: rulespool.Effect(1 + g.IntN(3))})
	}
	return append(rules,
		rulespool.Rule{Action: "browser", Resource: "*", Effect: rulespool.Deny},
		rulespool.Rule{Action: "skill", Resource: "browser", Effect: rulespool.Deny})
}

// workload mixes requests made to fit one of the rules with others that know nothing of them.
func (g generator) workload(rules []rulespool.Rule) workload {
	requests := make([]rulespool.Request, requestsPerList)
	for i := range requests {
		action, resource := g.action(), g.path()
		if action == "shell" {
			resource = g.pick(programs) + " " + g.pick(verbs) + " " + g.pick([]string{g.pick(options), resource})
		}
		if rule := rules[g.IntN(len(rules))]; g.IntN(2) == 0 {
			action = strings.NewReplacer("*", action, "?", "x").Replace(rule.Action)
			if rule.Resource != "*" {
				resource = strings.NewReplacer("*", g.pick([]string{g.pick(options), g.path()}), "?", "x").Replace(rule.Resource)
			}
		}
		requests[i] = rulespool.Request{Action: strings.Clone(action), Resources: []string{resource}}
	}
	return workload{rules, requests}
}

func agentOnly(rules []rulespool.Rule) rulespool.Snapshot {
	return rulespool.Snapshot{Agent: rulespool.NewLayer(rules...), Session: rulespool.EmptyLayer(), Saved: rulespool.EmptyLayer()}
}
