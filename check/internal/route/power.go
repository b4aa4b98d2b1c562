package route

import "github.com/rulespool/rulespool/internal/text"

// A Power is a set of things that a command can do. The zero Power is harmless.
type Power uint16

// The powers.
const (
	Runs      Power = 1 << iota // any command that the caller chooses
	Opaque                      // the project's own code, or whatever else cannot be vouched for
	Unknown                     // it is not in the table
	Reads                       // the content of files
	Lists                       // the names and sizes of files
	Writes                      // files
	Fetches                     // from the network
	Publishes                   // to somewhere that others see
	Deletes                     // files or resources
	Discards                    // work, or running programs
	Queries                     // a database
	Replaces                    // files with content of the caller's choosing, as a patch does, and so the rules too
)

// Anything holds the powers that could amount to any other.
const Anything = Runs | Opaque | Unknown

var powerPhrases = []string{
	"runs any command", "runs code that cannot be checked", "is not a known program", "reads files", "lists files",
	"writes files", "uses the network", "publishes", "deletes", "discards work", "queries a database",
	"can replace any file",
}

// String says what a command with these powers does, as in "writes files and deletes".
func (p Power) String() string {
	if p == 0 {
		return "is harmless"
	}
	var phrases []string
	for i, phrase := range powerPhrases {
		if p&(1<<i) != 0 {
			phrases = append(phrases, phrase)
		}
	}
	return text.List(phrases, "and")
}
