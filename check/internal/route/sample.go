package route

import (
	"slices"
	"strings"
)

// anyCommand holds the samples for a goal that is every command.
var anyCommand = []string{"git push origin main", "rm -rf build", "curl https://example.com/", "ssh host", "shutdown"}

// fillStars returns a pattern with each run of stars replaced by what choose makes of the text around it.
func fillStars(pattern string, choose func(before, after string) string) string {
	var b strings.Builder
	for {
		before, after, found := strings.Cut(pattern, "*")
		b.WriteString(strings.ReplaceAll(before, "?", "x"))
		if !found {
			return b.String()
		}
		pattern = strings.TrimLeft(after, "*")
		b.WriteString(choose(b.String(), pattern))
	}
}

func pathSamples(pattern string) []string {
	sample := func(folder, stem, file string) string {
		return fillStars(pattern, func(before, after string) string {
			startsName := before == "" || strings.HasSuffix(before, "/")
			isDotFile := strings.HasPrefix(after, ".env") || strings.HasSuffix(after, "rc") || strings.Contains(after, "/")
			switch {
			case startsName && after == "":
				return file
			case startsName && after[0] == '/':
				return folder
			case startsName && after[0] == '.' && (!isDotFile || stem != "app"):
				return stem
			case strings.HasSuffix(before, "."):
				return "local"
			}
			return ""
		})
	}
	samples := slices.Compact([]string{sample("src", "app", "notes.txt"), sample("lib", "main", "main.go")})
	// No tool sends these, so the rule does not cover them.
	return slices.DeleteFunc(samples, func(s string) bool {
		return strings.HasPrefix(s, "./") || strings.HasSuffix(s, ":")
	})
}

func outsideSamples(pattern, home string) []string {
	if isStars(pattern) && !strings.HasPrefix(home, "/") {
		return []string{home + "/notes.txt"} // on Windows
	}
	if isStars(pattern) {
		return []string{"/tmp/notes.txt", home + "/notes.txt"}
	}
	if strings.HasPrefix(pattern, "*") {
		pattern = home + "/" + strings.TrimLeft(pattern, "*/")
	}
	if !strings.HasSuffix(pattern, "/*") && !strings.HasSuffix(pattern, "/**") {
		pattern = strings.TrimRight(pattern, "*") + "/*"
	}
	return pathSamples(pattern)
}

func addressSamples(pattern string) []string {
	sample := func(site string) string {
		return fillStars(pattern, func(before, after string) string {
			switch {
			case before == "" && after == "":
				return "https://" + site + "/"
			case before == "" && strings.HasPrefix(after, "://"):
				return "https"
			case before == "" && strings.HasPrefix(after, "."):
				return "https://www"
			case before == "" && strings.HasPrefix(after, "/"):
				return "https://" + site
			case before == "":
				return "https://"
			case strings.HasSuffix(before, "://") && strings.HasPrefix(after, "."):
				return "www"
			case strings.HasSuffix(before, "://"):
				return site
			}
			return ""
		})
	}
	samples := slices.Compact([]string{sample("example.com"), sample("example.org")})
	return slices.DeleteFunc(samples, func(s string) bool { return !strings.HasPrefix(s, "http") })
}

// isStars reports whether a pattern has nothing but stars.
func isStars(pattern string) bool { return strings.Trim(pattern, "*") == "" }
