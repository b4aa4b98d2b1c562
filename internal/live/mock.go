package live

import (
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"strconv"
)

// script keeps calls for the model, and returns the prompt that asks for them.
func (r *Rig) script(calls []ToolCall) string {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.scripts = append(r.scripts, calls)
	return fmt.Sprintf("SCRIPT#%d#", len(r.scripts)-1)
}

var scriptMark = regexp.MustCompile(`SCRIPT#(\d+)#(START)?`)

// serveModel makes the next call of the script that the user's message names.
func (r *Rig) serveModel(w http.ResponseWriter, req *http.Request) {
	var chat struct {
		Messages []struct {
			Role    string
			Content json.RawMessage
		}
	}
	if err := json.NewDecoder(req.Body).Decode(&chat); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	var calls []ToolCall
	kind, script, made := "call", 0, 0
	for _, m := range chat.Messages {
		if mark := scriptMark.FindSubmatch(m.Content); mark != nil && m.Role == "user" && calls == nil {
			script, _ = strconv.Atoi(string(mark[1]))
			r.mu.Lock()
			calls = r.scripts[script]
			r.mu.Unlock()
			if len(mark[2]) > 0 {
				kind = "start"
			}
		}
		if m.Role == "tool" {
			made++
		}
	}
	delta, reason := `{"content": "Done."}`, "stop"
	if made < len(calls) {
		arguments, _ := json.Marshal(string(calls[made].Input))
		function := fmt.Sprintf(`{"name": %q, "arguments": %s}`, calls[made].Tool, arguments)
		delta = fmt.Sprintf(`{"tool_calls": [{"index": 0, "id": "%s-%d-%d", "type": "function", "function": %s}]}`, kind, made, script, function)
		reason = "tool_calls"
	}
	w.Header().Set("Content-Type", "text/event-stream")
	fmt.Fprintf(w, "data: {\"choices\": [{\"index\": 0, \"delta\": %s, \"finish_reason\": %q}]}\n\ndata: [DONE]\n\n", delta, reason)
}

func serveMCP(w http.ResponseWriter, req *http.Request) {
	var message struct {
		ID     json.RawMessage
		Method string
		Params struct{ ProtocolVersion string }
	}
	if err := json.NewDecoder(req.Body).Decode(&message); err != nil || message.ID == nil {
		w.WriteHeader(http.StatusAccepted)
		return
	}
	reply := `"error": {"code": -32601, "message": "unknown"}`
	switch message.Method {
	case "initialize":
		reply = fmt.Sprintf(`"result": {"protocolVersion": %q, "serverInfo": {"name": "stub", "version": "1"}, "capabilities": {"tools": {}}}`,
			message.Params.ProtocolVersion)
	case "tools/list":
		const schema = `"description": "A tool.", "inputSchema": {"type": "object"}`
		reply = `"result": {"tools": [{"name": "get_issue", ` + schema + `}, {"name": "create_issue", ` + schema + `}, {"name": "write_file", ` + schema + `}]}`
	case "tools/call":
		reply = `"result": {"content": [{"type": "text", "text": "done"}]}`
	}
	w.Header().Set("Content-Type", "application/json")
	fmt.Fprintf(w, `{"jsonrpc": "2.0", "id": %s, %s}`, message.ID, reply)
}
