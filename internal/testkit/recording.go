package testkit

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"
)

// Gunzip returns the content of a gzipped file. Like [Lines] and [Records], it panics if that cannot be read.
func Gunzip(name string) []byte {
	zipped, err := os.ReadFile(name)
	must(name, err)
	r, err := gzip.NewReader(bytes.NewReader(zipped))
	must(name, err)
	data, err := io.ReadAll(r)
	must(name, err)
	return data
}

// Lines returns the lines of a gzipped file.
func Lines(name string) []string { return strings.Split(strings.TrimSpace(string(Gunzip(name))), "\n") }

// Records returns the values of a gzipped file that has one in JSON on each line.
func Records[T any](name string) []T {
	lines := Lines(name)
	records := make([]T, len(lines))
	for i, line := range lines {
		must(name, json.Unmarshal([]byte(line), &records[i]))
	}
	return records
}

func must(name string, err error) {
	if err != nil {
		panic(fmt.Errorf("%s: %w", name, err))
	}
}
