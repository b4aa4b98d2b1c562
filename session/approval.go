package session

import (
	"bytes"
	"context"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/opencode"
)

// An Approval is a rule that an answer of "always" has saved.
type Approval struct {
	ID   string // "" if it came from a bare array of rules
	Rule rulespool.Rule
}

// ReadApprovals reads the output of "opencode api GET /api/permission/saved". It takes the
// forms that [opencode.SavedLayer] does, and keeps the ID by which each approval can be removed.
func ReadApprovals(export []byte) ([]Approval, error) {
	layer, err := opencode.SavedLayer(export)
	if err != nil {
		return nil, err
	}
	rules, ids := layer.Rules(), approvalIDs(export)
	approvals := make([]Approval, len(rules))
	for i, rule := range rules {
		approvals[i].Rule = rule
		if len(ids) == len(rules) {
			approvals[i].ID = ids[i]
		}
	}
	return approvals, nil
}

// approvalIDs returns the ID of each row of an export, or nil if they cannot be told.
func approvalIDs(export []byte) []string {
	s := newScanner(bytes.NewReader(export))
	var ids []string
	var read func()
	read = func() {
		if s.peek() == '[' {
			s.array(read)
			return
		}
		id, wraps := "", false
		s.object(func(key string) {
			if key == "id" {
				id = s.text()
				return
			}
			wraps = true
			read()
		}, "id", "data")
		if !wraps {
			ids = append(ids, id)
		}
	}
	read()
	if s.err != nil {
		return nil
	}
	return ids
}

// Approvals returns the saved approvals of the project that holds directory.
func (srv Server) Approvals(ctx context.Context, directory string) ([]Approval, error) {
	host, err := srv.open(ctx, directory)
	if err != nil {
		return nil, err
	}
	reply, err := srv.get(ctx, in(host.Directory, "/api/permission/saved"))
	if err != nil {
		return nil, err
	}
	return ReadApprovals(reply)
}
