package check

import (
	"fmt"

	"github.com/rulespool/rulespool"
)

// maxCastRules bounds the memory of a cast, since each of its agents keeps a whole list of rules.
const maxCastRules = 400_000

// A cast holds the actors that were asked for by name.
type cast struct {
	target *target
	actors map[string]actor
	rules  int
}

func (t *target) cast() *cast { return &cast{target: t, actors: map[string]actor{}} }

// actor returns the named agent, or the default one for "", at the top level.
func (c *cast) actor(agent string) (actor, error) {
	if a, known := c.actors[agent]; known {
		return a, nil
	}
	if c.rules > maxCastRules {
		return actor{}, fmt.Errorf("the number of rules of the agents that are named is %w of %d", rulespool.ErrLimit, maxCastRules)
	}
	a, err := c.target.actor(agent)
	if err != nil {
		return actor{}, err
	}
	c.actors[agent] = a
	c.rules += len(a.session.Snapshot().Agent.Rules())
	return a, nil
}
