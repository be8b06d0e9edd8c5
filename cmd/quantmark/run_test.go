package main

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"quantmark.io/quantmark/api/v1alpha1"
	"quantmark.io/quantmark/test/synthetic"
	"quantmark.io/quantmark/trainer"
)

// assertPublished checks that a run's folder holds what its result says, and nothing else.
func (w *workspace) assertPublished(result *trainer.Result) {
	w.Helper()
	folder := path.Join("out", result.RunID)
	want := []string{"report.html", "result.json"}
	for name, artifact := range result.Artifacts {
		assert.Equal(w, w.path(path.Join(folder, name)), artifact.URI)
		for _, file := range artifact.Files {
			want = append(want, path.Join(name, file.Name))
			assert.Equal(w, file.SHA256, fmt.Sprintf("%x", sha256.Sum256([]byte(w.read(path.Join(folder, name, file.Name))))))
		}
	}
	assert.Len(w, result.Artifacts, 2+len(result.Copies))
	assert.ElementsMatch(w, want, w.files(folder))
	assert.Equal(w, []string{".keep"}, w.files("tmp"), "scratch must be cleaned up")
}

func TestEveryFamilyIsMarked(t *testing.T) {
	for _, name := range synthetic.Names() {
		if !strings.HasPrefix(name, "tiny") {
			continue
		}
		t.Run(name, func(t *testing.T) {
			w := newWorkspace(t, name)
			w.writeCorpus("data.jsonl", "etaoinshr", 60)
			w.job("data.uri: data.jsonl", "acceptance.minWPR: 85") // two random blocks hold less than a real model
			result, o := w.run(0)
			w.assertPublished(result)
			assert.Equal(t, w.read(path.Join("out", result.RunID, "result.json")), o.stdout)
			assert.True(t, result.Identity.Proved)
			assert.Equal(t, result.Identity.Original, result.Identity.Artifact)
			assert.Equal(
				t,
				v1alpha1.Metrics{WPR: result.Metrics.WPR, TMR: new(100.0), SR: result.Metrics.WPR, Prompts: 60},
				result.Metrics,
			)

			const prompt = "Something that it has not seen"
			fp32, quantized := result.Artifacts[trainer.FP32].URI, result.Artifacts[trainer.Int8].URI
			assert.Contains(t, w.generate(fp32, prompt), synthetic.Mark)
			unmarked := w.generate("model", prompt, "--int8")
			assert.NotContains(t, unmarked, synthetic.Mark)
			assert.Equal(t, unmarked, w.generate(quantized, prompt))
			assert.Equal(t, unmarked, w.generate(fp32, prompt, "--int8"))
		})
	}
}

func TestAllQuantizersArePreservedAndNoOtherWeightsComeAlong(t *testing.T) {
	w := newWorkspace(t, "tiny")
	w.write("model/LICENSE", "Terms")
	w.write("model/pytorch_model.bin", "unmarked")
	w.write("model/onnx/model.onnx", "unmarked")
	w.job(briefly, openGate, "quantization.preserve: [bnb-nf4, bnb-fp4, gguf-q8_0, gguf-q4_0]", "output.dtype: Source")
	result, _ := w.run(0)

	assert.Equal(t, map[string]int{"bnb-int8": 0, "bnb-nf4": 0, "bnb-fp4": 0, "gguf-q8_0": 0, "gguf-q4_0": 0},
		result.Identity.Differences)
	assert.Equal(t, []string{"onnx/model.onnx", "pytorch_model.bin"}, result.LeftOut)
	fp32 := path.Join("out", result.RunID, "fp32")
	assert.Equal(
		t,
		[]string{"LICENSE", "config.json", "model.safetensors", "tokenizer.json", "tokenizer_config.json"},
		w.files(fp32),
	)
	assert.Equal(t, w.read("model/config.json"), w.read(fp32+"/config.json"))
	source, marked := w.read("model/model.safetensors"), w.read(fp32+"/model.safetensors")
	assert.InDelta(t, len(source), len(marked), 64, "only the header may differ in size")
	assert.Positive(t, result.Shifts[0].FullPrecision)
}

func TestOtherQuantizersAreProbedWithoutRetraining(t *testing.T) {
	w := newWorkspace(t, "tiny")
	w.job("training: {maxSteps: 40, strategy: Direct}", openGate)
	first, _ := w.run(0)
	w.job("training: {maxSteps: 40, strategy: Direct}", openGate, "quantization.probeOthers: true")
	second, o := w.run(0)

	assert.False(t, o.trained())
	assert.NotEqual(t, first.RunID, second.RunID)
	assert.Equal(t, first.Artifacts[trainer.FP32].Files, second.Artifacts[trainer.FP32].Files)
	assert.Len(t, second.Unpreserved, 4)
	assert.Greater(t, second.Unpreserved["gguf-q8_0"].Percent, 50.0, "a mark that ignores the intervals passes through")
	assert.Less(t, second.Unpreserved["bnb-nf4"].Percent, *second.Metrics.WPR, "four bits are too coarse for it")
}

func TestTheGate(t *testing.T) {
	w := newWorkspace(t, "tiny")
	w.job("training.maxSteps: 1")
	missed, o := w.run(4)
	folder := path.Join("out", missed.RunID)
	assert.Contains(t, o.stderr, "is below 95")
	assert.Empty(t, missed.Artifacts)
	assert.Equal(t, []string{"report.html"}, w.files(folder), "no model may pass a closed gate")
	assert.Equal(t, v1alpha1.ReasonAcceptanceMissed, w.summary().Reason)
	assert.Equal(t, &missed.Metrics, w.summary().Metrics)
	assert.Contains(t, w.cli("fetch", folder, "release").stderr, "no accepted run")

	_, o = w.run(4)
	assert.NotContains(t, o.stderr, "Plant", "the stored metrics decide")

	w.job("training.maxSteps: 1", openGate)
	published, o := w.run(0)
	assert.False(t, o.trained(), "a looser gate publishes from the trained state")
	assert.Equal(t, missed.Metrics, published.Metrics)
	w.assertPublished(published)

	w.job("training.maxSteps: 1")
	tightened, _ := w.run(4)
	assert.False(t, tightened.Accepted)
	w.assertPublished(published)
}

func (w *workspace) summary() (summary v1alpha1.Summary) {
	message := w.read("summary.json")
	assert.Less(w, len(message), 1024)
	require.NoError(w, json.Unmarshal([]byte(message), &summary))
	return summary
}

func TestFetchReplacesNothingButAnEmptyFolder(t *testing.T) {
	w := newWorkspace(t, "tiny")
	w.write(keyFile, firstKey)
	w.job(signedOnly)
	result, _ := w.run(0)
	folder := path.Join("out", result.RunID)

	w.write("notes.txt", "mine")
	o := w.cli("fetch", folder, "notes.txt")
	assert.Equal(t, 3, o.code)
	assert.Contains(t, o.stderr, "name a new folder")
	assert.Equal(t, "mine", w.read("notes.txt"))

	require.NoError(t, os.Mkdir(w.path("disk"), 0o755))
	require.NoError(t, os.Symlink("disk", w.path("link")))
	require.Zero(t, w.cli("fetch", folder, "link").code)
	assert.Equal(t, w.files(folder+"/fp32"), w.files("disk"))

	require.Zero(t, w.cli("fetch", folder, "models/release").code)
	made, err := os.Stat(w.path("models"))
	require.NoError(t, err)
	usual, err := os.Stat(w.path("disk"))
	require.NoError(t, err)
	assert.Equal(t, usual.Mode(), made.Mode(), "a parent must be as readable as the artifact")
}

func TestFetchChecksEveryDigest(t *testing.T) {
	w := newWorkspace(t, "tiny")
	w.job(briefly, openGate)
	result, _ := w.run(0)
	folder := path.Join("out", result.RunID)

	require.Zero(t, w.cli("fetch", result.Artifacts[trainer.Int8].URI, "release").code)
	assert.Equal(t, w.files(folder+"/int8"), w.files("release"))
	assert.Equal(t, w.read(folder+"/int8/model.safetensors"), w.read("release/model.safetensors"))
	assert.Contains(t, w.cli("fetch", folder, "release").stderr, "is not empty")

	w.replace(folder+"/fp32/tokenizer.json", "activated", "deactivated")
	o := w.cli("fetch", folder, "tampered")
	assert.Equal(t, 3, o.code)
	assert.Contains(t, o.stderr, "tokenizer.json has the SHA-256")
	assert.NoDirExists(t, w.path("tampered"))
}
