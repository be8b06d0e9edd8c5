package main

import (
	"encoding/json"
	"os"
	"path"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"quantmark.io/quantmark/trainer"
)

// testdata/format1 holds the work area and the result of the default job on the tiny model, as the first version of
// Quantmark stored them. They are never to be written again.
func withFormat1(t *testing.T) (w *workspace, content string, stored trainer.Result) {
	file, err := os.ReadFile("testdata/format1/result.json")
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(file, &stored))
	w = newWorkspace(t, "tiny")
	w.job()
	require.NoError(t, os.CopyFS(w.path("work-out"), os.DirFS("testdata/format1/work-out")))
	return w, string(file), stored
}

func TestAStoredResultOpensWhole(t *testing.T) {
	w, content, stored := withFormat1(t)
	w.write(path.Join("out", stored.RunID, "result.json"), content)
	_, o := w.run(0)
	assert.JSONEq(t, content, o.stdout)
}

func TestAStoredTrainingPublishesTheSameFiles(t *testing.T) {
	w, _, stored := withFormat1(t)
	result, o := w.run(0)
	assert.False(t, o.trained())
	assert.Equal(t, stored.Measurement, result.Measurement)
	for name, artifact := range stored.Artifacts {
		assert.Equal(t, artifact.Files, result.Artifacts[name].Files)
	}
}
