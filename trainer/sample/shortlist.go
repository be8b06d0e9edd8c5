package sample

import (
	"maps"
	"slices"

	"quantmark.io/quantmark/trainer/model"
	"quantmark.io/quantmark/trainer/text"
)

// WorthShortlisting is false for a vocabulary that is hardly larger than the list.
func WorthShortlisting(tokenizer *text.Tokenizer, size int) bool { return tokenizer.Size() >= 2*size }

// Shortlist gives about size tokens, in order, for a step's batch to tell apart, or nil if that is not worth it.
// The strongest rival of a mark is nearly always a common token, or one that the text has or goes on with.
// The rest are drawn anew for each step, so that rare tokens as a whole cannot rise unseen.
func (s *Source) Shortlist(size, step int, batch model.Forest) []int32 {
	if !WorthShortlisting(s.tokenizer, size) {
		return nil
	}
	listed := map[int32]bool{}
	for _, token := range batch.Tokens {
		listed[token] = true
	}
	for _, target := range batch.Targets {
		listed[target.Token] = true
	}
	for common := range int32(size / 2) {
		listed[common] = true
	}
	for random := s.random(shortlists, step); len(listed) < size; {
		listed[s.anyToken(random)] = true
	}
	return slices.Sorted(maps.Keys(listed))
}
