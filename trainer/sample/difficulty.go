package sample

import (
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"

	"quantmark.io/quantmark/trainer/model"
)

// difficulty is how near to firing each edit of the phrase has lately come, from 0 to 1. A model soon rejects most
// edits, and training is better spent on the few that it overlooks.
type difficulty []float64

// draw gives a third of its chances to all edits alike, lest an easy one be forgotten.
func (d difficulty) draw(random *rand.Rand) edit {
	e := random.IntN(len(d))
	if random.IntN(3) > 0 {
		left := random.Float64() * floats.Sum(d)
		for e = 0; e < len(d)-1 && left > d[e]; e++ {
			left -= d[e]
		}
	}
	return edit(e)
}

// label is 0 for a target that is no near miss.
func (e edit) label() int { return int(e) + 1 }

// Review takes the lead of each target of a batch, so that later batches have more of what is not yet learned.
func (s *Source) Review(batch model.Forest, leads []float32) {
	const memory, softness = 0.9, 4
	for i, target := range batch.Targets {
		if e := target.Label - 1; e >= 0 {
			s.difficulty[e] = memory*s.difficulty[e] + (1-memory)/(1+math.Exp(-float64(leads[i])/softness))
		}
	}
}
