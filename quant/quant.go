// Package quant computes what real quantizers make of a weight matrix, and how far each weight can move before they
// would make anything else of it.
//
// Every quantizer here splits a matrix into groups, takes a group's scale from its peak (the weight of largest
// magnitude), and rounds each weight to the nearest of a few levels. While the peak stays put, a code is a monotone
// function of its weight alone, so the values that keep it form an interval.
//
// Weights must be finite. Calls are single-threaded and safe to run side by side.
package quant

import (
	"fmt"
	"slices"
	"strings"
)

// Matrix is a linear layer's weight in [out, in] layout: row r is Data[r*Cols : (r+1)*Cols].
type Matrix struct {
	Rows, Cols int
	Data       []float32
}

// Quantizer describes one real tool's quantization. Get one from Lookup or All.
type Quantizer struct {
	// Name is how a job refers to it.
	Name string

	// block is the number of weights in a group, a divisor of tileAlignment. Zero makes each row a group.
	block int
	// blocksSpanRows is set if blocks run on from row to row. Otherwise the tool leaves a matrix unquantized unless
	// its rows hold whole blocks.
	blocksSpanRows bool
	// signedPeak is set if the scale takes the sign of the group's first weight of largest magnitude.
	signedPeak bool

	// input is what the tool casts to after the model has been loaded, in whichever precision.
	input Precision

	// levels are the values that the codes stand for, ascending, in units of the group's step.
	levels []float32
	// peakLevel is the level of the peak: a group's step is peak / peakLevel.
	peakLevel float32
	// stepPrecision is the precision in which the tool stores the step.
	stepPrecision Precision

	// code gives each weight its index into levels, with the tool's own arithmetic. peaks holds the peak of each
	// weight's group. The slices are whole vectors.
	code func(codes []int32, weights, peaks []float32)
}

// BnbInt8 is the quantizer that is always preserved, and that Int8 computes.
func BnbInt8() Quantizer { return bnbInt8 }

// All lists the quantizers that can be preserved, bnb-int8 first.
func All() []Quantizer {
	return []Quantizer{bnbInt8, bnbNF4, bnbFP4, ggufQ8, ggufQ4}
}

// Lookup finds a quantizer by name.
func Lookup(name string) (Quantizer, error) {
	var names []string
	for _, q := range All() {
		if q.Name == name {
			return q, nil
		}
		names = append(names, q.Name)
	}
	return Quantizer{}, fmt.Errorf("quantizer %q cannot be preserved: choose from %s "+
		"(K-quants, importance matrices, GPTQ and AWQ search for their scales, so no exact interval exists for them)",
		name, strings.Join(names, ", "))
}

// skips reports whether the tool leaves the matrix in floats.
func (q Quantizer) skips(w Matrix) bool {
	return q.block != 0 && !q.blocksSpanRows && w.Cols%q.block != 0
}

func (q Quantizer) groupSize(cols int) int {
	if q.block == 0 {
		return cols
	}
	return q.block
}

func (q Quantizer) step(peak float32) float32 {
	return q.stepPrecision.Round(peak / q.peakLevel)
}

// A path is the casts that a saved weight goes through before it is quantized: the load's, then the tool's own.
// Float32 stands for no cast.
type path [2]Precision

// path leaves out the casts that cannot change a value on grid, so that paths which coincide compare equal.
func (q Quantizer) path(grid, load Precision) path {
	if load == grid || load == Float32 || load == q.input {
		if q.input == grid {
			return path{}
		}
		return path{Float32, q.input}
	}
	return path{load, q.input}
}

// paths lists the distinct paths of values on grid, over every load precision.
func (q Quantizer) paths(grid Precision) []path {
	var paths []path
	for _, load := range []Precision{Float32, Float16, BFloat16} {
		if p := q.path(grid, load); !slices.Contains(paths, p) {
			paths = append(paths, p)
		}
	}
	return paths
}

// integers lists the levels from first to last.
func integers(first, last int) []float32 {
	var levels []float32
	for level := first; level <= last; level++ {
		levels = append(levels, float32(level))
	}
	return levels
}

func midpoints(levels []float32) []float32 {
	between := make([]float32, len(levels)-1)
	for i := range between {
		between[i] = (levels[i] + levels[i+1]) / 2
	}
	return between
}
