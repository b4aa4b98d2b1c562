package opencode

import "github.com/rulespool/rulespool"

// An Amendment is one change to a project's files, stated in terms of rules.
type Amendment struct {
	Op    Op
	At    Origin           // the rule to change or, for Respell, the key or value
	To    Origin           // the other rule, for MoveBefore and MoveAfter
	Rules []rulespool.Rule // for Replace, InsertBefore, InsertAfter and Append
	Agent string           // for Append; "" is the top level
	Text  string           // for Respell
}

// An Op is what an [Amendment] does. The zero Op is invalid.
type Op uint8

// The operations. A policy counts as a rule.
const (
	Remove       Op = iota + 1 // take the rule out
	Replace                    // put Rules in its place
	InsertBefore               // add Rules just before it
	InsertAfter                // add Rules just after it
	MoveBefore                 // move it to just before To
	MoveAfter                  // move it to just after To
	Append                     // add Rules after all the others of Agent
	Respell                    // write Text for a key or a value, such as "deny" for "Deny" or for {"*": "deny"}
)
