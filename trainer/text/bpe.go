package text

import (
	"container/heap"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"strings"
)

// modelSpec is the "model" of tokenizer.json.
type modelSpec struct {
	Type          string      `json:"type"` // absent in the oldest files
	Vocab         vocabulary  `json:"vocab"`
	Merges        []mergeRule `json:"merges"`
	Unknown       string      `json:"unk_token"`
	FuseUnknown   bool        `json:"fuse_unk"`
	ByteFallback  bool        `json:"byte_fallback"`
	IgnoreMerges  bool        `json:"ignore_merges"`
	Dropout       float64     `json:"dropout"`
	SubwordPrefix string      `json:"continuing_subword_prefix"`
	WordSuffix    string      `json:"end_of_word_suffix"`
}

type vocabulary map[string]int32

// UnmarshalJSONFrom passes over the list that a Unigram model has, so that it is refused by name and not as damaged.
func (v *vocabulary) UnmarshalJSONFrom(in *jsontext.Decoder) error {
	if in.PeekKind() == '[' {
		*v = vocabulary{}
		return in.SkipValue()
	}
	return json.UnmarshalDecode(in, (*map[string]int32)(v))
}

// A mergeRule is written as "left right" or as a pair.
type mergeRule [2]string

func (m *mergeRule) UnmarshalJSONFrom(in *jsontext.Decoder) error {
	if in.PeekKind() != '"' {
		return json.UnmarshalDecode(in, (*[2]string)(m))
	}
	token, err := in.ReadToken()
	if err == nil {
		m[0], m[1], _ = strings.Cut(token.String(), " ")
	}
	return err
}

type pair struct{ left, right int32 }

// A merge makes the token id of a pair. Lower ranks go first.
type merge struct{ rank, id int32 }

const none = -1

type bpe struct {
	ids          map[string]int32
	tokens       []string
	merges       map[pair]merge
	byteIDs      [256]int32 // of <0x00> to <0xFF>, or none
	unknown      int32      // or none: then a character that has no token is dropped
	fuseUnknown  bool
	ignoreMerges bool
}

func (s *modelSpec) check() error {
	switch {
	case s.Type != "" && s.Type != "BPE":
		return unsupported("model type", s.Type)
	case s.Dropout != 0:
		return unsupported("BPE option", "dropout")
	case s.SubwordPrefix != "":
		return unsupported("BPE option", "continuing_subword_prefix")
	case s.WordSuffix != "":
		return unsupported("BPE option", "end_of_word_suffix")
	case len(s.Vocab) == 0 || s.Merges == nil:
		return errors.New("the model has no BPE vocabulary and merges; use a model with a BPE tokenizer")
	}
	return nil
}

func newBPE(spec *modelSpec) (*bpe, error) {
	if err := spec.check(); err != nil {
		return nil, err
	}
	m := &bpe{
		ids: spec.Vocab, merges: make(map[pair]merge, len(spec.Merges)),
		fuseUnknown: spec.FuseUnknown, ignoreMerges: spec.IgnoreMerges, unknown: none,
	}
	// Gaps between ids are legal, but one id must not make the table huge.
	table, size := make([]string, 2*len(m.ids)+1024), 0
	for token, id := range m.ids {
		if id < 0 || int(id) >= len(table) {
			return nil, fmt.Errorf("token %.40q has id %d, in a vocabulary of %d tokens", token, id, len(m.ids))
		}
		table[id], size = token, max(size, int(id)+1)
	}
	m.tokens = table[:size]
	for rank, rule := range spec.Merges {
		left, right, id := m.id(rule[0]), m.id(rule[1]), m.id(rule[0]+rule[1])
		if min(left, right, id) == none {
			return nil, fmt.Errorf("merge %.40q uses a token that is not in the vocabulary", rule)
		}
		m.merges[pair{left, right}] = merge{int32(rank), id}
	}
	for b := range m.byteIDs {
		if m.byteIDs[b] = none; spec.ByteFallback {
			m.byteIDs[b] = m.id(fmt.Sprintf("<0x%02X>", b))
		}
	}
	if spec.Unknown != "" {
		m.unknown = m.id(spec.Unknown)
	}
	return m, nil
}

func (m *bpe) id(token string) int32 {
	if id, ok := m.ids[token]; ok {
		return id
	}
	return none
}

// A symbol is a token in a linked list. One that was merged into its left neighbour has the id none.
type symbol struct{ id, previous, next int32 }

// A workspace holds the buffers that the words of one text share.
type workspace struct {
	symbols []symbol
	queue   mergeQueue
}

func (w *workspace) add(id int32) {
	at := int32(len(w.symbols))
	w.symbols = append(w.symbols, symbol{id, at - 1, at + 1})
}

// appendWord appends the ids of a word. It takes n log n time, which matters since a SentencePiece-style tokenizer
// sees a whole document as one word.
func (m *bpe) appendWord(ids []int32, word string, w *workspace) []int32 {
	if m.ignoreMerges {
		if id := m.id(word); id != none {
			return append(ids, id)
		}
	}
	m.spell(word, w)
	symbols := w.symbols
	mergeAt := func(at int32) (merge, bool) {
		if at < 0 || int(symbols[at].next) == len(symbols) {
			return merge{}, false
		}
		found, ok := m.merges[pair{symbols[at].id, symbols[symbols[at].next].id}]
		return found, ok
	}
	offer := func(at int32) {
		if found, ok := mergeAt(at); ok {
			w.queue.push(candidate{found, at})
		}
	}
	for at := range symbols {
		offer(int32(at))
	}
	for len(w.queue) > 0 {
		best := w.queue.pop()
		if current, ok := mergeAt(best.at); !ok || current.id != best.id {
			continue // an earlier merge took one of the two
		}
		left := &symbols[best.at]
		right := &symbols[left.next]
		left.id, left.next, right.id = best.id, right.next, none
		if int(left.next) < len(symbols) {
			symbols[left.next].previous = best.at
		}
		offer(left.previous)
		offer(best.at)
	}
	for _, s := range symbols {
		if s.id != none {
			ids = append(ids, s.id)
		}
	}
	return ids
}

// spell fills the workspace with the tokens of the word's characters.
func (m *bpe) spell(word string, w *workspace) {
	w.symbols = w.symbols[:0]
	afterUnknown := false
	for _, r := range word {
		character := string(r)
		id := m.id(character)
		known := id != none || m.hasBytes(character)
		switch {
		case id != none:
			w.add(id)
		case known:
			for _, b := range []byte(character) {
				w.add(m.byteIDs[b])
			}
		case m.unknown != none && (!afterUnknown || !m.fuseUnknown):
			w.add(m.unknown)
		}
		afterUnknown = !known
	}
}

func (m *bpe) hasBytes(character string) bool {
	for _, b := range []byte(character) {
		if m.byteIDs[b] == none {
			return false
		}
	}
	return true
}

// A candidate is a merge of the symbol at a position with the next.
type candidate struct {
	merge
	at int32
}

// A mergeQueue is a heap of candidates, by rank and then from left to right.
type mergeQueue []candidate

func (q mergeQueue) Len() int      { return len(q) }
func (q mergeQueue) Swap(i, j int) { q[i], q[j] = q[j], q[i] }
func (q mergeQueue) Less(i, j int) bool {
	return q[i].rank < q[j].rank || q[i].rank == q[j].rank && q[i].at < q[j].at
}

// Push and Pop carry no value, since a candidate in an interface would be allocated. push and pop move it themselves.
func (q *mergeQueue) Push(any) {}
func (q *mergeQueue) Pop() any { *q = (*q)[:len(*q)-1]; return nil }

func (q *mergeQueue) push(c candidate) {
	*q = append(*q, c)
	heap.Push(q, nil)
}

func (q *mergeQueue) pop() candidate {
	best := (*q)[0]
	heap.Pop(q)
	return best
}
