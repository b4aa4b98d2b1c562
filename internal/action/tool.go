package action

import (
	"slices"
	"strings"
	"unicode/utf16"
)

// A Tool is one of OpenCode's own tools.
type Tool struct {
	Name string
	// Action is what the tool asks under, if it Asks. A final deny of it on "*" withholds the tool.
	Action string
	Asks   bool
	// Subject is the argument that people name a call by, if there is one.
	Subject string
	// Plugin is the built-in plugin that supplies the tool, and Experiment the
	// setting under "experimental" without which it is off.
	Plugin, Experiment string
	// InExecute means that code in the execute tool can call it.
	InExecute bool
}

// Tools lists every tool but those of MCP servers and plugins.
var Tools = []Tool{
	{Name: "shell", Action: "shell", Asks: true, Subject: "command", Plugin: "opencode.tool.shell"},
	{Name: "read", Action: "read", Asks: true, Subject: "path", Plugin: "opencode.tool.read"},
	{Name: "edit", Action: "edit", Asks: true, Subject: "path", Plugin: "opencode.tool.edit"},
	{Name: "write", Action: "edit", Asks: true, Subject: "path", Plugin: "opencode.tool.write"},
	{Name: "patch", Action: "edit", Asks: true, Subject: "patchText", Plugin: "opencode.tool.patch"},
	{Name: "glob", Action: "glob", Asks: true, Subject: "pattern", Plugin: "opencode.tool.glob"},
	{Name: "grep", Action: "grep", Asks: true, Subject: "pattern", Plugin: "opencode.tool.grep"},
	{Name: "webfetch", Action: "webfetch", Asks: true, Subject: "url", Plugin: "opencode.tool.webfetch"},
	{Name: "websearch", Action: "websearch", Asks: true, Subject: "query", Plugin: "opencode.tool.websearch"},
	{Name: "skill", Action: "skill", Asks: true, Subject: "id", Plugin: "opencode.tool.skill"},
	{Name: "subagent", Action: "subagent", Asks: true, Subject: "agent", Plugin: "opencode.tool.subagent"},
	{Name: "question", Action: "question", Asks: true, Plugin: "opencode.tool.question"},
	{Name: "todowrite", Action: "todowrite", Asks: true, Plugin: "opencode.tool.todo", Experiment: "todo"},
	{Name: "execute", Action: "execute", Subject: "code"},
	{Name: "browser", Action: "browser", Plugin: "opencode.browser", InExecute: true},
	{
		Name: "experimental_image_generate", Action: "experimental_image_generate", Asks: true,
		Plugin: "opencode.tool.image-generate", Experiment: "image_generate",
	},
	{
		Name: "opencode_worktree_remove", Action: "edit", Asks: true, Subject: "directory",
		Plugin: "opencode.tools", InExecute: true,
	},
	{
		Name: "opencode_list_mcp_resources", Action: "opencode_list_mcp_resources", Asks: true, Subject: "server",
		Plugin: "opencode.tools.mcp-resources", InExecute: true,
	},
	{
		Name: "opencode_read_mcp_resource", Action: "opencode_read_mcp_resource", Asks: true,
		Plugin: "opencode.tools.mcp-resources", InExecute: true,
	},
	silent("opencode_session_move", "directory", "opencode.tools", ""),
	silent("opencode_session_rename", "title", "opencode.tools", ""),
	silent("opencode_worktree_create", "name", "opencode.tools", ""),
	silent("opencode_worktree_list", "", "opencode.tools", ""),
	silent("opencode_models", "", "opencode.tools", ""),
	silent("opencode_artifact_create", "", "opencode.tool.artifact", "artifacts"),
	silent("opencode_artifact_read", "", "opencode.tool.artifact", "artifacts"),
	silent("opencode_artifact_update", "", "opencode.tool.artifact", "artifacts"),
	silent("opencode_artifact_delete", "", "opencode.tool.artifact", "artifacts"),
	silent("opencode_schedule_list", "", "opencode.tool.schedule", "schedules"),
	silent("opencode_schedule_create", "", "opencode.tool.schedule", "schedules"),
	silent("opencode_schedule_pause", "", "opencode.tool.schedule", "schedules"),
	silent("opencode_schedule_resume", "", "opencode.tool.schedule", "schedules"),
	silent("opencode_schedule_delete", "", "opencode.tool.schedule", "schedules"),
}

// silent returns a tool that never asks, so that only withholding stops it.
func silent(name, subject, plugin, experiment string) Tool {
	return Tool{Name: name, Action: name, Subject: subject, Plugin: plugin, Experiment: experiment, InExecute: true}
}

// Named returns the tool that a call names. OpenCode takes "bash" for shell, and
// all of the browser's tools count as one.
func Named(name string) (Tool, bool) {
	switch {
	case name == "bash":
		name = "shell"
	case strings.HasPrefix(name, "browser_") || strings.HasPrefix(name, "browser."):
		name = "browser"
	}
	for i := range Tools {
		if Tools[i].Name == name {
			return Tools[i], true
		}
	}
	return Tool{}, false
}

// IsKnown reports whether name is the action of one of OpenCode's own tools.
func IsKnown(name string) bool {
	return name == "external_directory" || slices.ContainsFunc(Tools, func(t Tool) bool { return t.Action == name })
}

// ServerPrefix returns the start of the actions of an MCP server's tools.
func ServerPrefix(server string) string { return Sanitize(server) + "_" }

// Sanitize returns the name of an MCP server or tool as it stands in an action,
// which is the server's, "_" and the tool's.
func Sanitize(name string) string {
	var b strings.Builder
	for _, r := range name {
		if r == '-' || '0' <= r && r <= '9' || 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' {
			b.WriteRune(r)
		} else {
			b.WriteString(strings.Repeat("_", utf16.RuneLen(r)))
		}
	}
	return b.String()
}
