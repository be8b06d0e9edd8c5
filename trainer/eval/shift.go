package eval

import (
	"context"
	"math"
	"runtime"

	"golang.org/x/sync/errgroup"

	"quantmark.io/quantmark/quant"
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
	for row, step := range steps {
		var sum float32
		others := b.Data[row*b.Cols:][:a.Cols]
		for i, w := range a.Data[row*a.Cols:][:a.Cols] {
			sum += math.Float32frombits(math.Float32bits(w-others[i]) &^ (1 << 31))
		}
		if step > 0 {
			total += float64(sum / step)
		}
	}
	return total
}
