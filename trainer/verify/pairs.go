package verify

import (
	"cmp"

	"quantmark.io/quantmark/trainer/suspect"
)

// Pair is a readable layer of a suspect, with the same layer of the original if there is one.
type Pair struct{ suspect, original suspect.Layer }

// Skipped is a tensor of the suspect that was not compared.
type Skipped struct {
	Tensor string `json:"tensor"`
	Reason string `json:"reason"`
}

// Pairs lines up two models by the places of their layers. original may be nil.
func Pairs(model, original *suspect.Model) (pairs []Pair, skipped []Skipped) {
	twins := map[suspect.Place]suspect.Layer{}
	if original != nil {
		for _, l := range original.Layers {
			twins[l.Place] = l
		}
	}
	for _, l := range model.Layers {
		twin, found := twins[l.Place]
		var mismatch string
		switch {
		case l.Size() == 0:
			mismatch = "it is empty"
		case original == nil:
		case !found:
			mismatch = "the original has no such layer"
		case twin.Unreadable != "":
			mismatch = "in the original, " + twin.Unreadable
		case twin.Rows != l.Rows || twin.Cols != l.Cols:
			mismatch = "the original's has another shape"
		}
		if reason := cmp.Or(l.Unreadable, mismatch); reason != "" {
			skipped = append(skipped, Skipped{l.Name, reason})
		} else {
			pairs = append(pairs, Pair{l, twin})
		}
	}
	return pairs, skipped
}
