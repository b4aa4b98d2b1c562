package main

import (
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// namesOnlyFile reports whether an argument is the path of a file and of no program. Judged as
// a command, such a word gets a true answer to a question that nobody asked.
func namesOnlyFile(dir, word string) bool {
	slashed := filepath.ToSlash(word)
	onDisk := word
	if !filepath.IsAbs(word) {
		onDisk = filepath.Join(dir, word)
	}
	info, err := os.Stat(onDisk)
	ending := strings.ToLower(path.Ext(slashed))
	switch {
	case word == "" || slices.Contains([]string{".", ".sh", ".exe", ".cmd", ".bat", ".ps1"}, ending):
		return false
	case !strings.Contains(slashed, "/") && isInstalled(word):
		return false
	case err == nil && info.IsDir(): // "docker" is a program, even beside a folder of that name
		return strings.ContainsAny(slashed, "./")
	case err == nil:
		return !strings.Contains(slashed, "/") || info.Mode()&0o111 == 0
	}
	// A file need not exist to be asked about. "./tool" and "python3.12" are still programs.
	isWord := !strings.ContainsAny(word, " \t\n;&|<>$`=")
	return isWord && strings.Trim(ending, ".0123456789") != ""
}

func isInstalled(program string) bool {
	_, err := exec.LookPath(program)
	return err == nil
}
