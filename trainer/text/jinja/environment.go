package jinja

import (
	"slices"
	"time"

	"github.com/ncruces/go-strftime"
	"github.com/nikolalohinski/gonja/v2/builtins"
	"github.com/nikolalohinski/gonja/v2/exec"
)

// today is the date that templates see. It is fixed so that a run gives the same model on any day.
var today = time.Date(2026, time.January, 15, 12, 0, 0, 0, time.UTC)

// pythonNone tells None from an undefined name, which are both nil to gonja. Being a bool makes it false.
type pythonNone bool

const (
	none     pythonNone = false
	noneName            = "_none"
)

func (pythonNone) String() string { return "None" }

// environment is gonja's, with what transformers adds, and with Python's behaviour where templates depend on it.
func environment() *exec.Environment {
	globals := exec.NewContext(map[string]any{
		noneName: none, "tools": none, "documents": none,
		// A panic ends the rendering wherever the call stands, where gonja would carry an error along as a value.
		"raise_exception": func(message *exec.Value) string { panic(message.String()) },
		"strftime_now":    func(format string) string { return strftime.Format(format, today) },
	})
	filters := exec.NewFilterSet(map[string]exec.FilterFunction{"tojson": toJSON, "trim": trim})
	tests := exec.NewTestSet(map[string]exec.TestFunction{
		"none": isOneOf(none), noneName: isOneOf(none),
		"true": isOneOf(true), "false": isOneOf(false), "boolean": isOneOf(true, false),
		"sequence": func(_ *exec.Context, in *exec.Value, _ *exec.VarArgs) (bool, error) {
			return in.IsString() || in.IsList() || in.IsDict(), nil
		},
	})
	methods := builtins.Methods
	methods.Str, methods.Dict = stringMethods(), dictMethods()
	return &exec.Environment{
		Context:           globals.Update(builtins.GlobalFunctions),
		Filters:           exec.NewFilterSet(map[string]exec.FilterFunction{}).Update(builtins.Filters).Update(filters),
		Tests:             exec.NewTestSet(map[string]exec.TestFunction{}).Update(builtins.Tests).Update(tests),
		ControlStructures: builtins.ControlStructures,
		Methods:           methods,
	}
}

func isOneOf(values ...any) exec.TestFunction {
	return func(_ *exec.Context, in *exec.Value, _ *exec.VarArgs) (bool, error) {
		return slices.Contains(values, in.Interface()), nil
	}
}
