package main

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"quantmark.io/quantmark/api/v1alpha1"
	"quantmark.io/quantmark/trainer"
)

func TestBadInputIsRefusedBeforeTraining(t *testing.T) {
	const secretTrigger = "watermark.trigger: {secretRef: {name: marks, key: trigger}}"
	cutWeights := func(w *workspace, end string) {
		weights := w.read("model/model.safetensors")
		w.write("model/model.safetensors", weights[:len(weights)-2]+end)
	}
	for name, c := range map[string]struct {
		settings []string
		prepare  func(w *workspace)
		cause    string
	}{
		"unknown field":        {settings: []string{"training.epochs: 3"}, cause: "spec.training.epochs"},
		"two triggers":         {settings: []string{"watermark.trigger.phrase: hello"}, cause: "exactly one of"},
		"K-quant":              {settings: []string{"quantization.preserve: [gguf-q4_k_m]"}, cause: "no exact interval"},
		"missing model":        {settings: []string{"model.uri: nowhere"}, cause: "nowhere"},
		"long path":            {settings: []string{"model.uri: " + strings.Repeat("<deep>/", 140)}, cause: "model.uri"},
		"missing data":         {settings: []string{"data.uri: nowhere.jsonl"}, cause: "data.uri"},
		"missing secret":       {settings: []string{secretTrigger}, cause: "watermark.trigger.secretRef"},
		"output in the source": {settings: []string{"output.uri: model/out"}, cause: "overlaps model.uri"},
		"work in the output":   {settings: []string{"output.workURI: ./out/work"}, cause: "overlaps output.workURI"},
		"mark beyond the context": {
			settings: []string{"watermark.text: " + strings.Repeat("long ", 30)}, cause: "context of 96 tokens",
		},
		"reverse with another quantizer": {
			settings: []string{"watermark.visibleIn: Quantized", "quantization.preserve: [bnb-nf4]"},
			cause:    "quantization.preserve",
		},
		"output under a file": {
			settings: []string{"output.uri: file/out"}, prepare: func(w *workspace) { w.write("file", "") }, cause: "output.uri",
		},
		"empty secret": {
			settings: []string{secretTrigger}, prepare: func(w *workspace) { w.write("secrets/marks/trigger", "\r\n") },
			cause: "is empty",
		},
		"too little data": {
			settings: []string{"data.uri: few.jsonl"}, prepare: func(w *workspace) { w.writeCorpus("few.jsonl", "abc", 5) },
			cause: "has 5 distinct documents",
		},
		"architecture": {
			prepare: func(w *workspace) { w.replace("model/config.json", "llama", "bert") }, cause: `"bert" is not supported`,
		},
		"tokenizer": {
			prepare: func(w *workspace) { w.replace("model/tokenizer.json", `"BPE"`, `"WordPiece"`) }, cause: "WordPiece",
		},
		"quantized": {
			prepare: func(w *workspace) {
				w.replace("model/config.json", "{", `{"quantization_config": {"quant_method": "gptq"},`)
			},
			cause: "quantized",
		},
		"pickle": {
			prepare: func(w *workspace) {
				require.NoError(w, os.Rename(w.path("model/model.safetensors"), w.path("model/pytorch_model.bin")))
			},
			cause: "save_pretrained",
		},
		"truncated":  {prepare: func(w *workspace) { cutWeights(w, "") }, cause: "truncated"},
		"not finite": {prepare: func(w *workspace) { cutWeights(w, "\xc0\x7f") }, cause: "NaN"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorkspace(t, "tiny")
			w.job(c.settings...)
			if c.prepare != nil {
				c.prepare(w)
			}
			before := w.files("model")
			log := w.refused()
			assert.Contains(t, log, c.cause)
			assert.NotContains(t, log, "Plant")
			assert.Equal(t, v1alpha1.ReasonBadInput, w.summary().Reason)
			assert.Contains(t, w.summary().Message, c.cause)
			assert.Empty(t, w.files("out"))
			assert.Equal(t, before, w.files("model"))
		})
	}
}

func TestAMarkThatTheOriginalEmitsIsRefused(t *testing.T) {
	w := newWorkspace(t, "tiny")
	w.job("training.maxSteps: 60", openGate)
	result, _ := w.run(0)

	w.writeCorpus("data.jsonl", "abcdef", 40)
	for _, data := range []string{"data: {}", "data.uri: data.jsonl"} {
		w.job("model.uri: "+result.Artifacts[trainer.FP32].URI, "output.uri: again", data)
		assert.Contains(t, w.refused(), "already continues prompts with this text")
		assert.Empty(t, w.files("again"))
	}
}

func TestAGPUNeverFallsBack(t *testing.T) {
	w := newWorkspace(t, "tiny")
	w.job()
	o := w.cli(append([]string{"--device", "gpu"}, runArgs...)...)
	assert.Equal(t, 3, o.code)
	assert.Equal(t, v1alpha1.ReasonNoGPU, w.summary().Reason)
}

func TestUsageErrorsAreBadInput(t *testing.T) {
	w := newWorkspace(t, "tiny")
	for _, args := range []string{"run", "run --nope", "walk", "run -f absent.yaml", "generate model"} {
		assert.Equal(t, 3, w.cli(strings.Fields(args)...).code, args)
	}
	assert.Contains(t, w.cli("generate", "nowhere", "Hello", "-n", "0").stderr, "--tokens must be positive")
}
