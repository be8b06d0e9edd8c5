package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"quantmark.io/quantmark/test/s3server"
	"quantmark.io/quantmark/test/synthetic"
	"quantmark.io/quantmark/trainer/signature"
	"quantmark.io/quantmark/trainer/verify"
)

const (
	leakKey       = "a-key-for-the-tests-of-verify-0123456789"
	readerSamples = "../../trainer/suspect/testdata"
)

// newRelease signs a model for two recipients, and returns the run's folder.
func newRelease(t *testing.T, model string) (w *workspace, run string) {
	w = newWorkspace(t, model)
	w.write(keyFile, leakKey+"\n")
	w.job(signedOnly, twoRecipients)
	result, _ := w.run(0)
	return w, "out/" + result.RunID
}

// verify gives the finding of a command that must end with the given code. A later --key-file wins.
func (w *workspace) verify(code int, args ...string) (f verify.Finding, matched []string) {
	w.Helper()
	o := w.cli(slices.Concat([]string{"verify", "--json", "--key-file", keyFile}, args)...)
	require.Equal(w, code, o.code, o.stdout+o.stderr)
	require.NotContains(w, o.stdout+o.stderr, leakKey)
	require.NoError(w, json.Unmarshal([]byte(o.stdout), &f))
	if f.Weights != nil {
		for _, match := range f.Weights.Matches {
			matched = append(matched, match.Recipient)
		}
	}
	return f, matched
}

func TestVerifyTracesALoneFileOfEveryLayout(t *testing.T) {
	for _, model := range []string{"tiny", "tiny-gpt2", "tiny-gpt-neo", "tiny-phi3", "tiny-gemma3-nested"} {
		t.Run(model, func(t *testing.T) {
			w, run := newRelease(t, model)
			w.write("leak.safetensors", w.read(run+"/copies/acme/model.safetensors"))
			f, matched := w.verify(0, "leak.safetensors", "--result", run+"/result.json")
			require.Equal(t, []string{"acme"}, matched)
			require.Equal(t, verify.Difference, f.Weights.Matches[0].Statistic)
			require.Equal(t, 1.0, f.Weights.Share)
			require.Equal(t, 9, f.Tries)
		})
	}
}

func TestVerifyVerdicts(t *testing.T) {
	w, run := newRelease(t, "tiny")
	leak := run + "/copies/globex"

	o := w.cli("verify", leak, "--key-file", keyFile, "--original=model", "--recipient= GLOBEX", "--recipient=acme")
	require.Zero(t, o.code, o.stderr)
	require.Regexp(t, `(?s)^Verdict +match\np-value +at most \d\.\de-\d{3,}, corrected for 9 tests\n`+
		`Recipient +"globex" [^\n]*\nCompared +100.0% of the original's 110,592 weights`, o.stdout)

	_, matched := w.verify(0, run+"/fp32")
	require.Equal(t, []string{signature.Publisher}, matched)
	f, matched := w.verify(0, run, "--files", "fp32/*", "--result", run, "--no-original")
	require.Equal(t, []string{signature.Publisher}, matched)
	require.False(t, f.Weights.WithOriginal)

	// As PowerShell saves them.
	for name, content := range map[string]string{"key.txt": leakKey + "\r\n", "saved.json": w.read(run + "/result.json")} {
		wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(content)
		require.NoError(t, err)
		w.write(name, wide)
	}
	w.verify(0, leak, "--key-file", "key.txt", "--result", "saved.json")

	w.write("other-key", leakKey+"!")
	w.verify(4, leak, "--key-file", "other-key", "--original", "model", "--recipient", "globex")
	w.verify(4, "model", "--result", run)
	f, _ = w.verify(4, run+"/int8", "--result", run)
	require.Equal(t, []string{"int8"}, f.Weights.Formats)
	f, _ = w.verify(4, leak, "--original", "model")
	require.Contains(t, fmt.Sprint(f.Notes), "needs --recipient")

	// One part of a split GGUF brings the others along.
	part, err := filepath.Abs(readerSamples + "/gguf-llama/model-00002-of-00002.gguf")
	require.NoError(t, err)
	o = w.cli("verify", part, "--key-file", keyFile, "--original", "model")
	require.Equal(t, 5, o.code, o.stderr)
	require.Contains(t, o.stdout, `another shape: ["blk.0.attn_k.weight" "blk.0.attn_q.weight" "blk.0.attn_v.weight"]`)
	require.Contains(t, o.stdout, "--original is the wrong model")
}

func TestVerifyReadsFromS3(t *testing.T) {
	w := newWorkspace(t, "tiny")
	server := s3server.Start(t)
	w.env = append(w.env, server.Env()...)
	w.write(keyFile, leakKey)
	w.job(signedOnly, twoRecipients, "output.uri: s3://"+server.NewBucket(t)+"/out")
	result, _ := w.run(0)
	run := strings.TrimSuffix(result.ReportURI, "/report.html")
	for _, leak := range []string{"/copies/acme", "/copies/acme/model.safetensors"} {
		_, matched := w.verify(0, run+leak, "--result", run+"/result.json")
		require.Equal(t, []string{"acme"}, matched)
	}
	require.Equal(t, []string{".keep"}, w.files("tmp"), "downloads must be removed")
}

func TestVerifyRefusesBadInput(t *testing.T) {
	w, run := newRelease(t, "tiny")
	require.NoError(t, synthetic.Write(t.Context(), w.path("other"), "tiny-mistral"))
	w.write("other-key", leakKey+"!")
	w.write("short-key", "abc")
	w.write("cut.safetensors", w.read("model/model.safetensors")[:9000])
	w.write("cut.gguf", "GGUF\x03")
	w.write("pickled/pytorch_model.bin", "")
	w.write("edited.json", strings.ReplaceAll(w.read(run+"/result.json"), `"globex"`, `"initech"`))
	for args, want := range map[string]string{
		"model --key-file short-key":                    "too short",
		"model --key-file " + leakKey:                   "--key-file: no such file",
		"model --key-file other-key --result " + run:    "not the key",
		"model --result edited.json":                    "not those that it committed to",
		"model --result model/config.json":              "has no signature",
		"model --result job.yaml":                       "is not a run's result.json",
		"model --original other --result " + run:        "the run signed",
		"model --original nowhere":                      "the original: ",
		"model --original model --no-original":          "excludes",
		"nowhere":                                       "the suspect: ",
		"cut.safetensors":                               "truncated",
		"cut.gguf":                                      "truncated",
		"pickled":                                       "pickles",
		run:                                             "choose one with --files",
		"http://suspect.invalid/v1 --result " + run:     "there are 0 challenges",
		"http://suspect.invalid/v1 --challenges 100000": "needs 1 to 256",
	} {
		o := w.cli(append([]string{"verify", "--key-file", keyFile}, strings.Fields(args)...)...)
		require.Equal(t, 3, o.code, args)
		require.Contains(t, o.stderr, want, args)
		require.NotContains(t, o.stderr, leakKey)
		require.Empty(t, o.stdout)
	}
}

func TestVerifyAnEndpoint(t *testing.T) {
	w := newWorkspace(t, "tiny")
	w.write(keyFile, leakKey)
	w.write("other-key", leakKey+"!")
	w.env = append(w.env, verify.APIKeyVariable+"=sk-test")
	key, err := signature.ParseKey([]byte(leakKey))
	require.NoError(t, err)
	record, err := json.Marshal(map[string]any{"signature": key.Commit(signature.Source{}, nil, 12)})
	require.NoError(t, err)
	w.write("published.json", string(record))

	answers := map[string]string{}
	for _, c := range key.Challenges(12) {
		answers[c.Prompt] = c.Answer
	}
	server := httptest.NewServer(http.HandlerFunc(func(reply http.ResponseWriter, r *http.Request) {
		var q struct{ Model, Prompt string }
		if json.NewDecoder(r.Body).Decode(&q) != nil || q.Model != "m" || r.Header.Get("Authorization") != "Bearer sk-test" {
			reply.WriteHeader(http.StatusNotFound)
		}
		_, _ = fmt.Fprintf(reply, `{"choices": [{"text": " %s."}]}`, answers[q.Prompt])
	}))
	defer server.Close()

	f, _ := w.verify(0, server.URL, "--model", "m", "--result", "published.json")
	require.Equal(t, verify.ChallengeFinding{API: verify.Completions, Asked: 12, Right: 12}, *f.Challenges)
	w.verify(4, server.URL, "--model", "m", "--key-file", "other-key")
	w.verify(5, server.URL, "--model", "m", "--challenges", "2")
	require.Equal(t, 3, w.cli("verify", server.URL, "--key-file", keyFile).code)

	server.Close()
	o := w.cli("verify", server.URL, "--key-file", keyFile)
	require.Equal(t, 1, o.code)
	require.Contains(t, o.stderr, "nothing was decided")
	require.Empty(t, o.stdout)
}
