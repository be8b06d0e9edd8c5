package jinja

import (
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"strings"
	"unicode"

	"github.com/nikolalohinski/gonja/v2/builtins"
	"github.com/nikolalohinski/gonja/v2/exec"
)

// isSpace is Python's, which also has the ASCII separators.
func isSpace(r rune) bool { return unicode.IsSpace(r) || r >= 0x1C && r <= 0x1F }

// optional returns the i-th argument, or nil if it is absent or None.
func optional(args *exec.VarArgs, i int, name string) *exec.Value {
	value := args.KwArgs[name]
	if i < len(args.Args) {
		value = args.Args[i]
	}
	if value == nil || value.Interface() == none {
		return nil
	}
	return value
}

// limit returns a count such as maxsplit, which is -1 for no limit.
func limit(args *exec.VarArgs, i int, name string) int {
	if value := optional(args, i, name); value != nil {
		return value.Integer()
	}
	return -1
}

func stripped(args *exec.VarArgs) func(rune) bool {
	if chars := optional(args, 0, "chars"); chars != nil {
		return func(r rune) bool { return strings.ContainsRune(chars.String(), r) }
	}
	return isSpace
}

func trim(_ *exec.Evaluator, in *exec.Value, args *exec.VarArgs) *exec.Value {
	if in.IsError() {
		return in
	}
	return exec.AsValue(strings.TrimFunc(in.String(), stripped(args)))
}

func stringMethods() *exec.MethodSet[string] {
	strip := func(trim func(string, func(rune) bool) string) exec.Method[string] {
		return func(s string, _ *exec.Value, args *exec.VarArgs) (any, error) { return trim(s, stripped(args)), nil }
	}
	return withBuiltin(builtins.Methods.Str, map[string]exec.Method[string]{
		"strip": strip(strings.TrimFunc), "lstrip": strip(strings.TrimLeftFunc), "rstrip": strip(strings.TrimRightFunc),
		"split": split,
		"replace": func(s string, _ *exec.Value, args *exec.VarArgs) (any, error) {
			if len(args.Args) < 2 {
				return nil, errors.New("it takes the old and the new text")
			}
			return strings.Replace(s, args.Args[0].String(), args.Args[1].String(), limit(args, 2, "count")), nil
		},
	}, "startswith", "endswith", "lower", "upper", "title", "capitalize", "format", "join", "splitlines")
}

func split(s string, _ *exec.Value, args *exec.VarArgs) (any, error) {
	separator, cuts := optional(args, 0, "sep"), limit(args, 1, "maxsplit")
	switch {
	case separator == nil && cuts >= 0:
		return nil, errors.New("maxsplit is supported only with a separator")
	case separator == nil:
		return strings.FieldsFunc(s, isSpace), nil
	case cuts < 0:
		return strings.Split(s, separator.String()), nil
	}
	return strings.SplitN(s, separator.String(), cuts+1), nil
}

func dictMethods() *exec.MethodSet[map[string]any] {
	return withBuiltin(builtins.Methods.Dict, map[string]exec.Method[map[string]any]{
		"get": func(dict map[string]any, _ *exec.Value, args *exec.VarArgs) (any, error) {
			if value, ok := dict[args.First().String()]; ok {
				return value, nil
			}
			if fallback := optional(args, 1, "default"); fallback != nil {
				return fallback.Interface(), nil
			}
			return none, nil
		},
	}, "keys", "values", "items")
}

// withBuiltin completes a set of methods with the named ones of gonja, whose sets cannot be changed.
func withBuiltin[T any](builtin *exec.MethodSet[T], own map[string]exec.Method[T], names ...string) *exec.MethodSet[T] {
	for _, name := range names {
		if method, ok := builtin.Get(name); ok {
			own[name] = method
		}
	}
	return exec.NewMethodSet(own)
}

// toJSON is json.dumps as transformers calls it: keys in order, a space after separators, and nothing escaped for
// ASCII or HTML.
func toJSON(_ *exec.Evaluator, in *exec.Value, args *exec.VarArgs) *exec.Value {
	for i, name := range map[int]string{0: "ensure_ascii", 2: "separators", 3: "sort_keys"} {
		if value := optional(args, i, name); value != nil && value.IsTrue() {
			return exec.AsValue(fmt.Errorf("%s is not supported", name))
		}
	}
	layout := []jsontext.Options{jsontext.SpaceAfterColon(true), jsontext.SpaceAfterComma(true)}
	if indent := limit(args, 1, "indent"); indent >= 0 {
		layout = []jsontext.Options{jsontext.WithIndent(strings.Repeat(" ", indent))}
	}
	var text strings.Builder
	if err := writeJSON(jsontext.NewEncoder(&text, layout...), in); err != nil {
		return exec.AsValue(err)
	}
	return exec.AsValue(strings.TrimSuffix(text.String(), "\n"))
}

func writeJSON(out *jsontext.Encoder, in *exec.Value) error {
	switch {
	case in.Interface() == none:
		return out.WriteToken(jsontext.Null)
	case in.IsString():
		return out.WriteToken(jsontext.String(in.String()))
	case in.IsBool():
		return out.WriteToken(jsontext.Bool(in.Bool()))
	case in.IsNumber():
		return out.WriteValue(jsontext.Value(in.String()))
	case !in.IsList() && !in.IsDict():
		return fmt.Errorf("%q has no JSON form", in.String())
	}
	begin, end := jsontext.BeginArray, jsontext.EndArray
	if in.IsDict() {
		begin, end = jsontext.BeginObject, jsontext.EndObject
	}
	err := out.WriteToken(begin)
	in.Iterate(func(_, _ int, item, value *exec.Value) bool {
		if err = errors.Join(err, writeJSON(out, item)); value != nil {
			err = errors.Join(err, writeJSON(out, value))
		}
		return err == nil
	}, func() {})
	return errors.Join(err, out.WriteToken(end))
}
