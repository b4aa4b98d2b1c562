// Package report holds what package check answers with: findings, the table of their
// codes, and the formats in which people and CI systems read them.
//
// Everything here is plain data, and every format is a view of it. Nothing from a
// project's files can become markup, move a terminal's cursor or command a CI runner.
package report
