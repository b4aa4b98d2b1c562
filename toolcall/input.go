package toolcall

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/internal/strictjson"
	"github.com/rulespool/rulespool/toolcall/internal/cause"
)

// An input is the arguments of one tool.
type input interface {
	// addTo adds the requests of the call to a plan, in order.
	addTo(*plan) error
}

// decodeInput reads the arguments of one of OpenCode's own tools.
func decodeInput(tool string, data []byte) (input, error) {
	switch tool {
	case "shell":
		return decode[shellInput](data)
	case "read":
		return decode[readInput](data)
	case "edit":
		return decode[editInput](data)
	case "write":
		return decode[writeInput](data)
	case "patch":
		return decode[patchInput](data)
	case "glob":
		return decode[globInput](data)
	case "grep":
		return decode[grepInput](data)
	case "webfetch":
		return decode[fetchInput](data)
	case "websearch":
		return decode[searchInput](data)
	case "skill":
		return decode[skillInput](data)
	case "subagent":
		return decode[subagentInput](data)
	case "question":
		return decode[questionInput](data)
	case "todowrite":
		return decode[todoInput](data)
	case "execute":
		return decode[executeInput](data)
	case "opencode_list_mcp_resources":
		return decode[listResourcesInput](data)
	case "opencode_read_mcp_resource":
		return decode[readResourceInput](data)
	case "opencode_worktree_remove":
		return decode[removeWorktreeInput](data)
	case "opencode_worktree_create":
		return decode[createWorktreeInput](data)
	case "opencode_session_move":
		return decode[moveInput](data)
	case "opencode_session_rename":
		return decode[renameInput](data)
	case "opencode_schedule_create":
		return nil, cause.Unsupported("its requests depend on the check that the schedule runs")
	case "experimental_image_generate":
		return nil, cause.Unsupported("its requests depend on the image model")
	}
	return silentInput{}, checkObject(data)
}

func decode[In input](data []byte) (input, error) {
	var in In
	if err := strictjson.UnmarshalKnown(data, &in); err != nil {
		return nil, fmt.Errorf("input: %w", err)
	}
	return in, nil
}

// loneCommand returns the command of an input that has nothing else, as nearly every call
// of the shell does. Decoding a long one in the general way takes as long as parsing it.
func loneCommand(data []byte) (command string, ok bool) {
	rest, opens := bytes.CutPrefix(data, []byte(`{"command":`))
	if !opens || !bytes.HasSuffix(rest, []byte(`"}`)) {
		return "", false
	}
	quoted := bytes.TrimLeft(rest[:len(rest)-1], " ")
	const usualBytes = 256 // which stay on the stack
	text, err := jsontext.AppendUnquote(make([]byte, 0, usualBytes), quoted)
	if err != nil { // such as for more members
		return "", false
	}
	return string(text), true
}

// checkObject returns an error unless data is a JSON object, or is left out.
func checkObject(data []byte) error {
	if len(data) == 0 {
		return nil
	}
	if !json.Valid(data) || !bytes.HasPrefix(bytes.TrimSpace(data), []byte("{")) {
		return &rulespool.JSONError{Path: "input", Err: errors.New("want a JSON object")}
	}
	return nil
}

// checkUnrepaired returns an error if in, which was read from data, is valid only
// by OpenCode's repair of inputs. That drops nulls, and takes values out of quotes.
func checkUnrepaired(in input, data []byte) error {
	for field := range reflect.TypeOf(in).Fields() {
		key, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		value := strictjson.Member(data, key)
		isFlagOrNumber := field.Type.Implements(reflect.TypeFor[json.Unmarshaler]())
		switch {
		case string(value) == "null":
			return cause.Refused("%s is null, and the repair of inputs is switched off", key)
		case isFlagOrNumber && bytes.HasPrefix(value, []byte(`"`)):
			return cause.Refused("%s is in quotes, and the repair of inputs is switched off", key)
		}
	}
	return nil
}
