package main

import (
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/internal/testkit"
)

func TestLiveOpensNoFolderWithCode(t *testing.T) {
	home := t.TempDir()
	rig := testkit.NewRig(t, home)
	project := filepath.Join(home, "project")
	writeFiles(t, project, map[string]string{".opencode/plugins/a.ts": `export default {id: "a", setup() {}}`})
	useRig(t, rig, home)
	t.Chdir(project)
	for _, tt := range []struct {
		args   string
		status int
		want   string
	}{
		{"explain -live ls", 2, "would start the plugin at " + project},
		{"audit -live", 2, "would start the plugin at " + project},
		{"history -live", 2, "would start the plugin at " + project},
		{"explain -live", 0, "No request is pending"},
	} {
		var out strings.Builder
		if status := run(t.Context(), strings.Fields(tt.args), &out, &out); status != tt.status || !strings.Contains(out.String(), tt.want) {
			t.Errorf("%s: got status %d and\n%s\nwant %d and %s", tt.args, status, &out, tt.status, tt.want)
		}
	}
	if open, err := rig.Do(http.MethodGet, "/api/debug/location", nil); err != nil || string(open) != "[]" {
		t.Errorf("the server has opened %s, %v, want no folder", open, err)
	}
}

func TestLiveExplainsTheOtherPendingRequests(t *testing.T) {
	home := t.TempDir()
	rig := testkit.NewRig(t, home)
	project := filepath.Join(home, "project")
	writeFiles(t, project, map[string]string{"opencode.json": `{"permission": "ask"}`})
	useRig(t, rig, home)
	rig.Agents(project)
	for _, command := range []string{"deleted", "kept"} {
		body := map[string]map[string]string{"location": {"directory": project}}
		route := "/api/session/" + testkit.Call[struct{ ID string }](rig.Server, http.MethodPost, "/api/session", body).ID
		request := rulespool.Request{Action: "shell", Resources: []string{command}}
		testkit.Call[struct{}](rig.Server, http.MethodPost, route+"/permission", request)
		if command == "deleted" {
			testkit.Call[struct{}](rig.Server, http.MethodDelete, route, "")
		}
	}
	var out, errs strings.Builder
	status := run(t.Context(), []string{"explain", "-live", "-dir", project}, &out, &errs)
	if status != 0 || !strings.HasPrefix(out.String(), `ask: shell "kept"`) || !strings.Contains(errs.String(), "404") {
		t.Errorf("got status %d and\n%s\n%s\nwant one explanation and one error", status, &out, &errs)
	}
}
