package text

import (
	"cmp"
	"slices"
	"strings"
	"unicode/utf8"

	"quantmark.io/quantmark/trainer/text/bytetokenizer"
)

// A preTokenizer cuts a piece into the words that BPE encodes one by one.
type preTokenizer func(p piece, word func(piece))

const gpt2Pattern = `'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+` + spaceRule

func newPreTokenizer(c *component) (preTokenizer, error) {
	all, err := steps(c, func(c *component) []*component { return c.PreTokenizers }, preTokenizerStep)
	return func(p piece, word func(piece)) {
		for _, step := range slices.Backward(all) {
			next := word
			word = func(p piece) { step(p, next) }
		}
		word(p)
	}, err
}

func keepWhole(p piece, word func(piece)) { word(p) }

func preTokenizerStep(c *component) (preTokenizer, error) {
	switch c.Type {
	case "Split":
		if c.Invert && c.Behavior != "Isolated" {
			return nil, unsupported("inverted Split behavior", c.Behavior)
		}
		return newSplitter(c.Pattern, c.Behavior)
	case "Digits":
		if c.IndividualDigits {
			return newSplitter(patternSpec{Regex: `\p{N}`}, "Isolated")
		}
		return newSplitter(patternSpec{Regex: `\p{N}+`}, "Isolated")
	case "ByteLevel":
		return newByteLevel(c)
	case "Metaspace":
		return newMetaspace(c)
	}
	return nil, unsupported("pre_tokenizer", c.Type)
}

// newSplitter cuts at the matches of a pattern. The behavior says which word a match belongs to.
func newSplitter(spec patternSpec, behavior string) (preTokenizer, error) {
	cutBefore := behavior == "Isolated" || behavior == "MergedWithNext"
	cutAfter := behavior == "Isolated" || behavior == "MergedWithPrevious"
	if !cutBefore && !cutAfter {
		return nil, unsupported("Split behavior", behavior)
	}
	pattern, err := compilePattern(spec)
	return func(p piece, word func(piece)) {
		done := 0
		cut := func(at int) {
			if done < at {
				word(p.slice(done, at))
				done = at
			}
		}
		for start, end := range pattern.matches(p.text) {
			if cutBefore {
				cut(start)
			}
			if cutAfter {
				cut(end)
			}
		}
		cut(len(p.text))
	}, err
}

func newByteLevel(c *component) (step preTokenizer, err error) {
	split := keepWhole
	if onByDefault(c.UseRegex) {
		split, err = newSplitter(patternSpec{Regex: gpt2Pattern}, "Isolated")
	}
	return func(p piece, word func(piece)) {
		if onByDefault(c.AddPrefixSpace) && p.place != continued && !strings.HasPrefix(p.text, " ") {
			p.text = " " + p.text
		}
		split(p, func(p piece) { word(piece{spellBytes(p.text), p.place}) })
	}, err
}

func newMetaspace(c *component) (step preTokenizer, err error) {
	scheme := c.prependScheme()
	if !slices.Contains([]string{"always", "first", "never"}, scheme) {
		return nil, unsupported("Metaspace prepend_scheme", scheme)
	}
	if len([]rune(c.Replacement)) != 1 {
		return nil, unsupported("Metaspace replacement", c.Replacement)
	}
	split := keepWhole
	if onByDefault(c.Split) {
		split, err = newSplitter(patternSpec{String: c.Replacement}, "MergedWithNext")
	}
	return func(p piece, word func(piece)) {
		p.text = strings.ReplaceAll(p.text, " ", c.Replacement)
		wanted := scheme == "always" && p.place != continued || scheme == "first" && p.place == opening
		if wanted && !strings.HasPrefix(p.text, c.Replacement) {
			p.text = c.Replacement + p.text
		}
		split(p, word)
	}, err
}

// prependScheme says which pieces a Metaspace step puts a space in front of. Older files have a flag instead.
func (c *component) prependScheme() string {
	if !onByDefault(c.AddPrefixSpace) {
		return "never"
	}
	return cmp.Or(c.PrependScheme, "always")
}

func spellBytes(s string) string {
	spelled := make([]byte, 0, 2*len(s))
	for _, b := range []byte(s) {
		spelled = utf8.AppendRune(spelled, bytetokenizer.Letter(b))
	}
	return string(spelled)
}
