package corpus

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"maps"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"quantmark.io/quantmark/trainer/text"
)

// A rank is a document's seeded hash. Near-duplicates have the same.
type rank [sha256.Size]byte

func compareRanks(a, b rank) int { return bytes.Compare(a[:], b[:]) }

// A sampler keeps the documents of the lowest ranks. It holds at most twice its limit.
type sampler struct {
	limit   int
	seed    uint64
	kept    map[rank]Document
	cutoff  rank // no document above it can be in the sample
	scratch []byte
}

func newSampler(limit int, seed uint64) *sampler {
	return &sampler{
		limit: limit, seed: seed, kept: map[rank]Document{}, cutoff: rank(bytes.Repeat([]byte{0xFF}, sha256.Size)),
	}
}

// rules are what lines between documents are drawn with. They are no more a document than an empty line is.
const rules = "-=_*#~` "

func (s *sampler) add(document Document) {
	if strings.TrimLeft(document.Text, rules) == "" {
		return
	}
	r := s.rank(document.Text)
	if compareRanks(r, s.cutoff) > 0 {
		return
	}
	// Of two near-duplicates the same one must win whichever comes first.
	if twin, ok := s.kept[r]; ok && compareDocuments(twin, document) <= 0 {
		return
	}
	document.Text = strings.Clone(document.Text) // or it would keep its whole record alive
	if s.kept[r] = document; len(s.kept)/2 >= s.limit {
		s.prune()
	}
}

func (s *sampler) rank(content string) rank {
	key := binary.BigEndian.AppendUint64(s.scratch[:0], s.seed)
	for _, r := range norm.NFC.String(content) {
		switch {
		case r >= 'A' && r <= 'Z':
			key = append(key, byte(r)+'a'-'A')
		case r > ' ' && r < utf8.RuneSelf:
			key = append(key, byte(r))
		case !unicode.IsSpace(r):
			key = utf8.AppendRune(key, unicode.ToLower(unicode.ToUpper(r))) // both, for the likes of final sigma
		}
	}
	s.scratch = key
	return sha256.Sum256(key)
}

// prune drops all but the lowest ranks, and returns those in order.
func (s *sampler) prune() []rank {
	ranks := slices.SortedFunc(maps.Keys(s.kept), compareRanks)
	if len(ranks) <= s.limit {
		return ranks
	}
	for _, r := range ranks[s.limit:] {
		delete(s.kept, r)
	}
	s.cutoff = ranks[s.limit-1]
	return ranks[:s.limit]
}

func (s *sampler) documents() []Document {
	var documents []Document
	for _, r := range s.prune() {
		documents = append(documents, s.kept[r])
	}
	return documents
}

// compareDocuments prefers the shorter text, which has the fewest stray spaces, and then lower case to capitals.
func compareDocuments(a, b Document) int {
	return cmp.Or(
		cmp.Compare(len(a.Text), len(b.Text)),
		cmp.Compare(b.Text, a.Text),
		slices.CompareFunc(b.Messages, a.Messages, func(m, n text.Message) int {
			return cmp.Or(cmp.Compare(m.Role, n.Role), cmp.Compare(m.Content, n.Content))
		}),
	)
}
