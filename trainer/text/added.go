package text

import (
	"cmp"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"maps"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// An addedToken is found in the text as a whole, before BPE.
type addedToken struct {
	ID         int    `json:"id"` // only orders the tokens: as in the tokenizers library, ids are dealt afresh
	Content    string `json:"content"`
	SingleWord bool   `json:"single_word"`
	LeftStrip  bool   `json:"lstrip"`
	RightStrip bool   `json:"rstrip"`
	Normalized *bool  `json:"normalized"`
	Special    bool   `json:"special"`
}

// UnmarshalJSONFrom also takes a bare string, as configs write a token with no flags.
func (t *addedToken) UnmarshalJSONFrom(in *jsontext.Decoder) error {
	if in.PeekKind() == '"' {
		return json.UnmarshalDecode(in, &t.Content)
	}
	type fields addedToken
	return json.UnmarshalDecode(in, (*fields)(t))
}

func (t addedToken) normalized() bool {
	return *cmp.Or(t.Normalized, new(!t.Special))
}

func (t addedToken) sameFlags(other addedToken) bool {
	same := t.normalized() == other.normalized()
	t.ID, t.Normalized = other.ID, other.Normalized
	return same && t == other
}

// A placedToken is an added token with its id and the text that stands for it.
type placedToken struct {
	addedToken
	id      int32
	pattern string
}

type addedTokens struct {
	ids             map[string]int32
	byID            map[int32]placedToken
	nextID          int32
	raw, normalized tokenFinder // for the text before and after the normalizer
}

// newAddedTokens gives each token its id in the model, or else the next free one. Of two entries for one token the
// later sets the flags.
func newAddedTokens(tokens []addedToken, model *bpe, normalize normalizer) *addedTokens {
	a := &addedTokens{ids: map[string]int32{}, byID: map[int32]placedToken{}, nextID: int32(len(model.ids))}
	for _, token := range tokens {
		if token.Content == "" {
			continue
		}
		id, ok := a.ids[token.Content]
		if !ok {
			if id, ok = model.ids[token.Content]; !ok {
				id = a.nextID
			}
		}
		a.nextID = max(a.nextID, id+1)
		placed := placedToken{token, id, token.Content}
		if token.normalized() {
			placed.pattern = normalize(piece{text: token.Content}).text
		}
		placed.Normalized = new(token.normalized())
		placed.Special = token.Special || a.byID[id].Special
		a.ids[token.Content], a.byID[id] = id, placed
	}
	for _, id := range slices.Sorted(maps.Keys(a.byID)) {
		if token := a.byID[id]; token.normalized() {
			a.normalized.add(token)
		} else {
			a.raw.add(token)
		}
	}
	return a
}

// find returns the id of the token with this content, or nothing.
func (a *addedTokens) find(content string) []int32 {
	if id, ok := a.ids[content]; ok {
		return []int32{id}
	}
	return nil
}

// A tokenFinder finds the leftmost, longest added tokens in a text.
type tokenFinder struct {
	byPattern map[string]placedToken
	lengths   [256][]int // of the patterns that begin with each byte, ascending
}

func (f *tokenFinder) add(token placedToken) {
	if token.pattern == "" {
		return
	}
	if f.byPattern == nil {
		f.byPattern = map[string]placedToken{}
	}
	f.byPattern[token.pattern] = token
	lengths := &f.lengths[token.pattern[0]]
	if i, found := slices.BinarySearch(*lengths, len(token.pattern)); !found {
		*lengths = slices.Insert(*lengths, i, len(token.pattern))
	}
}

func (f *tokenFinder) longestPrefix(s string) (placedToken, bool) {
	for _, n := range slices.Backward(f.lengths[s[0]]) {
		if n <= len(s) {
			if token, ok := f.byPattern[s[:n]]; ok {
				return token, true
			}
		}
	}
	return placedToken{}, false
}

// split hands over, in order, the added tokens in p and the pieces between them.
func (f *tokenFinder) split(p piece, token func(int32), between func(piece)) {
	s, done := p.text, 0
	for at := 0; at < len(s); {
		found, ok := f.longestPrefix(s[at:])
		if !ok {
			at++
			continue
		}
		start, end := at, at+len(found.pattern)
		at = end
		if found.SingleWord && touchesWord(s[:start], s[end:]) {
			continue
		}
		if found.LeftStrip && done < start {
			start = done + len(strings.TrimRightFunc(s[done:start], unicode.IsSpace))
		}
		if found.RightStrip {
			end = len(s) - len(strings.TrimLeftFunc(s[max(end, done):], unicode.IsSpace))
		}
		if done < start {
			between(p.slice(done, start))
		}
		token(found.id)
		done = end
	}
	if done < len(s) {
		between(p.slice(done, len(s)))
	}
}

func (p piece) slice(start, end int) piece {
	if start > 0 {
		p.place = inside
	}
	p.text = p.text[start:end]
	return p
}

// wordCharacters is \w as Unicode defines it for regular expressions.
var wordCharacters = []*unicode.RangeTable{
	unicode.L, unicode.M, unicode.Nd, unicode.Nl, unicode.Pc, unicode.Other_Alphabetic, unicode.Join_Control,
}

func touchesWord(before, after string) bool {
	last, _ := utf8.DecodeLastRuneInString(before)
	first, _ := utf8.DecodeRuneInString(after)
	return unicode.In(last, wordCharacters...) || unicode.In(first, wordCharacters...)
}
