package action

// WithinTypos reports whether adding, dropping or replacing at most n bytes turns a into b.
func WithinTypos(a, b string, n int) bool {
	for a != "" && b != "" && a[0] == b[0] {
		a, b = a[1:], b[1:]
	}
	if a == "" || b == "" || n == 0 {
		return len(a)+len(b) <= n
	}
	return WithinTypos(a[1:], b, n-1) || WithinTypos(a, b[1:], n-1) || WithinTypos(a[1:], b[1:], n-1)
}
