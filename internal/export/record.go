package export

import (
	"fmt"
	"slices"
	"strings"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/internal/limit"
	"github.com/rulespool/rulespool/internal/strictjson"
)

// A Record has the fields that matter of any object that OpenCode exports:
// an agent, a session, a saved approval or a rule.
type Record struct {
	ID          string
	Permissions []rulespool.Rule // nil if the field is absent

	// Of an agent:
	Mode   string
	Hidden bool

	// Of a session:
	ParentID string
	Agent    string // "" for the default one
	Site     Site
	IsFork   bool
	Created  Time
	// Messages is nil if the field is absent. See [ReadWithMessages].
	Messages []Message

	rule       partialRule
	projectID  string
	info       *Record // what it wraps, if it is a wrapper
	isError    bool
	isRequest  bool
	agentError error // a session's agent is a string, but a configuration's is not
}

// A Site is where a session works.
type Site struct {
	Directory string
	Subpath   string // from the top of the project to Directory
}

// A Time is in milliseconds since 1970, or 0 if the export does not say.
type Time float64

// The kinds of record, as errors name them.
const (
	kindAgents  = "agents"
	kindSession = "a session"
	kindSaved   = "saved approvals"
	kindRules   = "an array of rules"
)

func (r *Record) kind() string {
	isRule := r.rule.action != nil || r.rule.resource != nil
	switch {
	case r.isError:
		return "an error reply from the server"
	case r.isRequest:
		return "pending requests"
	case isRule && r.rule.effect == 0 && r.ID+r.projectID != "":
		return kindSaved
	case isRule:
		return kindRules
	case r.info != nil && r.info.ID != "" && r.Messages != nil:
		return kindSession
	case r.info != nil && r.info.ID != "":
		return r.info.kind()
	case r.info != nil, r.ID == "" && r.Permissions != nil:
		return "configuration, which lacks the built-in rules (see Load)"
	case r.ID != "" && r.projectID != "", strings.HasPrefix(r.ID, "ses_") && r.Mode == "":
		return kindSession
	case r.ID != "" && (r.Permissions != nil || r.Mode != ""):
		return kindAgents
	}
	return "something else"
}

// list is array for rules or records, of which no real export has more than a layer can hold.
func (d *decoder) list(element func()) {
	d.array(func(i int) {
		if i == limit.LayerRules {
			d.fail(fmt.Errorf("the length of the list is %w of %d", rulespool.ErrLimit, limit.LayerRules))
		}
		element()
	})
}

// record reads a record, or a wrapper around one.
func (d *decoder) record() (r Record) {
	d.object(func(key string) { d.member(&r, key) })
	return r
}

func (d *decoder) member(r *Record, key string) {
	switch key {
	case "info":
		r.info = new(Record)
		d.object(func(key string) { d.field(r.info, key) })
	case "messages":
		r.Messages = d.messages()
	default:
		d.field(r, key)
	}
}

func (d *decoder) field(r *Record, key string) {
	switch key {
	case "id":
		r.ID = d.text()
	case "projectID":
		r.projectID = d.text()
	case "parentID":
		r.ParentID = d.text()
	case "permissions":
		r.Permissions = d.rules()
	case "agent":
		r.agentError = strictjson.Unmarshal(d.value(), &r.Agent)
	case "mode":
		r.Mode = d.optionalText()
	case "hidden":
		r.Hidden = string(d.value()) == "true"
	case "location", "subpath":
		d.site(&r.Site, key)
	case "time":
		r.Created = d.created()
	case "fork":
		r.IsFork = d.next('{')
		d.skip()
	case "resources":
		r.isRequest = true
		d.skip()
	case "_tag":
		r.isError = true
		d.skip()
	default:
		d.ruleField(&r.rule, key)
	}
}

// optionalText reads a string, and passes over any other value.
func (d *decoder) optionalText() string {
	if d.next('"') {
		return d.text()
	}
	d.skip()
	return ""
}

// site reads a member of an object that has a "location" and a "subpath".
func (d *decoder) site(s *Site, key string) {
	switch key {
	case "location":
		d.only("directory", func() { s.Directory = d.text() })
	case "subpath":
		s.Subpath = d.text()
	default:
		d.skip()
	}
}

func (d *decoder) created() (t Time) {
	d.only("created", func() { _ = strictjson.Unmarshal(d.value(), &t) }) // it only tells copies apart
	return t
}

// A partialRule is a rule whose fields may be absent.
type partialRule struct {
	action, resource *string
	effect           rulespool.Effect
}

func (p partialRule) complete() (rulespool.Rule, error) {
	switch {
	case p.action == nil:
		return rulespool.Rule{}, strictjson.Under("action", rulespool.ErrMissingField)
	case p.resource == nil:
		return rulespool.Rule{}, strictjson.Under("resource", rulespool.ErrMissingField)
	case p.effect == 0:
		return rulespool.Rule{}, strictjson.Under("effect", rulespool.ErrMissingField)
	}
	return rulespool.Rule{Action: *p.action, Resource: *p.resource, Effect: p.effect}, nil
}

func (d *decoder) rules() []rulespool.Rule {
	rules := []rulespool.Rule{}
	d.list(func() {
		var p partialRule
		d.object(func(key string) { d.ruleField(&p, key) })
		rule, err := p.complete()
		d.fail(err)
		rules = append(rules, rule)
	})
	return rules
}

// decisiveKeys may not be passed over in another case: that could turn a deny into an allow.
var decisiveKeys = []string{"action", "resource", "effect", "permissions", "agent", "parentID", "data", "info"}

func (d *decoder) ruleField(p *partialRule, key string) {
	switch key {
	case "action":
		p.action = new(d.pattern())
	case "resource":
		p.resource = new(d.pattern())
	case "effect":
		d.fail(p.effect.UnmarshalText([]byte(d.text())))
	default:
		i := slices.IndexFunc(decisiveKeys, func(known string) bool { return strings.EqualFold(known, key) })
		if i >= 0 && decisiveKeys[i] != key {
			d.fail(fmt.Errorf("unknown key: want %s", decisiveKeys[i]))
		}
		d.skip()
	}
}
