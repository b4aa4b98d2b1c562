package session

import (
	"slices"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/internal/policy"
)

// An overlay writes the rules that, after a list, make it no milder than a task.
type overlay struct {
	meeter
	before  []rulespool.Rule // the list, led by a rule that matches everything
	regions []rulespool.Rule // the task
	added   []rulespool.Rule
}

// build returns the rules to append. Many of them may be needless.
func (o *overlay) build() []rulespool.Rule {
	for _, region := range o.regions {
		o.add(region)
	}
	o.withholdAgain()
	return o.added
}

// add repeats the list within one region, with no effect milder than the region's.
// If its resource is "*" the list's resources stay as written, and so do its withheld tools.
func (o *overlay) add(region rulespool.Rule) {
	if region.Effect == rulespool.Deny {
		o.added = append(o.added, region)
		return
	}
	start := len(o.added)
	for _, r := range slices.Backward(o.before) {
		both := o.rules(region, r)
		o.added = append(o.added, both...)
		if o.err != nil || o.covers(r.Action, region.Action) && o.covers(r.Resource, region.Resource) {
			break // no earlier rule wins in this region
		}
	}
	slices.Reverse(o.added[start:])
}

// withholdAgain takes away the tools that a region with a narrower resource has brought back, just by
// naming their action last. It goes through the list once more, as far as that concerns those actions.
func (o *overlay) withholdAgain() {
	var named, withheld []string
	for _, region := range o.regions {
		if region.Resource != "*" && !slices.Contains(named, region.Action) {
			named = append(named, region.Action)
		}
	}
	for i, r := range o.before {
		if policy.Withholds(r) {
			for _, action := range o.lastFor(i, named) {
				o.added, withheld = append(o.added, everything(action, rulespool.Deny)), append(withheld, action)
			}
			continue
		}
		for _, action := range o.lastFor(i, withheld) { // an exception to what was just withheld
			whole := everything(action, rulespool.Allow)
			o.add(whole)
			for _, region := range o.regions {
				for _, part := range o.rules(region, whole) {
					o.add(part)
				}
			}
		}
	}
}

// lastFor returns patterns for the actions, among the given ones, for which the list's rule i may be the last.
func (o *overlay) lastFor(i int, among []string) []string {
	var actions []string
	for _, pattern := range among {
		if o.err != nil {
			return nil
		}
		for _, action := range o.patterns(o.before[i].Action, pattern) {
			later := slices.ContainsFunc(o.before[i+1:], func(r rulespool.Rule) bool { return o.covers(r.Action, action) })
			if !later && !slices.Contains(actions, action) {
				actions = append(actions, action)
			}
		}
	}
	return actions
}
