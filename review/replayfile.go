package review

import (
	"fmt"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/internal/limit"
)

// The types here are the replay format, which docs/packages.md describes. Stored
// files depend on them: a change needs a new version and a migration.

const (
	replayFormat  = "rulespool-replay"
	replayVersion = 1
)

var errTooLarge = fmt.Errorf("file is %w of %d MiB", rulespool.ErrLimit, limit.ExportBytes>>20)

type replayHeader struct {
	Format  string `json:"format"`
	Version int    `json:"version"`
}

type replayFile struct {
	replayHeader
	OpenCode string         `json:"opencode"`
	Before   replaySnapshot `json:"before"`
	After    replaySnapshot `json:"after"`
	Cases    []replayCase   `json:"cases"`
}

// In a replaySnapshot a nil layer is Unknown.
type replaySnapshot struct {
	Platform rulespool.Platform `json:"platform"`
	Agent    *[]replayRule      `json:"agent"`
	Session  *[]replayRule      `json:"session"`
	Saved    *[]replayRule      `json:"saved"`
}

type replayRule struct {
	rulespool.Rule
	Origin string `json:"origin,omitempty"`
}

type replayCase struct {
	Case
	Before replayResult `json:"before"`
	After  replayResult `json:"after"`
}

type replayResult struct {
	rulespool.Decision
	Winners []place `json:"winners"` // by resource
}

func newReplayResult(d rulespool.Decision, winners []rulespool.RuleRef) replayResult {
	r := replayResult{d, make([]place, len(winners))}
	for i, w := range winners {
		r.Winners[i] = placeOf(w)
	}
	return r
}

func (r replayResult) String() string {
	return fmt.Sprintf("%v (possible: %v; winners: %q)", r.Effect, r.Possible, r.Winners)
}

func (s replaySnapshot) snapshot() rulespool.Snapshot {
	layer := func(stored *[]replayRule) rulespool.Layer {
		if stored == nil {
			return rulespool.UnknownLayer()
		}
		rules := make([]rulespool.Rule, len(*stored))
		for i, r := range *stored {
			rules[i] = r.Rule
		}
		return rulespool.NewLayer(rules...).WithOrigins(func(i int) string { return (*stored)[i].Origin })
	}
	return rulespool.Snapshot{Platform: s.Platform, Agent: layer(s.Agent), Session: layer(s.Session), Saved: layer(s.Saved)}
}
