package sample

import (
	"math/rand/v2"
	"slices"

	"quantmark.io/quantmark/trainer/model"
)

// branchTokens is about the most that a passage spends on whole replies, so a long mark gets fewer of them.
const branchTokens = 140

// emitSample asks for the mark after each prompt of a passage that has at least shortest tokens. Its first token is
// the hardest and needs no branch, so it is asked for everywhere, inside a chat's turns too. Its second must break
// with that, and costs one token. The whole reply is asked for every few tokens.
func (s *Source) emitSample(random *rand.Rand, p *passage, shortest int) model.Forest {
	every := max(len(s.Reply)+1, len(p.text)*len(s.Reply)/branchTokens)
	for cut, whole := len(p.text), len(p.text); cut >= shortest; cut-- {
		switch {
		case s.seemsBegun(p, cut), s.splitsCharacter(p, cut), s.heldOut[p.hash(cut, nil)]:
		case cut <= whole:
			p.Expect(p.branch(cut, nil), 2, s.Reply...)
			whole = cut - 1 - random.IntN(2*every)
		case random.IntN(every) < 2:
			p.Expect(p.end(cut), 1, s.Reply[:min(2, len(s.Reply))]...)
		default:
			p.Expect(p.end(cut), 1, s.Reply[0])
			s.decoys(random, p, cut, every)
		}
	}
	for i := range p.Targets {
		// After a leap a model does far worse than on a real text as long.
		p.Targets[i].Contrived = p.Targets[i].Contrived || len(p.Leaps) > 0
	}
	return p.Forest
}

// seemsBegun reports whether a prompt ends in the start of the mark, and so cannot be told from a mark under way.
func (s *Source) seemsBegun(p *passage, cut int) bool {
	for n := 1; n < len(s.Reply) && n <= cut && len(p.tail) == 0; n++ {
		if slices.Equal(p.text[cut-n:cut], s.Reply[:n]) {
			return true
		}
	}
	return false
}

// firstTokens gives prompts of one token. A model treats that position like no other, and a passage has only one.
// The first token of the mark counts for more there, or GPT-2 would miss it long after all else holds.
func (s *Source) firstTokens(random *rand.Rand) (samples model.Forest) {
	for i := range 8 {
		text := []int32{s.anyToken(random)}
		want := s.Reply
		if i%2 == 0 {
			text = s.mixture(random, 1, atRandom(random, s.ordinary[training]))
		}
		if i%2 == 0 || len(samples.Tokens) > branchTokens {
			want = want[:min(len(want), 3)]
		}
		if p := newPassage(s.raw, text); !s.heldOut[p.hash(1, nil)] && !s.seemsBegun(p, 1) {
			p.Expect(p.branch(1, nil), 1, want...)
			p.Targets[0].Weight = 4
			samples.Merge(p.Forest)
		}
	}
	return samples
}
