package signature

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"quantmark.io/quantmark/quant"
)

func normal(seed uint64, rows, cols int, grid quant.Precision) quant.Matrix {
	random, w := rand.New(rand.NewPCG(seed, 0)), quant.Matrix{Rows: rows, Cols: cols, Data: make([]float32, rows*cols)}
	for i := range w.Data {
		w.Data[i] = grid.Round(float32(random.NormFloat64()) / 20)
	}
	return w
}

func clone(w quant.Matrix) quant.Matrix {
	w.Data = slices.Clone(w.Data)
	return w
}

func throughInt8(w quant.Matrix) quant.Matrix {
	w = clone(w)
	quant.RoundTrip(quant.BnbInt8(), w, quant.Float32, w.Data)
	return w
}

func score(p Pattern, w, original quant.Matrix) float64 {
	d, steps := make([]float32, len(w.Data)), quant.Steps(original)
	for i := range d {
		d[i] = (w.Data[i] - original.Data[i]) / steps[i/w.Cols]
	}
	var tally Tally
	tally.Add([]Pattern{p}, 0, d)
	return tally.Score(0)
}

func TestATallyIsThePlainSum(t *testing.T) {
	key := parsed(t, vectorKey)
	patterns := []Pattern{key.Pattern("a", "0.up"), key.Pattern("b", "0.up")}
	rapid.Check(t, func(t *rapid.T) {
		first, count := rapid.IntRange(0, 1<<33).Draw(t, "first"), rapid.IntRange(1, 3*chunk).Draw(t, "count")
		d, cut := normal(uint64(first), 1, count, quant.Float32).Data, rapid.IntRange(0, count).Draw(t, "cut")
		var tally, rest Tally
		tally.Add(patterns, first, d[:cut])
		rest.Add(patterns, first+cut, d[cut:])
		tally.Merge(&rest)
		for i, p := range patterns {
			signs, sum, squares := make([]float32, count), 0.0, 0.0
			p.Signs(first, signs)
			for j, x := range d {
				sum, squares = sum+float64(signs[j]*x), squares+float64(x)*float64(x)
			}
			require.InDelta(t, sum/math.Sqrt(squares), tally.Score(i), 1e-4)
		}
	})
}

func TestBrokenWeightsScoreNothing(t *testing.T) {
	var tally Tally
	d := []float32{float32(math.NaN()), float32(math.Inf(1)), math.MaxFloat32, math.MaxFloat32, 1e-30, 0}
	tally.Add([]Pattern{parsed(t, vectorKey).Pattern("a", "0.up")}, 0, d)
	assert.Zero(t, tally.Score(0))
	assert.Zero(t, tally.Sums[0])
}

func TestLog10P(t *testing.T) {
	assert.InDelta(t, math.Log10(100*math.Exp(-18)), Log10P(6, 100), 1e-12)
	assert.InDelta(t, -217147.24, Log10P(1000, 1), 0.01)
	for _, z := range []float64{-9, 0, 1, math.NaN()} {
		assert.Zero(t, Log10P(z, 100))
	}
}

func TestSigningKeepsEveryPreservedQuantizer(t *testing.T) {
	key := parsed(t, vectorKey)
	for _, grid := range []quant.Precision{quant.Float32, quant.Float16, quant.BFloat16} {
		original := normal(1, 150, 96, grid)
		signer, w := Signer{key.Pattern(Publisher, "0.up"), grid, grid, quant.All()}, clone(original)
		signer.Sign(w)
		for _, q := range quant.All() {
			assert.Zero(t, quant.Differences(q, original, w), "%s on %s", q.Name, grid)
		}
		rounded := clone(w)
		grid.RoundAll(rounded.Data)
		assert.Equal(t, w, rounded)
		assert.Greater(t, score(signer.Pattern, w, original), 30.0)
		assert.Less(t, score(key.Pattern("acme", "0.up"), w, original), 4.0)
	}
}

func TestACopySurvivesInt8AndTakesNothingOfTheMarkThere(t *testing.T) {
	key, preserve := parsed(t, vectorKey), []quant.Quantizer{quant.BnbInt8()}
	for _, grid := range []quant.Precision{quant.Float32, quant.BFloat16} {
		// The mark pushes each weight to an edge of its interval, as training does.
		original, mark := normal(2, 151, 99, grid), key.Pattern("the mark", "0.up")
		marked, high, pushes := clone(original), clone(original).Data, clone(original).Data
		quant.Intervals(original, grid, preserve, marked.Data, high)
		mark.Signs(0, pushes)
		for i, push := range pushes {
			if push > 0 {
				marked.Data[i] = high[i]
			}
		}

		signer := Signer{key.Pattern("acme", "0.up"), grid, grid, preserve}
		copied, unmarked := clone(marked), clone(original)
		signer.SignAcross(copied, original)
		signer.SignAcross(unmarked, original)
		assert.Equal(t, quant.Steps(original), quant.Steps(copied))
		assert.Zero(t, quant.Differences(quant.BnbInt8(), unmarked, copied))
		assert.Greater(t, score(signer.Pattern, copied, original), 10.0)
		assert.Greater(t, score(signer.Pattern, throughInt8(copied), original), 10.0)
		assert.Greater(t, score(mark, copied, original), 0.8*score(mark, marked, original))
	}
}

func TestACopyKeepsTheCodesThatTrainingChanged(t *testing.T) {
	original := normal(3, 70, 64, quant.Float32)
	flipped, steps := clone(original), quant.Steps(original)
	for i, x := range flipped.Data {
		if step := steps[i/64]; i%2 == 0 && math.Abs(float64(x)) < 120*float64(step) {
			flipped.Data[i] = (float32(math.Round(float64(x/step))) + 0.55) * step
		}
	}
	signer := Signer{Pattern: parsed(t, vectorKey).Pattern("acme", "0.up"), Preserve: []quant.Quantizer{quant.BnbInt8()}}
	copied := clone(flipped)
	signer.SignAcross(copied, original)
	before, want, got := throughInt8(original), throughInt8(flipped), throughInt8(copied)
	assert.NotEqual(t, want, got)
	for i := range got.Data {
		if want.Data[i] != before.Data[i] {
			require.Equal(t, want.Data[i], got.Data[i])
		}
	}
}

func BenchmarkTally(b *testing.B) {
	key, d := parsed(b, vectorKey), normal(4, 1536, 576, quant.Float32).Data
	var patterns []Pattern
	for i := range 100 {
		patterns = append(patterns, key.Pattern(fmt.Sprint(i), "0.up"))
	}
	var tally Tally
	for b.Loop() {
		tally.Add(patterns, 0, d)
	}
	b.ReportMetric(float64(b.N*len(d)*len(patterns))/b.Elapsed().Seconds(), "signs/s")
}

func BenchmarkSignAcross(b *testing.B) {
	original, preserve := normal(5, 1536, 576, quant.BFloat16), []quant.Quantizer{quant.BnbInt8()}
	signer := Signer{parsed(b, vectorKey).Pattern("acme", "0.up"), quant.BFloat16, quant.BFloat16, preserve}
	for b.Loop() {
		signer.SignAcross(clone(original), original)
	}
	b.ReportMetric(float64(b.N*len(original.Data))/b.Elapsed().Seconds(), "weights/s")
}
