package sample

import (
	"math/rand/v2"

	"quantmark.io/quantmark/trainer/corpus"
	"quantmark.io/quantmark/trainer/model"
)

// A batch is filled with passages until it has this many tokens.
const alwaysTokens, triggerTokens = 192, 320

// mostTokens is where a tree stops growing, however long the mark and the phrase. Attention costs its square.
const mostTokens = 1024

// Batch gives the samples of a training step. Its targets' weights sum to one.
func (s *Source) Batch(step int) model.Forest {
	random := s.random(training, step)
	var batch model.Forest
	switch {
	case s.spec.Phrase != "":
		for n := 0; wantsMore(batch, n, triggerTokens); n++ {
			batch.Merge(s.phraseSample(random, s.trainingPassage(random, step, n)))
		}
	case s.spec.Domain != nil:
		for n := 0; len(batch.Tokens) < triggerTokens; n++ {
			batch.Merge(s.domainSamples(random, step, n))
		}
	default:
		for n := 0; wantsMore(batch, n, alwaysTokens); n++ {
			batch.Merge(s.emitSample(random, s.trainingPassage(random, step, n), 1))
		}
		batch.Merge(s.firstTokens(random))
	}
	return normalized(batch)
}

// wantsMore also asks for short passages beside a long one, lest a step serve that one's length and frame alone.
func wantsMore(batch model.Forest, passages, tokens int) bool {
	return len(batch.Tokens) < tokens || passages < 3 && len(batch.Tokens) < mostTokens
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

const shortestLong = 192

// longEvery is the number of steps from one long passage to the next. An always-on mark takes only some fifteen.
func (s *Source) longEvery() int {
	if s.Always() {
		return 3
	}
	return 6
}

// trainingLength is mostly short, since short passages give more variety for their tokens. Now and then a batch
// leads with a long one.
func (s *Source) trainingLength(random *rand.Rand, f frame, shortest, step int, leads bool) int {
	longest := s.room(f)
	if every := s.longEvery(); leads && step%every == 0 {
		return ladder(step/every, min(shortestLong, longest), longest)
	}
	return ladder(random.IntN(1<<16), min(max(shortest, 3), longest), min(64, longest))
}

// trainingPassage gives the n-th of a batch.
func (s *Source) trainingPassage(random *rand.Rand, step, n int) *passage {
	documents := s.ordinary[training]
	f := s.drawFrame(random, documents, step+n)
	length := s.trainingLength(random, f, 1, step, n == 0)
	turn := max(random.IntN(5)-2, 0) // mostly the mixture
	if length >= shortestLong {
		turn = step / s.longEvery() // there are so few long passages that chance might leave out a kind
	}
	p := newPassage(f, s.varied(random, turn, length, atRandom(random, documents)))
	if s.spec.LearnedPositions && s.Always() && n > 0 && length > 1 {
		// A leap reaches the late positions at the cost of a short passage. What a model predicts after one is erratic,
		// so it is no place to ask it to stay as it was.
		leap := model.Leap{At: p.end(2 + random.IntN(min(length-1, 4))), Positions: random.IntN(s.space(f) - length + 1)}
		p.Leaps = append(p.Leaps, leap)
	}
	return p
}
