// Package toolcall turns an agent's tool calls into the permission requests
// that OpenCode 2.2.5 raises for them.
//
// Rules never see a tool call. They see requests, and the way from one to the
// other has surprises: "git status && git push" is two resources, "cd src"
// raises no request at all, and a path outside the project raises an
// external_directory request first.
//
// [Requests] and [Shell] give the requests of a call. [Evaluate] decides the whole
// call, and [Trace] and [TraceShell] add the reasons, as a [Verdict]. This package
// reads no configuration: for a project's own shell, tools and policies, use
// [github.com/rulespool/rulespool/session].
//
// An answer is exact or it is an [*Error]. That includes a call that OpenCode
// would fail before it has raised all of its requests.
//
// The model is taken to have the tool, though OpenCode gives some models patch and
// the others edit and write. A patch is tried in memory. Small faults in arguments
// are repaired as OpenCode repairs them: a null for an optional one, and a number or
// a flag in quotes. An MCP or opencode_ tool goes by its action's name, whether or
// not the model reaches it through execute.
//
// Nothing is run, and the disk is read only through [Workspace].FS. A command
// may have 65,536 UTF-16 units and 32 levels of nesting, as in OpenCode, and the
// time to split it grows in line with its length. All functions are safe for
// concurrent use if FS is.
package toolcall
