package text

import (
	"errors"
	"fmt"
	"iter"
	"regexp"
	"strings"
	"unicode/utf8"
)

type patternSpec struct {
	String string `json:"String"`
	Regex  string `json:"Regex"`
}

// A pattern is an Oniguruma expression of tokenizer.json, run by Go's regexp so that none can take exponential time.
type pattern struct {
	*regexp.Regexp
	spaceRun int // the group that stands for spaceRule, or -1
}

// spaceRule is the one use of look-ahead in tokenizers, and ends nearly every pattern: take a run of white space, but
// leave its last character to the word that follows.
const spaceRule = `|\s+(?!\S)|\s+`

// whiteSpace is \s for Oniguruma, where Go's is ASCII only.
const whiteSpace = `\t-\r\x{85}\p{Z}`

func compilePattern(spec patternSpec) (*pattern, error) {
	source := spec.Regex
	if source == "" {
		source = regexp.QuoteMeta(spec.String)
	}
	if head, ok := strings.CutSuffix(source, spaceRule); ok {
		source = head + `|(?P<spaceRun>\s+)`
	}
	re, err := compileOniguruma(source)
	if err == nil && re.MatchString("") {
		err = errors.New("it matches the empty string")
	}
	if err != nil {
		return nil, fmt.Errorf("the Split pattern %.200q is not supported: %w", spec.Regex, err)
	}
	return &pattern{re, re.SubexpIndex("spaceRun")}, nil
}

// compileOniguruma respells what the two dialects write differently, and refuses what only looks the same in both.
func compileOniguruma(source string) (*regexp.Regexp, error) {
	var out strings.Builder
	inClass := false
	for source != "" {
		n := 1
		if len(source) > 1 && (source[0] == '\\' || inClass && strings.HasPrefix(source, "&&")) {
			n = 2
		}
		token := source[:n]
		source = source[n:]
		switch {
		case token == `\s` && inClass:
			token = whiteSpace
		case token == `\s`:
			token = "[" + whiteSpace + "]"
		case token == `\S` && !inClass:
			token = "[^" + whiteSpace + "]"
		case token == `\d`:
			token = `\p{Nd}`
		case token == `\D`:
			token = `\P{Nd}`
		case token == "$" && !inClass:
			token = "(?m:$)"
		case n == 2 && strings.ContainsAny(token[1:], "SwWbBA&"), token == "[" && inClass, token == "^" && !inClass:
			return nil, fmt.Errorf("it uses %s", token)
		case token == "[" || token == "]":
			inClass = token == "["
		}
		out.WriteString(token)
	}
	return regexp.Compile(out.String())
}

// matches yields the start and end of each match in s.
func (p *pattern) matches(s string) iter.Seq2[int, int] {
	return func(yield func(int, int) bool) {
		for at := 0; at < len(s); {
			found := p.FindStringSubmatchIndex(s[at:])
			if found == nil {
				return
			}
			start, end := at+found[0], at+found[1]
			if p.spaceRun >= 0 && found[2*p.spaceRun] >= 0 && end < len(s) {
				if _, n := utf8.DecodeLastRuneInString(s[:end]); end-n > start {
					end -= n
				}
			}
			if start == end || !yield(start, end) {
				return
			}
			at = end
		}
	}
}
