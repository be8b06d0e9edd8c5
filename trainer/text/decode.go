package text

import (
	"encoding/hex"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"

	"quantmark.io/quantmark/trainer/text/bytetokenizer"
)

// A decoder turns tokens into parts of text. It may reuse the slice that it is given.
type decoder func(tokens []string) []string

func newDecoder(c *component) (decoder, error) {
	if c == nil {
		return func(tokens []string) []string { return []string{strings.Join(tokens, " ")} }, nil
	}
	all, err := steps(c, func(c *component) []*component { return c.Decoders }, decoderStep)
	return func(tokens []string) []string {
		for _, step := range all {
			tokens = step(tokens)
		}
		return tokens
	}, err
}

func decoderStep(c *component) (decoder, error) {
	switch c.Type {
	case "ByteLevel":
		return decodeByteLevel, nil
	case "ByteFallback":
		return decodeByteFallback, nil
	case "Fuse":
		return func(tokens []string) []string { return []string{strings.Join(tokens, "")} }, nil
	case "Replace":
		replace, err := newReplacer(c)
		return eachToken(func(_ int, token string) string { return replace(token) }), err
	case "Strip":
		if c.Start > 1 || c.Stop > 0 {
			break
		}
		prefix := strings.Repeat(c.Content, max(c.Start, 0))
		return eachToken(func(_ int, token string) string { return strings.TrimPrefix(token, prefix) }), nil
	case "Metaspace":
		if c.Replacement == "" {
			break
		}
		return eachToken(func(i int, token string) string {
			if i == 0 && c.prependScheme() != "never" {
				return strings.ReplaceAll(token, c.Replacement, "")
			}
			return strings.ReplaceAll(token, c.Replacement, " ")
		}), nil
	}
	return nil, unsupported("decoder", c.Type)
}

func eachToken(change func(i int, token string) string) decoder {
	return func(tokens []string) []string {
		for i, token := range tokens {
			tokens[i] = change(i, token)
		}
		return tokens
	}
}

func decodeByteLevel(tokens []string) []string {
	var raw []byte
	for _, token := range tokens {
		start := len(raw)
		for _, letter := range token {
			b, ok := bytetokenizer.Byte(letter)
			if !ok { // an added token, which is plain text
				raw = append(raw[:start], token...)
				break
			}
			raw = append(raw, b)
		}
	}
	valid, _ := unicode.UTF8.NewDecoder().Bytes(raw) // it replaces what is broken, and cannot fail
	return []string{string(valid)}
}

// decodeByteFallback joins each run of tokens like <0xE2> into the text that they spell.
func decodeByteFallback(tokens []string) []string {
	var parts []string
	var run []byte
	flush := func() {
		if !utf8.Valid(run) {
			parts = append(parts, strings.Repeat("\uFFFD", len(run)))
		} else if len(run) > 0 {
			parts = append(parts, string(run))
		}
		run = run[:0]
	}
	for _, token := range tokens {
		if len(token) == len("<0x00>") && strings.HasPrefix(token, "<0x") && strings.HasSuffix(token, ">") {
			if longer, err := hex.AppendDecode(run, []byte(token[3:5])); err == nil {
				run = longer
				continue
			}
		}
		flush()
		parts = append(parts, token)
	}
	flush()
	return parts
}
