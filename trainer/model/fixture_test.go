package model_test

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/gomlx/compute/dtypes"
	"github.com/gomlx/gomlx/core/graph"
	"github.com/gomlx/gomlx/core/tensors"
	"github.com/stretchr/testify/require"

	"quantmark.io/quantmark/quant"
	"quantmark.io/quantmark/test/synthetic"
	"quantmark.io/quantmark/trainer/device"
	"quantmark.io/quantmark/trainer/model"
	"quantmark.io/quantmark/trainer/weights"
)

// tolerance is for log-probabilities in float32, where only the order of additions may differ.
const tolerance = 2e-4

// windowed has a full and a sliding layer, grouped queries, biases and a head of its own.
const windowed = "tiny-qwen2"

var crossEntropy = model.Margin{Softness: 1}

// openCPU gives every model the same device, as a lesson and its reference need.
var openCPU = sync.OnceValues(func() (*device.Device, error) { return device.Open(device.CPU) })

// open writes a tiny model, with keys set in its config.json.
func open(t *testing.T, name string, keys map[string]any) *weights.Folder {
	t.Helper()
	dir := t.TempDir()
	require.NoError(t, synthetic.Write(t.Context(), dir, name))
	file, err := synthetic.Config(name)
	require.NoError(t, err)
	var config map[string]any
	require.NoError(t, json.Unmarshal(file, &config))
	maps.Copy(config, keys)
	file, err = json.Marshal(config)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(filepath.Join(dir, "config.json"), file, 0o644))

	folder, err := weights.Open(dir)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, folder.Close()) })
	return folder
}

func load(t *testing.T, folder *weights.Folder, options model.Options) *model.Model {
	t.Helper()
	cpu, err := openCPU()
	require.NoError(t, err)
	m, err := model.Load(t.Context(), cpu, folder, options)
	require.NoError(t, err)
	t.Cleanup(m.Close)
	return m
}

// scaled reads every linear layer times factor.
func scaled(factor float32) model.Options {
	return model.Options{View: func(w quant.Matrix) {
		for i := range w.Data {
			w.Data[i] *= factor
		}
	}}
}

// sequence is a plain text in which each token but the first is a target.
func sequence(tokens []int32) model.Forest {
	var f model.Forest
	f.Expect(f.Grow(model.Root, tokens[0]), 1, tokens[1:]...)
	return f
}

// logProbabilities lays the forests' targets end to end.
func logProbabilities(t *testing.T, m *model.Model, forests ...model.Forest) (all []float64) {
	t.Helper()
	scores, err := m.Score(t.Context(), forests)
	require.NoError(t, err)
	for i, forest := range forests {
		require.Len(t, scores[i], len(forest.Targets))
		for _, score := range scores[i] {
			all = append(all, float64(score.LogProbability))
		}
	}
	return all
}

// distribution gives the log-probability of each token after prompt.
func distribution(t *testing.T, m *model.Model, prompt []int32) []float64 {
	t.Helper()
	var f model.Forest
	at := f.Grow(model.Root, prompt...)
	for token := range int32(m.Vocabulary) {
		f.Expect(at, 1, token)
	}
	return logProbabilities(t, m, f)
}

// backward gives the gradients by the names of their tensors.
func backward(t *testing.T, m *model.Model, lesson model.Lesson) (model.Outcome, map[string][]float64) {
	t.Helper()
	byName := map[string][]float64{}
	lesson.Learn = func(block int, _ float32, gradients []*tensors.Tensor) error {
		defer device.Free(gradients...)
		require.Len(t, gradients, len(m.Blocks[block].Linears))
		for i, linear := range m.Blocks[block].Linears {
			require.Equal(t, linear.Shape, gradients[i].Shape().Dimensions)
			byName[linear.Name] = float64s(t, m, gradients[i])
		}
		return nil
	}
	outcome, err := m.Backward(t.Context(), lesson)
	require.NoError(t, err)
	return outcome, byName
}

func float64s(t *testing.T, m *model.Model, tensor *tensors.Tensor) []float64 {
	t.Helper()
	outputs, err := m.Device().Program("widen", func(inputs []*graph.Node) []*graph.Node {
		return []*graph.Node{graph.ConvertDType(inputs[0], dtypes.Float64)}
	}).Run(tensor)
	require.NoError(t, err)
	defer device.Free(outputs...)
	return tensors.MustCopyFlatData[float64](outputs[0])
}
