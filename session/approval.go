package session

import (
	"bytes"
	"context"
	"fmt"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/internal/export"
)

// An Approval is a rule that an answer of "always" has saved.
type Approval struct {
	ID   string // "" if it came from a bare array of rules
	Rule rulespool.Rule
}

// ReadApprovals reads the output of "opencode api GET /api/permission/saved". It takes the
// forms that [github.com/rulespool/rulespool/opencode.SavedLayer] does, and
// keeps the ID by which each approval can be removed.
func ReadApprovals(data []byte) ([]Approval, error) {
	approvals, err := readApprovals(data)
	if err != nil {
		return nil, fmt.Errorf("session: saved export: %w", err)
	}
	return approvals, nil
}

func readApprovals(data []byte) ([]Approval, error) {
	doc, err := export.Read(bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	rules, ids, err := doc.Approvals()
	if err != nil {
		return nil, err
	}
	approvals := make([]Approval, len(rules))
	for i, rule := range rules {
		approvals[i] = Approval{ids[i], rule}
	}
	return approvals, rulespool.Snapshot{Saved: rulespool.NewLayer(rules...)}.Validate()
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
