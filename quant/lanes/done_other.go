//go:build !amd64

package lanes

// Done says that no vector is in use any more.
func Done() {}
