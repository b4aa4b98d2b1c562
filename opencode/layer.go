package opencode

import (
	"sync"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/internal/limit"
)

func layerOf(rules []Rule) rulespool.Layer {
	plain := make([]rulespool.Rule, len(rules))
	for i, r := range rules {
		plain[i] = r.Rule
	}
	return rulespool.NewLayer(plain...)
}

// labelled returns rules as a layer that shows their origins.
func labelled(rules []Rule) rulespool.Layer {
	return layerOf(rules).WithOrigins(func(i int) string { return rules[i].Origin.label() })
}

// validate returns the error that layer would cause under the given name.
func validate(layer rulespool.Layer, name rulespool.LayerName) error {
	switch name {
	case rulespool.Saved:
		return rulespool.Snapshot{Saved: layer}.Validate()
	case rulespool.Session:
		return rulespool.Snapshot{Session: layer}.Validate()
	}
	return rulespool.Snapshot{Agent: layer}.Validate()
}

// exportedLayer returns exported rules as a layer, and an error unless it can be the named one.
func exportedLayer(rules []rulespool.Rule, name rulespool.LayerName) (rulespool.Layer, error) {
	layer := rulespool.NewLayer(rules...)
	return layer, validate(layer, name)
}

// A layerCache keeps the layers of a project's agents, which get faster with use. It cannot keep
// them all: each repeats the top-level rules, and there may be thousands.
type layerCache struct {
	mu      sync.Mutex
	byAgent map[*agent]rulespool.Layer
	bytes   int
}

// layer returns an agent's layer. When the cache is full, it starts afresh.
func (c *layerCache) layer(a *agent) rulespool.Layer {
	const bytesPerEntry = 64 // besides the name of its file
	c.mu.Lock()
	defer c.mu.Unlock()
	layer, known := c.byAgent[a]
	if known {
		return layer
	}
	if c.byAgent == nil || c.bytes > limit.LoadBytes {
		c.byAgent, c.bytes = map[*agent]rulespool.Layer{}, 0
	}
	rules := a.rules()
	for _, r := range rules {
		c.bytes += bytesPerEntry + len(r.Origin.File)
	}
	c.byAgent[a] = labelled(rules)
	return c.byAgent[a]
}

func (c *layerCache) clear() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.byAgent = nil
}
