package store

import (
	"fmt"
	"slices"
	"strings"

	"quantmark.io/quantmark/trainer/badinput"
)

// listing turns what a store found into List's answer.
func listing(uri, folder string, found []Object) ([]Object, error) {
	for _, object := range found {
		if err := checkNames(object.Name); err != nil {
			return nil, fmt.Errorf("%s: %w", uri, err)
		}
	}
	found = slices.DeleteFunc(found, func(o Object) bool { return hidden(o.Name) || !within(o.Name, folder) })
	if len(found) == 0 {
		return nil, badinput.Errorf("%s %w or holds no files; check the URI", uri, ErrNotExist)
	}
	slices.SortFunc(found, func(a, b Object) int { return strings.Compare(a.Name, b.Name) })
	return found, nil
}

func hidden(name string) bool { return strings.Contains("/"+name, "/.") }
