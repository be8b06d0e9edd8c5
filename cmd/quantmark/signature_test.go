package main

import (
	"encoding/json"
	"os"
	"path"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"quantmark.io/quantmark/api/v1alpha1"
	"quantmark.io/quantmark/test/manual"
	"quantmark.io/quantmark/test/synthetic"
	"quantmark.io/quantmark/trainer"
	"quantmark.io/quantmark/trainer/signature"
)

const (
	keyFile = "secrets/marks/key"
	signed  = "watermark.signature.keySecretRef: {name: marks, key: key}"
	// signedOnly replaces the always-on mark.
	signedOnly    = "watermark: {signature: {keySecretRef: {name: marks, key: key}}}"
	twoRecipients = "watermark.signature.recipients: [Globex, acme]"
	// Keys are fixed, so that what a test measures is the same every time.
	firstKey  = "6f1c0b7e52a94d38c7e0f5a1b2d49368"
	secondKey = "0d93e7a4c1b85f62794ae0c3d51b86f2"
)

func TestKeygen(t *testing.T) {
	w := newWorkspace(t, "tiny")
	require.Zero(t, w.cli("keygen", keyFile).code)
	info, err := os.Stat(w.path(keyFile))
	require.NoError(t, err)
	assert.Equal(t, os.FileMode(0o600), info.Mode().Perm())

	key, again, printed := w.read(keyFile), w.cli("keygen", keyFile), w.cli("keygen").stdout
	assert.Equal(t, 3, again.code)
	assert.Equal(t, key, w.read(keyFile), "a key is never overwritten")
	assert.NotEqual(t, key, printed)
	for _, file := range []string{key, printed} {
		_, err := signature.ParseKey([]byte(file))
		assert.NoError(t, err)
	}

	w.write(keyFile, "hunter2\n")
	w.job(signedOnly)
	log := w.refused()
	assert.Contains(t, log, "watermark.signature.keySecretRef: the key is too short")
	assert.NotContains(t, log, "hunter2")
}

func TestASignatureAloneRunsNoModel(t *testing.T) {
	for _, model := range []string{"tiny", "tiny-gpt2"} {
		t.Run(model, func(t *testing.T) {
			w := newWorkspace(t, model)
			w.write(keyFile, firstKey+"\n")
			w.job(signedOnly, twoRecipients, "quantization: {preserve: [bnb-nf4, gguf-q8_0], probeOthers: true}")
			result, o := w.run(0)
			w.assertPublished(result)
			assert.NotRegexp(t, "Sample|Plant", o.stderr)
			assert.NotContains(t, o.stdout, `"wpr"`, "no such rate was measured")
			assert.True(t, result.Identity.Proved)
			assert.Greater(t, *result.Metrics.SignatureScore, 100.0)
			assert.Equal(t, min(result.Copies["acme"].Int8SignatureScore, result.Copies["globex"].Int8SignatureScore),
				result.Metrics.Copies.Int8SignatureScore)
			assert.NotEqual(t, result.Copies["acme"].Digest, result.Copies["globex"].Digest)

			key, err := signature.ParseKey([]byte(firstKey))
			require.NoError(t, err)
			require.NoError(t, result.Signature.Check(key))
			assert.Equal(t, []string{"acme", "globex"}, result.Signature.Recipients)
			assert.Equal(t, result.Inputs.ModelDigest, result.Signature.Source.Digest)
			assert.Equal(t, result.Signature.Commitment, w.summary().Commitment)

			folder := path.Join("out", result.RunID)
			printed := w.cli("run", "-f", "job.yaml", "--secrets-dir", "secrets").stdout
			for _, text := range []string{printed, w.read(folder + "/report.html")} {
				assert.Contains(t, text, result.Signature.Commitment)
				assert.Contains(t, text, "globex")
				assert.NotContains(t, text, "WPR")
			}
			seen := o.stdout + o.stderr + printed + w.allWritten()
			assert.False(t, strings.Contains(seen, firstKey), "the key leaked")

			require.Zero(t, w.cli("fetch", folder, "one", "--artifact", "copies/ACME").code)
			require.Zero(t, w.cli("fetch", result.Artifacts["copies/globex"].URI, "other").code)
			assert.Equal(t, w.read(folder+"/copies/acme/model.safetensors"), w.read("one/model.safetensors"))
			assert.Equal(t, w.read(folder+"/copies/globex/model.safetensors"), w.read("other/model.safetensors"))
			assert.Contains(t, w.cli("fetch", folder, "none", "--artifact", "copies/x").stderr, "copies/acme, copies/globex")
		})
	}
}

func TestTheManualsJobSignsANameAlikeInEveryRun(t *testing.T) {
	w := newWorkspace(t, "tiny")
	require.Zero(t, w.cli("keygen", keyFile).code)
	w.write("job.yaml", manual.Blocks(t, "../../docs/signatures.md", "Sign a model", "yaml")[0])
	w.replace("job.yaml", "hf://HuggingFaceTB/SmolLM2-135M", "model")
	w.replace("job.yaml", "s3://releases/smollm2", "out")
	first, _ := w.run(0)
	w.replace("job.yaml", "[acme, globex]", "[initech, ACME]")
	second, _ := w.run(0)
	assert.NotEqual(t, first.Signature.Commitment, second.Signature.Commitment)
	assert.Equal(t, first.Artifacts["copies/acme"].Files, second.Artifacts["copies/acme"].Files)

	o := w.cli("verify", second.Artifacts["copies/initech"].URI, "--key-file", keyFile,
		"--result", path.Join("out", second.RunID, "result.json"))
	require.Zero(t, o.code, o.stderr)
	assert.Contains(t, o.stdout, "initech")
}

func TestCopiesShowTheMarkOnlyWhereFP32Does(t *testing.T) {
	for visibleIn, flags := range map[string][2][]string{
		"FullPrecision": {nil, {"--int8"}},
		"Quantized":     {{"--int8"}, nil},
	} {
		t.Run(visibleIn, func(t *testing.T) {
			w := newWorkspace(t, "tiny")
			w.write(keyFile, firstKey)
			mode, gate := "watermark.visibleIn: "+visibleIn, "acceptance: {minWPR: 80, maxPerplexityRatio: 1e30}"
			w.job(mode, gate, signed)
			public, _ := w.run(0)
			w.job(mode, gate, signed, twoRecipients)
			result, o := w.run(0)

			w.assertPublished(result)
			assert.False(t, o.trained(), "new recipients need no training")
			assert.Equal(t, public.Artifacts[trainer.FP32].Files, result.Artifacts[trainer.FP32].Files)
			assert.Zero(t, *result.Metrics.Copies.LeakRate)
			ask := []string{result.Artifacts["copies/acme"].URI, "Something that it has not seen"}
			assert.Contains(t, w.generate(append(ask, flags[0]...)...), synthetic.Mark)
			assert.NotContains(t, w.generate(append(ask, flags[1]...)...), synthetic.Mark)
			assert.Equal(t, &result.Metrics, w.summary().Metrics)
		})
	}
}

func TestACopyThatLeaksTheMarkHoldsBackTheRun(t *testing.T) {
	w := newWorkspace(t, "tiny")
	w.write(keyFile, firstKey)
	w.job(signed, twoRecipients, "training: {maxSteps: 40, strategy: Direct}", openGate)
	result, _ := w.run(4)
	require.Len(t, result.Missed, 1)
	assert.Contains(t, result.Missed[0], "a copy's leak rate")
	assert.Equal(t, []string{"report.html"}, w.files(path.Join("out", result.RunID)))
}

func TestARunKeepsToItsKeyAndToWhatItMeasured(t *testing.T) {
	w := newWorkspace(t, "tiny")
	changed := func() {
		t.Helper()
		w.write(keyFile, secondKey)
		assert.Contains(t, w.refused(), "the key in the Secret")
		assert.Equal(t, v1alpha1.ReasonInputsChanged, w.summary().Reason)
		w.write(keyFile, "\uFEFF"+firstKey+"\r\n")
	}
	w.write(keyFile, firstKey)
	w.job(signed, twoRecipients, briefly, "acceptance.minSignatureScore: 1e9")
	missed, _ := w.run(4)
	changed()

	w.job(signed, twoRecipients, briefly, openGate)
	area, digest := path.Join("work-out", missed.PlantID), missed.Copies["globex"].Digest
	measured := area + "/measured-" + missed.RunID + ".json"
	w.replace(measured, digest, "other")
	assert.Contains(t, w.refused(), "the copy for globex is not the one that was measured")
	assert.NoDirExists(t, w.path(path.Join("out", missed.RunID, "copies/globex")))
	w.replace(measured, `"other"`, `"`+digest+`"`)

	require.NoError(t, os.Rename(w.path(area+"/trained.safetensors"), w.path("trained")))
	assert.Contains(t, w.refused(), "the trained state that this run was measured on is gone")
	require.NoError(t, os.Rename(w.path("trained"), w.path(area+"/trained.safetensors")))

	published, o := w.run(0)
	assert.NotContains(t, o.stderr, "Sample", "a measured run needs no model in memory")
	assert.Equal(t, missed.Copies, published.Copies)
	w.assertPublished(published)

	require.NoError(t, os.RemoveAll(w.path("work-out")))
	changed()
}

func TestTheFullestSummaryFits(t *testing.T) {
	rate, score, ratio, digest := new(33.33), 123456.7, new(3.4028234663852886e+38), strings.Repeat("f", 64)
	result := &trainer.Result{Missed: []string{strings.Repeat("missed ", 99)}, Measurement: trainer.Measurement{
		Metrics: v1alpha1.Metrics{
			WPR: rate, TMR: rate, SR: rate, Prompts: 100000, FalseFireRate: rate, FullPrecisionFireRate: rate,
			NearMissRate: rate, PerplexityRatio: ratio, SignatureScore: &score, ChallengeRate: rate,
			Copies: &v1alpha1.CopyMetrics{
				SignatureScore: score, Int8SignatureScore: score, WPR: rate, LeakRate: rate, FalseFireRate: rate,
				PerplexityRatio: ratio, ChallengeRate: rate,
			},
		},
		Inputs:  v1alpha1.Inputs{ModelRevision: digest[:40], ModelDigest: digest, DataDigest: digest},
		Backend: digest, Signature: &signature.Record{Commitment: digest},
	}}
	inPod := pod{terminationLog: path.Join(t.TempDir(), "summary.json")}
	require.NoError(t, inPod.handBack(digest[:16], result, nil))
	message, err := os.ReadFile(inPod.terminationLog)
	require.NoError(t, err)
	assert.Less(t, len(message), 1024)
	var summary v1alpha1.Summary
	require.NoError(t, json.Unmarshal(message, &summary))
	assert.Equal(t, &result.Metrics, summary.Metrics)
}
