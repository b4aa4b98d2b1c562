package analysis_test

import (
	"context"
	"fmt"
	"log"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/analysis"
)

func ExampleDiff() {
	git := rulespool.Rule{Action: "shell", Resource: "git *", Effect: rulespool.Allow}
	push := rulespool.Rule{Action: "shell", Resource: "git push *", Effect: rulespool.Deny}
	before := rulespool.Snapshot{
		Agent:   rulespool.NewLayer(git, push),
		Session: rulespool.EmptyLayer(),
		Saved:   rulespool.EmptyLayer(),
	}
	after := before
	after.Agent = rulespool.NewLayer(push, git)

	changes, err := analysis.Diff(context.Background(), before, after)
	if err != nil {
		log.Fatal(err)
	}
	for _, c := range changes {
		fmt.Println(c)
	}
	// Output:
	// shell "git push x": deny -> allow, was agent[1] shell "git push *" deny, now agent[1] shell "git *" allow
}

// What do my saved approvals reopen? Every ask that they match, and no deny.
func ExampleDiff_savedApprovals() {
	before := rulespool.Snapshot{
		Agent: rulespool.NewLayer(
			rulespool.Rule{Action: "shell", Resource: "*", Effect: rulespool.Allow},
			rulespool.Rule{Action: "shell", Resource: "git reset *", Effect: rulespool.Ask},
			rulespool.Rule{Action: "shell", Resource: "git push *", Effect: rulespool.Deny},
		),
		Session: rulespool.EmptyLayer(),
		Saved:   rulespool.EmptyLayer(),
	}
	after := before
	after.Saved = rulespool.NewLayer(rulespool.Rule{Action: "shell", Resource: "git *", Effect: rulespool.Allow})

	changes, err := analysis.Diff(context.Background(), before, after)
	if err != nil {
		log.Fatal(err)
	}
	for _, c := range changes {
		fmt.Println(c.Witness, c.Loosened(), c.AfterRule)
	}
	// Output: shell "git reset x" true saved[0] shell "git *" allow
}

func ExampleFind() {
	s := rulespool.Snapshot{
		Agent: rulespool.NewLayer(
			rulespool.Rule{Action: "shell", Resource: "git push *", Effect: rulespool.Deny},
			rulespool.Rule{Action: "shell", Resource: "* --help", Effect: rulespool.Allow},
		),
		Session: rulespool.EmptyLayer(),
		Saved:   rulespool.EmptyLayer(),
	}
	witness, found, err := analysis.Find(context.Background(), s, "shell", "git push *", rulespool.Allow)
	if err != nil {
		log.Fatal(err) // not a pass: the question is still open
	}
	fmt.Println(found, witness)
	// Output: true shell "git push --help"
}

func ExampleDeadRules() {
	s := rulespool.Snapshot{
		Agent: rulespool.NewLayer(
			rulespool.Rule{Action: "shell", Resource: "rm *", Effect: rulespool.Deny},
			// Neither of these covers the deny, but together they do.
			rulespool.Rule{Action: "shell", Resource: "rm", Effect: rulespool.Deny},
			rulespool.Rule{Action: "shell", Resource: "rm **", Effect: rulespool.Ask},
		),
		Session: rulespool.EmptyLayer(),
		Saved:   rulespool.EmptyLayer(),
	}
	dead, err := analysis.DeadRules(context.Background(), s)
	if err != nil {
		log.Fatal(err)
	}
	for _, d := range dead {
		fmt.Println(d)
		fmt.Println("weakened:", d.Weakened())
	}
	// Output:
	// agent[0] shell "rm *" deny never wins: shell "rm x" goes to agent[2] shell "rm **" ask, other requests to 1 more rule
	// weakened: true
}

func ExampleNearMisses() {
	agent := rulespool.NewLayer(rulespool.Rule{Action: "read", Resource: "**/.env", Effect: rulespool.Deny})
	read := rulespool.Request{Action: "read", Resources: []string{".env"}}
	misses, err := analysis.NearMisses(rulespool.Snapshot{Agent: agent}, read)
	if err != nil {
		log.Fatal(err)
	}
	for _, m := range misses {
		fmt.Println(m)
	}
	// Output:
	// agent[0] read "**/.env" deny misses ".env": "**/" needs a slash, so it cannot stand for no folder; add a rule for ".env"
}

// Which rules let a push through? A policy counts, so the one for forced pushes does not.
func ExampleProver_FindAll() {
	s := rulespool.Snapshot{
		Agent: rulespool.NewLayer(
			rulespool.Rule{Action: "shell", Resource: "git *", Effect: rulespool.Allow},
			rulespool.Rule{Action: "shell", Resource: "git push --force*", Effect: rulespool.Allow},
		),
		Session: rulespool.EmptyLayer(),
		Saved:   rulespool.EmptyLayer(),
	}
	policies := rulespool.NewLayer(rulespool.Rule{Action: "tool.use", Resource: "shell:*--force*", Effect: rulespool.Deny})
	prover, err := analysis.NewProver(s, policies, nil)
	if err != nil {
		log.Fatal(err)
	}
	pushes := analysis.Scope{Action: "shell", Within: []string{"git push *"}, Outside: []string{"* --dry-run*"}}
	sightings, err := prover.FindAll(context.Background(), pushes, rulespool.NewEffectSet(rulespool.Allow))
	if err != nil {
		log.Fatal(err)
	}
	for _, seen := range sightings {
		fmt.Println(seen)
	}
	// Output: shell "git push x": allow by agent[0] shell "git *" allow
}

// Removing a deny changes nothing where a policy still covers it.
func ExampleProver_Diff() {
	all := rulespool.Rule{Action: "shell", Resource: "*", Effect: rulespool.Allow}
	push := rulespool.Rule{Action: "shell", Resource: "git push *", Effect: rulespool.Deny}
	policies := rulespool.NewLayer(rulespool.Rule{Action: "tool.use", Resource: "shell:git push *", Effect: rulespool.Deny})
	prover := func(rules ...rulespool.Rule) *analysis.Prover {
		s := rulespool.Snapshot{Agent: rulespool.NewLayer(rules...), Session: rulespool.EmptyLayer(), Saved: rulespool.EmptyLayer()}
		p, err := analysis.NewProver(s, policies, nil)
		if err != nil {
			log.Fatal(err)
		}
		return p
	}
	fmt.Println(prover(all, push).Diff(context.Background(), prover(all), analysis.Scope{Action: "*"}))
	// Output: [] <nil>
}

func ExampleNeedless() {
	rules := []rulespool.Rule{
		{Action: "shell", Resource: "git *", Effect: rulespool.Allow},
		{Action: "shell", Resource: "git log *", Effect: rulespool.Allow},
		// This repeats the default, but the rules before these may have changed that.
		{Action: "shell", Resource: "ls *", Effect: rulespool.Allow},
	}
	needless, err := analysis.Needless(context.Background(), rules, rulespool.POSIX, nil, nil)
	if err != nil {
		log.Fatal(err)
	}
	for _, i := range needless {
		fmt.Println(rules[i])
	}
	// Output: shell "git log *" allow
}
