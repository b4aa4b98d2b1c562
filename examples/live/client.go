package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"

	"github.com/rulespool/rulespool/session"
)

// A client makes the requests that change something, which the library never does.
type client struct{ address, password string }

// do returns the body of a reply, which the caller must close.
func (c client) do(ctx context.Context, method, route string, body []byte) (io.ReadCloser, error) {
	req, err := http.NewRequestWithContext(ctx, method, c.address+route, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	req.SetBasicAuth("opencode", c.password)
	req.Header.Set("Content-Type", "application/json")
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return nil, err
	}
	if resp.StatusCode < http.StatusMultipleChoices {
		return resp.Body, nil
	}
	defer resp.Body.Close()
	if resp.StatusCode == http.StatusNotFound {
		return nil, fmt.Errorf("%s %s: %w", method, route, session.ErrNotFound)
	}
	return nil, fmt.Errorf("%s %s: %s", method, route, resp.Status)
}

// post sends body as JSON, and returns the ID of what that creates, if anything.
func post[T any](ctx context.Context, c client, route string, body T) (id string, err error) {
	data, err := json.Marshal(body)
	if err != nil {
		return "", err
	}
	reply, err := c.do(ctx, http.MethodPost, route, data)
	if err != nil {
		return "", err
	}
	defer reply.Close()
	var created struct{ Data struct{ ID string } }
	if err := json.NewDecoder(reply).Decode(&created); err != nil && !errors.Is(err, io.EOF) {
		return "", err
	}
	return created.Data.ID, nil
}
