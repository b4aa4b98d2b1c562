// Package session says what happens to a tool call in a real project.
//
// A [Session] joins a project, one of its agents, the session's own rules and the
// saved approvals. Its answer is final but for plugins' hooks: the project's
// shell, environment, tools, skills, subagents and policies all count. An answer
// is exact or it is an error, and an error never means allow.
//
// [New] starts a session from configuration files, [Resume] takes one up from its
// export, and a [Server] reads one from a running server. [ReadExport] reads the
// calls of a past session, and [Session.Replay] judges them on today's rules.
//
// A program that launches agents gets the rules for a task from [Session.Restrict],
// and the reasons for a prompt from [Server.Asked] or [Server.Pending].
package session
