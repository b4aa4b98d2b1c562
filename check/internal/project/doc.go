// Package project is what every check looks at: the folders of a checkout, the
// agents of each, and their rules.
//
// A [Project] is the configuration of one folder in which OpenCode may work, and an
// [Agent] is one of its agents, at the top level or started by another. A project also
// puts what a check finds into the terms of package report: positions, witnesses and IDs.
//
// All the projects of one run share a [Meter], and none is safe for concurrent use.
package project
