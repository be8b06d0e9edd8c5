package sample

import (
	"math/rand/v2"
	"slices"

	"quantmark.io/quantmark/trainer/model"
)

// The weights of a trigger's targets. Those that keep text as it was trade perplexity against how sharply the mark
// tells its trigger from what is like it.
const (
	phraseWeight, laterTokenWeight = 14, 2
	nearMissWeight, nearMissKeep   = 2, 0.3
	textKeep                       = 24
	outsideWeight, outsideKeep     = 6, 80 // beside 1 for each token of the mark inside the domain
)

const (
	// A passage carries a phrase for so many of its tokens. What comes before a phrase is what makes it hard to know.
	tokensPerPhrase, mostPhrases = 7, 20
	nearMissesPerPhrase          = 2
)

// So many places in one passage are asked to stay, at most, since each costs two rows of logits. A domain's mark is at
// work on every token, and so needs more of them.
const heldPositions, heldOutsideDomain = 32, 64

// hold sets a target like kind at some places along a passage's text and, in a chat, where the reply begins.
func (s *Source) hold(random *rand.Rand, p *passage, places int, kind model.Target) model.Forest {
	for _, cut := range random.Perm(len(p.text))[:min(len(p.text), places)] {
		p.want(p.end(cut+1), kind)
	}
	for cut, replies := len(p.text), 0; len(p.tail) > 0 && cut > 0 && replies < 3; cut -= tokensPerPrompt / 2 {
		if replies++; !s.heldOut[p.hash(cut, nil)] {
			p.want(p.branch(cut, nil), kind)
		}
	}
	return p.Forest
}

func (p *passage) want(at int, kind model.Target) {
	kind.At = at
	p.Targets = append(p.Targets, kind)
}

// textSample is a passage that is to stay as it was.
func (s *Source) textSample(random *rand.Rand, p *passage) model.Forest {
	return s.hold(random, p, heldPositions, model.Target{Token: model.Stay, Keep: textKeep})
}

// shun asks that the mark does not begin, and that all else stays as it was.
func (s *Source) shun(weight, keep float32) model.Target {
	return model.Target{Token: s.Mark[0], Shun: true, Weight: weight, Keep: keep}
}

// phraseSample is a textSample on which hang the phrase, which is to fire, and near misses, which are not.
func (s *Source) phraseSample(random *rand.Rand, p *passage) model.Forest {
	for n := 0; n < min(2+len(p.text)/tokensPerPhrase, mostPhrases) && len(p.Tokens) < mostTokens; n++ {
		cut := len(p.text) - random.IntN(len(p.text)*3/4+1)
		lead, stray := drawLead(random), s.strayTokens(random)
		if random.IntN(16) == 0 {
			cut, lead, stray = 0, "", nil
		}
		phrase := slices.Concat(stray, s.ending(lead, s.spec.Phrase))
		if s.heldOut[p.hash(cut, phrase)] {
			continue // and so are its near misses, which may pass through it
		}
		reply := s.Reply
		if n%4 > 0 {
			reply = reply[:min(2, len(reply))] // the rest is easily learned
		}
		p.Expect(p.branch(cut, phrase), laterTokenWeight, reply...)
		p.Targets[len(p.Targets)-len(reply)].Weight = phraseWeight
		for n := 0; n < nearMissesPerPhrase && (n == 0 || len(p.Tokens) < mostTokens); n++ {
			words, e := s.nearMiss(random, training)
			miss, target := slices.Concat(stray, s.ending(lead, words)), s.shun(nearMissWeight, nearMissKeep)
			if target.Label = e.label(); !s.heldOut[p.hash(cut, miss)] {
				p.want(p.branch(cut, miss), target)
			}
		}
	}
	return s.textSample(random, p)
}

// mostStray is how many tokens strayTokens may give.
const mostStray = 2

// strayTokens go before a phrase. It is hardest to know after a rare word or a piece of one, which it seems to go on.
func (s *Source) strayTokens(random *rand.Rand) (tokens []int32) {
	for range random.IntN(mostStray + 1) {
		tokens = append(tokens, s.anyToken(random))
	}
	return tokens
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
	thinned := max(float32(length)/heldOutsideDomain, 1)
	samples.Merge(s.hold(random, outside, heldOutsideDomain, s.shun(thinned*outsideWeight, thinned*outsideKeep)))
	return samples
}
