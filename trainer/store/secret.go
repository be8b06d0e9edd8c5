package store

import (
	"strings"
	"unicode"
)

// redacted is an error whose text has been cleared of credentials, which some servers echo.
type redacted struct {
	text  string
	cause error
}

func (r redacted) Error() string { return r.text }
func (r redacted) Unwrap() error { return r.cause }

func redact(err error, secrets ...string) error {
	text := err.Error()
	for _, secret := range secrets {
		if secret != "" {
			text = strings.ReplaceAll(text, secret, "[redacted]")
		}
	}
	return redacted{text, err}
}

// cleanSecret strips what editors and echo add to a credential, and reports whether a header can carry the rest.
func cleanSecret(raw string) (string, bool) {
	value := strings.TrimSpace(strings.TrimPrefix(raw, "\ufeff"))
	return value, !strings.ContainsFunc(value, unicode.IsControl)
}
