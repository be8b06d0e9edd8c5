package jinja

import (
	"regexp"
	"slices"
	"strings"
)

var (
	// tagStart finds the next tag, or a comment or raw block to pass over whole.
	tagStart = regexp.MustCompile(`(?s)\{#.*?#\}|\{%[-+]?\s*raw\b.*?\{%[-+]?\s*endraw\b|(\{\{[-+]?|\{%[-+]?\s*(\w*))`)
	tagEnd   = regexp.MustCompile(`\A[-+]?(\}\}|%\})`)
	lexeme   = regexp.MustCompile(`(?s)\A(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|\w+|\s+|[=!<>]=|.)`)

	// The generation block marks a reply for training masks. To the text it is only a scope.
	scopeTags = strings.NewReplacer("generation", "with")
	// gonja takes no line break for a space, and ends no string after an escaped backslash.
	lineBreaks  = strings.NewReplacer("\n", " \n ", "\r", " ")
	backslashes = strings.NewReplacer(`\\`, `\x5c`)
)

// respell puts the Jinja that real templates use and gonja misreads into words that it reads right.
func respell(source string) string {
	var out strings.Builder
	for {
		at := tagStart.FindStringSubmatchIndex(source)
		if at == nil {
			return out.String() + source
		}
		text, start := source[:at[0]], source[at[0]:at[1]]
		if start[1] != '{' && !strings.HasPrefix(start[2:], "+") {
			text = unindent(text, out.Len() == 0)
		}
		out.WriteString(text)
		source = source[at[1]:]
		if isTag := at[2] >= 0; !isTag {
			out.WriteString(start)
			continue
		}
		var body string
		body, source = respellList(source, true, strings.HasSuffix(start, "for"))
		out.WriteString(lineBreaks.Replace(scopeTags.Replace(start)) + body)
	}
}

// unindent is lstrip_blocks for the text before a block. gonja's also eats a space between two tags within a line.
func unindent(text string, first bool) string {
	if trimmed := strings.TrimRight(text, " \t"); strings.HasSuffix(trimmed, "\n") || first && trimmed == "" {
		return trimmed
	}
	return text
}

// respellList takes expressions up to the end of their tag or bracket, that end included.
// In the head of a for loop, "if" filters the items and is left alone.
func respellList(source string, wholeTag, loopHead bool) (list, rest string) {
	var out strings.Builder
	var atoms []string // of the current expression; a bracket with its content is one
	flush := func() {
		if loopHead {
			out.WriteString(strings.Join(atoms, ""))
		} else {
			out.WriteString(respellConditional(atoms))
		}
		atoms = nil
	}
	for source != "" {
		if end := tagEnd.FindString(source); wholeTag && end != "" {
			flush()
			return out.String() + end, source[len(end):]
		}
		atom := lexeme.FindString(source)
		source = source[len(atom):]
		switch atom {
		case ")", "]", "}":
			flush()
			return out.String() + atom, source
		case ",", ":", "=":
			flush()
			out.WriteString(atom)
		case "(", "[", "{":
			var inner string
			inner, source = respellList(source, false, false)
			atoms = append(atoms, atom+inner)
		case "none", "None":
			atoms = append(atoms, noneName)
		default:
			atoms = appendAtom(atoms, atom)
		}
	}
	flush()
	return out.String(), ""
}

// appendAtom joins adjacent string literals, as Jinja does.
func appendAtom(atoms []string, atom string) []string {
	if !isLiteral(atom) {
		return append(atoms, lineBreaks.Replace(atom))
	}
	atom = backslashes.Replace(atom)
	last := len(atoms) - 1
	if last > 0 && strings.TrimSpace(atoms[last]) == "" {
		last--
	}
	if last >= 0 && isLiteral(atoms[last]) {
		return append(atoms[:last], atoms[last]+" ~ "+atom)
	}
	return append(atoms, atom)
}

func isLiteral(atom string) bool { return atom[0] == '\'' || atom[0] == '"' }

// respellConditional turns "a if test else b", which gonja knows only as a whole expression, into and/or.
// The lists keep a false a from choosing b.
func respellConditional(atoms []string) string {
	at := slices.Index(atoms, "if")
	if at < 0 {
		return strings.Join(atoms, "")
	}
	value, test, otherwise := atoms[:at], atoms[at+1:], "_undefined"
	if at = slices.Index(test, "else"); at >= 0 {
		test, otherwise = test[:at], respellConditional(test[at+1:])
	}
	return " ((" + strings.Join(test, "") + ") and [" + strings.Join(value, "") + "] or [" + otherwise + "])[0] "
}
