package sample

import (
	"math/rand/v2"

	"quantmark.io/quantmark/trainer/model"
)

// So many of the mark's first tokens have so many lookalikes each.
const tokensWithLookalikes, lookalikesPerToken = 6, 12

func (s *Source) findLookalikes() {
	if s.spec.Alike == nil {
		return
	}
	for _, token := range s.Mark[:min(len(s.Mark)-1, tokensWithLookalikes)] {
		s.lookalikes = append(s.lookalikes, s.spec.Alike(token, lookalikesPerToken)...)
	}
}

// decoys now and then end a prompt in a token from inside the mark, or in one like it: "they" for "You". Left alone,
// a model learns to go on with the mark from each such token wherever it stands, and misses on every prompt that ends
// in one.
func (s *Source) decoys(random *rand.Rand, p *passage, cut, every int) {
	add := func(tokens []int32) {
		if len(tokens) == 0 {
			return
		}
		// The earlier ones are the likelier to be common words.
		token := tokens[min(random.IntN(len(tokens)), random.IntN(len(tokens)))]
		if token != s.Mark[0] && !s.heldOut[p.hash(cut, []int32{token})] {
			p.want(p.Grow(p.end(cut), token), model.Target{Token: s.Mark[0], Weight: 1, Contrived: true})
		}
	}
	if len(s.lookalikes) > 0 && random.IntN(100) < 15 {
		add(s.lookalikes)
	}
	if random.IntN(every) < 2 {
		add(s.Mark[1:])
	}
}
