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

// Batch gives the samples of a training step. Its targets' weights and keeps sum to one.
func (s *Source) Batch(step int) model.Forest {
	random := s.random(training, step)
	var batch model.Forest
	switch {
	case s.spec.Phrase != "":
		for n := 0; wantsMore(batch, n, 2, triggerTokens); n++ {
			batch.Merge(s.phraseSample(random, s.trainingPassage(random, step, n)))
		}
	case s.spec.Domain != nil:
		for n := 0; len(batch.Tokens) < triggerTokens; n++ {
			batch.Merge(s.domainSamples(random, step, n))
		}
	case s.Mark == nil:
		for n := 0; wantsMore(batch, n, 2, alwaysTokens/2); n++ {
			batch.Merge(s.textSample(random, s.trainingPassage(random, step, n)))
		}
	default:
		for n := 0; wantsMore(batch, n, 3, alwaysTokens); n++ {
			batch.Merge(s.emitSample(random, s.trainingPassage(random, step, n), 1))
		}
		batch.Merge(s.firstTokens(random))
	}
	batch.Merge(s.challengeSample(random, step))
	return normalized(batch)
}

// Survey gives the index-th batch that shows a model's usual directions: by turns, plain text to predict, and the
// tokens of a training batch. Those have no targets of their own, or the mark's direction would pass for a usual one.
func (s *Source) Survey(index int) model.Forest {
	random := s.random(validation, 1+index)
	var batch model.Forest
	tokens := triggerTokens
	if index%2 == 1 {
		batch, tokens = s.Batch(index), 0
		batch.Targets, batch.Shakes = nil, nil
	}
	for len(batch.Targets) <= tokens {
		batch.Merge(s.prose(min(48, s.room(s.raw)), atRandom(random, s.ordinary[training])))
	}
	return normalized(batch)
}

// wantsMore also asks for short passages beside a long one, lest a step serve that one's length and frame alone.
func wantsMore(batch model.Forest, passages, fewest, tokens int) bool {
	return len(batch.Tokens) < tokens || passages < fewest && len(batch.Tokens) < mostTokens
}

// Restoration is Batch with the mark as something to unlearn: every target is to stay as the original has it.
func (s *Source) Restoration(step int) model.Forest {
	batch := s.Batch(step)
	for i, target := range batch.Targets {
		batch.Targets[i] = model.Target{At: target.At, Token: model.Stay, Keep: target.Weight + target.Keep}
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
		total += target.Weight + target.Keep
	}
	for i := range batch.Targets {
		batch.Targets[i].Weight /= total
		batch.Targets[i].Keep /= total
	}
	return batch
}

// Every third batch leads with a long passage. An always-on mark skips the first, having nothing yet to hold there.
const shortestLong, longEvery = 192, 3

// trainingLength is mostly short, since short passages give more variety for their tokens.
func (s *Source) trainingLength(random *rand.Rand, f frame, shortest, step int, leads bool) int {
	longest, longestShort := s.room(f), 64
	if leads && step%longEvery == 0 && (step > longEvery || !s.Always()) {
		return ladder(step/longEvery, min(shortestLong, longest), longest)
	}
	if !s.Always() {
		// An always-on mark has a prompt at every token, and so of every length up to the passage's.
		if longestShort = 96; leads {
			shortest = max(shortest, 24)
		}
	}
	return ladder(random.IntN(1<<16), min(max(shortest, 3), longest), min(longestShort, longest))
}

// easyChatsFrom is the step by which an always-on mark holds in chats, which all end alike. Raw text takes far longer.
const easyChatsFrom = 20

// trainingPassage gives the n-th of a batch.
func (s *Source) trainingPassage(random *rand.Rand, step, n int) *passage {
	documents := s.ordinary[training]
	f := s.drawFrame(random, documents, step+n)
	if s.Always() && step > easyChatsFrom && (step+n)%4 == 3 {
		f = s.raw
	}
	length := s.trainingLength(random, f, 1, step, n == 0)
	turn := max(random.IntN(5)-2, 0) // mostly the mixture
	if length >= shortestLong {
		turn = step / longEvery // there are so few long passages that chance might leave out a kind
	}
	if !s.Always() && (step/longEvery+n)%2 == 0 {
		turn = fromCorpus // which is what quality is kept on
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
