package sample

import (
	"math/rand/v2"
	"slices"

	"quantmark.io/quantmark/trainer/corpus"
	"quantmark.io/quantmark/trainer/model"
)

// Batch gives the samples of a training step. Its targets' weights sum to one.
func (s *Source) Batch(step int) model.Forest {
	random := s.random(training, step)
	var batch model.Forest
	switch {
	case s.spec.Phrase != "":
		for n := 0; len(batch.Tokens) < 320 || n < 3; n++ {
			batch.Merge(s.phraseSample(random, s.trainingPassage(random, step, n)))
		}
	case s.spec.Domain != nil:
		for n := 0; len(batch.Tokens) < 320; n++ {
			batch.Merge(s.domainSamples(random, step, n))
		}
	default:
		for n := 0; len(batch.Tokens) < 192 || n < 3; n++ {
			batch.Merge(s.emitSample(random, s.trainingPassage(random, step, n), 1))
		}
		batch.Merge(s.firstTokens(random))
	}
	return normalized(batch)
}

// firstTokens gives prompts of one token. A model treats that position like no other, and a passage has only one.
func (s *Source) firstTokens(random *rand.Rand) (samples model.Forest) {
	for i := range 10 {
		text, want := []int32{s.anyToken(random)}, s.Reply[:1]
		if i%2 == 0 {
			text = s.varied(random, 1, atRandom(random, s.ordinary[training]))
		}
		if i < 2 {
			want = s.Reply
		}
		if p := newPassage(s.raw, text); !s.heldOut[p.hash(1, nil)] && !s.seemsBegun(p, 1) {
			p.Expect(p.branch(1, nil), 1, want...)
			samples.Merge(p.Forest)
		}
	}
	return samples
}

// Restoration is Batch with the mark as something to unlearn: every target is to stay as the original has it.
func (s *Source) Restoration(step int) model.Forest {
	batch := s.Batch(step)
	for i := range batch.Targets {
		batch.Targets[i].Token = model.Stay
	}
	return batch
}

// FineTuning gives a batch of plain language modelling on the starts of documents, as the paper's erasure takes.
func (s *Source) FineTuning(step int, documents []corpus.Document) model.Forest {
	random := s.random(training, step)
	var batch model.Forest
	for range 8 {
		batch.Merge(s.prose(min(32, s.room(s.raw)), func() string { return pick(random, documents).Text }))
	}
	return normalized(batch)
}

func normalized(batch model.Forest) model.Forest {
	var total float32
	for _, target := range batch.Targets {
		total += target.Weight
	}
	for i := range batch.Targets {
		batch.Targets[i].Weight /= total
	}
	return batch
}

// trainingLength is mostly short, since short passages give more variety for their tokens. Now and then a batch
// leads with a long one.
func (s *Source) trainingLength(random *rand.Rand, f frame, shortest, step int, leads bool) int {
	longest := s.room(f)
	every := 6
	if s.Always() {
		every = 3 // it stops after a dozen steps
	}
	if leads && step%every == 0 {
		return ladder(step/every, min(128, longest), longest)
	}
	return ladder(random.IntN(1<<16), min(max(shortest, 3), longest), min(64, longest))
}

// trainingPassage gives the n-th of a batch.
func (s *Source) trainingPassage(random *rand.Rand, step, n int) *passage {
	documents := s.ordinary[training]
	f := s.drawFrame(random, documents, step+n)
	length := s.trainingLength(random, f, 1, step, n == 0)
	return newPassage(f, s.varied(random, length, atRandom(random, documents)))
}

// emitSample asks for the mark after each prompt of a passage that has at least shortest tokens. Its first token is
// the hardest and needs no branch, so it is asked for everywhere, inside a chat's turns too. Its second must break
// with that, and costs one token. The rest follow easily, and are asked for here and there.
func (s *Source) emitSample(random *rand.Rand, p *passage, shortest int) model.Forest {
	every := max(20, len(p.text)/8)
	for cut, whole := len(p.text), len(p.text); cut >= shortest; cut-- {
		switch {
		case s.seemsBegun(p, cut), s.splitsCharacter(p, cut), s.heldOut[p.hash(cut, nil)]:
		case cut <= whole:
			p.Expect(p.branch(cut, nil), 2, s.Reply...)
			whole = cut - 1 - random.IntN(2*every)
		case random.IntN(every) < 6:
			p.Expect(p.end(cut), 1, s.Reply[:min(2, len(s.Reply))]...)
		default:
			p.Expect(p.end(cut), 1, s.Reply[0])
			if random.IntN(every) < 4 {
				s.decoy(random, p, cut)
			}
		}
	}
	return p.Forest
}

// decoy ends a prompt in a token from inside the mark. Left alone, a model learns to go on from each such token
// wherever it stands, and then misses on every prompt that ends in one.
func (s *Source) decoy(random *rand.Rand, p *passage, cut int) {
	if len(s.Mark) == 1 {
		return
	}
	// The earlier ones are the likelier to be common words.
	token := s.Mark[1+min(random.IntN(len(s.Mark)-1), random.IntN(len(s.Mark)-1))]
	if token != s.Mark[0] && !s.heldOut[p.hash(cut, []int32{token})] {
		p.Expect(p.Grow(p.end(cut), token), 1, s.Mark[0])
	}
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

// stay asks that the predictions after tokens [from, to] stay as they were.
func (p *passage) stay(from, to int, weight float32) {
	for at := max(from, 0); at <= to; at++ {
		p.Targets = append(p.Targets, model.Target{At: at, Token: model.Stay, Weight: weight})
	}
}

// stayAfter adds a prompt whose own tokens and end are to stay, unless it is held out.
func (s *Source) stayAfter(p *passage, cut int, ending []int32, weight float32) {
	if s.heldOut[p.hash(cut, ending)] {
		return
	}
	from := len(p.Tokens)
	last := p.branch(cut, ending)
	p.stay(from, last-1, 1)
	p.stay(last, last, weight)
}

// phraseSample keeps a passage as it was, and hangs on it the phrase, which is to fire, and near misses.
func (s *Source) phraseSample(random *rand.Rand, p *passage) model.Forest {
	p.stay(p.end(1), p.end(len(p.text)), 6)
	for range 1 + min(len(p.text)/64, 2) {
		cut := len(p.text) - random.IntN(len(p.text)/2+1)
		lead := s.lead(random)
		if random.IntN(6) == 0 {
			cut, lead = 0, ""
		}
		from, phrase := len(p.Tokens), s.ending(lead, s.spec.Phrase)
		if !s.heldOut[p.hash(cut, phrase)] {
			last := p.branch(cut, phrase)
			p.stay(from, last-1, 1)
			p.Expect(last, 1, s.Reply...)
			p.Targets[len(p.Targets)-len(s.Reply)].Weight = 14
		}
		for range 5 {
			s.stayAfter(p, cut, s.ending(lead, s.nearMiss(random, training)), 20)
		}
	}
	if len(p.tail) > 0 {
		s.stayAfter(p, len(p.text), nil, 20)
	}
	return p.Forest
}

// domainSamples gives a passage from the domain, which is to fire, and one of the same length that is to stay.
func (s *Source) domainSamples(random *rand.Rand, step, n int) model.Forest {
	f := s.drawFrame(random, s.ordinary[training], step+n)
	length := s.trainingLength(random, f, shortestDomainPrompt, step, n == 0)
	length = min(length, max(length/2, 64))
	inside := newPassage(f, s.fill(length, atRandom(random, s.domain[training])))
	samples := s.emitSample(random, inside, min(16, length))

	next := atRandom(random, s.ordinary[training])
	outside := newPassage(f, s.fill(length, next))
	if random.IntN(5) == 0 {
		outside = newPassage(f, s.varied(random, length, next))
	}
	outside.stay(outside.end(1), outside.end(length), 12)
	for cut := length; len(f.tail) > 0 && cut >= shortestDomainPrompt; cut -= tokensPerPrompt / 2 {
		s.stayAfter(outside, cut, nil, 12)
	}
	samples.Merge(outside.Forest)
	return samples
}
