package session

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/internal/limit"
	"github.com/rulespool/rulespool/internal/text"
	"github.com/rulespool/rulespool/opencode"
)

// HTTP returns the server at an address such as "http://127.0.0.1:4096". The
// password is its OPENCODE_SERVER_PASSWORD, or "" if it has none or the client
// supplies it. A nil client means [http.DefaultClient].
func HTTP(client *http.Client, address, password string) Server {
	client = cmp.Or(client, http.DefaultClient)
	return Server{loopback: isLoopback(address), Get: func(ctx context.Context, route string) ([]byte, error) {
		if !strings.Contains(address, "://") {
			return nil, errors.New(`the address must start with "http://" or "https://"`)
		}
		req, err := http.NewRequestWithContext(ctx, http.MethodGet, strings.TrimSuffix(address, "/")+route, nil)
		if err != nil {
			return nil, err
		}
		if password != "" {
			req.SetBasicAuth("opencode", password)
		}
		resp, err := client.Do(req)
		if err != nil {
			return nil, err
		}
		defer resp.Body.Close()
		switch resp.StatusCode {
		case http.StatusOK:
			return readReply(resp.Body)
		case http.StatusServiceUnavailable:
			return nil, ErrLoading
		case http.StatusNotFound:
			return nil, ErrNotFound
		case http.StatusUnauthorized:
			return nil, ErrUnauthorized
		}
		return nil, fmt.Errorf("HTTP %d %s", resp.StatusCode, http.StatusText(resp.StatusCode))
	}}
}

func isLoopback(address string) bool {
	u, err := url.Parse(address)
	return err == nil && (u.Hostname() == "localhost" || net.ParseIP(u.Hostname()).IsLoopback())
}

// CLI returns the server that the "opencode api" command reaches, on this machine:
// the background service, which that command starts if it is not running. The
// program is "opencode" or a path, and the flags go to its api command.
func CLI(program string, flags ...string) Server {
	return Server{Host: opencode.LocalHost, Get: func(ctx context.Context, route string) ([]byte, error) {
		// The program can cut its output short if that is a pipe.
		output, err := os.CreateTemp("", "rulespool-")
		if err != nil {
			return nil, err
		}
		defer os.Remove(output.Name())
		defer output.Close()

		// A server that the program starts can load the folder that it starts in, so that must be no checkout.
		var stderr bytes.Buffer
		cmd := exec.CommandContext(ctx, program, slices.Concat([]string{"api"}, flags, []string{"GET", route})...)
		cmd.Dir = filepath.VolumeName(output.Name()) + string(filepath.Separator)
		cmd.Path, err = filepath.Abs(cmd.Path)
		if err != nil {
			return nil, err
		}
		cmd.Stdout, cmd.Stderr = output, &stderr
		cmd.WaitDelay = serviceDelay
		err = cmd.Run()
		switch why := strings.TrimSpace(stderr.String()); {
		case err == nil || errors.Is(err, exec.ErrWaitDelay):
		case strings.Contains(why, "HTTP 503"):
			return nil, ErrLoading
		case strings.Contains(why, "HTTP 404"):
			return nil, ErrNotFound
		case strings.Contains(why, "HTTP 401") || strings.Contains(why, "rejected the password"):
			return nil, ErrUnauthorized
		case why != "":
			return nil, fmt.Errorf("%s api: %s", program, text.Start(why, 300))
		default:
			return nil, err
		}
		return readReply(io.NewSectionReader(output, 0, limit.ExportBytes+1))
	}}
}

// serviceDelay is how long to wait for a service that has kept the command's standard error open.
const serviceDelay = 100 * time.Millisecond

func readReply(r io.Reader) ([]byte, error) {
	reply, err := io.ReadAll(io.LimitReader(r, limit.ExportBytes+1))
	if len(reply) > limit.ExportBytes {
		return nil, fmt.Errorf("the reply is %w of %d MiB", rulespool.ErrLimit, limit.ExportBytes>>20)
	}
	return reply, err
}
