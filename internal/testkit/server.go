package testkit

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rulespool/rulespool"
)

// BinaryVariable is the environment variable that names the opencode binary.
const BinaryVariable = "RULESPOOL_OPENCODE"

const (
	password = "rulespool"
	patience = 90 * time.Second
)

// A Server is a running OpenCode, listening on the loopback interface.
type Server struct {
	t      testing.TB
	base   string
	client http.Client
}

// Start runs a server whose home and working directory are home, with env
// ("NAME=value") added to a bare environment, and stops it when the test ends.
// It skips the test unless [BinaryVariable] is set.
func Start(t testing.TB, home string, env ...string) *Server {
	t.Helper()
	binary := os.Getenv(BinaryVariable)
	if binary == "" {
		t.Skipf("set %s to the binary of OpenCode %s to run this test", BinaryVariable, rulespool.OpenCodeVersion)
	}
	port := freePort(t)
	cmd := exec.CommandContext(t.Context(), binary, "serve", "--hostname", "127.0.0.1", "--port", port)
	cmd.Dir = home
	cmd.Env = append([]string{
		"OPENCODE_SERVER_PASSWORD=" + password,
		"OPENCODE_DISABLE_AUTOUPDATE=1",
		"OPENCODE_DISABLE_MODELS_FETCH=1",
		"OPENCODE_DISABLE_FILEWATCHER=1",
	}, append(machineEnv(home), env...)...)
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = cmd.Wait() }) // the test's context has killed it

	s := &Server{t, "http://127.0.0.1:" + port, http.Client{Timeout: patience, Transport: &http.Transport{}}}
	if info := s.await("/api/info"); !bytes.Contains(info, []byte(strconv.Quote(rulespool.OpenCodeVersion))) {
		t.Fatalf("%s is not OpenCode %s: %s", binary, rulespool.OpenCodeVersion, info)
	}
	return s
}

// machineEnv returns the variables that a user of this system usually has.
func machineEnv(home string) []string {
	if runtime.GOOS == "windows" {
		return []string{"USERPROFILE=" + home, "TEMP=" + os.TempDir(), "PATH=" + os.Getenv("SystemRoot") + `\system32`}
	}
	return []string{"HOME=" + home, "PATH=/usr/local/bin:/usr/bin:/bin"}
}

func freePort(t testing.TB) string {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	port := l.Addr().(*net.TCPAddr).Port
	if err := l.Close(); err != nil {
		t.Fatal(err)
	}
	return strconv.Itoa(port)
}

// In returns the path of an API route that is to describe directory.
func In(directory, route string) string {
	return route + "?" + url.Values{"location[directory]": {directory}}.Encode()
}

// Agents waits until directory has loaded, before which verdicts are wrong,
// and returns its agent export.
func (s *Server) Agents(directory string) []byte {
	s.t.Helper()
	return s.await(In(directory, "/api/agent"))
}

func (s *Server) await(path string) []byte {
	s.t.Helper()
	for deadline := time.Now().Add(patience); ; time.Sleep(50 * time.Millisecond) {
		reply, err := s.Do(http.MethodGet, path, nil)
		if err == nil {
			return reply
		}
		if time.Now().After(deadline) {
			s.t.Fatal(err)
		}
	}
}

// Do sends one request. A status of 300 or more is an error.
func (s *Server) Do(method, path string, body []byte) ([]byte, error) {
	req, err := http.NewRequestWithContext(s.t.Context(), method, s.base+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	req.SetBasicAuth("opencode", password)
	req.Header.Set("Content-Type", "application/json")
	resp, err := s.client.Do(req)
	if err != nil {
		return nil, err
	}
	defer func() { _ = resp.Body.Close() }()
	reply, err := io.ReadAll(resp.Body)
	if err == nil && resp.StatusCode >= http.StatusMultipleChoices {
		err = fmt.Errorf("%s %s: %s: %s", method, path, resp.Status, strings.TrimSpace(string(reply)))
	}
	return reply, err
}

// Call sends body as JSON and returns the "data" of the reply, if it has any.
// An error fails the test.
func Call[Data, Body any](s *Server, method, path string, body Body) Data {
	s.t.Helper()
	var reply struct{ Data Data }
	var sent []byte
	var err error
	if method != http.MethodGet && method != http.MethodDelete {
		sent, err = json.Marshal(body)
	}
	if err == nil {
		sent, err = s.Do(method, path, sent)
	}
	if err == nil && len(sent) > 0 {
		err = json.Unmarshal(sent, &reply)
	}
	if err != nil {
		s.t.Fatal(err)
	}
	return reply.Data
}

// URL returns the server's address, and the password that goes with it.
func (s *Server) URL() (url, secret string) { return s.base, password }
