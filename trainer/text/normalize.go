package text

import (
	"errors"
	"fmt"
	"strings"

	"golang.org/x/text/unicode/norm"
)

type normalizer func(piece) piece

func newNormalizer(c *component) (normalizer, error) {
	all, err := steps(c, func(c *component) []*component { return c.Normalizers }, normalizerStep)
	return func(p piece) piece {
		for _, step := range all {
			p = step(p)
		}
		return p
	}, err
}

var normalForms = map[string]norm.Form{"NFC": norm.NFC, "NFD": norm.NFD, "NFKC": norm.NFKC, "NFKD": norm.NFKD}

func normalizerStep(c *component) (normalizer, error) {
	if form, ok := normalForms[c.Type]; ok {
		return func(p piece) piece { return piece{form.String(p.text), p.place} }, nil
	}
	switch c.Type {
	case "Prepend":
		return func(p piece) piece {
			if p.place != continued && p.text != "" {
				p.text = c.Prepend + p.text
			}
			return p
		}, nil
	case "Replace":
		replace, err := newReplacer(c)
		return func(p piece) piece { return piece{replace(p.text), p.place} }, err
	}
	return nil, unsupported("normalizer", c.Type)
}

// newReplacer builds a Replace step, of a normalizer or a decoder.
func newReplacer(c *component) (func(string) string, error) {
	old := c.Pattern.String
	if old == "" {
		return nil, errors.New("a Replace step is supported only with a String pattern")
	}
	if len([]rune(c.Content)) > len([]rune(old)) {
		return nil, fmt.Errorf("a Replace step that lengthens %q to %.20q is not supported", old, c.Content)
	}
	return func(s string) string { return strings.ReplaceAll(s, old, c.Content) }, nil
}
