// Package opencode turns what OpenCode 2.2.5 reads and writes into layers.
//
// [Load] builds every agent's rules from configuration files, as the server
// does, and remembers the file and line of each. OpenCode drops what it cannot
// read and carries on, which usually allows more. Load gives the same rules, and
// a [Diagnostic] for each loss. It sees only its [Host]: this machine
// ([LocalHost]), or a checkout and nothing else ([CheckoutHost]).
//
// A [Project] also knows what else bears on a call: its policies, shell, skills
// and MCP servers. Package [github.com/rulespool/rulespool/session] puts them
// together. [Project.Code] lists what runs with no look at the rules, and
// [Project.Amend] turns a change of rules into edits of the files.
//
// [AgentLayer], [SessionLayer] and [SavedLayer] read a running server's exports.
// Such an export has no origins and no policies, but it does hold what plugins
// added, and it is the only source of session rules and saved approvals.
// [FromExports] builds a whole Project from a server's replies, and [ReadV1]
// reads the agents of OpenCode 1.
//
// Configuration holds API keys, so errors and diagnostics quote nothing from it
// but rules and the names of agents and fields, and a printed Host or Project shows no value.
package opencode
