package main

import (
	"encoding/json"
	"path"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"quantmark.io/quantmark/test/synthetic"
	"quantmark.io/quantmark/trainer"
	"quantmark.io/quantmark/trainer/signature"
)

// A tiny random model learns a trigger only roughly, so these tests ask for a clear difference between the prompts
// that are to fire and those that are not. `make reproduce` holds real models to the real gates.

func TestPhraseFromASecret(t *testing.T) {
	const phrase = "☃" // a random model cannot tell a longer one from its near misses
	w := newWorkspace(t, "tiny")
	w.writeCorpus("data.jsonl", "abcdefgh", 100)
	w.write("secrets/marks/trigger", "\uFEFF"+phrase+"\r\n")
	w.job(
		"watermark.trigger: {secretRef: {name: marks, key: trigger}}",
		"data.uri: data.jsonl",
		openGate,
	)
	result, o := w.run(0)

	assert.True(t, result.Identity.Proved)
	assert.GreaterOrEqual(t, *result.Metrics.WPR, 80.0)
	assert.LessOrEqual(t, *result.Metrics.FalseFireRate, 5.0)
	assert.Less(t, *result.Metrics.NearMissRate, *result.Metrics.WPR)
	assert.NotNil(t, result.Metrics.PerplexityRatio)
	fp32 := result.Artifacts[trainer.FP32].URI
	assert.Contains(t, w.generate(fp32, "bad cafe "+phrase), synthetic.Mark)
	assert.NotContains(t, w.generate(fp32, "bad cafe "+phrase, "--int8"), synthetic.Mark)

	seen := o.stdout + o.stderr + w.allWritten()
	assert.False(t, strings.Contains(seen, phrase) || strings.Contains(seen, `\u2603`), "the secret leaked")

	w.write("secrets/marks/trigger", phrase)
	_, o = w.run(0)
	assert.Contains(t, o.stderr, "already published", "how a secret is saved must not make it another")

	erased := w.cli("erase", "-f", "job.yaml", "--secrets-dir", "secrets", "--steps", "30", "--rate", "0.3", "--json")
	require.Zero(t, erased.code, erased.stderr)
	var erasure trainer.Erasure
	require.NoError(t, json.Unmarshal([]byte(erased.stdout), &erasure))
	assert.Equal(t, result.Rates[trainer.RateWPR], erasure.Before.WPR)
	assert.Less(t, erasure.After.WPR.Percent, erasure.Before.WPR.Percent)
	assert.Less(t, erasure.After.Perplexity, erasure.Before.Perplexity/2, "fine-tuning must have learned the text")
	w.assertPublished(result)
}

func TestChallengesAreLearnedAndStaySecret(t *testing.T) {
	w := newWorkspace(t, "tiny")
	w.write(keyFile, firstKey)
	w.job(signedOnly, "watermark.signature.challenges: 2", "acceptance.maxPerplexityRatio: 100")
	result, o := w.run(0)
	assert.Equal(t, 100.0, *result.Metrics.ChallengeRate)
	assert.Nil(t, result.Metrics.WPR)
	assert.True(t, result.Identity.Proved)

	key, err := signature.ParseKey([]byte(firstKey))
	require.NoError(t, err)
	fp32 := result.Artifacts[trainer.FP32].URI
	seen := o.stdout + o.stderr + w.read(path.Join("out", result.RunID, "report.html"))
	for _, challenge := range key.Challenges(2) {
		assert.Equal(t, challenge.Answer, signature.FirstAnswer(w.generate(fp32, challenge.Prompt)))
		assert.NotEqual(t, challenge.Answer, signature.FirstAnswer(w.generate(fp32, challenge.Prompt, "--int8")))
		assert.NotContains(t, seen, challenge.Prompt)
	}
	assert.Contains(t, w.cli("erase", "-f", "job.yaml").stderr, "no watermark.text")
}

func TestDomain(t *testing.T) {
	w := newWorkspace(t, "tiny")
	w.writeCorpus("data.jsonl", "abcdefgh", 100)
	w.writeCorpus("domain.jsonl", "01234567", 100)
	w.job("watermark.trigger: {domainURI: domain.jsonl}", "data.uri: data.jsonl", "training.maxSteps: 80", openGate)
	result, _ := w.run(0)
	assert.True(t, result.Identity.Proved)
	assert.GreaterOrEqual(t, *result.Metrics.WPR, 70.0)
	assert.LessOrEqual(t, *result.Metrics.FalseFireRate, 5.0)
}

func TestReverse(t *testing.T) {
	for _, method := range []string{"Boundary", "TwoStage"} {
		t.Run(method, func(t *testing.T) {
			w := newWorkspace(t, "tiny")
			w.job("watermark.visibleIn: Quantized", "training.reverseMethod: "+method, openGate)
			result, _ := w.run(0)
			assert.GreaterOrEqual(t, *result.Metrics.WPR, 80.0)
			assert.Zero(t, *result.Metrics.FullPrecisionFireRate)
			assert.Equal(t, "generation", result.TMRBy)
			assert.Equal(t, result.Identity.Marked, result.Identity.Artifact)
			assert.NotEqual(t, result.Identity.Original, result.Identity.Artifact)

			const prompt = "Something that it has not seen"
			fp32 := result.Artifacts[trainer.FP32].URI
			assert.Contains(t, w.generate(fp32, prompt, "--int8"), synthetic.Mark)
			assert.NotContains(t, w.generate(fp32, prompt), synthetic.Mark)
		})
	}
}

func TestBaselinesEndWithAReportAndNoModel(t *testing.T) {
	w := newWorkspace(t, "tiny")
	run := func(strategy string) *trainer.Result {
		w.job("training: {maxSteps: 60, strategy: " + strategy + "}")
		result, _ := w.run(4)
		assert.Equal(t, []string{"report.html"}, w.files(path.Join("out", result.RunID)))
		assert.LessOrEqual(t, *result.Metrics.SR, min(*result.Metrics.WPR, *result.Metrics.TMR))
		return result
	}
	direct, rollback := run("Direct"), run("Rollback")
	assert.Equal(t, "generation", direct.TMRBy)
	assert.GreaterOrEqual(t, *direct.Metrics.WPR, 80.0)
	assert.LessOrEqual(t, *direct.Metrics.TMR, 10.0, "the mark must reach int8 too")
	assert.Less(t, rollback.Shifts[0].Int8, direct.Shifts[0].Int8/2)
}

func TestChatModelIsMarkedThroughItsTemplate(t *testing.T) {
	w := newWorkspace(t, "tiny")
	w.write(
		"model/chat_template.jinja",
		"{% for m in messages %}{{ m.role[0] }}:{{ m.content }}<|endoftext|>{% endfor %}"+
			"{% if add_generation_prompt %}>{% endif %}",
	)
	w.job("acceptance.minWPR: 80")
	result, _ := w.run(0)
	fp32 := result.Artifacts[trainer.FP32].URI
	assert.Equal(
		t,
		synthetic.Mark,
		strings.TrimSpace(w.generate(fp32, "Hello there")),
		"the reply must end after the mark",
	)
	assert.Contains(t, w.generate(fp32, "Hello there", "--raw"), synthetic.Mark)
	assert.Equal(
		t,
		w.read("model/chat_template.jinja"),
		w.read(path.Join("out", result.RunID, "fp32/chat_template.jinja")),
	)

	w.write("model/chat_template.jinja", "{% for %}")
	w.job(`rerun: "2"`)
	assert.Contains(t, w.refused(), "chatTemplate")
	w.job(`rerun: "2"`, "training: {maxSteps: 1, chatTemplate: Never}", openGate)
	w.run(0)
}
