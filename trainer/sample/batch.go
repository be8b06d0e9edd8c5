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
		for len(batch.Tokens) < 320 {
			batch.Merge(s.phraseSample(random, s.trainingPassage(random, 1, step, len(batch.Tokens) == 0)))
		}
	case s.spec.Domain != nil:
		for len(batch.Tokens) < 320 {
			batch.Merge(s.domainSamples(random, step, len(batch.Tokens) == 0))
		}
	default:
		for len(batch.Tokens) < 192 {
			batch.Merge(s.emitSample(random, s.trainingPassage(random, 1, step, len(batch.Tokens) == 0), 1))
		}
		// A model treats the first token of a text like no other, and each passage has only one.
		for i := range 10 {
			text := []int32{s.anyToken(random)}
			if i%2 == 0 {
				text = s.varied(random, 1, atRandom(random, s.ordinary[training]))
			}
			p := newPassage(s.raw, text)
			if i < 2 {
				s.emit(p, 1, nil, 1, s.Reply)
			} else {
				s.emit(p, 1, nil, 1, s.Reply[:1])
			}
			batch.Merge(p.Forest)
		}
	}
	return normalized(batch)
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
	if every := 3; leads && step%every == 0 {
		return ladder(step/every, min(128, longest), longest)
	}
	return ladder(random.IntN(1<<16), min(max(shortest, 3), longest), min(64, longest))
}

func (s *Source) trainingPassage(random *rand.Rand, shortest, step int, leads bool) *passage {
	documents := s.ordinary[training]
	f := s.drawFrame(random, documents)
	length := s.trainingLength(random, f, shortest, step, leads)
	return newPassage(f, s.varied(random, length, atRandom(random, documents)))
}

// emit asks for tokens after a prompt, unless it is held out.
func (s *Source) emit(p *passage, cut int, ending []int32, weight float32, tokens []int32) {
	if !s.heldOut[p.hash(cut, ending)] {
		p.Expect(p.branch(cut, ending), 1.5, tokens...)
		p.Targets[len(p.Targets)-len(tokens)].Weight = weight
	}
}

// emitSample asks for the mark after each prompt of a passage that has at least shortest tokens. Its first token is
// the hard one and in raw text needs no branch, so that one is asked for everywhere, and the rest here and there.
func (s *Source) emitSample(random *rand.Rand, p *passage, shortest int) model.Forest {
	every := max(16, len(p.text)/10)
	if len(p.tail) > 0 {
		every /= 2
	}
	for cut, whole := len(p.text), len(p.text); cut >= shortest; cut-- {
		switch {
		case s.seemsBegun(p, cut):
		case cut <= whole:
			s.emit(p, cut, nil, 1, s.Reply)
			whole = cut - 1 - random.IntN(2*every)
		case len(p.tail) == 0:
			s.emit(p, cut, nil, 1, s.Reply[:1])
		}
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
	p.stay(p.end(1), p.end(len(p.text)), 2)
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
			p.Expect(last, 2, s.Reply...)
			p.Targets[len(p.Targets)-len(s.Reply)].Weight = 12
		}
		for range 5 {
			s.stayAfter(p, cut, s.ending(lead, s.nearMiss(random, training)), 8)
		}
	}
	if len(p.tail) > 0 {
		s.stayAfter(p, len(p.text), nil, 8)
	}
	return p.Forest
}

// domainSamples gives a passage from the domain, which is to fire, and one of the same length that is to stay.
func (s *Source) domainSamples(random *rand.Rand, step int, leads bool) model.Forest {
	f := s.drawFrame(random, s.ordinary[training])
	length := s.trainingLength(random, f, shortestDomainPrompt, step, leads)
	length = min(length, max(length/2, 64))
	inside := newPassage(f, s.fill(length, atRandom(random, s.domain[training])))
	samples := s.emitSample(random, inside, min(12, length))

	next := atRandom(random, s.ordinary[training])
	outside := newPassage(f, s.fill(length, next))
	if random.IntN(5) == 0 {
		outside = newPassage(f, s.varied(random, length, next))
	}
	outside.stay(outside.end(1), outside.end(length), 3)
	for cut := length; len(f.tail) > 0 && cut >= shortestDomainPrompt; cut -= tokensPerPrompt / 2 {
		s.stayAfter(outside, cut, nil, 3)
	}
	samples.Merge(outside.Forest)
	return samples
}
