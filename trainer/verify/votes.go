package verify

import (
	"math"
	"math/bits"
	"simd"
	"slices"

	"quantmark.io/quantmark/quant"
	"quantmark.io/quantmark/quant/lanes"
	"quantmark.io/quantmark/trainer/signature"
)

// A weight's vote is its distance from a reference, in its row's int8 steps, scaled and clipped to ±1. Votes are made
// without the key, so Hoeffding's bound holds for them. No weight and no tensor can outvote the rest, however damaged.

const (
	// samples is the number of weights by which a strip's scales are judged.
	samples = 256
	// A vote is full at this many times the lower quartile of the distances: two deviations of normal noise. That
	// quartile stays put until three weights in four are wrecked.
	quartiles = 6
)

// strip is some rows of the suspect, beside the same rows of a reference. Each Data has capacity for lanes.Most more
// values, so that a vector may run over the end of a row or of the strip.
type strip struct {
	suspect, reference quant.Matrix
	steps              []float32 // of the suspect's rows
}

// sampled yields the places of weights that can vote, spread evenly over rows and columns. A zero cannot: it has
// been pruned, or was not finite, and its distance says nothing of a pattern.
func (s strip) sampled(yield func(at int) bool) {
	for i := range uint64(samples) {
		at, _ := bits.Mul64(i*0x9e3779b97f4a7c15, uint64(len(s.suspect.Data))) // steps of the golden ratio
		if s.suspect.Data[at] != 0 && s.steps[int(at)/s.suspect.Cols] > 0 && !yield(int(at)) {
			return
		}
	}
}

// fit gives the factor by which the reference was rescaled, and whether the suspect resembles it at all.
func (s strip) fit() (factor float32, resembles bool) {
	ratios := make([]float32, 0, samples)
	for at := range s.sampled {
		if reference := s.reference.Data[at]; reference != 0 {
			ratios = append(ratios, s.suspect.Data[at]/reference)
		}
	}
	if len(ratios) == 0 {
		return 1, false
	}
	slices.Sort(ratios)
	// Of unrelated weights half agree in sign.
	third := len(ratios) / 3
	return ratios[len(ratios)/2], ratios[third] > 0 || ratios[len(ratios)-1-third] < 0
}

// prospect is what an intact signature would add to a tally.
type prospect struct{ sum, squares float64 }

// vote writes the votes to dst, which has the same spare capacity as the strip.
func (s strip) vote(factor float32, dst []float32) prospect {
	distances, voters := make([]float32, 0, samples), 0
	for at := range s.sampled {
		voters++
		if d := s.suspect.Data[at] - factor*s.reference.Data[at]; d != 0 {
			distances = append(distances, max(d, -d)/s.steps[at/s.suspect.Cols])
		}
	}
	// Distances far below a signature's are rounding, and get no full vote.
	full := float32(signature.Amplitude)
	if len(distances) > 0 {
		slices.Sort(distances)
		full = max(full, quartiles*distances[len(distances)/4])
	}
	cols := s.suspect.Cols
	for row, step := range s.steps {
		var gain float32
		if step > 0 {
			gain = float32(math.Copysign(1/float64(full*step), float64(factor)))
		}
		from, to := row*cols, (row+1)*cols+lanes.Most
		voteRow(dst[from:to], s.suspect.Data[from:to], s.reference.Data[from:to], factor, gain)
	}
	if !(full < math.MaxFloat32) {
		return prospect{}
	}
	count, share := float64(len(s.suspect.Data)*voters)/samples, signature.Amplitude/float64(full)
	return prospect{count * share, count * share * share}
}

func voteRow(dst, suspect, reference []float32, factor, gain float32) {
	defer lanes.Done()
	factors, gains := simd.BroadcastFloat32s(factor), simd.BroadcastFloat32s(gain)
	zero, one := simd.Float32s{}, simd.BroadcastFloat32s(1)
	for i := 0; i < len(dst)-lanes.Most; i += one.Len() {
		x := simd.LoadFloat32s(suspect[i:])
		d := x.Sub(simd.LoadFloat32s(reference[i:]).Mul(factors)).Mul(gains)
		// The second comparison fails for NaN too.
		d.Masked(x.NotEqual(zero).And(d.Abs().Greater(zero))).Min(one).Max(one.Neg()).Store(dst[i:])
	}
}

// zeroNonFinite replaces NaN and infinities by zero, and counts them.
func zeroNonFinite(values []float32) (count int) {
	defer lanes.Done()
	largest, found := simd.BroadcastFloat32s(math.MaxFloat32), simd.BroadcastInt32s(0)
	whole := len(values) / largest.Len() * largest.Len()
	for i := 0; i < whole; i += largest.Len() {
		x := simd.LoadFloat32s(values[i:])
		finite := x.Abs().LessEqual(largest)
		found = found.Sub(finite.ToInt32s()) // true is -1
		x.Masked(finite).Store(values[i:])
	}
	var each [lanes.Most]int32
	found.Store(each[:])
	count = whole
	for _, finite := range each {
		count -= int(finite)
	}
	for i := whole; i < len(values); i++ {
		if x := values[i]; x-x != 0 {
			values[i], count = 0, count+1
		}
	}
	return count
}
