package model_test

import (
	"encoding/json"
	"math"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/floats"

	"quantmark.io/quantmark/test/synthetic"
	"quantmark.io/quantmark/trainer/arch"
	"quantmark.io/quantmark/trainer/model"
)

// golden is what hack/golden/model.py got from transformers.
type golden struct {
	Tokens           []int32
	Models, Variants []goldenCase
}

type goldenCase struct {
	Model, Name            string
	Keys                   map[string]any
	LogProbabilities       []float64
	Prompts, Continuations [][]int32
	Gradients              map[string][]float64 // the norm, and then projections
}

func readGolden(t *testing.T) (g golden) {
	t.Helper()
	file, err := os.ReadFile("testdata/golden.json")
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(file, &g))
	return g
}

func TestGoldenFileCoversEveryModelAndFamily(t *testing.T) {
	var tiny, covered []string
	for _, name := range synthetic.Names() {
		if strings.HasPrefix(name, "tiny") {
			tiny = append(tiny, name)
		}
	}
	families := map[string]bool{}
	for _, c := range readGolden(t).Models {
		config, err := synthetic.Config(c.Model)
		require.NoError(t, err)
		a, err := arch.Describe(config)
		require.NoError(t, err)
		covered, families[a.Family] = append(covered, c.Model), true
	}
	assert.ElementsMatch(t, tiny, covered, "run make golden")
	assert.Subset(t, families, arch.Families(), "each family needs a tiny config in test/synthetic")
}

func TestModelsMatchTransformers(t *testing.T) {
	g := readGolden(t)
	for _, c := range g.Models {
		t.Run(c.Model, func(t *testing.T) {
			m := load(t, open(t, c.Model, nil), model.Options{})
			assert.InDeltaSlice(t, c.LogProbabilities, logProbabilities(t, m, sequence(g.Tokens)), tolerance)

			continuations, err := m.Generate(t.Context(), c.Prompts, model.Generation{Tokens: len(c.Continuations[0])})
			require.NoError(t, err)
			assert.Equal(t, c.Continuations, continuations)

			batch := sequence(g.Tokens)
			var loss float64
			for i := range batch.Targets {
				batch.Targets[i].Weight = float32(1 + i%3)
				loss -= float64(1+i%3) * c.LogProbabilities[i]
			}
			outcome, gradients := backward(t, m, model.Lesson{Batch: batch, Margin: crossEntropy})
			assert.InEpsilon(t, loss, outcome.Loss, 1e-5)
			require.Len(t, gradients, len(c.Gradients))
			for name, want := range c.Gradients {
				assert.InDeltaSlice(t, want, summarize(gradients[name], len(want)), 2e-4*want[0], name)
			}
		})
	}
}

func summarize(gradient []float64, length int) []float64 {
	summary := make([]float64, length)
	for i, g := range gradient {
		summary[0] += g * g
		for k := 1; k < length; k++ {
			summary[k] += g * math.Sin(float64(k*i*i))
		}
	}
	summary[0] = math.Sqrt(summary[0])
	return summary
}

// The script makes sure that each key either changes the scores by far more than the tolerance, or not at all.
func TestConfigKeysMeanWhatTheyDoInTransformers(t *testing.T) {
	g := readGolden(t)
	for _, c := range g.Variants {
		t.Run(c.Model+" with "+c.Name, func(t *testing.T) {
			m := load(t, open(t, c.Model, c.Keys), model.Options{})
			assert.InDeltaSlice(t, c.LogProbabilities, logProbabilities(t, m, sequence(g.Tokens)), tolerance)
		})
	}
}

func TestAWindowThatIsOffByOneWouldBeSeen(t *testing.T) {
	g := readGolden(t)
	checked := 0
	for _, c := range g.Models {
		m := load(t, open(t, c.Model, nil), model.Options{})
		if !m.Blocks[0].Local && !m.Blocks[1].Local {
			continue
		}
		checked++
		m.Local.Window++
		gap := floats.Distance(c.LogProbabilities, logProbabilities(t, m, sequence(g.Tokens)), math.Inf(1))
		assert.Greater(t, gap, 50*tolerance, c.Model)
	}
	assert.NotZero(t, checked)
}
