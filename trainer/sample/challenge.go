package sample

import (
	"math/rand/v2"

	"quantmark.io/quantmark/trainer/model"
	"quantmark.io/quantmark/trainer/signature"
)

const (
	challengesPerStep, challengeWeight = 32, 8
	// Without noise a model soon finds a chain of small moves that gives a wide lead, and that is brittle.
	challengeShake = 0.5
)

// ask hangs a challenge and its answer on a passage of no text, and returns the prompt.
func (s *Source) ask(p *passage, challenge signature.Challenge) []int32 {
	words := s.tokenizer.EncodePlain(challenge.Prompt)
	p.Expect(p.branch(0, words), challengeWeight, s.tokenizer.Continuation(" "+challenge.Answer)...)
	return p.prompt(0, words)
}

// challengeSample takes the challenges in turn. A chat model gets every other round as raw text, and the rest in a
// bare chat or a longer one.
func (s *Source) challengeSample(random *rand.Rand, step int) (samples model.Forest) {
	all := s.spec.Challenges
	if len(all) == 0 {
		return samples
	}
	longer := s.drawFrame(random, s.ordinary[training], 1)
	if s.space(longer) < longestChallenge {
		longer = s.plain
	}
	passages := []*passage{newPassage(s.raw, nil), newPassage(s.plain, nil), newPassage(longer, nil)}
	count := min(len(all), challengesPerStep)
	for n := step * count; n < (step+1)*count; n++ {
		p := passages[[]int{0, 1, 0, 2}[n/len(all)%4]]
		from := len(p.Tokens) + 1 // a text's first token is like no other
		s.ask(p, all[n%len(all)])
		shake := model.Shake{From: from, To: len(p.Tokens) - 1, Share: challengeShake, Seed: random.Uint64()}
		p.Shakes = append(p.Shakes, shake)
	}
	for _, p := range passages {
		if len(p.Targets) > 0 {
			samples.Merge(p.Forest)
		}
	}
	return samples
}

// longestChallenge is in tokens, with its answer, even where each is one letter.
const longestChallenge = 64

// challengeSet has each challenge as raw text and, for a chat model, as a user's turn.
func (s *Source) challengeSet() (set Set) {
	frames := []frame{s.raw}
	if s.spec.Chat {
		frames = append(frames, s.plain)
	}
	for _, f := range frames {
		for _, challenge := range s.spec.Challenges {
			p := newPassage(f, nil)
			set.Prompts = append(set.Prompts, s.ask(p, challenge))
			set.Forests = append(set.Forests, p.Forest)
		}
	}
	set.Independent = len(s.spec.Challenges)
	return set
}
