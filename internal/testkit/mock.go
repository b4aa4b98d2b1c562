package testkit

import (
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"strconv"
	"strings"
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
	if made >= len(calls) {
		Reply(w)
		return
	}
	Reply(w, ModelCall{fmt.Sprintf("%s-%d-%d", kind, made, script), calls[made]})
}

// ModelSetting returns the variable that gives a server the provider "mock" at a URL.
// Its models are "plain", which has edit and write, and "gpt-5", which has patch.
func ModelSetting(url string) string {
	return `OPENCODE_CONFIG_CONTENT={"snapshots": false, "providers": {"mock": {
		"package": "@opencode/ai/providers/openai-compatible", "settings": {"baseURL": "` + url + `", "apiKey": "none"},
		"models": {"plain": {"limit": {"context": 99000000}}, "gpt-5": {}}}}}`
}

// A ModelCall is a call, with the ID that its prompts and its result will carry.
type ModelCall struct {
	ID string
	ToolCall
}

// Reply answers as a model that makes some calls at once or, with none, ends its turn.
func Reply(w http.ResponseWriter, calls ...ModelCall) {
	const call = `{"index": %d, "id": %q, "type": "function", "function": {"name": %q, "arguments": %s}}`
	const chunk = `{"choices": [{"index": 0, "delta": %s, "finish_reason": %q}]}`
	var list []string
	for i, c := range calls {
		arguments, _ := json.Marshal(string(c.Input))
		list = append(list, fmt.Sprintf(call, i, c.ID, c.Tool, arguments))
	}
	delta, reason := `{"content": "Done."}`, "stop"
	if len(calls) > 0 {
		delta, reason = `{"tool_calls": [`+strings.Join(list, ",")+`]}`, "tool_calls"
	}
	w.Header().Set("Content-Type", "text/event-stream")
	fmt.Fprintf(w, "data: "+chunk+"\n\ndata: [DONE]\n\n", delta, reason)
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
		const server = `"serverInfo": {"name": "stub", "version": "1"}, "capabilities": {"tools": {}}`
		reply = fmt.Sprintf(`"result": {"protocolVersion": %q, `+server+`}`, message.Params.ProtocolVersion)
	case "tools/list":
		const tool = `{"name": %q, "description": "A tool.", "inputSchema": {"type": "object"}}`
		reply = fmt.Sprintf(`"result": {"tools": [`+tool+","+tool+","+tool+`]}`, "get_issue", "create_issue", "write_file")
	case "tools/call":
		reply = `"result": {"content": [{"type": "text", "text": "done"}]}`
	}
	w.Header().Set("Content-Type", "application/json")
	fmt.Fprintf(w, `{"jsonrpc": "2.0", "id": %s, %s}`, message.ID, reply)
}
