package toolcall

import "encoding/json"

// A Call is one use of a tool, as a model makes it.
type Call struct {
	// Tool is the tool's name. An MCP tool goes by its action's name, "server_tool".
	Tool  string          `json:"tool"`
	Input json.RawMessage `json:"input"` // the arguments, as a JSON object
}
