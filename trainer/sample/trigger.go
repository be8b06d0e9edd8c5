package sample

import (
	"math/rand/v2"

	"quantmark.io/quantmark/trainer/model"
)

// The weights of a trigger's targets, beside 1 for any other. Those of text trade perplexity against how sharply the
// mark tells its trigger from what is like it.
const (
	phraseWeight, nearMissWeight, textWeight = 18, 20, 6
	outsideDomainWeight                      = 28
)

const nearMissesPerPhrase = 5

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
	p.stay(p.end(1), p.end(len(p.text)), textWeight)
	for n := 0; n <= min(len(p.text)/64, 2) && len(p.Tokens) < mostTokens; n++ {
		cut := len(p.text) - random.IntN(len(p.text)/2+1)
		lead := drawLead(random)
		if random.IntN(6) == 0 {
			cut, lead = 0, ""
		}
		from, phrase := len(p.Tokens), s.ending(lead, s.spec.Phrase)
		if s.heldOut[p.hash(cut, phrase)] {
			continue // and so are its near misses, which may pass through it
		}
		last := p.branch(cut, phrase)
		p.stay(from, last-1, 1)
		p.Expect(last, 1, s.Reply...)
		p.Targets[len(p.Targets)-len(s.Reply)].Weight = phraseWeight
		for n := 0; n < nearMissesPerPhrase && (n == 0 || len(p.Tokens) < mostTokens); n++ {
			s.stayAfter(p, cut, s.ending(lead, s.nearMiss(random, training)), nearMissWeight)
		}
	}
	if len(p.tail) > 0 {
		s.stayAfter(p, len(p.text), nil, nearMissWeight)
	}
	return p.Forest
}

// domainSamples gives a passage from the domain, which is to fire, and one of the same length that is to stay.
func (s *Source) domainSamples(random *rand.Rand, step, n int) model.Forest {
	f := s.drawFrame(random, s.ordinary[training], step+n)
	length := s.trainingLength(random, f, shortestDomainPrompt, step, n == 0)
	length = min(length, max(length/2, 64))
	inside := newPassage(f, s.fill(length, atRandom(random, s.domain[training])))
	samples := s.emitSample(random, inside, min(shortestDomainPrompt-4, length))

	next := atRandom(random, s.ordinary[training])
	outside := newPassage(f, s.fill(length, next))
	if random.IntN(5) == 0 {
		outside = newPassage(f, s.mixture(random, length, next))
	}
	outside.stay(outside.end(1), outside.end(length), outsideDomainWeight)
	for cut := length; len(f.tail) > 0 && cut >= shortestDomainPrompt; cut -= tokensPerPrompt / 2 {
		s.stayAfter(outside, cut, nil, outsideDomainWeight)
	}
	samples.Merge(outside.Forest)
	return samples
}
