// Package badinput marks the errors that no retry can cure, because the job or one of its files is at fault.
// They end the CLI with exit code 3 and stall a WatermarkJob. Every other error is taken for transient.
package badinput

import (
	"errors"
	"fmt"
)

type refusal struct{ error }

func (r refusal) Unwrap() error { return r.error }

// Errorf formats like fmt.Errorf. The message says what was wrong, where, and what to do.
func Errorf(format string, args ...any) error {
	return refusal{fmt.Errorf(format, args...)}
}

// Is reports whether err, or an error that it wraps, came from Errorf.
func Is(err error) bool {
	return errors.As(err, new(refusal))
}
