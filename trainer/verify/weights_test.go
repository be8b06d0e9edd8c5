package verify_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"quantmark.io/quantmark/quant"
	"quantmark.io/quantmark/trainer/arch"
	"quantmark.io/quantmark/trainer/signature"
	"quantmark.io/quantmark/trainer/suspect"
	"quantmark.io/quantmark/trainer/verify"
)

// A layer takes two strips, and its rows end within a vector.
const blocks, rows, cols = 4, 700, 200

var names = []string{"acme", "globex", "initech"}

func keyOf(t *testing.T, number int) signature.Key {
	key, err := signature.ParseKey(fmt.Appendf(nil, "a-key-for-these-tests-and-no-other-%d", number))
	require.NoError(t, err)
	return key
}

// model has one matrix for each block.
type model []quant.Matrix

func random(seed uint64) model {
	chance := rand.New(rand.NewPCG(seed, 0))
	m := make(model, blocks)
	for block := range m {
		m[block] = quant.Matrix{Rows: rows, Cols: cols, Data: make([]float32, rows*cols)}
	}
	return m.changed(func(_, at int, _ float32) float32 {
		if at%cols == 0 {
			return 0.5 // widens the int8 steps, so that the raw statistic can tell at this size
		}
		return float32(0.02 * chance.NormFloat64())
	})
}

func (m model) changed(change func(block, at int, x float32) float32) model {
	m = slices.Clone(m)
	for block := range m {
		m[block].Data = slices.Clone(m[block].Data)
		for at, x := range m[block].Data {
			m[block].Data[at] = change(block, at, x)
		}
	}
	return m
}

func (m model) clone() model { return m.changed(func(_, _ int, x float32) float32 { return x }) }

func (m model) signed(key signature.Key, recipient string) model {
	signed := m.clone()
	for block, w := range signed {
		pattern := key.Pattern(recipient, signature.Tensor(block, string(arch.Up)))
		signer := signature.Signer{Pattern: pattern, Preserve: []quant.Quantizer{quant.BnbInt8()}}
		if recipient == signature.Publisher {
			signer.Sign(w)
		} else {
			signer.SignAcross(w, m[block])
		}
	}
	return signed
}

func (m model) throughInt8() model {
	m = m.clone()
	for _, w := range m {
		quant.RoundTrip(quant.BnbInt8(), w, quant.Float32, w.Data)
	}
	return m
}

func (m model) open() *suspect.Model {
	if m == nil {
		return nil
	}
	opened := &suspect.Model{}
	for block, w := range m {
		opened.Layers = append(opened.Layers, suspect.Layer{
			Place: suspect.Place{Block: block, Role: arch.Up}, Name: fmt.Sprint(block), Rows: w.Rows, Cols: w.Cols,
			Read:    func(from, to int, dst []float32) { copy(dst, w.Data[from*w.Cols:to*w.Cols]) },
			Release: func() {},
		})
	}
	return opened
}

func examine(t *testing.T, m, original model) (f *verify.Finding, matched []string) {
	f, err := verify.Weights(t.Context(), m.open(), original.open(), keyOf(t, 0), names)
	require.NoError(t, err)
	for _, match := range f.Weights.Matches {
		matched = append(matched, match.Recipient)
	}
	return f, matched
}

func TestDamageNeitherHidesNorMakesAMatch(t *testing.T) {
	original := random(1)
	leaked := original.signed(keyOf(t, 0), "globex")
	intact, _ := examine(t, leaked, original)
	chance := rand.New(rand.NewPCG(2, 0))
	sometimes := func(share float64, value float64) func(_, _ int, x float32) float32 {
		return func(_, _ int, x float32) float32 {
			if chance.Float64() < share {
				return float32(value)
			}
			return x
		}
	}
	rescale := func(blocks int, factor float32) func(block, _ int, x float32) float32 {
		return func(block, _ int, x float32) float32 {
			if block < blocks {
				return x * factor
			}
			return x
		}
	}
	for name, damage := range map[string]func(block, at int, x float32) float32{
		"NaN": sometimes(0.2, math.NaN()), "infinities": sometimes(0.2, math.Inf(-1)), "pruning": sometimes(0.5, 0),
		"outliers": sometimes(0.002, 3e38), "many outliers": sometimes(0.3, 0.4),
		"a huge tensor": rescale(1, 1e30), "a tiny tensor": rescale(1, 1e-30), "all rescaled": rescale(blocks, -3),
		"a tensor of noise": func(block, _ int, x float32) float32 {
			if block == 0 {
				return float32(1e6 * chance.NormFloat64())
			}
			return x
		},
	} {
		t.Run(name, func(t *testing.T) {
			f, matched := examine(t, leaked.changed(damage), original)
			require.Equal(t, []string{"globex"}, matched)
			require.Greater(t, f.Weights.Matches[0].Z, intact.Weights.Matches[0].Z/5)
			for _, reference := range []model{original, nil} {
				f, _ = examine(t, original.changed(damage), reference)
				require.Greater(t, f.Log10P, -2.0)
			}
		})
	}
}

func TestNamesEveryoneWhosePatternIsThere(t *testing.T) {
	key, original := keyOf(t, 0), random(1)
	public, acme, globex := original.signed(key, ""), original.signed(key, "acme"), original.signed(key, "globex")
	average := acme.changed(func(block, at int, x float32) float32 { return (x + globex[block].Data[at]) / 2 })
	for name, c := range map[string]struct {
		suspect, original model
		want              []string
		by                verify.Statistic
	}{
		"the public model":     {public, original, []string{""}, verify.Difference},
		"it, with no original": {public, nil, []string{""}, verify.Residual},
		"a copy in int8":       {acme.throughInt8(), original, []string{"acme"}, verify.Difference},
		"a copy, no original":  {acme, nil, []string{"acme"}, verify.Raw},
		"an average":           {average, original, []string{"acme", "globex"}, verify.Difference},
		"a signed original":    {acme, acme, []string{"acme"}, verify.Raw},
	} {
		t.Run(name, func(t *testing.T) {
			f, matched := examine(t, c.suspect, c.original)
			require.Equal(t, verify.Match, f.Verdict)
			require.ElementsMatch(t, c.want, matched)
			best, tries := f.Weights.Matches[0], map[bool]int{true: 8, false: 12}[c.original == nil]
			require.Equal(t, c.by, best.Statistic)
			require.InDelta(t, math.Log10(float64(tries))-best.Z*best.Z/2/math.Ln10, f.Log10P, 1e-6)
		})
	}
}

func TestSaysWhatAMissIsWorth(t *testing.T) {
	original := random(1)
	few := model{{Rows: 5, Cols: cols, Data: original[0].Data}}
	lost := original.changed(func(_, at int, x float32) float32 {
		if at%20 > 0 {
			return float32(math.NaN())
		}
		return x
	})
	for name, c := range map[string]struct {
		suspect, original model
		verdict           verify.Verdict
		share             float64
		note              string
	}{
		"the original":       {original, original, verify.NoMatch, 1, "equal the original's"},
		"the public int8":    {original.signed(keyOf(t, 0), "").throughInt8(), original, verify.NoMatch, 1, ""},
		"another key":        {original.signed(keyOf(t, 1), "acme"), original, verify.NoMatch, 1, ""},
		"an unrelated model": {random(2), original, verify.NoMatch, 1, "do not resemble"},
		"one block of four":  {original[:1], original, verify.NoMatch, 0.25, "equal"},
		"other shapes":       {few, original, verify.Inconclusive, 0, "--original is the wrong model"},
		"nearly all NaN":     {lost, original, verify.Inconclusive, 0.05, "10%"},
		"too few alone":      {few, nil, verify.Inconclusive, 1, "too few or too noisy"},
		"zeros":              {model{{Rows: 9, Cols: 9, Data: make([]float32, 81)}}, nil, verify.Inconclusive, 1, "too few"},
	} {
		t.Run(name, func(t *testing.T) {
			f, _ := examine(t, c.suspect, c.original)
			require.Equal(t, c.verdict, f.Verdict)
			require.InDelta(t, c.share, f.Weights.Share, 1e-9)
			require.Contains(t, strings.Join(f.Notes, " "), c.note)
			require.Equal(t, c.note == "", len(f.Notes) == 0, f.Notes)
		})
	}
}

func TestWrongKeysScoreAsStandardNoise(t *testing.T) {
	original := random(1)[:1]
	var claims []verify.Claim
	for number := range 500 {
		claims = append(claims, verify.Claim{Key: keyOf(t, number+1), Recipient: "acme"})
	}
	pairs, _ := verify.Pairs(original.signed(keyOf(t, 0), "acme").open(), original.open())
	statistics := []verify.Statistic{verify.Difference, verify.Residual, verify.Raw}
	scores, err := verify.Scan(t.Context(), pairs, statistics, claims)
	require.NoError(t, err)
	for _, statistic := range statistics {
		var mean, variance float64
		for i := range claims {
			z := scores[statistic].Score(i)
			mean, variance = mean+z/500, variance+z*z/500
		}
		require.InDelta(t, 0, mean, 0.15, statistic)
		require.InDelta(t, 1, variance, 0.2, statistic)
	}
}

func TestFormatPNeverUnderstates(t *testing.T) {
	for log10P, want := range map[float64]string{0: "1", -0.3: "5.1e-1", -9: "1.0e-9", -1234567.001: "1.0e-1234567"} {
		require.Equal(t, want, verify.FormatP(log10P))
	}
}
