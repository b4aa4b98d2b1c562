package hostfs

import "cmp"

// TestHome is the variable that moves OpenCode's own idea of home, which is the one
// that rules, the paths of tool calls and skills use.
const TestHome = "OPENCODE_TEST_HOME"

// getenv looks a variable up in env. On Windows its name ignores case.
func (s Syntax) getenv(env map[string]string, name string) (value string, set bool) {
	value, set = env[name]
	if set || s == POSIX {
		return value, set
	}
	found := ""
	for other := range env {
		if s.SameName(name, other) && other > found { // the same choice each time, should there be two
			found = other
		}
	}
	return env[found], found != ""
}

// GetenvAt is getenv for a user whose home is known, though env may leave it out.
func (s Syntax) GetenvAt(home string, env map[string]string, name string) (value string, set bool) {
	value, set = s.getenv(env, name)
	if !set && home != "" && s.SameName(name, s.HomeVariable()) {
		return home, true
	}
	return value, set
}

// HomeVariable returns the name of the variable that holds the user's home folder.
func (s Syntax) HomeVariable() string {
	if s == Windows {
		return "USERPROFILE"
	}
	return "HOME"
}

// UserHome returns the user's home folder, given OpenCode's. They differ only under
// [TestHome], which does not move the global folder, "{file:~/x}" or "cd ~".
func (s Syntax) UserHome(env map[string]string, home string) string {
	if moved, _ := s.getenv(env, TestHome); moved == "" {
		return home
	}
	usual, _ := s.getenv(env, s.HomeVariable())
	return cmp.Or(usual, home)
}
