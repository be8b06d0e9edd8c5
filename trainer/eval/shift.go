package eval

import (
	"context"
	"math"
	"runtime"
	"simd"

	"golang.org/x/sync/errgroup"

	"quantmark.io/quantmark/quant"
	"quantmark.io/quantmark/quant/lanes"
	"quantmark.io/quantmark/trainer/arch"
	"quantmark.io/quantmark/trainer/weights"
)

// Case is one prompt, continued by the original and the marked model in full precision and in int8.
type Case struct {
	Prompt       string `json:"prompt"`
	Original     string `json:"original"`
	OriginalInt8 string `json:"originalInt8"`
	Marked       string `json:"marked"`
	MarkedInt8   string `json:"markedInt8"`
}

// Shift is how far a block's weights have moved on average, in int8 steps: the paper's Figure 3.
type Shift struct {
	FullPrecision float64 `json:"fullPrecision"`
	Int8          float64 `json:"int8"`
}

// Shifts compares two full-precision models block by block. sameInt8 skips what a proof has shown to be zero.
func Shifts(
	ctx context.Context, a *arch.Architecture, original, marked *weights.Folder, sameInt8 bool,
) ([]Shift, error) {
	shifts := make([]Shift, len(a.Blocks))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(min(runtime.GOMAXPROCS(0), 8))
	for i, block := range a.Blocks {
		group.Go(func() error {
			var before, after quant.Matrix
			var fullPrecision, quantized float64
			for _, t := range block.Linears {
				before, after = original.Matrix(t.Linear, before.Data), marked.Matrix(t.Linear, after.Data)
				steps := quant.Steps(before)
				fullPrecision += distance(before, after, steps)
				if !sameInt8 {
					original.Quantized(quant.BnbInt8())(before)
					marked.Quantized(quant.BnbInt8())(after)
					quantized += distance(before, after, steps)
				}
			}
			mean := func(total float64) float64 { return math.Round(1e5*total/float64(a.BlockSize())) / 1e5 }
			shifts[i] = Shift{FullPrecision: mean(fullPrecision), Int8: mean(quantized)}
			return ctx.Err()
		})
	}
	return shifts, group.Wait()
}

// distance sums |a-b| in units of each row's step.
func distance(a, b quant.Matrix, steps []float32) (total float64) {
	moves := make([]float32, a.Cols)
	for row := range steps {
		line := func(w quant.Matrix) quant.Matrix {
			return quant.Matrix{Rows: 1, Cols: w.Cols, Data: w.Data[row*w.Cols:][:w.Cols]}
		}
		quant.Moves(line(a), line(b), steps[row:row+1], moves)
		total += sumOfSizes(moves)
	}
	return total
}

func sumOfSizes(values []float32) float64 {
	var each [lanes.Most]float32
	var sums simd.Float32s
	for len(values) > 0 {
		x, count := simd.LoadFloat32sPart(values)
		sums, values = sums.Add(x.Abs()), values[count:]
	}
	sums.Store(each[:])
	lanes.Done()
	return lanes.Sum(each[:sums.Len()])
}
